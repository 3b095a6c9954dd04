"""The market protocol, and the evaluation that depends on nothing else."""
