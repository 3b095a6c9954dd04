"""Turns a state log's lines into the messages that they tell of."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.messages import ID_RANGE, Letter
from gridfork.spy_broker.statelog import Line, StateLog, Timeslot

Found = tuple[str, dict[str, Any]] | None
"""A message's type and fields. A field that is None stays unset."""
Handler = Callable[..., Found]
"""Takes the transcript, the line's id and its arguments."""

HANDLERS: dict[tuple[str, str], Handler] = {}


class Transcript:
    """Remembers what later lines refer to, so it must read every timeslot, in order."""

    def __init__(self, log: StateLog, handlers: dict[tuple[str, str], Handler] = HANDLERS) -> None:
        self._log, self._handlers = log, handlers
        self.brokers: dict[str, str] = {}
        """Names by id, in the order of login. The wholesale ones are among them."""
        self.customers: dict[int, str] = {}
        self.senders: dict[int, str] = {}
        """Brokers by the prefix of their messages' ids."""
        self.owners: dict[int, str] = {}
        """Brokers by their tariffs' ids."""
        self.parts: dict[str, Any] = {}
        """Hourly charges and predictions by id, until the message that they belong to."""
        self.rates: list[pb.RateCore] = []
        """Those of the tariff whose line comes next."""
        self.unreadable = 0
        """How many lines of brokers' messages were left out."""

    def read(self, timeslot: Timeslot) -> list[tuple[int, Letter]]:
        """Each message with the index of its line. A broker sent it if that line's method is "-rr"."""
        found = []
        for index, line in enumerate(timeslot.lines):
            if (handler := self._handlers.get((line.kind, line.method))) and (
                letter := self._letter(handler, line, timeslot.number)
            ):
                found.append((index, letter))
        return found

    def _letter(self, handler: Handler, line: Line, timeslot: int) -> Letter | None:
        try:
            if (found := handler(self, line.id, *line.args)) is None:
                return None
            kind, fields = found
            broker = fields.get("broker", "")
            message = pb.Message(broker=broker, **{kind: {"id": int(line.id), **fields}})
        except ValueError, KeyError, TypeError, OverflowError:
            # A broker may send nonsense, such as a tariff of no power type, which the server logs and then refuses.
            if line.method == "-rr":
                self.unreadable += 1
                return None
            text = "::".join((line.kind, line.id, line.method, *line.args))
            raise self._log.error(f"has a line in timeslot {timeslot} that cannot be read: {text[:200]!r}") from None
        if line.method == "-rr":
            self.senders[int(line.id) // ID_RANGE] = broker
        return Letter(kind, broker, getattr(message, kind), message)


def reads(
    kind: str, method: str = "new", handlers: dict[tuple[str, str], Handler] = HANDLERS
) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        handlers[kind, method] = handler
        return handler

    return register


def number(text: str) -> float | None:
    return None if text == "null" else float(text)


def instant(text: str) -> int | None:
    if text == "null" or text.isdecimal():
        return None if text == "null" else int(text)
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def ids(text: str) -> list[str]:
    return re.findall(r"\d+", text)


# Names


@reads("Broker")
@reads("DefaultBroker")
@reads("Buyer")
@reads("CpGenco")
@reads("MisoBuyer")
@reads("Genco")
def _broker(log: Transcript, id_: str, name: str, *_: str) -> None:
    log.brokers[id_] = name


@reads("CustomerInfo")
def _customer(log: Transcript, id_: str, name: str, *_: str) -> None:
    log.customers[int(id_)] = name


@reads("TariffSpecification")
def _default_tariff(log: Transcript, id_: str, broker: str, *_: str) -> None:
    log.owners[int(id_)] = log.brokers[broker]


# From brokers


@reads("Order", "-rr")
def _order(log: Transcript, _: str, broker: str, timeslot: str, mwh: str, limit: str) -> Found:
    fields = {"timeslot": int(timeslot), "mwh": number(mwh), "limit_price": number(limit)}
    return "order", {"broker": log.brokers[broker], **fields}


@reads("HourlyCharge", "-rr")
def _charge(log: Transcript, id_: str, rate: str, value: str, at: str) -> None:
    log.parts[id_] = pb.HourlyCharge(id=int(id_), rate_id=int(rate), value=float(value), at_time=instant(at))


@reads("Rate", "-rr")
def _rate(log: Transcript, id_: str, tariff: str, *args: str) -> None:
    *spans, tier, fixed, low, high, notice, mean, curtailment = args
    weekly_begin, weekly_end, daily_begin, daily_end = map(int, spans)
    charges = [key for key, each in log.parts.items() if getattr(each, "rate_id", None) == int(id_)]
    rate = pb.Rate(
        id=int(id_),
        tariff_id=int(tariff),
        weekly_begin=weekly_begin,
        weekly_end=weekly_end,
        daily_begin=daily_begin,
        daily_end=daily_end,
        tier_threshold=float(tier),
        fixed=fixed == "true",
        min_value=float(low),
        max_value=float(high),
        notice_interval=int(notice),
        expected_mean=float(mean),
        max_curtailment=float(curtailment),
        rate_history=[log.parts.pop(key) for key in charges],
    )
    log.rates.append(pb.RateCore(rate=rate))


@reads("RegulationRate", "-rr")
def _regulation(log: Transcript, id_: str, tariff: str, response: str, up: str, down: str) -> None:
    rate = pb.RegulationRate(
        id=int(id_),
        tariff_id=int(tariff),
        response=None if response == "null" else response,
        up_regulation_payment=float(up),
        down_regulation_payment=float(down),
    )
    log.rates.append(pb.RateCore(regulation_rate=rate))


@reads("TariffSpecification", "-rr")
def _tariff(log: Transcript, id_: str, broker: str, power: str, *args: str) -> Found:
    expiration, duration, signup, withdrawal, periodic, supersedes = args
    rates, log.rates = log.rates, []
    log.owners.setdefault(int(id_), log.brokers[broker])
    return "tariff_spec", {
        "broker": log.brokers[broker],
        "power_type": power,
        "expiration": instant(expiration),
        "min_duration": int(duration),
        "signup_payment": float(signup),
        "early_withdraw_payment": float(withdrawal),
        "periodic_payment": float(periodic),
        "rates": rates,
        "supersedes": list(map(int, ids(supersedes))),
    }


@reads("TariffRevoke", "-rr")
def _revoke(log: Transcript, _: str, broker: str, tariff: str) -> Found:
    return "tariff_rev", {"broker": log.brokers[broker], "tariff_id": int(tariff)}


@reads("TariffExpire", "-rr")
def _expire(log: Transcript, _: str, broker: str, tariff: str, at: str) -> Found:
    return "tariff_exp", {"broker": log.brokers[broker], "tariff_id": int(tariff), "new_expiration": instant(at)}


@reads("VariableRateUpdate", "-rr")
def _rate_update(log: Transcript, _: str, broker: str, tariff: str, charge: str, rate: str) -> Found:
    fields = {"tariff_id": int(tariff), "payload": log.parts.pop(charge, None), "rate_id": int(rate)}
    return "tariff_vru", {"broker": log.brokers[broker], **fields}


@reads("EconomicControlEvent", "-rr")
def _control(log: Transcript, id_: str, tariff: str, ratio: str, timeslot: str) -> Found:
    # Its line names no broker. One that has sent nothing else has no tariff to control.
    if (broker := log.senders.get(int(id_) // ID_RANGE)) is None:
        return None
    fields = {"tariff_id": int(tariff), "curtailment_ratio": float(ratio), "timeslot_index": int(timeslot)}
    return "economic_control", {"broker": broker, **fields}


@reads("BalancingOrder", "-rr")
def _balancing_order(log: Transcript, _: str, ratio: str, price: str, tariff: str, broker: str) -> Found:
    fields = {"tariff_id": int(tariff), "exercise_ratio": float(ratio), "price": float(price)}
    return "balancing_order", {"broker": log.brokers[broker], **fields}


# Weather, which the server makes a day or more ahead of its timeslot


def _sky(values: tuple[str, ...]) -> dict[str, Any]:
    return dict(zip(("temperature", "wind_speed", "wind_direction", "cloud_cover"), map(float, values), strict=True))


@reads("WeatherReport")
def _report(_: Transcript, __: str, timeslot: str, *values: str) -> Found:
    return "weather_report", {"current_timeslot": int(timeslot), **_sky(values)}


@reads("WeatherForecastPrediction")
def _prediction(log: Transcript, id_: str, lead: str, *values: str) -> None:
    log.parts[id_] = pb.WeatherForecastPrediction(id=int(id_), forecast_time=int(lead), **_sky(values))


@reads("WeatherForecast")
def _forecast(log: Transcript, _: str, timeslot: str, predictions: str) -> Found:
    parts = [log.parts.pop(each) for each in ids(predictions)]
    return "weather_forecast", {"current_timeslot": int(timeslot), "predictions": parts}


# The ledger


def _posted(log: Transcript, broker: str, timeslot: str) -> dict[str, Any]:
    return {"broker": log.brokers[broker], "posted_timeslot": int(timeslot)}


@reads("CashPosition")
def _cash(log: Transcript, _: str, broker: str, balance: str, timeslot: str) -> Found:
    return "cash", {**_posted(log, broker, timeslot), "balance": float(balance)}


@reads("BankTransaction")
def _interest(log: Transcript, _: str, broker: str, amount: str, timeslot: str) -> Found:
    return "bank_tx", {**_posted(log, broker, timeslot), "amount": float(amount)}


@reads("MarketTransaction")
def _market(log: Transcript, _: str, broker: str, posted: str, timeslot: str, mwh: str, price: str) -> Found:
    fields = {"timeslot": int(timeslot), "mwh": float(mwh), "price": float(price)}
    return "market_tx", {**_posted(log, broker, posted), **fields}


@reads("TariffTransaction")
def _retail(log: Transcript, _: str, broker: str, posted: str, *args: str) -> Found:
    purpose, tariff, customer, count, kwh, charge, regulation = args
    return "tariff_tx", {
        **_posted(log, broker, posted),
        "tx_type": purpose,
        "tariff_spec": None if tariff == "null" else int(tariff),
        "customer_info": None if customer == "null" else int(customer),
        "customer_count": int(count),
        "kwh": float(kwh),
        "charge": float(charge),
        "regulation": regulation == "true",
    }


@reads("BalancingTransaction")
def _balancing(log: Transcript, _: str, broker: str, posted: str, kwh: str, charge: str) -> Found:
    return "balance_tx", {**_posted(log, broker, posted), "kwh": float(kwh), "charge": float(charge)}


@reads("BalancingControlEvent")
def _balancing_control(log: Transcript, _: str, tariff: str, kwh: str, payment: str, timeslot: str) -> Found:
    fields = {"tariff_id": int(tariff), "kwh": float(kwh), "payment": float(payment), "timeslot_index": int(timeslot)}
    return "balancing_control", {"broker": log.owners[int(tariff)], **fields}


@reads("DistributionTransaction")
def _distribution(log: Transcript, _: str, broker: str, posted: str, *args: str) -> Found:
    small, large, kwh, charge = args
    fields = {"n_small": int(small), "n_large": int(large), "kwh": float(kwh), "charge": float(charge)}
    return "distribution_tx", {**_posted(log, broker, posted), **fields}


@reads("CapacityTransaction")
def _capacity(log: Transcript, _: str, broker: str, posted: str, *args: str) -> Found:
    peak, threshold, kwh, charge = args
    fields = {"peak_timeslot": int(peak), "threshold": float(threshold), "kwh": float(kwh), "charge": float(charge)}
    return "capacity_tx", {**_posted(log, broker, posted), **fields}
