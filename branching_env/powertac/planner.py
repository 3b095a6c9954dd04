"""Policies that branch their own game."""

from collections.abc import Callable

from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.snapshot import Snapshot


class Planner(Policy):
    def plan(self, broker: str, timeslot: int, snapshot: Callable[[], Snapshot]) -> None:
        """Called before `act` wherever the game can be frozen, so not in a replay or a game on another's server.

        The snapshot holds a fork of this policy, which is asked to plan in every branch too.
        """
        raise NotImplementedError
