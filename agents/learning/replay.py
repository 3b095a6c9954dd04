"""A replay buffer, drawn from evenly or by priority."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.agents import saved
from gridfork.agents.networks import Array
from gridfork.errors import InputError

_BLOCK = 128
_LEAST_ERROR = 1e-3
_MAX_BYTES = saved.MAX_BYTES * 7 // 8  # It has to fit in a checkpoint.


class Replay:
    """Keeps the newest `capacity` rows of some columns. A row's chance is its last error to the power `priority`."""

    def __init__(self, capacity: int, priority: float, *, shrinks: bool = False) -> None:
        """A capacity that does not fit in a checkpoint is refused, unless it `shrinks`."""
        self._capacity, self._priority, self._shrinks = capacity, priority, shrinks
        self._columns: list[NDArray[Any]] = []
        self._added = 0
        self._highest = 1.0
        # Sums by block make a draw two short searches, which numpy does for a whole batch at once.
        self._chances = np.zeros((-(-capacity // _BLOCK), _BLOCK))
        self._sums = np.zeros(len(self._chances))

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, columns: Sequence[NDArray[Any]]) -> None:
        """New rows get the highest chance so far, so that each is soon drawn."""
        if not self._columns:
            most = _MAX_BYTES // (8 + sum(each[:1].nbytes for each in columns))
            if most < self._capacity and not self._shrinks:
                raise InputError(f"capacity: should be at most {most:,} for observations of this size")
            self._capacity = min(self._capacity, most)
            self._columns = [np.zeros((self._capacity, *each.shape[1:]), each.dtype) for each in columns]
        columns = [each[-self._capacity :] for each in columns]
        rows = (self._added + np.arange(len(columns[0]))) % self._capacity
        for kept, new in zip(self._columns, columns, strict=True):
            kept[rows] = new
        self._added += len(rows)
        self._set(rows, self._highest)

    def draw(
        self, count: int, rng: np.random.Generator, correction: float
    ) -> tuple[NDArray[np.int64], list[NDArray[Any]], Array]:
        """Rows' numbers, their columns, and weights that undo the share `correction` of the priorities' bias."""
        if self._priority:
            totals = self._sums.cumsum()
            blocks = np.searchsorted(totals, (1 - rng.random(count)) * totals[-1])
            within = self._chances[blocks].cumsum(axis=1)
            rows = blocks * _BLOCK + (within < (1 - rng.random((count, 1))) * within[:, -1:]).sum(axis=1)
        else:
            rows = rng.integers(len(self), size=count)
        weights = self._chances.ravel()[rows] ** -correction
        return rows, [each[rows] for each in self._columns], (weights / weights.max()).astype(np.float32)

    def rank(self, rows: NDArray[np.int64], errors: Array) -> None:
        if self._priority:
            chances = (errors.astype(float) + _LEAST_ERROR) ** self._priority
            self._highest = max(self._highest, float(chances.max()))
            self._set(rows, chances)

    def arrays(self) -> saved.Arrays:
        arrays = {f"replay.{place}": each[: len(self)] for place, each in enumerate(self._columns)}
        return arrays | {"chances": self._chances, "added": np.array(self._added), "highest": np.array(self._highest)}

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.add([values for name, values in arrays.items() if name.startswith("replay.")])
        self._chances[:] = arrays["chances"]
        self._sums = self._chances.sum(axis=1)
        self._added, self._highest = int(arrays["added"]), float(arrays["highest"])

    def _set(self, rows: NDArray[np.int64], chances: NDArray[np.float64] | float) -> None:
        self._chances.ravel()[rows] = chances
        self._sums[rows // _BLOCK] = self._chances[rows // _BLOCK].sum(axis=1)
