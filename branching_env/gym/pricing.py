"""The tariff task: what a broker sees, and the price that an action means. Environments and seats share it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from gridfork.branching_env import retail
from gridfork.branching_env.core.validation import named
from gridfork.branching_env.gym.spaces import Observations, checked, unbounded
from gridfork.branching_env.powertac.moves import FAMILIES
from gridfork.branching_env.powertac.observation import Observation

PRICES = (0.06, 0.08, 0.10, 0.12, 0.14, 0.16, 0.18, 0.20, 0.25, 0.30)

_SPACES: dict[str, spaces.Space[Any]] = {
    "discrete": spaces.Discrete(len(PRICES) + 1),
    "continuous": spaces.Box(-1, 1, (1,)),
}


class TariffTask:
    def __init__(self, actions: str = "discrete") -> None:
        self.action_space = named("actions", actions, _SPACES)
        self.observation_space = unbounded(10)

    def observe(self, observation: Observation) -> Observations:
        own = retail.own_offers(observation)
        consumers = {
            name: each for name, each in observation.customers.items() if each.power in FAMILIES["consumption"]
        }
        served = sum(observation.subscribers.get(name, 0) for name in consumers)
        day, week = observation.hour / 24, (observation.weekday - 1) / 7
        return np.array(
            [
                (own[-1].price if own else retail.DEFAULT_PRICE) / retail.DEFAULT_PRICE,
                retail.cheapest_rival(observation) / retail.DEFAULT_PRICE,
                served / max(sum(each.population for each in consumers.values()), 1),
                np.mean(list(observation.demand.values())) / 100,
                max(observation.demand.values()) / 100,
                np.mean(observation.past_prices[-24:]) / 200,
                *(wave(2 * math.pi * phase) for phase in (day, week) for wave in (math.sin, math.cos)),
            ],
            np.float32,
        )

    def decode(self, action: NDArray[Any]) -> float | None:
        """The price of one action within the space."""
        if isinstance(self.action_space, spaces.Discrete):
            return PRICES[int(action) - 1] if action else None
        return float(np.interp(action[0], (-1, 1), (PRICES[0], PRICES[-1])))

    def pricer(self, act: Callable[[Observations], ArrayLike]) -> retail.Pricer:
        """What was trained on this task, ready for a seat. `act` takes and gives a batch of one row."""
        return _Trained(self, act)


@dataclass(frozen=True)
class _Trained:
    task: TariffTask
    act: Callable[[Observations], ArrayLike]

    def __call__(self, observation: Observation) -> float | None:
        actions = self.act(self.task.observe(observation)[None])
        return self.task.decode(checked(self.task.action_space, actions, 1)[0])
