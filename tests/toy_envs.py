"""A small problem with a known optimum, whose rewards can be drowned in noise that no action changes."""

from dataclasses import dataclass, replace

import numpy as np
from gymnasium import spaces

from gridfork.branching_env.gym.batch import BatchEnv, Step

LANES = 16
LEVELS = np.linspace(-1, 1, 5)


@dataclass(frozen=True)
class State:
    future: int
    timeslot: int
    wanted: np.ndarray
    held: np.ndarray


class Stocking(BatchEnv):
    """An episode has two steps. The first buys, and only the second shows the loss: the square of the miss.

    The best reward is therefore 0 plus the noise, by buying what is wanted. The environment's rule buys half of that.
    """

    def __init__(self, discrete=False, noise=0.0, length=10**9):
        actions = spaces.Discrete(len(LEVELS)) if discrete else spaces.Box(-1, 1, (1,))
        super().__init__(LANES, spaces.Box(-1, 1, (3,)), actions, 2)
        self.discrete, self.noise, self.length = discrete, noise, length

    @property
    def over(self):
        return self._state.timeslot >= self.length

    def _restart(self, rng):
        return State(int(rng.integers(2**31)), 0, rng.choice(LEVELS, LANES), np.zeros(LANES))

    def _observe(self):
        state = self._state
        return np.stack([state.wanted, state.held, np.full(LANES, state.timeslot % 2)], axis=1, dtype=np.float32)

    def _play(self, actions, where):
        state = self._state
        rng, closing = np.random.default_rng([state.future, state.timeslot]), state.timeslot % 2 == 1
        rewards = self.noise * rng.standard_normal(LANES)
        if closing:
            rewards -= (state.held - state.wanted) ** 2
            changes = {"wanted": rng.choice(LEVELS, LANES), "held": np.zeros(LANES)}
        elif actions is None:
            changes = {"held": state.wanted / 2}
        else:
            changes = {"held": LEVELS[actions] if self.discrete else actions[:, 0]}
        self._state = replace(state, timeslot=state.timeslot + 1, **changes)
        self._count(1)
        return Step(self._observe(), rewards, np.full(LANES, closing), np.full(LANES, self.over and not closing), {})

    def _freeze(self):
        state = self._state
        return lambda trial: state if trial is None else replace(state, future=hash((state.future, trial)) % 2**31)


def regret(actor):
    """The mean loss of its best actions. Buying nothing loses 0.5."""
    actions = actor(np.stack([LEVELS, 0 * LEVELS, 0 * LEVELS], axis=1))
    return float(np.square((LEVELS[actions] if actor.bounds is None else actions[:, 0]) - LEVELS).mean())
