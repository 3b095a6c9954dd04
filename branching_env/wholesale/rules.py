"""Traders that learn nothing."""

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.wholesale.blotter import LANES, Blotter, Floats, Orders


def baseline(blotter: Blotter) -> Orders:
    """The thesis's rule: all that the forecast lacks, at once, bidding ten times its reference or asking a tenth."""
    need = blotter.need
    reference = np.maximum(blotter.last_price, 0) * np.where(blotter.traded, 10, 1)
    return Orders(need, reference * np.where(need > 0, 10, 0.1))


def at_random(blotter: Blotter) -> Orders:
    """The bandit's bad arm: whole numbers below 100, whatever the need."""
    mwh, price = blotter.rng("random orders").integers(-100, 100, (2, LANES)).astype(np.float64)
    return Orders(mwh, np.abs(price))


def scaled(blotter: Blotter, quantity: Floats, price: Floats) -> Orders:
    """Multiples of the need and of the last price."""
    return Orders(blotter.need * quantity, np.maximum(blotter.last_price, 0) * price)


def or_baseline(blotter: Blotter, orders: Orders, where: NDArray[np.bool_] | None) -> Orders:
    return orders if where is None else chosen(where, orders, baseline(blotter))


def chosen(where: NDArray[np.bool_], these: Orders, otherwise: Orders) -> Orders:
    return Orders(np.where(where, these.mwh, otherwise.mwh), np.where(where, these.limit, otherwise.limit))
