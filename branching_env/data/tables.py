"""Each table's columns and rows. Quantities read as a trader says them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from gridfork.branching_env.data.reading import Reader
from gridfork.branching_env.powertac import terms, views
from gridfork.spy_broker.messages import FIRST_TIMESLOT

Rows = Iterator[tuple[Any, ...]]


class Table(NamedTuple):
    schema: pa.Schema
    rows: Callable[[Reader], Rows]


TABLES: dict[str, Table] = {}

_TEXT = ("broker", "side", "account", "customer", "power")
_WHOLE = ("timeslot", "delivery", "lead", "id", "tariff", "published", "revoked", "subscribers", "population")
_TYPES = dict.fromkeys(_TEXT, pa.string()) | dict.fromkeys((*_WHOLE, "hour", "weekday"), pa.int64())
_SKY = "temperature wind_speed wind_direction cloud_cover"
_LEDGER_DECIMALS = 8
"""Amounts are differences of running totals, whose last bits are noise."""


def column(name: str, kind: pa.DataType, *, optional: bool = False) -> pa.Field:
    """A whole number that may be missing needs a type of its own in pandas, so the schema tells which may."""
    return pa.field(name, kind, nullable=optional or kind != pa.int64())


def _table(columns: str) -> Callable[[Callable[[Reader], Rows]], None]:
    def register(rows: Callable[[Reader], Rows]) -> None:
        fields = [column(name, _TYPES.get(name, pa.float64()), optional=name == "revoked") for name in columns.split()]
        TABLES[rows.__name__] = Table(pa.schema(fields), rows)

    return register


@_table("timeslot broker cash subscribers share usage_kwh imbalance_kwh")
def summary(reader: Reader) -> Rows:
    for each in reader.summaries():
        total = sum(standing.subscribers for standing in each.brokers.values())
        for broker, (cash, subscribers, usage_kwh, imbalance_kwh, _) in each.brokers.items():
            yield each.timeslot, broker, cash, subscribers, subscribers / (total or 1), usage_kwh, imbalance_kwh


@_table("timeslot broker account amount")
def ledger(reader: Reader) -> Rows:
    before = {broker: [0.0] * len(views.ACCOUNTS) for broker in reader.brokers}
    for each in reader.summaries(max(reader.first - 1, FIRST_TIMESLOT)):
        for broker, standing in each.brokers.items():
            if each.timeslot >= reader.first:
                for account, total, earlier in zip(views.ACCOUNTS, standing.accounts, before[broker], strict=True):
                    yield each.timeslot, broker, account, round(total - earlier, _LEDGER_DECIMALS)
            before[broker] = standing.accounts


@_table("timeslot price mwh")
def prices(reader: Reader) -> Rows:
    for each in reader.summaries():
        yield each.timeslot, each.cost / each.mwh if each.mwh else None, each.mwh


@_table("timeslot delivery lead price mwh")
def trades(reader: Reader) -> Rows:
    for now, cleared in reader.sent("trade"):
        for each in cleared:
            yield now, each.timeslot, each.timeslot - now, each.execution_price, each.execution_mwh


@_table("timeslot delivery side price mwh")
def order_books(reader: Reader) -> Rows:
    for now, books in reader.sent("orderbook"):
        for book in books:
            delivery = book.timeslot
            for side, sign, entries in (("bid", 1, book.bids), ("ask", -1, book.asks)):
                for each in entries:
                    yield now, delivery, side, _limit(each, sign), sign * each.mwh


@_table("timeslot broker id delivery side mwh limit")
def orders(reader: Reader) -> Rows:
    for now, _, received in reader.both("order"):
        for each in received.order:
            side, sign = _side(each.mwh)
            yield now, each.broker, each.id, each.timeslot, side, sign * each.mwh, _limit(each, sign)


@_table("timeslot broker delivery side mwh price")
def fills(reader: Reader) -> Rows:
    for now, transactions in reader.sent("market_tx"):
        for each in transactions:
            side, sign = _side(each.mwh)
            yield now, each.broker, each.timeslot, side, sign * each.mwh, 0 - sign * each.price


@_table("timeslot broker tariff power price daily_fee signup_bonus published revoked")
def tariffs(reader: Reader) -> Rows:
    """Those on offer at some time in the reader's timeslots."""
    posted: dict[int, int] = {}
    published, revoked = {}, dict[int, int]()
    for now, sent, received in reader.both("tariff_spec", "tariff_rev", first=FIRST_TIMESLOT):
        for spec in sent.tariff_spec:
            published[spec.id] = terms.offer(spec), now
        for each in sent.tariff_rev:
            revoked.setdefault(each.tariff_id, now)
        for spec in received.tariff_spec:
            posted.setdefault(spec.id, now)
    for number, (offer, now) in published.items():
        if revoked.get(number, reader.last) >= reader.first:
            terms_of = offer.power, offer.price, offer.daily_fee, offer.signup_bonus
            yield posted.get(number, now - 1), offer.broker, number, *terms_of, now, revoked.get(number)


