"""Making this machine fit to play games, and checking that it is."""
