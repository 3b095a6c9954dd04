"""DDPG. With branches, siblings stray in opposite directions on one future, and so show the critic its slope."""

from typing import Any

import numpy as np

from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.exploration import Explorer, Mirrored
from gridfork.agents.learning.learner import Stretch, distance, overshoot
from gridfork.agents.learning.recall import Batch, Recaller
from gridfork.agents.learning.settings import DDPG
from gridfork.agents.networks import Array, Model, Network, Stream
from gridfork.agents.trainable import Descent, Trainable, tf

_FOLLOW = 0.02
"""The share of the way that the target network moves to the critic in an update."""
_HEAD_START = 200
"""Updates of the critic before the actor trusts it, or a quarter of a short run's."""
_ACTOR_RATE = 1 / 3
_ACTION_GAIN = 3.0  # Actions stray by less than observations vary, and the critic should still notice.


class Slopes(Recaller[DDPG]):
    def __init__(self, settings: DDPG, start: Actor, teacher: Actor | None) -> None:
        super().__init__(settings, start, teacher)
        actor = start.model.network
        stream = Stream(inputs=actor.inputs + actor.outputs)
        layout = Network(streams=(stream,), layers=(settings.width,) * 2, outputs=1, activation="relu")
        critic = Model.new(layout, np.random.default_rng([settings.seed, 1]), output_gain=0.1)
        self._critic, self._target = Trainable(critic), Trainable(critic)
        for prefix, each in {"critic": self._critic, "target": self._target}.items():
            self._variables |= {f"{prefix}.{name}": values for name, values in each.weights.items()}
        self._descents = {
            "adam.": Descent(self._loss, self._net.variables, settings.rate * _ACTOR_RATE, xla=True),
            "critic.adam.": Descent(self._critic_loss, self._critic.variables, settings.rate, xla=True),
        }

    def explorer(self, done: float) -> Explorer:
        return Mirrored(self.actor(), self._settings.spread)

    def _climbs(self, stretch: Stretch) -> bool:
        """Whether the actor moves in this update: in every second one, after the critic's head start."""
        updates = self._settings.updates
        earlier = (self._updates - 1) // updates * updates  # Every round makes all of its updates, or none.
        first = min(_HEAD_START, stretch.rounds * updates // 4) // 2 * 2 + 2
        if stretch.is_last and first > earlier + updates:  # Most rounds went into filling a batch.
            first = earlier + updates // 4 + 1
        return self._updates >= first and (self._updates - first) % 2 == 0

    def _update(self, batch: Batch, rng: np.random.Generator, stretch: Stretch) -> tuple[Array, dict[str, float]]:
        loss, errors = self._descents["critic.adam."](*batch)
        figures = {"critic_loss": float(loss)}
        if self._climbs(stretch):
            blur = self._settings.smoothing * rng.standard_normal(batch.choices.shape, np.float32)
            advice, pull = self._advice(batch.observations, batch.choices, stretch.done)
            self._descents["adam."](batch.observations, blur, advice, pull)
            figures["pull"] = float(pull)
        return errors, figures

    def _critic_loss(self, *batch: Any) -> Any:
        observations, choices, rewards, following, discounts, weights = batch
        for kept, newest in zip(self._target.variables, self._critic.variables, strict=True):
            kept.assign_add(_FOLLOW * (newest - kept))
        targets = tf.stop_gradient(rewards + discounts * _value(self._target, following, self._net(following)))
        errors = _value(self._critic, observations, choices) - targets
        # The future's noise is in the siblings' mean. What is left is nearly exact, so it counts for more.
        siblings = tf.reshape(errors, (-1, self._settings.branches))
        common = tf.reduce_mean(siblings, axis=1, keepdims=True)
        losses = tf.square(common) + self._settings.contrast * tf.square(siblings - common)
        return tf.reduce_mean(weights * tf.reshape(losses, (-1,))), errors

    def _loss(self, observations: Any, blur: Any, advice: Any, pull: Any) -> Any:
        outputs = self._net(observations, training=True)
        values = _value(self._critic, observations, outputs + blur)
        return tf.reduce_mean(pull * distance(outputs, advice) - values) + overshoot(outputs)


def _value(critic: Trainable, observations: Any, choices: Any) -> Any:
    return critic(tf.concat([observations, _ACTION_GAIN * tf.clip_by_value(choices, -1.0, 1.0)], axis=1))[:, 0]
