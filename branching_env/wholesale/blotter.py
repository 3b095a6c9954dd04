"""What a wholesale trader knows of the open deliveries, and how a timeslot changes it.

Arrays go by lane. A delivery keeps its lane, its timeslot modulo 24, from its opening until it closes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gridfork.errors import InputError
from gridfork.spy_broker import keys
from gridfork.spy_broker.messages import OPEN_TIMESLOTS

Floats = NDArray[np.float64]

LANES = OPEN_TIMESLOTS
LEAST_MWH = 0.01
"""The server's least order."""

_LEADS = (np.arange(LANES) - np.arange(LANES)[:, None] - 1) % LANES + 1
_LEADS.flags.writeable = False


def leads_at(timeslot: int) -> NDArray[np.int64]:
    """How many timeslots away each lane's delivery is, from 1 to 24."""
    leads: NDArray[np.int64] = _LEADS[timeslot % LANES]
    return leads


class Orders(NamedTuple):
    """One order a lane."""

    mwh: Floats
    """Positive buys and negative sells. Less than 0.01 MWh is no order."""
    limit: Floats
    """Per MWh: the most to pay, or the least to get. NaN makes a market order."""


NO_ORDERS = Orders(np.broadcast_to(0.0, LANES), np.broadcast_to(np.nan, LANES))
NO_LANES = np.broadcast_to(False, LANES)


class News(NamedTuple):
    """What one timeslot brought. Its auctions were for the deliveries that were open before it."""

    cleared_mwh: Floats
    cleared_price: Floats
    filled_mwh: Floats
    """What the trader bought; a sale is negative."""
    used_mwh: float
    imbalance_mwh: float
    balancing: float
    """What the imbalance cost."""
    past_prices: Floats
    demand: Floats
    """The new forecast, in the order of the deliveries that are open now."""
    key: int


class Settlement(NamedTuple):
    """A delivery that has closed. Costs are positive where the trader paid."""

    delivery: int
    used_mwh: float
    held_mwh: float
    imbalance_mwh: float
    """A surplus is positive."""
    wholesale: float
    balancing: float
    own_price: float
    """The mean of its own trades, by volume, or 0 without any."""
    market_price: float

    @property
    def cost(self) -> float:
        return self.wholesale + self.balancing


