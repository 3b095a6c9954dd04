"""Freezing and restoring groups of processes."""
