"""Making a game of a stock server's log, by playing it again."""
