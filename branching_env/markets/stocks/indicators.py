"""What a day's bar and those before it say. Every figure is a ratio, and none looks back beyond the warm-up."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gridfork.branching_env.core.statistics import Floats
from gridfork.branching_env.markets.stocks.prices import WARM_UP

_RECENT = 5
COUNT = 5 * _RECENT + 9
"""For one stock."""


def indicators(bars: Floats) -> NDArray[np.float32]:
    """A row for each day after the warm-up: each stock's last five bars, then its technical indicators."""
    opens, highs, lows, closes, volumes = np.moveaxis(sliding_window_view(bars, WARM_UP + 1, axis=0), 2, 0)
    close, before = closes[..., -1], closes[..., :-1]
    returns = _percent(closes[..., 1:], before)
    recent = [_percent(each[..., -_RECENT:], before[..., -_RECENT:]) for each in (opens, highs, lows, closes)]
    recent.append(np.log((1 + volumes[..., -_RECENT:]) / (1 + volumes[..., -20:].mean(-1, keepdims=True))))
    true_range = np.maximum(highs[..., 1:], before) - np.minimum(lows[..., 1:], before)
    highest, lowest, month = highs[..., -14:].max(-1), lows[..., -14:].min(-1), closes[..., -20:]
    technical = [
        _percent(close, closes[..., -10:].mean(-1)),
        _percent(close, closes[..., 1:].mean(-1)),
        _percent(close, closes[..., 0]),  # momentum
        _percent(_weighted(closes, 12), _weighted(closes, 26)),  # MACD
        _ratio(returns[..., -14:].sum(-1), np.abs(returns[..., -14:]).sum(-1)),  # RSI, from -1 to 1
        _ratio(close / month.mean(-1) - 1, month.std(-1) / month.mean(-1)),  # the place between Bollinger's bands
        _ratio((2 * close - highest - lowest) / close, (highest - lowest) / close),  # the stochastic oscillator
        returns[..., -20:].std(-1),
        100 * true_range[..., -14:].mean(-1) / close,
    ]
    rows = np.concatenate([*recent, np.stack(technical, axis=-1)], axis=-1)
    return rows.reshape(len(rows), -1).astype(np.float32)


def _percent(new: Floats, old: Floats) -> Floats:
    return 100 * np.log(new / old)


def _ratio(part: Floats, whole: Floats) -> Floats:
    """About 0 where prices have stood still."""
    return part / (whole + 1e-9)


def _weighted(closes: Floats, span: int) -> Floats:
    """An exponential mean that stops at the window, so that it does not depend on where a file begins."""
    weights = (1 - 2 / (span + 1)) ** np.arange(WARM_UP, -1, -1)
    means: Floats = (closes * weights).sum(-1) / weights.sum()
    return means
