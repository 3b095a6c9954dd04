"""Trading in units of a delivery's own size and price, so that one policy suits a broker of any size.

An action is how far to trade beyond the need, and how eagerly. Unlike a multiple of the need, it can leave a low bid
standing for power that others must get rid of.
"""

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.wholesale.blotter import LANES, LEAST_MWH, Blotter, Floats, Orders

WINDOW = (8, 2)
"""The rows and columns with which `history` begins."""
LEVELS = np.linspace(-1, 1, 7)
"""Of each part of an action, where actions are discrete."""

_LEAST_SIZE_MWH, _LEAST_PRICE = 1.0, 5.0
_USUAL_SIZE_MWH, _USUAL_PRICE = 40.0, 40.0
_BID, _ASK = 1.25, 0.75
"""The limits of a middling eagerness, as multiples of the price. They range from 0 to twice that."""
_ACTIONS = np.linspace(-1, 1, 201)
_EXTRAS = _ACTIONS * (0.3 + 0.7 * _ACTIONS**2)  # Fine steps near the need, where a miss is dear.


def size(blotter: Blotter) -> Floats:
    demand = np.abs(blotter.demand)
    return np.maximum(demand, max(demand.mean(), _LEAST_SIZE_MWH))


def day_before(blotter: Blotter) -> Floats:
    """The price of the same hour a day earlier, which stays the same while a delivery is open."""
    return blotter.past_prices[-LANES:][blotter.leads - 1]


def price(blotter: Blotter) -> Floats:
    """The mean so far. The last alone swings too much, as most auctions are tiny."""
    mean = np.divide(blotter.market_cost, blotter.market_mwh, out=day_before(blotter), where=blotter.traded)
    prices: Floats = np.maximum(mean, _LEAST_PRICE)
    return prices


def observe(blotter: Blotter) -> Floats:
    leads, mwh, worth = blotter.leads, size(blotter), price(blotter)
    angle = (blotter.hour + leads) * (2 * np.pi / 24)
    return np.array(
        [
            2 * leads / LANES - 1,
            2.0 * (leads == LANES),
            2.0 * (leads == 1),
            2 / np.sqrt(leads) - 1,
            np.arcsinh(5 * blotter.need / mwh),
            np.arcsinh(5 * blotter.purchases[:, -3:].sum(axis=1) / mwh) / 2,
            blotter.demand / mwh - 1,
            np.log(mwh / _USUAL_SIZE_MWH) / 2,
            2 * np.log(worth / _USUAL_PRICE),
            np.clip(blotter.last_price / worth - 1, -1, 1),
            np.clip(blotter.past_prices[-LANES:].mean() / worth - 1, -1, 1),
            np.sin(angle) / 2,
            np.cos(angle) / 2,
        ]
    ).T


def informed(blotter: Blotter) -> Floats:
    """What `observe` gives, and what tends to last for hours: the forecast's misses, and others' gluts and gaps."""
    misses, leads, worth = blotter.misses, blotter.leads, price(blotter)
    missed = (misses[-1], misses[-2], misses[-6:].mean(), misses.mean(), misses[leads - 1])
    cleared = blotter.cleared_mwh[leads - 1]
    more = [
        *(np.arcsinh(5 * each / size(blotter)) for each in missed),
        2.0 * (leads == 2),
        np.where(cleared > 0, np.clip(blotter.cleared_price[leads - 1] / worth - 1, -1, 1), 0),
        np.minimum(np.log1p(cleared), 4) / 2,
        np.clip(blotter.balancing_price / worth - 1, -1, 3) / 2,
    ]
    return np.hstack([observe(blotter), np.array(more).T])


def history(blotter: Blotter) -> Floats:
    """A delivery's last forecasts and purchases, a timeslot a row, and then what `observe` gives."""
    rows = np.stack([blotter.forecasts, blotter.purchases], axis=2)[:, -WINDOW[0] :]
    return np.hstack([rows.reshape(LANES, -1) / size(blotter)[:, None], observe(blotter)])


def decode(blotter: Blotter, actions: Floats) -> Orders:
    mwh = blotter.need + size(blotter) * np.interp(actions[:, 0], _ACTIONS, _EXTRAS)
    limit = price(blotter) * np.where(mwh > 0, _BID * (1 + actions[:, 1]), _ASK * (1 - actions[:, 1]))
    # Rounded, because a network's last bits depend on the CPU, and a game's digest on every bit of an order.
    return Orders(mwh.round(2), limit.round(2))


def decode_covered(blotter: Blotter, actions: Floats) -> Orders:
    """A bid at the last chance has no limit. A learner's noise fills bids that its best actions alone would not."""
    mwh, limit = decode(blotter, actions)
    return Orders(mwh, np.where((blotter.leads == 1) & (mwh > 0), np.nan, limit))


def encode(blotter: Blotter, orders: Orders) -> Floats:
    """The actions that come nearest to these orders. No order is a wish for nothing, with the least eagerness."""
    extra = np.interp((orders.mwh - blotter.need) / size(blotter), _EXTRAS, _ACTIONS)
    ratio = orders.limit / price(blotter)
    eagerness = np.nan_to_num(np.where(orders.mwh > 0, ratio / _BID - 1, 1 - ratio / _ASK), nan=1)
    return np.stack([extra, np.where(np.abs(orders.mwh) < LEAST_MWH, -1, eagerness.clip(-1, 1))], axis=1)


def from_grid(cells: NDArray[np.int64]) -> Floats:
    actions: Floats = LEVELS[np.stack(np.divmod(cells, len(LEVELS)), axis=1)]
    return actions


def to_grid(actions: Floats) -> NDArray[np.int64]:
    cells: NDArray[np.int64] = np.abs(actions[..., None] - LEVELS).argmin(axis=2).dot([len(LEVELS), 1])
    return cells
