"""How a learner strays from its best actions, and how sibling branches come to try different ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.learning.actor import Actor
from gridfork.agents.networks import Array
from gridfork.branching_env.gym.batch import Mask


class Dice(NamedTuple):
    """One branch's randomness."""

    own: np.random.Generator
    shared: np.random.Generator
    """Gives the same draws in every sibling."""
    branch: int
    branches: int

    def mirrored(self, shape: tuple[int, ...]) -> Array:
        """Normal draws, whose opposites its twin gets."""
        pairs = self.shared.standard_normal(((self.branches + 1) // 2, *shape), np.float32)
        pair = self.branch // 2 % len(pairs)  # The branch that the environment's rule plays comes after the last pair.
        draws: Array = pairs[pair] * (-1) ** self.branch
        return draws


@dataclass(frozen=True)
class Explorer:
    actor: Actor

    def choose(self, observations: Array, dice: Dice, together: Mask) -> NDArray[Any]:
        """Choices for each lane. `together` marks those where all siblings stand in one state."""
        raise NotImplementedError


@dataclass(frozen=True)
class Gaussian(Explorer):
    spread: Array

    def choose(self, observations: Array, dice: Dice, together: Mask) -> NDArray[Any]:
        means = self.actor.model(observations)
        # Mirrored noise cancels all but the slope. Between states that differ, it would mix up their slopes.
        own = dice.own.standard_normal(means.shape, np.float32)
        return means + self.spread * np.where(together[:, None], dice.mirrored(means.shape), own)


@dataclass(frozen=True)
class Mirrored(Explorer):
    """For a learner with a critic of actions, which can tell siblings' states apart."""

    spread: float

    def choose(self, observations: Array, dice: Dice, together: Mask) -> NDArray[Any]:
        means = self.actor.model(observations)
        return means + np.float32(self.spread) * dice.mirrored(means.shape)


@dataclass(frozen=True)
class Softmax(Explorer):
    def choose(self, observations: Array, dice: Dice, together: Mask) -> NDArray[Any]:
        logits = self.actor.model(observations)
        choices: NDArray[Any] = (logits + dice.own.gumbel(size=logits.shape)).argmax(axis=1)
        return choices


@dataclass(frozen=True)
class EpsilonGreedy(Explorer):
    epsilon: float

    def choose(self, observations: Array, dice: Dice, together: Mask) -> NDArray[Any]:
        best, count = self.actor.choices(observations), self.actor.model.network.outputs

        def stray(rng: np.random.Generator) -> NDArray[Any]:
            return np.where(rng.random(len(best)) < self.epsilon, rng.integers(count, size=len(best)), best)

        if dice.branches == 1:
            return stray(dice.own)
        # Values are learned off the policy, so siblings can be made to try the actions that the first does not.
        shifts = [0, *(1 + dice.shared.permutation(count - 1))]
        return np.where(together, (stray(dice.shared) + shifts[dice.branch % count]) % count, stray(dice.own))
