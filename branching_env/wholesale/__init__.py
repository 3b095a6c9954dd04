"""The wholesale trading task, in arrays over the 24 open deliveries: the same for every market and seat."""
