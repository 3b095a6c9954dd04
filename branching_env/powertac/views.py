"""What can be known from the server's messages: by everyone, and by one broker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.powertac import terms
from gridfork.branching_env.powertac.observation import Observation, Offer, Trade, Weather
from gridfork.branching_env.powertac.opening import Opening
from gridfork.spy_broker.gridfork_pb2 import TariffTransaction
from gridfork.spy_broker.messages import OPEN_TIMESLOTS, Letter

ACCOUNTS = ("wholesale", "retail", "tariff fees", "balancing", "distribution", "capacity", "interest")

TYPES = (
    *("trade", "tariff_spec", "tariff_rev", "weather_report", "weather_forecast", "market_tx", "tariff_tx", "cash"),
    *("balance_tx", "balancing_control", "distribution_tx", "capacity_tx", "bank_tx", "tariff_status", "order_status"),
)
"""The messages that a game cannot do without."""

_CHARGES = {
    "balance_tx": ("balancing", "charge"),
    "balancing_control": ("balancing", "payment"),
    "distribution_tx": ("distribution", "charge"),
    "capacity_tx": ("capacity", "charge"),
    "bank_tx": ("interest", "amount"),
}
USE = (TariffTransaction.CONSUME, TariffTransaction.PRODUCE)
_FEES = (TariffTransaction.PUBLISH, TariffTransaction.REVOKE)
MOVES = {TariffTransaction.SIGNUP: 1, TariffTransaction.WITHDRAW: -1}
_LEARNING_RATE = 0.3


class Public:
    """What the broadcasts tell."""

    def __init__(self, opening: Opening) -> None:
        self.past_prices = opening.past_prices
        self.clearings: dict[int, Trade] = {}
        self.offers: dict[int, Offer] = {}
        self.delivered = (0.0, 0.0)
        """The MWh traded for the last timeslot, and their cost."""
        self._traded: dict[int, tuple[float, float]] = {}

    def read(self, timeslot: int, letters: Sequence[Letter]) -> None:
        self.clearings = {}
        for kind, _, body, _ in letters:
            if kind == "trade":
                trade = self.clearings[body.timeslot] = Trade(body.execution_mwh, body.execution_price)
                mwh, cost = self._traded.get(body.timeslot, (0.0, 0.0))
                self._traded[body.timeslot] = mwh + trade.mwh, cost + trade.mwh * trade.price
            elif kind == "tariff_spec":
                self.offers[body.id] = terms.offer(body)
            elif kind == "tariff_rev":
                self.offers.pop(body.tariff_id, None)
        mwh, cost = self.delivered = self._traded.get(timeslot, (0.0, 0.0))
        # A delivery that never traded takes the price of the same hour a day before.
        self.past_prices = (*self.past_prices[1:], cost / mwh if mwh else self.past_prices[-24])
        self._traded = {delivery: each for delivery, each in self._traded.items() if delivery > timeslot}

    @property
    def prices(self) -> dict[int, float]:
        return {delivery: cost / mwh for delivery, (mwh, cost) in sorted(self._traded.items()) if mwh}


class Ledger:
    """What one broker's private messages tell: its money, positions and customers."""

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        self.cash = 0.0
        """As the server states it. The accounts add up to it."""
        self.accounts = dict.fromkeys(ACCOUNTS, 0.0)
        self.trades: dict[int, tuple[float, float]] = {}
        """MWh held and the cash due for them, by open delivery."""
        self.fills: dict[int, Trade] = {}
        self.imbalance_kwh = self.imbalance_charge = 0.0
        count = len(opening.customers)
        self.subscribers = np.zeros(count)
        self.usage_kwh = np.zeros(count)
        populations = np.array([max(each.population, 1) for each in opening.customers.values()])
        self._profile = opening.history_kwh.reshape(count, -1, 24).mean(axis=1).T / populations
        """One member's use by timeslot modulo 24, and by customer."""

    def read(self, timeslot: int, letters: Sequence[Letter]) -> None:
        accounts, rows = self.accounts, self._opening.rows
        served, usage = self.subscribers.copy(), [0.0] * len(self.subscribers)
        self.imbalance_kwh = self.imbalance_charge = 0.0
        self.fills = {}
        for kind, _, body, _ in letters:
            if kind == "tariff_tx":
                purpose = body.tx_type
                accounts["tariff fees" if purpose in _FEES else "retail"] += body.charge
                if purpose in USE:
                    usage[rows[body.customer_info]] -= body.kwh
                elif purpose in MOVES:
                    self.subscribers[rows[body.customer_info]] += MOVES[purpose] * body.customer_count
            elif kind == "market_tx":
                mwh, due = self.trades.get(body.timeslot, (0.0, 0.0))
                self.trades[body.timeslot] = mwh + body.mwh, due + body.price * abs(body.mwh)
                # An auction has one price, which a purchase shows as negative.
                earlier, price = self.fills.get(body.timeslot, (0.0,))[0], -body.price if body.mwh > 0 else body.price
                self.fills[body.timeslot] = Trade(earlier + body.mwh, price)
            elif kind == "cash":
                self.cash = body.balance
            elif kind in _CHARGES:
                account, field = _CHARGES[kind]
                accounts[account] += getattr(body, field)
                if kind == "balance_tx":
                    self.imbalance_kwh, self.imbalance_charge = body.kwh, body.charge
        for delivery in [each for each in self.trades if each <= timeslot]:
            accounts["wholesale"] += self.trades.pop(delivery)[1]
        self.usage_kwh = np.array(usage)
        # Customers use power before they change tariffs, so this use belongs to the earlier subscribers.
        profile, seen = self._profile[timeslot % 24], served > 0
        profile[seen] += _LEARNING_RATE * (self.usage_kwh[seen] / served[seen] - profile[seen])

    def positions(self, timeslot: int) -> list[float]:
        """MWh held for each open delivery."""
        return [self.trades.get(timeslot + lead, (0.0,))[0] for lead in range(1, OPEN_TIMESLOTS + 1)]

    def demand(self, timeslot: int) -> NDArray[np.float64]:
        """MWh that today's customers should use in each open delivery."""
        # Not a matrix product, whose last bits depend on the CPU: seats' orders come from this.
        by_hour = (self._profile * self.subscribers).sum(axis=1) / 1000
        demand: NDArray[np.float64] = by_hour[(timeslot + 1 + np.arange(OPEN_TIMESLOTS)) % 24]
        return demand


