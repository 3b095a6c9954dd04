"""DQN. With branches, a batch holds every action tried from a state, so the future's noise cancels between them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.exploration import EpsilonGreedy, Explorer
from gridfork.agents.learning.learner import Learner, distance, flat
from gridfork.agents.learning.replay import Replay
from gridfork.agents.learning.rollout import Experience
from gridfork.agents.learning.settings import DQN
from gridfork.agents.saved import Arrays
from gridfork.agents.trainable import Descent, Trainable, huber, tf

_FIRST_CORRECTION = 0.4


class Values(Learner[DQN]):
    def __init__(self, settings: DQN, start: Actor, teacher: Actor | None) -> None:
        super().__init__(settings, start, teacher)
        self._target = Trainable(start.model) if settings.target_every > 1 else self._net
        self._replay = Replay(settings.capacity, settings.priority)
        self._updates = 0
        self._variables |= {f"target.{name}": each for name, each in self._target.weights.items()}
        self._descents = {"adam.": Descent(self._loss, self._net.variables, settings.rate, xla=True)}

    def explorer(self, done: float) -> Explorer:
        return EpsilonGreedy(self.actor(), self._epsilon(done))

    def arrays(self) -> Arrays:
        return super().arrays() | self._replay.arrays() | {"updates": np.array(self._updates)}

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load(arrays)
        self._replay.load(arrays)
        self._updates = int(arrays["updates"])

    def _epsilon(self, done: float) -> float:
        settings = self._settings
        if settings.decay:
            return max(settings.least_epsilon, settings.epsilon * settings.decay**self._updates)
        return float(np.interp(done, [0, settings.exploration], [settings.epsilon, settings.least_epsilon]))

    def _learn(self, experience: Experience, rng: np.random.Generator, done: float) -> dict[str, float]:
        settings = self._settings
        discounts = np.float32(settings.discount) * ~experience.terminated
        new = experience.observations, experience.choices, experience.rewards.astype(np.float32)
        self._replay.add([flat(each, 2) for each in (*new, experience.following, discounts)])
        if len(self._replay) < min(settings.batch, settings.capacity):
            return {}
        for _ in range(settings.updates):
            rows, drawn, weights = self._replay.draw(settings.batch, rng, done + (1 - done) * _FIRST_CORRECTION)
            columns = [flat(each, 2) for each in drawn]
            advice, pull = self._advice(columns[0], columns[1], done)
            loss, errors = self._descents["adam."](*columns, weights.repeat(settings.branches), advice, pull)
            self._replay.rank(rows, np.abs(errors).reshape(len(rows), -1).mean(axis=1))
            self._updates += 1
            if self._target is not self._net and self._updates % settings.target_every == 0:
                self._target.load(self._net.model())
        return {"loss": float(loss), "epsilon": self._epsilon(done), "pull": float(pull)}

    def _loss(self, *batch: Any) -> Any:
        observations, choices, rewards, following, discounts, weights, advice, pull = batch
        settings, later = self._settings, self._target(following)
        best = tf.argmax(self._net(following) if settings.double else later, axis=1)
        targets = tf.stop_gradient(rewards + discounts * tf.gather(later, best, batch_dims=1))
        values = self._net(observations, training=True)
        errors = tf.reduce_sum(values * tf.one_hot(choices, values.shape[1]), axis=1) - targets
        losses = weights * (huber(errors) if settings.loss == "huber" else tf.square(errors))
        return tf.reduce_mean(losses + pull * distance(values, advice) if self._teacher else losses), errors
