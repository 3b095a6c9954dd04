"""The choices that make wholesale trading a learning problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridfork.branching_env.core.validation import named
from gridfork.branching_env.gym.spaces import Observations, checked, unbounded
from gridfork.branching_env.powertac.observation import PAST_PRICES
from gridfork.branching_env.wholesale.actions import ACTIONS, Actions
from gridfork.branching_env.wholesale.blotter import LANES, Blotter, Orders, Trader
from gridfork.branching_env.wholesale.inputs import INPUTS, Inputs
from gridfork.branching_env.wholesale.rewards import REWARDS, Reward
from gridfork.errors import InputError


class Task:
    """An observation, an action space and a reward. Each is a built-in one's name, or your own."""

    def __init__(
        self,
        observation: str | Inputs = "normalised",
        actions: str | Actions = "continuous",
        reward: str | Reward = "cost",
    ) -> None:
        self._inputs = observation if callable(observation) else named("observation", observation, INPUTS)
        self.actions = actions if isinstance(actions, Actions) else named("actions", actions, ACTIONS)
        self.reward = reward if callable(reward) else named("reward", reward, REWARDS)
        sample = self.observe(Blotter.open(0, 0, np.ones(PAST_PRICES), np.ones(LANES), 0))
        if sample.ndim != 2 or len(sample) != LANES:
            raise InputError(f"observation: should give {LANES} rows of values, not the shape {sample.shape}")
        self.observation_space = unbounded(sample.shape[1])
        self.action_space = self.actions.space

    def observe(self, blotter: Blotter) -> Observations:
        return np.ascontiguousarray(self._inputs(blotter), np.float32)

    def decode(self, blotter: Blotter, actions: ArrayLike) -> Orders:
        return self.actions.decode(blotter, checked(self.action_space, actions, LANES))

    def trader(self, act: Callable[[Observations], NDArray[Any]]) -> Trader:
        """What was trained on this task, ready for a seat. `act` takes and gives one row a lane."""
        return _Trained(self, act)


@dataclass(frozen=True)
class _Trained:
    task: Task
    act: Callable[[Observations], NDArray[Any]]

    def __call__(self, blotter: Blotter) -> Orders:
        return self.task.decode(blotter, self.act(self.task.observe(blotter)))
