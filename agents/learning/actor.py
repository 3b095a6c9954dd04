"""A trained network that chooses actions, and its file. It needs numpy alone."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import JsonValue, model_validator

from gridfork.agents import saved
from gridfork.agents.networks import Array, Model, Network
from gridfork.branching_env.core.validation import Number, Record
from gridfork.errors import InputError

FILE = f"policy{saved.SUFFIX}"
"""Its name in a training run's folder."""

Bounds = tuple[tuple[Number, Number], ...]


class _Header(Record):
    network: Network
    bounds: Bounds | None
    about: dict[str, JsonValue]
    sized: bool = False

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.bounds is not None and len(self.bounds) != self.network.outputs:
            raise ValueError("bounds: do not fit the network")
        return self


@dataclass(frozen=True, eq=False)
class Actor:
    """Called with a row of observations for each lane, it gives their best actions. It never changes."""

    model: Model
    bounds: Bounds | None
    """The least and most of each part of a continuous action, which outputs of -1 and 1 mean. None if discrete."""
    about: Mapping[str, JsonValue] = field(default_factory=dict)
    """What its market needs to know to play it, such as how observations were made."""
    sized: bool = False
    """Its action is one number from -1 to 1. Two outputs choose the sign, and the state's value sets the size."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From a policy's file, or a training run's folder."""
        header, arrays = saved.read(file_of(Path(path)), "policy", _Header)
        return cls(Model.of(header.network, arrays), header.bounds, header.about, header.sized)

    def save(self, path: str | Path) -> None:
        header = _Header(network=self.model.network, bounds=self.bounds, about=dict(self.about), sized=self.sized)
        saved.write(Path(path), "policy", header, self.model.arrays())

    def __call__(self, observations: Array) -> NDArray[Any]:
        return self.actions(self.choices(observations), observations)

    def choices(self, observations: Array) -> NDArray[Any]:
        """Actions in the network's own terms."""
        outputs = self.model(observations)
        return outputs.argmax(axis=1) if self.bounds is None else outputs

    def actions(self, choices: NDArray[Any], observations: Array) -> NDArray[Any]:
        if self.sized:
            sizes = 0.5 + 0.5 * np.tanh(0.5 * self.model(observations).mean(axis=1, keepdims=True))
            return np.where(choices[:, None], sizes, -sizes)
        if self.bounds is None:
            return choices
        low, high = np.array(self.bounds, np.float32).T
        return (high + low) / 2 + (high - low) / 2 * np.clip(choices, -1, 1)  # type: ignore[no-any-return]

    def __deepcopy__(self, memo: object) -> Self:
        return self


def file_of(path: Path) -> Path:
    return path / FILE if os.path.isdir(path) else path  # noqa: PTH112  (pathlib's raises for a name that is too long)


def outputs_for(space: spaces.Space[Any], sized: bool = False) -> tuple[int, Bounds | None]:
    """How many outputs a network needs for these actions, and their bounds."""
    if sized:
        if space != spaces.Box(-1, 1, (1,)):
            raise InputError(f"sized: needs an action that is one number from -1 to 1, not {space}")
        return 2, None
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return int(space.n), None
    if isinstance(space, spaces.Box) and len(space.shape) == 1 and space.is_bounded():
        return space.shape[0], tuple(zip(space.low.tolist(), space.high.tolist(), strict=True))
    raise InputError(f"actions: should be discrete from 0, or a flat box with bounds, not {space}")