def observe(
    broker: str, timeslot: int, opening: Opening, public: Public, ledger: Ledger, mail: Sequence[Letter], **more: Any
) -> Observation:
    deliveries = range(timeslot + 1, timeslot + 1 + OPEN_TIMESLOTS)
    latest = {letter.type: letter.body for letter in mail}
    customers = list(zip(opening.customers, ledger.subscribers.tolist(), ledger.usage_kwh.tolist(), strict=True))
    return Observation(
        broker=broker,
        timeslot=timeslot,
        hour=opening.hour(timeslot),
        weekday=opening.weekday(timeslot),
        cash=ledger.cash,
        positions=dict(zip(deliveries, ledger.positions(timeslot), strict=True)),
        demand=dict(zip(deliveries, ledger.demand(timeslot).tolist(), strict=True)),
        prices=public.prices,
        past_prices=public.past_prices,
        clearings=dict(public.clearings),
        fills=dict(ledger.fills),
        usage_kwh={name: kwh for name, _, kwh in customers if kwh},
        imbalance_kwh=ledger.imbalance_kwh,
        imbalance_cost=0 - ledger.imbalance_charge,
        subscribers={name: int(count) for name, count, _ in customers if count > 0},
        tariffs=tuple(public.offers.values()),
        weather=_weather(latest["weather_report"]) if "weather_report" in latest else None,
        forecast=tuple(map(_weather, latest["weather_forecast"].predictions)) if "weather_forecast" in latest else (),
        customers=dict(opening.customers),
        messages=tuple(letter.message for letter in mail),
        **more,
    )


def _weather(body: Any) -> Weather:
    return Weather(body.temperature, body.wind_speed, body.wind_direction, body.cloud_cover)
