"""The commands. Each imports what it needs as it runs, so that `--help` and mistakes are answered at once."""
