"""Game records and the snapshot cache."""
