"""What a learner earns for a timeslot's orders."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gridfork.branching_env.wholesale import relative
from gridfork.branching_env.wholesale.blotter import LANES, LEAST_MWH, Blotter, Floats, Orders, Settlement


class Outcome(NamedTuple):
    """One timeslot of trading."""

    before: Blotter
    orders: Orders
    """Zero in a lane that a broker's own program played."""
    paid: Floats
    """By lane, for what this timeslot's auction filled."""
    settlement: Settlement
    after: Blotter

    def at_close(self, reward: float, others: Floats | None = None) -> Floats:
        """Adds a reward for the lane whose delivery closed to those of all lanes."""
        rewards = np.zeros(LANES) if others is None else others.copy()
        rewards[self.settlement.delivery % LANES] += reward
        return rewards


Reward = Callable[[Outcome], Floats]
"""Gives one reward a lane."""


def cost(outcome: Outcome) -> Floats:
    return outcome.at_close(-outcome.settlement.balancing, -outcome.paid)


def saving(outcome: Outcome) -> Floats:
    """Against the price of a day earlier. Over an episode it differs from `cost` only by what no action changes.

    A fill counts at once for what it is worth, so a learner need not wait for the close to see that buying was right.
    """
    before, closed = outcome.before, outcome.settlement
    worth = relative.day_before(before)
    held = np.where(before.leads == 1, closed.used_mwh, outcome.after.held)
    return cost(outcome) + worth * (held - before.held)


def relative_price(outcome: Outcome) -> Floats:
    return outcome.at_close(_price_ratio(outcome.settlement))


def prediction(outcome: Outcome) -> Floats:
    need = outcome.before.need
    size = np.abs(need)
    miss = np.abs(outcome.orders.mwh - need) / np.where(size < LEAST_MWH, 1, size)
    return -miss * (LANES + 1 - outcome.before.leads) / LANES


def combined(outcome: Outcome) -> Floats:
    settlement = outcome.settlement
    return outcome.at_close(_price_ratio(settlement) - _balanced_share(settlement), prediction(outcome))


def balancing(outcome: Outcome) -> Floats:
    return outcome.at_close(-_balanced_share(outcome.settlement))


def final(outcome: Outcome) -> Floats:
    share = _balanced_share(outcome.settlement)
    # Past a share of 1 the first term would turn a good price into a penalty.
    return outcome.at_close(_price_ratio(outcome.settlement) * max(1 - share, 0) - share**2)


def market_price(outcome: Outcome) -> Floats:
    return -np.nan_to_num(np.abs(outcome.before.last_price - outcome.orders.limit))


REWARDS: dict[str, Reward] = {
    each.__name__: each for each in (cost, saving, relative_price, prediction, combined, balancing, final, market_price)
}


def _price_ratio(settlement: Settlement) -> float:
    """Above 1 where it bought cheaper, or sold dearer, than the market."""
    own, market = settlement.own_price, settlement.market_price
    if own <= 0 or market <= 0:
        return 0.0
    return market / own if settlement.held_mwh > 0 else own / market


def _balanced_share(settlement: Settlement) -> float:
    imbalance, used = abs(settlement.imbalance_mwh), abs(settlement.used_mwh)
    return imbalance / used if used >= LEAST_MWH else float(imbalance >= LEAST_MWH)
