"""The stock market: daily prices, and one account that trades at them. A timeslot is a trading day."""
