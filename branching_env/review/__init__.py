"""Reviews of Power TAC games: the standard alternatives to what a broker did, and the report."""
