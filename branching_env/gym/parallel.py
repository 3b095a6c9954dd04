"""A BatchEnv as PettingZoo's parallel environment."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.gym.adapters import Adapter
from gridfork.branching_env.gym.batch import BatchEnv, Mask
from gridfork.branching_env.gym.spaces import Observations, numbers
from gridfork.errors import InputError, SetupError

try:
    from pettingzoo import ParallelEnv  # type: ignore[import-untyped]
except ImportError as error:
    raise SetupError('api="pettingzoo" needs PettingZoo, which is installed with Gridfork on Python 3.14') from error


class Parallel(Adapter, ParallelEnv):  # type: ignore[misc]
    """Each episode is an agent: a delivery, or a broker. The environment's rule plays one that is given no action."""

    def __init__(self, batch: BatchEnv[Any]) -> None:
        self.batch = batch
        self.metadata, self.render_mode = {"name": "gridfork", "render_modes": []}, None
        self.possible_agents = list(batch.possible_episodes)
        self.agents: list[str] = []
        self._spaces = copy.deepcopy((batch.observation_space, batch.action_space))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces[0]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces[1]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observations], dict[str, dict[str, Any]]]:
        observations = self.batch.reset(seed)
        self.agents = list(self.batch.episodes)
        return dict(zip(self.agents, observations, strict=True)), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        step, acted = self.batch.step(*self._by_lane(actions)), self.agents
        self.agents = [] if self.batch.over else list(self.batch.episodes)
        rows = {
            agent: (step.observations[lane], 0.0, False, False, dict[str, Any]())
            for lane, agent in enumerate(self.agents)
        }
        columns = (step.observations, step.rewards.tolist(), step.terminated.tolist(), step.truncated.tolist())
        for lane, agent in enumerate(acted):
            observation, reward, terminated, truncated = (each[lane] for each in columns)
            rows[agent] = observation, reward, terminated, truncated, step.info_of(lane)
        return tuple({agent: row[column] for agent, row in rows.items()} for column in range(5))

    def evaluate(self, actions: Sequence[Mapping[str, Any]], **options: Any) -> list[dict[str, float]]:
        """For each entry, a reward for each agent that it names. All entries should name the same agents."""
        if not actions:
            return []
        if any(each.keys() != actions[0].keys() for each in actions):
            raise InputError("actions: every entry should name the same agents")
        arrays, masks = zip(*map(self._by_lane, actions), strict=True)
        rewards = self.batch.evaluate(arrays, where=masks[0], **options)
        return [{agent: row[self.agents.index(agent)] for agent in actions[0]} for row in rewards.tolist()]

    def _by_lane(self, actions: Mapping[str, Any]) -> tuple[NDArray[np.float64], Mask]:
        shape = self._spaces[1].shape or ()
        rows = np.zeros((self.batch.lanes, *shape))
        for agent, action in actions.items():
            if agent not in self.agents:
                raise InputError(f"actions: {quoted(agent)} is not among the present agents")
            if (given := numbers(action)).shape != shape:
                raise InputError(f"actions[{quoted(agent)}]: should have the shape {shape}, not {given.shape}")
            rows[self.agents.index(agent)] = given
        return rows, np.array([agent in actions for agent in self.batch.episodes])
