"""Net worth: cash, and what is already owed or owned but not yet cash."""

import heapq
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.core.market import Accounts
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.views import Ledger, Public
from gridfork.spy_broker.messages import FIRST_TIMESLOT, OPEN_TIMESLOTS

_UTILITY = "distributionutility.distributionUtilityService."
_BALANCING_MEMORY = 0.99


@dataclass(frozen=True)
class Standing:
    accounts: Mapping[str, float]
    committed: float
    """Wholesale cash that falls due at later deliveries."""
    capacity_fee: float
    needed_mwh: NDArray[np.float64]
    """By open delivery, what it holds for its customers. A short sale counts here too: it must be bought back."""
    surplus_mwh: float
    """What it holds beyond that."""
    trades: bool
    """False for a seat with no policy, whose every gap is left to the balancing market."""

    def positions(self, marks: Books) -> float:
        needed = self.needed_mwh @ marks.prices if self.trades else self.needed_mwh.sum() * marks.shortfall_price
        return float(needed) + self.surplus_mwh * marks.surplus_price


@dataclass(frozen=True)
class Books:
    standings: Mapping[str, Standing]
    prices: NDArray[np.float64]
    surplus_price: float
    shortfall_price: float

    @property
    def cash(self) -> Accounts:
        return {broker: {**each.accounts, "positions": 0.0} for broker, each in self.standings.items()}

    def worth(self, marks: Self) -> Accounts:
        return {
            broker: {
                **each.accounts,
                "wholesale": each.accounts["wholesale"] + each.committed,
                "capacity": each.accounts["capacity"] + each.capacity_fee,
                "positions": each.positions(marks),
            }
            for broker, each in self.standings.items()
        }


class CapacityFee:
    """The fee for the peaks since the last assessment, by the distribution utility's own rule.

    It accrues evenly until the next one. In full at once, it would set a week's fee against a few days' revenue.
    """

    def __init__(self, opening: Opening, settings: Mapping[str, str], last_timeslot: int) -> None:
        given = {**settings, **opening.properties}
        self._last_timeslot = last_timeslot
        self._charged = given[_UTILITY + "useCapacityFee"] == "true"
        self._interval = int(given[_UTILITY + "assessmentInterval"])
        self._peak_count = int(given[_UTILITY + "assessmentCount"])
        self._sigmas = float(given[_UTILITY + "stdCoefficient"])
        self._fee = float(given[_UTILITY + "feePerPoint"])
        history = opening.history_kwh.sum(axis=0) * float(given.get(_UTILITY + "bootstrapConsumptionMultiplier", 1.02))
        self._count, self._mean, self._squares = (
            len(history),
            float(history.mean()),
            float(history.var() * len(history)),
        )
        self._peaks: list[tuple[float, dict[str, float]]] = []

    def add(self, timeslot: int, demand_kwh: dict[str, float]) -> None:
        if (timeslot - FIRST_TIMESLOT) % self._interval == 0:
            self._peaks = []
        total = sum(demand_kwh.values())
        self._peaks = heapq.nlargest(self._peak_count, [*self._peaks, (total, demand_kwh)], key=lambda peak: peak[0])
        self._count += 1
        step = total - self._mean
        self._mean += step / self._count
        self._squares += step * (total - self._mean)

    def accrued(self, timeslot: int, broker: str) -> float:
        elapsed = (timeslot - FIRST_TIMESLOT) % self._interval + 1
        assessment = timeslot + 1 + self._interval - elapsed
        if not self._charged or assessment > self._last_timeslot:
            return 0.0
        threshold = self._mean + self._sigmas * math.sqrt(self._squares / (self._count - 1))
        return (elapsed / self._interval) * sum(
            (total - threshold) * self._fee * demand[broker] / total
            for total, demand in self._peaks
            if total > threshold
        )


class BalancingPrice:
    """What the balancing market has lately paid for a surplus (sign 1), or charged for a shortfall (sign -1)."""

    def __init__(self, sign: int, until_known: float) -> None:
        self.price = until_known
        self._sign = sign
        self._mwh = self._cash = 0.0

    def read(self, ledgers: Collection[Ledger]) -> None:
        # A broker that is out the other way than the market gets another price.
        if self._sign * sum(each.imbalance_kwh for each in ledgers) > 0:
            alike = [each for each in ledgers if self._sign * each.imbalance_kwh > 0]
            self._mwh = _BALANCING_MEMORY * self._mwh + sum(each.imbalance_kwh for each in alike) / 1000
            self._cash = _BALANCING_MEMORY * self._cash + sum(each.imbalance_charge for each in alike)
            self.price = self._cash / self._mwh


class Appraiser:
    """Follows the prices and peaks that valuation needs, and draws up the books."""

    def __init__(self, opening: Opening, settings: Mapping[str, str], last_timeslot: int) -> None:
        self._capacity = CapacityFee(opening, settings, last_timeslot)
        self._last_timeslot = last_timeslot
        self._price = opening.price
        self._surplus, self._shortfall = BalancingPrice(1, 0.0), BalancingPrice(-1, 2 * opening.price)

    def read(self, timeslot: int, ledgers: Mapping[str, Ledger]) -> None:
        self._capacity.add(timeslot, {broker: float(each.usage_kwh.sum()) for broker, each in ledgers.items()})
        self._surplus.read(ledgers.values())
        self._shortfall.read(ledgers.values())

    def books(self, timeslot: int, public: Public, ledgers: Mapping[str, Ledger], idle: Collection[str]) -> Books:
        # Trades for deliveries after the game's end never settle.
        count = min(OPEN_TIMESLOTS, self._last_timeslot - timeslot)
        standings = {}
        for broker, ledger in ledgers.items():
            held = np.array(ledger.positions(timeslot)[:count])
            needed = np.minimum(held, np.maximum(ledger.demand(timeslot)[:count], 0))
            standings[broker] = Standing(
                dict(ledger.accounts),
                sum(due for delivery, (_, due) in ledger.trades.items() if delivery <= self._last_timeslot),
                self._capacity.accrued(timeslot, broker),
                needed,
                float((held - needed).sum()),
                broker not in idle,
            )
        known = public.prices
        prices = np.array([known.get(timeslot + lead, self._price) for lead in range(1, count + 1)])
        return Books(standings, prices, self._surplus.price, self._shortfall.price)
