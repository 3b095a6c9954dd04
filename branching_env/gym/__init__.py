"""Environments that branch, and their adapters for reinforcement-learning libraries."""
