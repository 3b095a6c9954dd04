"""Reinforcement learning on any market that has a batched, branching environment."""
