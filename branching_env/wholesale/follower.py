"""Between the live game and the arrays: observations in, and moves out."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gridfork.branching_env.powertac.moves import Buy, Sell
from gridfork.branching_env.powertac.observation import Observation
from gridfork.branching_env.wholesale.blotter import LANES, LEAST_MWH, Blotter, Floats, News, Orders, Settlement
from gridfork.errors import InputError
from gridfork.spy_broker import keys

Forecaster = Callable[[Observation], ArrayLike]
"""Gives MWh in the order of `observation.deliveries`. It is called once a timeslot, so it may learn."""


class Follower:
    """Keeps a broker's blotter from its observations. It can begin at any timeslot."""

    blotter: Blotter
    paid: Floats
    """By lane, in the last timeslot's auctions."""

    def __init__(self, forecaster: Forecaster | None = None) -> None:
        if forecaster is not None and not callable(forecaster):
            raise InputError(f"forecaster: should be a function of an observation, not {forecaster!r}")
        self.forecaster = forecaster
        self._timeslot: int | None = None

    def read(self, observation: Observation) -> Settlement | None:
        """Gives the delivery that closed, unless this timeslot does not follow the last one read."""
        follows, self._timeslot = self._timeslot == observation.timeslot - 1, observation.timeslot
        past_prices, demand, key = np.array(observation.past_prices), self._demand(observation), _key(observation)
        if not follows:
            held = np.array([observation.positions[each] for each in observation.deliveries])
            prices = np.array([observation.prices.get(each, np.nan) for each in observation.deliveries])
            self.blotter = Blotter.open(observation.timeslot, observation.hour, past_prices, demand, key, held, prices)
            return None
        mwh, price, filled = np.zeros((3, LANES))
        for delivery, trade in observation.clearings.items():
            mwh[delivery % LANES], price[delivery % LANES] = trade.mwh, trade.price
        for delivery, trade in observation.fills.items():
            filled[delivery % LANES], price[delivery % LANES] = trade.mwh, trade.price
        used, imbalance = sum(observation.usage_kwh.values()) / 1000, observation.imbalance_kwh / 1000
        news = News(mwh, price, filled, used, imbalance, observation.imbalance_cost, past_prices, demand, key)
        self.blotter, settlement, self.paid = self.blotter.after(news)
        return settlement

    def rekey(self, observation: Observation) -> None:
        """Takes the draws of the future that the observation is on."""
        self.blotter = replace(self.blotter, key=_key(observation))

    def _demand(self, observation: Observation) -> Floats:
        if self.forecaster is None:
            return np.array([observation.demand[each] for each in observation.deliveries])
        demand = np.asarray(self.forecaster(observation), np.float64)
        if demand.shape != (LANES,) or not np.isfinite(demand).all():
            raise InputError(f"forecaster: should give {LANES} finite numbers, not {demand!r}")
        return demand


def as_moves(blotter: Blotter, orders: Orders) -> list[Buy | Sell]:
    """In the order of their deliveries."""
    return [
        (Buy if mwh > 0 else Sell)(delivery=delivery, mwh=abs(mwh), limit=None if math.isnan(limit) else limit)
        for delivery, mwh, limit in sorted(
            zip(blotter.deliveries.tolist(), orders.mwh.tolist(), orders.limit.tolist(), strict=True)
        )
        if not abs(mwh) < LEAST_MWH  # so that NaN is refused, and not skipped
    ]


def _key(observation: Observation) -> int:
    return keys.key(observation.key, observation.broker)
