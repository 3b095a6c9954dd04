"""What the methods share that learn off the policy, from a replay buffer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.learner import Learner, Stretch, flat
from gridfork.agents.learning.replay import Replay
from gridfork.agents.learning.rollout import Experience
from gridfork.agents.learning.settings import Replaying
from gridfork.agents.networks import Array
from gridfork.agents.saved import Arrays

_FIRST_CORRECTION = 0.4


class Batch(NamedTuple):
    """A row a decision. Siblings are next to each other."""

    observations: Array
    choices: NDArray[Any]
    rewards: Array
    following: Array
    discounts: Array
    weights: Array


class Recaller[S: Replaying](Learner[S]):
    def __init__(self, settings: S, start: Actor, teacher: Actor | None) -> None:
        super().__init__(settings, start, teacher)
        self._replay = Replay(settings.capacity, settings.priority, shrinks="capacity" not in settings.model_fields_set)
        self._updates = 0

    def arrays(self) -> Arrays:
        return super().arrays() | self._replay.arrays() | {"updates": np.array(self._updates)}

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load(arrays)
        self._replay.load(arrays)
        self._updates = int(arrays["updates"])

    def _learn(self, experience: Experience, rng: np.random.Generator, stretch: Stretch) -> dict[str, float]:
        settings, done, figures = self._settings, stretch.done, dict[str, float]()
        discounts = np.float32(settings.discount) * ~experience.terminated
        new = experience.observations, experience.choices, experience.rewards.astype(np.float32)
        self._replay.add([flat(each, 2) for each in (*new, experience.following, discounts)])
        # A run that ends before it has a batch learns from what there is, since rows can be drawn twice.
        if len(self._replay) < min(settings.batch, settings.capacity) and not stretch.is_last:
            return figures
        for _ in range(settings.updates):
            rows, drawn, weights = self._replay.draw(settings.batch, rng, done + (1 - done) * _FIRST_CORRECTION)
            self._updates += 1
            batch = Batch(*(flat(each, 2) for each in drawn), weights.repeat(settings.branches))  # type: ignore[call-arg]
            errors, latest = self._update(batch, rng, stretch)
            self._replay.rank(rows, abs(errors).reshape(len(rows), -1).mean(axis=1))
            figures |= latest
        return figures

    def _update(self, batch: Batch, rng: np.random.Generator, stretch: Stretch) -> tuple[Array, dict[str, float]]:
        """One step. Returns each row's error, and figures for the log."""
        raise NotImplementedError
