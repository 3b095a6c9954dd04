"""A game's messages as tables."""
