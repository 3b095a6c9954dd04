"""One game's auctions and its customers' use, from its data or from the thesis's two CSV files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.core.evaluate import check_broker
from gridfork.branching_env.data.frames import Data
from gridfork.branching_env.powertac.observation import PAST_PRICES
from gridfork.branching_env.wholesale.blotter import LANES, Floats
from gridfork.errors import InputError
from gridfork.files.sheet import Sheet

LEAST_TIMESLOTS = 48
MAX_CELLS = 50_000_000
"""Timeslots times customers."""

_PRICE_COLUMNS = ("slot", "dow", "hod", *(f"lead {lead}" for lead in range(1, LANES + 1)))
_USAGE_COLUMNS = ("slot", "cust", "production", "consumption")
_NUMBER = r"[+-]?\d{1,15}(?:\.\d*)?(?:[eE][+-]?\d{1,2})?"
_CELL = re.compile(rf"\[\s*({_NUMBER})\s+({_NUMBER})\s*\]")

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Recording:
    """Row 0 is timeslot `first`, where play begins."""

    name: str
    first: int
    hour: int
    cleared_mwh: Floats
    """By timeslot and lane."""
    cleared_price: Floats
    prices: Floats
    """Each delivery's mean price. Rows `n` to `n + 168` are the past prices of row `n`."""
    use_mwh: Floats
    """By timeslot and customer. The last day comes twice, for forecasts beyond the end."""

    @property
    def last(self) -> int:
        return self.first + len(self.cleared_mwh) - 1

    @classmethod
    def of_game(cls, data: Data, broker: str | None) -> Self:
        """With `broker`, only what that broker's own subscribers used."""
        trades, usage, boot = data.trades(), data.usage(), data.boot_prices()
        _check_length(f"games: {data.game}", data.last - data.first + 1)
        if broker is not None:
            check_broker("broker", broker, data.brokers)
            usage = usage[usage["broker"] == broker]
        if usage.empty or trades.empty:
            lack = "trades" if trades.empty else "customers" if broker is None else f"customers of {broker!r}"
            raise InputError(f"games: {data.game} has no {lack}")
        use = _by_customer(
            "games",
            range(data.first, data.last + 1),
            *(usage[each].to_numpy() for each in ("timeslot", "customer", "kwh")),
        )
        weather = data.weather()
        hour = int(weather["hour"].iloc[0] - weather["timeslot"].iloc[0] + data.first) % 24 if len(weather) else 0
        columns = (trades[each].to_numpy() for each in ("timeslot", "delivery", "mwh", "price"))
        before = boot["price"].fillna(np.average(trades["price"])).to_numpy()[-PAST_PRICES:]
        return cls._of(data.game, data.first, hour, use, before, *columns)

    @classmethod
    def of_files(cls, prices: Path, usage: Path) -> Self:
        """The timeslots that both files cover."""
        what = f"prices: {prices}"
        table = Sheet.read_bare(prices, what, _PRICE_COLUMNS)
        slots, hours, cells = _slots(table), table.numbers("hod"), _cells(table)
        for row in _repeats(slots)[:1]:
            raise table.fault(row, "slot", "comes twice; give each game a file of its own")
        customers = Sheet.read(usage, f"usage: {usage}", _USAGE_COLUMNS)
        used_at = _slots(customers)
        if "" in (names := customers.labels("cust", "slot", summed=True)):
            raise customers.fault(names.index(""), "cust", "should name a customer")
        # Power TAC writes consumption as negative, and people as positive.
        kwh = np.abs(customers.numbers("consumption")) - np.abs(customers.numbers("production"))
        shared = range(max(slots.min(), used_at.min()), min(slots.max(), used_at.max()) + 1)
        _check_length(f"{what}, together with {usage},", len(shared))
        for name, present in ((what, slots), (customers.what, used_at)):
            for gap in np.setdiff1d(shared, present)[:1]:
                raise InputError(f"{name}: has no row for timeslot {gap}")
        users = np.unique(np.array(names, object), return_inverse=True)[1]
        for row in _repeats(used_at * len(users) + users)[:1]:
            problem = f"comes twice in timeslot {used_at[row]}; give it one row, and each game a file of its own"
            raise customers.fault(row, "cust", problem)
        use = _by_customer(customers.what, shared, used_at, users, kwh)
        deliveries = np.repeat(slots, LANES)
        cleared = deliveries - np.tile(np.arange(LANES), len(slots))
        hour = int(hours[slots == shared.start][0]) % 24
        mwh, price = cells.reshape(-1, 2).T
        if not mwh[np.isin(deliveries, shared[:LANES])].any():
            raise InputError(f"{what}: has no trade in its first day")
        return cls._of(prices.stem, shared.start, hour, use, np.zeros(0), cleared, deliveries, mwh, price)

    @classmethod
    def _of(cls, name: str, first: int, hour: int, use: Floats, before: Floats, *trades: NDArray[Any]) -> Self:
        """Without a week of prices `before` the first timeslot, the first day is spent on standing in for them."""
        timeslot, delivery, mwh, price = trades
        count = len(use)
        volume, cleared = np.zeros((2, count, LANES))
        inside = (timeslot >= first) & (timeslot < first + count)
        place = timeslot[inside] - first, delivery[inside] % LANES
        volume[place], cleared[place] = mwh[inside], price[inside]
        inside = (delivery >= first) & (delivery < first + count)
        traded, cost = (np.bincount(delivery[inside] - first, each[inside], count) for each in (mwh, mwh * price))
        skipped = 0 if len(before) == PAST_PRICES else LANES
        if skipped:
            usual = cost[:LANES].sum() / max(traded[:LANES].sum(), 1e-9)
            day = np.divide(cost[:LANES], traded[:LANES], out=np.full(LANES, usual), where=traded[:LANES] > 0)
            before = np.tile(day, PAST_PRICES // LANES)
        means = before.tolist()
        for each, money in zip(traded.tolist(), cost.tolist(), strict=True):
            means.append(money / each if each else means[-24])
        use = np.concatenate((use, use[-LANES:]))
        return cls(
            name,
            first + skipped,
            hour,
            volume[skipped:],
            cleared[skipped:],
            np.array(means[skipped + 1 :]),
            use[skipped:],
        )


def _check_length(what: str, timeslots: int) -> None:
    if timeslots < LEAST_TIMESLOTS:
        raise InputError(f"{what} covers {timeslots} timeslots, and the offline market needs {LEAST_TIMESLOTS}")


def _by_customer(what: str, timeslots: range, at: Integers, customers: NDArray[Any], kwh: Floats) -> Floats:
    inside = (at >= timeslots.start) & (at < timeslots.stop)
    names, column = np.unique(customers[inside], return_inverse=True)
    if len(names) * len(timeslots) > MAX_CELLS:
        raise InputError(f"{what}: has more than {MAX_CELLS:,} timeslots times customers")
    use = np.zeros((len(timeslots), len(names)))
    np.add.at(use, (at[inside] - timeslots.start, column), kwh[inside] / 1000)
    return use


def _repeats(keys: Integers) -> Integers:
    """The rows whose key an earlier one has."""
    return np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])


def _slots(table: Sheet) -> Integers:
    slots = table.numbers("slot")
    for row in np.flatnonzero((slots % 1 != 0) | (slots < 0) | (slots > 1_000_000))[:1]:
        raise table.fault(row, "slot", "should be a whole number from 0 to 1,000,000")
    return slots.astype(np.int64)


def _cells(table: Sheet) -> Floats:
    cells = np.zeros((len(table), LANES, 2))
    for lead, name in enumerate(_PRICE_COLUMNS[3:]):
        for row, text in enumerate(table.texts(name)):
            if not (found := _CELL.fullmatch(text)) or found[1].startswith("-"):
                raise table.fault(row, name, "should be a volume and a price, as in [12.5 40.1]")
            cells[row, lead] = float(found[1]), float(found[2])
    return cells