@dataclass(frozen=True, slots=True, eq=False)
class Blotter:
    """One trader's view after a timeslot. It never changes, so copies share it: do not write to its arrays."""

    timeslot: int
    hour: int
    forecasts: Floats
    """By lane, each forecast of its use so far in MWh: the newest last, with zeros before the first."""
    purchases: Floats
    """By lane, what each of its auctions so far bought, laid out like `forecasts`."""
    past_prices: Floats
    """The mean price of each of the last 168 deliveries, this timeslot's last."""
    held: Floats
    spent: Floats
    last_price: Floats
    """The last clearing price, or before any, the mean price of the same hour a day earlier."""
    market_mwh: Floats
    market_cost: Floats
    own_mwh: Floats
    """Bought plus sold."""
    own_cost: Floats
    """Paid plus received."""
    cleared_mwh: Floats
    """This timeslot's auctions, by the lead that their orders had: entry 0 is lead 1."""
    cleared_price: Floats
    key: int
    misses: Floats = field(default_factory=lambda: np.zeros(LANES))
    """Use less its newest forecast, for each of the last 24 deliveries, this timeslot's last. 0 before the first."""
    balancing_price: float = 0.0
    """Per MWh of its last imbalance, paid or received. It is dear while the whole market is short."""

    @classmethod
    def open(
        cls,
        timeslot: int,
        hour: int,
        past_prices: Floats,
        demand: Floats,
        key: int,
        held: Floats | None = None,
        prices: Floats | None = None,
    ) -> Self:
        """A trader's first view. `demand`, `held` and `prices` are in the order of the open deliveries.

        Positions that it inherits count as bought at `prices`, which is NaN for a delivery that has not traded.
        """
        order, none = leads_at(timeslot) - 1, np.zeros(LANES)
        held = none if held is None else held[order]
        day_before = past_prices[-LANES:]
        price = (day_before if prices is None else np.where(np.isnan(prices), day_before, prices))[order]
        empty = np.zeros((LANES, LANES))
        return cls(
            timeslot=timeslot,
            hour=hour,
            forecasts=_pushed(empty, demand[order]),
            purchases=_pushed(empty, held),
            past_prices=past_prices,
            balancing_price=float(past_prices[-1]),
            held=held,
            spent=held * price,
            last_price=price,
            market_mwh=none,
            market_cost=none,
            own_mwh=none,
            own_cost=none,
            cleared_mwh=none,
            cleared_price=none,
            key=key,
        )

    @property
    def leads(self) -> NDArray[np.int64]:
        return leads_at(self.timeslot)

    @property
    def deliveries(self) -> NDArray[np.int64]:
        return self.timeslot + self.leads

    @property
    def demand(self) -> Floats:
        """The newest forecast. Use is positive."""
        return self.forecasts[:, -1]

    @property
    def need(self) -> Floats:
        return self.demand - self.held

    @property
    def traded(self) -> NDArray[np.bool_]:
        """Whether an auction has cleared for the delivery."""
        return self.market_mwh > 0

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """Draws keyed by the future, timeslot and this purpose, so that no action shifts them."""
        return np.random.default_rng(keys.key(self.key, self.timeslot, *purpose))

    def after(self, news: News) -> tuple[Blotter, Settlement, Floats]:
        """The next timeslot's view, the delivery that closed in it, and what each lane paid in its auction."""
        now = self.timeslot + 1
        lane = now % LANES
        price, turnover = news.cleared_price, np.abs(news.filled_mwh)
        paid = news.filled_mwh * price
        totals = np.array(
            [
                self.held + news.filled_mwh,
                self.spent + paid,
                self.market_mwh + news.cleared_mwh,
                self.market_cost + news.cleared_mwh * price,
                self.own_mwh + turnover,
                self.own_cost + turnover * price,
            ]
        )
        held, spent, market_mwh, market_cost, own_mwh, own_cost = totals[:, lane].tolist()
        own_price = own_cost / own_mwh if own_mwh else 0.0
        market_price = market_cost / market_mwh if market_mwh else float(news.past_prices[-1])
        settlement = Settlement(
            now, news.used_mwh, held, news.imbalance_mwh, spent, news.balancing, own_price, market_price
        )
        forecasts = _pushed(self.forecasts, news.demand[leads_at(now) - 1])
        purchases = _pushed(self.purchases, news.filled_mwh)
        last_price = np.where(news.cleared_mwh > 0, price, self.last_price)
        totals[:, lane] = forecasts[lane, :-1] = purchases[lane] = 0
        last_price[lane] = news.past_prices[-1]
        by_lead = (lane + np.arange(LANES)) % LANES
        blotter = Blotter(
            timeslot=now,
            hour=(self.hour + 1) % 24,
            forecasts=forecasts,
            purchases=purchases,
            past_prices=news.past_prices,
            misses=np.append(self.misses[1:], news.used_mwh - self.demand[lane]),
            balancing_price=(
                -news.balancing / news.imbalance_mwh if abs(news.imbalance_mwh) >= LEAST_MWH else self.balancing_price
            ),
            held=totals[0],
            spent=totals[1],
            last_price=last_price,
            market_mwh=totals[2],
            market_cost=totals[3],
            own_mwh=totals[4],
            own_cost=totals[5],
            cleared_mwh=news.cleared_mwh[by_lead],
            cleared_price=price[by_lead],
            key=news.key,
        )
        return blotter, settlement, paid

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __setstate__(self, state: list[Any]) -> None:
        """Records hold pickled policies, so a new field goes last and has a default."""
        Blotter.__init__(self, *state)


Trader = Callable[[Blotter], Orders]


def place(trader: Trader, blotter: Blotter) -> Orders:
    """Asks a user's trader, which may give one number for all lanes."""
    answer = trader(blotter)
    try:
        mwh, limit = (np.broadcast_to(np.asarray(each, np.float64), LANES) for each in answer)
    except TypeError, ValueError:
        raise InputError(f"trader: should give MWh and limits, {LANES} of each, not {answer!r}") from None
    if not np.isfinite(mwh).all() or np.isinf(limit).any():
        raise InputError("trader: gave an MWh that is not finite, or an infinite limit")
    return Orders(mwh, np.maximum(limit, 0))


def _pushed(table: Floats, newest: Floats) -> Floats:
    return np.concatenate((table[:, 1:], newest[:, None]), axis=1)
