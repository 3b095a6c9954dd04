"""Power TAC as a market that branches."""
