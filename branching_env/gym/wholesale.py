"""Wholesale trading as an environment: an episode for each delivery, 24 at once, on any venue."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.gym.batch import BatchEnv, Mask, Step
from gridfork.branching_env.gym.spaces import Observations
from gridfork.branching_env.wholesale import rules
from gridfork.branching_env.wholesale.blotter import LANES, Blotter, Orders
from gridfork.branching_env.wholesale.rewards import Outcome
from gridfork.branching_env.wholesale.task import Task


class Venue(Protocol):
    """Where one trader's orders go."""

    @property
    def blotter(self) -> Blotter: ...

    @property
    def last_timeslot(self) -> int: ...

    def trade(self, orders: Orders) -> Outcome:
        """Plays one timeslot."""

    def freeze(self) -> "Callable[[int | None], Venue]": ...

    def close(self) -> None: ...


class WholesaleEnv(BatchEnv[Venue]):
    """A step is a timeslot. Its own rule is the thesis's baseline."""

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
        return [f"delivery_{each}" for each in range(self._timeslots.start + 1, self._timeslots.stop + LANES)]

    @property
    def newest(self) -> int:
        return self.blotter.timeslot % LANES

    def _restart(self, rng: np.random.Generator) -> Venue:
        return self._begin(rng)

    def _observe(self) -> Observations:
        return self.task.observe(self.blotter)

    def _play(self, actions: NDArray[Any] | None, where: Mask | None) -> Step:
        blotter = self.blotter
        orders = rules.baseline(blotter) if actions is None else self.task.actions.decode(blotter, actions)
        if where is not None:
            orders = rules.chosen(where, orders, rules.baseline(blotter))
        outcome = self._state.trade(orders)
        self._count(1)
        closed, terminated = outcome.settlement, blotter.leads == 1
        info = {**closed._asdict(), "cost": closed.cost}
        return Step(self._observe(), self.task.reward(outcome), terminated, ~terminated & self.over, info)

    def _freeze(self) -> Callable[[int | None], Venue]:
        return self._state.freeze()

    def _release(self, state: Venue) -> None:
        state.close()
