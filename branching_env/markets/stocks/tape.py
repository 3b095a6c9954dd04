"""One course of prices: the recorded one, a fresh future, or a variation to train on."""

from collections.abc import Collection
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.core.statistics import Floats
from gridfork.branching_env.markets.stocks.indicators import indicators
from gridfork.branching_env.markets.stocks.prices import CLOSE, OPEN, VOLUME, WARM_UP

Augmentation = Literal["shift", "filter", "noise"]

POOL = 1000
"""How many of the latest days a fresh future is drawn from."""

_BLOCK = 128
_MOST_SHIFT = 1.5
_FILTER_DAYS = 3
_NOISE = 0.25


class Tape:
    """Its bars never change, so branches share it. Indicators are worked out when they are first asked for."""

    def __init__(self, bars: Floats, filtered: bool = False) -> None:
        """With `filtered`, the indicators are those of smoothed prices."""
        self.bars, self._filtered = bars, filtered
        self._blocks: dict[int, NDArray[np.float32]] = {}

    def opens(self, day: int) -> list[float]:
        opens: list[float] = self.bars[day, :, OPEN].tolist()
        return opens

    def closes(self, day: int) -> list[float]:
        closes: list[float] = self.bars[day, :, CLOSE].tolist()
        return closes

    def indicators(self, day: int) -> NDArray[np.float32]:
        block, row = divmod(day - WARM_UP, _BLOCK)
        if block not in self._blocks:
            days = np.arange(block * _BLOCK, min((block + 1) * _BLOCK + WARM_UP, len(self.bars)))
            bars = self.bars[days]
            if self._filtered:  # Only what is seen: smoothed prices have trends, which could be traded on.
                lagged = [self.bars[np.maximum(days - lag, 0), :, :VOLUME] for lag in range(_FILTER_DAYS)]
                bars[..., :VOLUME] = np.mean(lagged, axis=0)
            self._blocks[block] = indicators(bars)
        found: NDArray[np.float32] = self._blocks[block][row]
        return found

    def redrawn(self, day: int, days: int, trial: int, lane: int = 0) -> Tape:
        """The same up to `day`. Each of the next `days` moves all stocks as one earlier day did, drawn at random."""
        rng = np.random.default_rng([trial % 2**64, day, lane])
        drawn = rng.integers(max(1, day + 1 - POOL), day + 1, days)
        future = self.bars[drawn]
        future[..., :VOLUME] /= self.bars[drawn - 1, :, CLOSE, None]
        levels = np.cumprod(np.concatenate([self.bars[day : day + 1, :, CLOSE], future[..., CLOSE]]), axis=0)
        future[..., :VOLUME] *= levels[:-1, :, None]
        return Tape(np.concatenate([self.bars[: day + 1], future]), self._filtered)

    def varied(self, day: int, days: int, kinds: Collection[Augmentation], rng: np.random.Generator) -> Tape:
        """For an episode of `days` from `day`. Each kind of change is made half the time, and reads no later day."""
        bars = self.bars[: day + days + 1].copy()
        chosen = [each for each in sorted(set(kinds)) if rng.random() < 0.5]
        if "noise" in chosen:  # On returns, since noise on prices would be undone the next day, and could be traded on.
            spread = np.diff(np.log(bars[day - WARM_UP : day + 1, :, CLOSE]), axis=0).std(axis=0)
            walk = np.cumsum(rng.normal(0, _NOISE * spread, (days, len(spread))), axis=0)
            bars[day + 1 :, :, :VOLUME] *= np.exp(walk)[..., None]
        if "shift" in chosen:
            bars[..., :VOLUME] *= _MOST_SHIFT ** rng.uniform(-1, 1, (bars.shape[1], 1))
        return Tape(bars, filtered="filter" in chosen)
