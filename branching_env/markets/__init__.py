"""Markets that branch within the process, with no Java."""
