"""Gathering experience: in one line of play, or in sibling branches on one future."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gridfork.agents.learning.exploration import Dice, Explorer
from gridfork.agents.learning.settings import Settings
from gridfork.agents.networks import Array
from gridfork.branching_env.core.executor import usable_cores
from gridfork.branching_env.gym.batch import BatchEnv, Mask

MakeEnv = Callable[[], BatchEnv[Any]]


class Experience(NamedTuple):
    """Every array goes by step, then lane, then branch."""

    observations: Array
    choices: NDArray[Any]
    rewards: NDArray[np.float64]
    following: Array
    terminated: Mask
    cut: Mask
    """The next step, if there is one, does not go on from this one."""


def join(parts: Sequence[Experience], axis: int) -> Experience:
    return (
        parts[0] if len(parts) == 1 else Experience(*(np.concatenate(each, axis) for each in zip(*parts, strict=True)))
    )


class Worker:
    """Owns an environment and its branches. What it gathers after a reset depends only on its arguments since."""

    def __init__(self, make_env: MakeEnv, settings: Settings, number: int) -> None:
        self._env, self._settings, self._number = make_env(), settings, number
        self._count = settings.branches + settings.effect
        self._branches: list[BatchEnv[Any]] = []
        self._left = 0
        """Steps until it branches anew."""
        self._together = np.ones(self._env.lanes, bool)
        self._pool = ThreadPoolExecutor(min(self._count, usable_cores())) if self._env.threaded else None

    def spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        return self._env.observation_space, self._env.action_space

    def gather(self, explorer: Explorer, number: int, reset: bool) -> tuple[Experience, int]:
        """Round `number`, and the timeslots that it took."""
        rng = np.random.default_rng([self._settings.seed, self._number, number])
        before, steps, parts = self._env.timeslots, self._settings.steps, []
        while steps:
            if reset or self._branches[0].over:
                self._drop(self._branches)
                self._env.reset(int(rng.integers(2**63)))
                self._branches, self._left, reset = [self._env], 0, False
            if not self._left:
                self._fork(int(rng.integers(2**31)))
            parts.append(self._play(explorer, min(steps, self._left), int(rng.integers(2**63))))
            steps -= len(parts[-1].rewards)
            self._left -= len(parts[-1].rewards)
        return join(parts, 0), self._env.timeslots - before

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._drop(self._branches)
        self._env.close()

    def _fork(self, trial: int) -> None:
        self._left = (self._settings.horizon if self._count > 1 else None) or 2**62
        self._together = np.ones(self._env.lanes, bool)
        if self._count > 1:
            old = list(self._branches)
            for _ in range(self._count):
                self._branches.append(old[0].branch(trial))
            self._drop(old)
            del self._branches[: len(old)]

    def _drop(self, branches: Sequence[BatchEnv[Any]]) -> None:
        for each in branches:
            if each is not self._env:
                each.close()

    def _play(self, explorer: Explorer, steps: int, seed: int) -> Experience:
        branches = self._settings.branches

        def play(branch: int) -> list[NDArray[Any]]:
            env, together, rows = self._branches[branch], self._together, list[tuple[NDArray[Any], ...]]()
            dice = Dice(np.random.default_rng([seed, 1 + branch]), np.random.default_rng(seed), branch, branches)
            observations = env.observations
            while len(rows) < steps and not env.over:
                choices = explorer.choose(observations, dice, together)
                step = env.step(explorer.actor.actions(choices, observations) if branch < branches else None)
                rows.append((observations, choices, step.rewards, step.observations, step.terminated))
                observations, together = step.observations, step.terminated
            return [np.stack(each) for each in zip(*rows, strict=True)]

        played = list((self._pool.map if self._pool and self._count > 1 else map)(play, range(self._count)))
        length = min(len(each[0]) for each in played)
        observations, choices, rewards, following, terminated = (
            np.stack([values[:length] for values in each[:branches]], axis=2) for each in zip(*played, strict=True)
        )
        if self._settings.effect:
            rewards = rewards - played[-1][2][:length, :, None]
        self._together = terminated[-1].all(axis=1)
        if any(each.over for each in self._branches):  # The others have lost their pair.
            self._left = length
        cut = np.zeros_like(terminated)
        cut[-1] = True
        return Experience(observations, choices, rewards, following, terminated, cut)
