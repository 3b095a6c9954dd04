"""Checking a learner's actions."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from gridfork.branching_env.core.request import MAX_ACTIONS
from gridfork.errors import InputError

Observations = NDArray[np.float32]


def unbounded(size: int) -> spaces.Box:
    most = float(np.finfo(np.float32).max)
    return spaces.Box(-most, most, (size,))


def numbers(actions: ArrayLike) -> NDArray[np.float64]:
    try:
        return np.asarray(actions, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"actions: should be an array of numbers: {error}") from None


def alternatives(actions: ArrayLike) -> NDArray[np.float64]:
    """What `evaluate` is asked to try, an entry for each branch."""
    given = np.atleast_1d(numbers(actions))
    if len(given) > MAX_ACTIONS:
        raise InputError(f"actions: should be at most {MAX_ACTIONS:,}, not {len(given):,}")
    return given


def checked(space: spaces.Space[Any], actions: ArrayLike, lanes: int) -> NDArray[Any]:
    """One action a lane. Those beyond a Box are clipped to it, as a Gaussian policy's must be."""
    given, shape = numbers(actions), (lanes, *(space.shape or ()))
    if given.shape != shape:
        raise InputError(f"actions: should have the shape {shape}, one action a lane, not {given.shape}")
    if not np.isfinite(given).all():
        raise InputError("actions: should be finite, but hold NaN or infinity")
    if isinstance(space, spaces.Box):
        clipped: NDArray[Any] = np.minimum(np.maximum(given, space.low), space.high)
        return clipped
    whole = given.astype(np.int64)
    if isinstance(space, spaces.Discrete):
        first, last = int(space.start), int(space.start + space.n) - 1
        if (wrong := (whole != given) | (whole < first) | (whole > last)).any():
            raise InputError(f"actions: should be whole numbers from {first} to {last}, not {given[wrong][0]:g}")
    return whole if np.issubdtype(space.dtype or float, np.integer) else given
