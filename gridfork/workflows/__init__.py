"""Whole jobs that join games to agents. Python, the commands and REST all call these."""
