"""Policies that play seats."""
