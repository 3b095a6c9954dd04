"""What the learning methods share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.exploration import Explorer
from gridfork.agents.learning.rollout import Experience
from gridfork.agents.learning.settings import Settings
from gridfork.agents.networks import Array
from gridfork.agents.saved import Arrays
from gridfork.agents.trainable import Descent, Trainable, tf


class Stretch(NamedTuple):
    """A round's place in its run. Only the environment knows how many timeslots a step takes."""

    before: int
    timeslots: int
    total: int

    @property
    def done(self) -> float:
        return self.before / self.total

    @property
    def rounds(self) -> int:
        """How many like it fit in the run."""
        return self.total // self.timeslots

    @property
    def is_last(self) -> bool:
        return self.before + self.timeslots >= self.total


class Learner[S: Settings]:
    """Turns experience into a better actor. `done` is always the share of the run that is over."""

    def __init__(self, settings: S, start: Actor, teacher: Actor | None) -> None:
        self._settings, self._start, self._teacher = settings, start, teacher
        self._net = Trainable(start.model, settings.seed)
        self._scale = 0.0
        self._variables: dict[str, Any] = {"noise": self._net.noise, **self._net.weights}
        """With `_descents`, what a checkpoint holds."""
        self._descents: dict[str, Descent] = {}

    def actor(self) -> Actor:
        return replace(self._start, model=self._net.model())

    def explorer(self, done: float) -> Explorer:
        raise NotImplementedError

    def learn(self, experience: Experience, rng: np.random.Generator, stretch: Stretch) -> dict[str, float]:
        """Returns figures for the log."""
        settings, rewards = self._settings, experience.rewards
        if settings.rewards == "scaled":
            self._scale = self._scale or float(np.sqrt(np.square(rewards).mean()))
            rewards = rewards / (self._scale or 1)
        elif settings.rewards == "sign":
            rewards = np.sign(rewards)
        if settings.anneal:
            for descent in self._descents.values():
                descent.slow(1 - stretch.done)
        return self._learn(experience._replace(rewards=rewards), rng, stretch)

    def arrays(self) -> Arrays:
        arrays = {name: np.asarray(each.numpy()) for name, each in self._variables.items()}
        for name, descent in self._descents.items():
            arrays |= descent.arrays(name)
        return arrays | {"scale": np.array(self._scale)}

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        for name, each in self._variables.items():
            each.assign(arrays[name])
        for name, descent in self._descents.items():
            descent.load(arrays, name)
        self._scale = float(arrays["scale"])

    def _learn(self, experience: Experience, rng: np.random.Generator, stretch: Stretch) -> dict[str, float]:
        raise NotImplementedError

    def _advice(self, observations: Array, choices: NDArray[Any], done: float) -> tuple[NDArray[Any], Array]:
        """What the teacher would choose in the student's states, and the weight of that now."""
        pull = self._settings.pull * max(0.0, 1 - done / self._settings.fade)
        if self._teacher and pull:
            return self._teacher.choices(observations), np.array(pull, np.float32)
        return choices, np.zeros((), np.float32)


def distance(outputs: Any, choices: Any) -> Any:
    """How far a network's outputs are from someone else's choices, by row."""
    if choices.dtype.is_integer:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(choices, outputs)
    return tf.reduce_sum(tf.abs(outputs - tf.clip_by_value(choices, -1.0, 1.0)), axis=1)


def overshoot(outputs: Any) -> Any:
    """A loss for continuous actions beyond their bounds, where they have no slope to bring them back."""
    return tf.reduce_mean(tf.square(tf.nn.relu(tf.abs(outputs) - 1)))


def flat(values: NDArray[Any], axes: int = 3) -> NDArray[Any]:
    """Joins the first axes."""
    return values.reshape(-1, *values.shape[axes:])
