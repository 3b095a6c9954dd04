"""What a learner is shown of each open delivery."""

from collections.abc import Callable

import numpy as np

from gridfork.branching_env.wholesale import relative
from gridfork.branching_env.wholesale.blotter import LANES, Blotter, Floats

Inputs = Callable[[Blotter], Floats]
"""Gives one row a lane."""

_PRICE, _MWH = 200.0, 100.0


def raw(blotter: Blotter) -> Floats:
    """The thesis's 216 values: 24 forecasts, 168 past prices and 24 purchases."""
    return _joined(blotter.forecasts, blotter.past_prices, blotter.purchases)


def normalised(blotter: Blotter) -> Floats:
    return _joined(blotter.forecasts / _MWH, blotter.past_prices / _PRICE, blotter.purchases / _MWH)


def compact(blotter: Blotter) -> Floats:
    """Twelve values near 1 in size, among them the lead and the latest prices, which the thesis's lack."""
    leads, need = blotter.leads, blotter.need
    angle = (blotter.hour + leads) * (2 * np.pi / 24)
    day_before = blotter.past_prices[-LANES:]
    at_this_lead = np.where(blotter.cleared_mwh > 0, blotter.cleared_price, day_before)[leads - 1]
    return np.array(
        [
            leads / LANES,
            leads == 1,
            np.sin(angle),
            np.cos(angle),
            blotter.demand / _MWH,
            need / _MWH,
            np.clip(need / np.maximum(np.abs(blotter.demand), 1), -2, 2),
            blotter.traded,
            blotter.last_price / _PRICE,
            at_this_lead / _PRICE,
            day_before[leads - 1] / _PRICE,
            np.full(LANES, day_before.mean() / _PRICE),
        ]
    ).T


INPUTS: dict[str, Inputs] = {
    "raw": raw,
    "normalised": normalised,
    "compact": compact,
    "relative": relative.observe,
    "informed": relative.informed,
    "history": relative.history,
}


def _joined(forecasts: Floats, prices: Floats, purchases: Floats) -> Floats:
    rows = np.empty((LANES, 2 * LANES + len(prices)))
    rows[:, :LANES], rows[:, LANES:-LANES], rows[:, -LANES:] = forecasts, prices, purchases
    return rows
