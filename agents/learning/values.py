"""DQN. With branches, a batch holds every action tried from a state, so the future's noise cancels between them."""

from typing import Any

import numpy as np

from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.exploration import EpsilonGreedy, Explorer
from gridfork.agents.learning.learner import Stretch, distance
from gridfork.agents.learning.recall import Batch, Recaller
from gridfork.agents.learning.settings import DQN
from gridfork.agents.networks import Array
from gridfork.agents.trainable import Descent, Trainable, huber, tf


class Values(Recaller[DQN]):
    def __init__(self, settings: DQN, start: Actor, teacher: Actor | None) -> None:
        super().__init__(settings, start, teacher)
        self._target = Trainable(start.model) if settings.target_every > 1 else self._net
        self._variables |= {f"target.{name}": each for name, each in self._target.weights.items()}
        self._descents = {"adam.": Descent(self._loss, self._net.variables, settings.rate, xla=True)}

    def explorer(self, done: float) -> Explorer:
        return EpsilonGreedy(self.actor(), self._epsilon(done))

    def _epsilon(self, done: float) -> float:
        settings = self._settings
        if settings.decay:
            return max(settings.least_epsilon, settings.epsilon * settings.decay**self._updates)
        return float(np.interp(done, [0, settings.exploration], [settings.epsilon, settings.least_epsilon]))

    def _update(self, batch: Batch, rng: np.random.Generator, stretch: Stretch) -> tuple[Array, dict[str, float]]:
        advice, pull = self._advice(batch.observations, batch.choices, stretch.done)
        loss, errors = self._descents["adam."](*batch, advice, pull)
        if self._target is not self._net and self._updates % self._settings.target_every == 0:
            self._target.load(self._net.model())
        return errors, {"loss": float(loss), "epsilon": self._epsilon(stretch.done), "pull": float(pull)}

    def _loss(self, *batch: Any) -> Any:
        observations, choices, rewards, following, discounts, weights, advice, pull = batch
        settings, later = self._settings, self._target(following)
        best = tf.argmax(self._net(following) if settings.double else later, axis=1)
        targets = tf.stop_gradient(rewards + discounts * tf.gather(later, best, batch_dims=1))
        values = self._net(observations, training=True)
        errors = tf.reduce_sum(values * tf.one_hot(choices, values.shape[1]), axis=1) - targets
        losses = weights * (huber(errors) if settings.loss == "huber" else tf.square(errors))
        return tf.reduce_mean(losses + pull * distance(values, advice) if self._teacher else losses), errors
