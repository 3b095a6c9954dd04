"""The `docker` engine."""
