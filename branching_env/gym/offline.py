"""The wholesale task on the offline market."""

import copy
from collections.abc import Sequence

import numpy as np

from gridfork.branching_env.gym.wholesale import WholesaleEnv
from gridfork.branching_env.markets.offline.floor import Floor, Model
from gridfork.branching_env.markets.offline.market import OfflineMarket
from gridfork.branching_env.markets.offline.recording import Recording
from gridfork.branching_env.wholesale import rules
from gridfork.branching_env.wholesale.blotter import Trader
from gridfork.branching_env.wholesale.task import Task


class OfflineEnv(WholesaleEnv):
    """`reset` draws a recording and a portfolio of its customers."""

    def __init__(self, task: Task, recordings: Sequence[Recording], model: Model) -> None:
        def begin(rng: np.random.Generator) -> Floor:
            return Floor(recordings[int(rng.integers(len(recordings)))], model, rng)

        timeslots = range(min(each.first for each in recordings), max(each.last for each in recordings) + 1)
        super().__init__(task, begin, timeslots)

    def market(self, trader: Trader = rules.baseline) -> OfflineMarket:
        """A copy of where it stands, for moves and what-ifs. `trader` plays on in it."""
        floor = self._state
        assert isinstance(floor, Floor)
        return OfflineMarket(floor.branch(None), copy.deepcopy(trader))
