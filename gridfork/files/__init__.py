"""Files, for every layer: where Gridfork keeps its own, and how it reads and writes a user's."""
