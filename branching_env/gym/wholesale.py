"""Wholesale trading as an environment: an episode for each delivery, 24 at once, on any venue."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.gym.batch import BatchEnv, Mask, Step
from gridfork.branching_env.gym.spaces import Observations
from gridfork.branching_env.wholesale.blotter import LANES, NO_LANES, NO_ORDERS, Blotter, Orders
from gridfork.branching_env.wholesale.rewards import Outcome
from gridfork.branching_env.wholesale.task import Task


class Venue(Protocol):
    """Where one trader's orders go."""

    @property
    def blotter(self) -> Blotter: ...

    @property
    def last_timeslot(self) -> int: ...

    def trade(self, orders: Orders, where: Mask | None) -> Outcome:
        """Plays one timeslot. The venue's own rule plays the lanes outside `where`."""

    def freeze(self) -> Callable[[int | None], Venue]: ...

    def close(self) -> None: ...


class WholesaleEnv(BatchEnv[Venue]):
    """A step is a timeslot."""

    def __init__(self, task: Task, begin: Callable[[np.random.Generator], Venue], timeslots: range) -> None:
        """`timeslots` covers those at which any of its games can stand."""
        super().__init__(LANES, task.observation_space, task.action_space, LANES)
        self.task = task
        self._begin, self._timeslots = begin, timeslots

    @property
    def blotter(self) -> Blotter:
        return self._state.blotter

    @property
    def over(self) -> bool:
        return self.blotter.timeslot >= self._state.last_timeslot

    @property
    def episodes(self) -> Sequence[str]:
        return [f"delivery_{each}" for each in self.blotter.deliveries.tolist()]

    @property
    def possible_episodes(self) -> Sequence[str]:
        return [f"delivery_{each}" for each in range(self._timeslots.start + 1, self._timeslots.stop + LANES - 1)]

    @property
    def newest(self) -> int:
        return self.blotter.timeslot % LANES

    def _restart(self, rng: np.random.Generator) -> Venue:
        return self._begin(rng)

    def _observe(self) -> Observations:
        return self.task.observe(self.blotter)

    def _play(self, actions: NDArray[Any] | None, where: Mask | None) -> Step:
        blotter = self.blotter
        if actions is None:
            outcome = self._state.trade(NO_ORDERS, NO_LANES)
        else:
            outcome = self._state.trade(self.task.actions.decode(blotter, actions), where)
        self._count(1)
        closed, terminated = outcome.settlement, blotter.leads == 1
        info = {**closed._asdict(), "cost": closed.cost}
        return Step(self._observe(), self.task.reward(outcome), terminated, ~terminated & self.over, info)

    def _freeze(self) -> Callable[[int | None], Venue]:
        return self._state.freeze()

    def _release(self, state: Venue) -> None:
        state.close()
