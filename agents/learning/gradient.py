"""Policy gradient and PPO. With branches, an action is judged against what its siblings got on the same future."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.exploration import Explorer, Gaussian, Softmax
from gridfork.agents.learning.learner import Learner, Stretch, distance, flat, overshoot
from gridfork.agents.learning.rollout import Experience
from gridfork.agents.learning.settings import PPO, PolicyGradient
from gridfork.agents.networks import Model
from gridfork.agents.trainable import Descent, Trainable, tf

_MOST_GRADIENT = 0.5


class Gradient(Learner[PolicyGradient]):
    def __init__(self, settings: PolicyGradient, start: Actor, teacher: Actor | None) -> None:
        super().__init__(settings, start, teacher)
        network = start.model.network
        plain = network.model_copy(update={"outputs": 1, "dueling": False, "dropout": 0.0})
        critic = Model.new(plain, np.random.default_rng([settings.seed, 1]), output_gain=0.1)
        scaling = {name: values for name, values in start.model.weights.items() if name.startswith("input.")}
        self._critic = Trainable(Model(plain, {**critic.weights, **scaling}))
        self._log_spread = tf.Variable(np.full(network.outputs, np.log(settings.spread), np.float32))
        self._variables |= {f"critic.{name}": each for name, each in self._critic.weights.items()}
        self._variables["spread"] = self._log_spread
        self._descents = {
            "adam.": Descent(self._loss, [*self._net.variables, self._log_spread], settings.rate, _MOST_GRADIENT),
            "critic.adam.": Descent(self._critic_loss, self._critic.variables, settings.rate),
        }

    def explorer(self, done: float) -> Explorer:
        actor = self.actor()
        return Softmax(actor) if actor.bounds is None else Gaussian(actor, np.exp(self._log_spread.numpy()))

    def _learn(self, experience: Experience, rng: np.random.Generator, stretch: Stretch) -> dict[str, float]:
        settings, critic, shape = self._settings, self._critic.model(), experience.rewards.shape
        observations, choices = flat(experience.observations), flat(experience.choices)
        values, following = critic(observations).reshape(shape), critic(flat(experience.following)).reshape(shape)
        gains = advantages(experience, values, following, settings.discount, settings.trace)
        returns = flat(gains + values).astype(np.float32)
        # What the future did to all siblings alike says nothing about their actions.
        gains = flat(gains - gains.mean(axis=2 if settings.branches > 1 else None, keepdims=True))
        gains = (gains / (gains.std() + 1e-8)).astype(np.float32)
        before = self._likelihood(self._net.model()(observations), choices)[0].numpy()
        advice, pull = self._advice(observations, choices, stretch.done)
        columns = (observations, choices, before, gains, advice)

        size = min(settings.batch, len(gains))
        for _ in range(settings.epochs):
            for rows in self._batches(rng, len(gains), size):
                error = self._descents["critic.adam."](observations[rows], returns[rows])
                if isinstance(settings, PPO):
                    _, entropy, change = self._descents["adam."](*(each[rows] for each in columns), pull)
        if not isinstance(settings, PPO):
            _, entropy, change = self._descents["adam."](*columns, pull)
        return {"critic_loss": float(error), "entropy": float(entropy), "kl": float(change), "pull": float(pull)}

    def _batches(self, rng: np.random.Generator, count: int, size: int) -> NDArray[np.int64]:
        """Siblings share a batch, since it is only in their sum that the noise cancels."""
        branches = self._settings.branches
        groups, size = rng.permutation(count // branches), max(size // branches, 1)
        rows = groups[: len(groups) // size * size, None] * branches + np.arange(branches)
        return rows.reshape(-1, size * branches)

    def _likelihood(self, outputs: Any, choices: Any) -> tuple[Any, Any]:
        """The logarithm of each choice's chance, and the entropy, both up to a constant."""
        if self._start.bounds is None:
            logs = tf.nn.log_softmax(outputs)
            return tf.gather(logs, choices, batch_dims=1), -tf.reduce_mean(tf.reduce_sum(tf.exp(logs) * logs, axis=1))
        entropy = tf.reduce_sum(self._log_spread)
        return -0.5 * tf.reduce_sum(tf.square((outputs - choices) / tf.exp(self._log_spread)), 1) - entropy, entropy

    def _loss(self, observations: Any, choices: Any, before: Any, gains: Any, advice: Any, pull: Any) -> Any:
        settings, outputs = self._settings, self._net(observations, training=True)
        now, entropy = self._likelihood(outputs, choices)
        if isinstance(settings, PPO):
            ratio = tf.exp(tf.minimum(now - before, 10.0))
            gain = tf.minimum(ratio * gains, tf.clip_by_value(ratio, 1 - settings.clip, 1 + settings.clip) * gains)
        else:
            gain = now * gains
        loss = tf.reduce_mean(pull * distance(outputs, advice) - gain) - settings.entropy * entropy
        if self._start.bounds is not None:
            loss += overshoot(outputs)
        return loss, entropy, 0.5 * tf.reduce_mean(tf.square(now - before))

    def _critic_loss(self, observations: Any, returns: Any) -> Any:
        return tf.reduce_mean(tf.square(self._critic(observations, training=True)[:, 0] - returns))


def advantages(
    experience: Experience, values: NDArray[Any], following: NDArray[Any], discount: float, trace: float
) -> NDArray[np.float64]:
    """Generalised advantage estimates, from the values of each step's state and of the one that follows it."""
    gains: NDArray[np.float64] = experience.rewards + discount * following * ~experience.terminated - values
    carried = discount * trace * ~(experience.terminated | experience.cut)
    for step in reversed(range(len(gains) - 1)):
        gains[step] += carried[step] * gains[step + 1]
    return gains
