"""How a learner's actions become orders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gridfork.branching_env.wholesale import relative, rules
from gridfork.branching_env.wholesale.blotter import Blotter, Orders

_LEVELS = 11
_MOST_MWH, _MOST_PRICE = 200, 1000


@dataclass(frozen=True)
class Actions:
    space: spaces.Space[Any]
    """Of one lane."""
    decode: Callable[[Blotter, NDArray[Any]], Orders]
    """Takes one action a lane, each of them within `space`."""


def _continuous(blotter: Blotter, actions: NDArray[Any]) -> Orders:
    return rules.scaled(blotter, 1 + actions[:, 0], 1 + actions[:, 1])


def _discrete(blotter: Blotter, actions: NDArray[Any]) -> Orders:
    quantity, price = np.divmod(actions, _LEVELS)
    return rules.scaled(blotter, quantity / 5, price / 5)


def _direct(_: Blotter, actions: NDArray[Any]) -> Orders:
    return Orders(actions[:, 0], actions[:, 1])


def _bandit(blotter: Blotter, actions: NDArray[Any]) -> Orders:
    return rules.chosen(actions == 1, rules.baseline(blotter), rules.at_random(blotter))


def _grid(blotter: Blotter, actions: NDArray[Any]) -> Orders:
    return relative.decode(blotter, relative.from_grid(actions))


ACTIONS = {
    "continuous": Actions(spaces.Box(-1, 1, (2,)), _continuous),
    # One number and not a pair, since DQN takes nothing else.
    "discrete": Actions(spaces.Discrete(_LEVELS**2), _discrete),
    "direct": Actions(
        spaces.Box(np.array([-_MOST_MWH, 0], np.float32), np.array([_MOST_MWH, _MOST_PRICE], np.float32)), _direct
    ),
    "bandit": Actions(spaces.Discrete(2), _bandit),
    "relative": Actions(spaces.Box(-1, 1, (2,)), relative.decode),
    "covered": Actions(spaces.Box(-1, 1, (2,)), relative.decode_covered),
    "grid": Actions(spaces.Discrete(len(relative.LEVELS) ** 2), _grid),
}
