"""The thesis's offline market: recorded prices and use, which the trader cannot move."""