@_table("timeslot broker customer subscribers kwh")
def usage(reader: Reader) -> Rows:
    names, rows = list(reader.opening.customers), reader.opening.rows
    served = {broker: [0] * len(names) for broker in reader.brokers}
    for now, transactions in reader.sent("tariff_tx", FIRST_TIMESLOT):
        used = {broker: [0.0] * len(names) for broker in served}
        # Customers use power before they change tariffs, except when they take their first.
        users = {broker: list(counts) for broker, counts in served.items() if now > FIRST_TIMESLOT}
        for each in transactions:
            purpose = each.tx_type
            if purpose in views.USE:
                users = users or {broker: list(counts) for broker, counts in served.items()}
                used[each.broker][rows[each.customer_info]] -= each.kwh
            elif purpose in views.MOVES:
                served[each.broker][rows[each.customer_info]] += views.MOVES[purpose] * each.customer_count
        for broker in served if now >= reader.first else ():
            for name, count, kwh in zip(names, (users or served)[broker], used[broker], strict=True):
                if count or kwh:
                    yield now, broker, name, count, kwh


@_table("customer power population")
def customers(reader: Reader) -> Rows:
    for each in reader.opening.customers.values():
        yield each.name, each.power, each.population


@_table("timeslot customer kwh")
def boot_usage(reader: Reader) -> Rows:
    if reader.opened_with("customer_bootstrap_data"):
        history = reader.opening.history_kwh.T
        for timeslot, use in enumerate(history.tolist(), FIRST_TIMESLOT - len(history)):
            for name, kwh in zip(reader.opening.customers, use, strict=True):
                yield timeslot, name, kwh


@_table("timeslot price mwh")
def boot_prices(reader: Reader) -> Rows:
    for market in reader.opened_with("market_bootstrap_data"):
        bought = zip(market.market_price, market.mwh, strict=True)
        for timeslot, (price, mwh) in enumerate(bought, FIRST_TIMESLOT - len(market.mwh)):
            yield timeslot, abs(price) if mwh else None, mwh


@_table(f"timeslot hour weekday {_SKY}")
def weather(reader: Reader) -> Rows:
    for now, reports in reader.sent("weather_report"):
        yield from _reports(reader, [each for each in reports if each.current_timeslot == now])


@_table(f"timeslot hour weekday {_SKY}")
def boot_weather(reader: Reader) -> Rows:
    reports = reader.opened_with("weather_report")
    return _reports(reader, [each for each in reports if each.current_timeslot < FIRST_TIMESLOT])


@_table(f"timeslot lead {_SKY}")
def forecasts(reader: Reader) -> Rows:
    for now, sent in reader.sent("weather_forecast"):
        for forecast in sent:
            for each in forecast.predictions:
                yield now, each.forecast_time, *_sky(each)


def _side(mwh: float) -> tuple[str, int]:
    return ("buy", 1) if mwh > 0 else ("sell", -1)


def _limit(order: Any, sign: int) -> float | None:
    limit: float = order.limit_price
    return 0 - sign * limit if limit or order.HasField("limit_price") else None


def _reports(reader: Reader, reports: list[Any]) -> Rows:
    for each in reports:
        now = each.current_timeslot
        yield now, reader.opening.hour(now), reader.opening.weekday(now), *_sky(each)


def _sky(body: Any) -> tuple[float, ...]:
    return body.temperature, body.wind_speed, body.wind_direction, body.cloud_cover
