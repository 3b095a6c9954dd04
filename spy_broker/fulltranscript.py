"""Every message that a state log tells of, from Power TAC 1.4 on, as the retail brokers would have got them."""

import re
from collections.abc import Callable
from typing import Any

from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import transcript
from gridfork.spy_broker.messages import DEFAULT_BROKER, FROM_BROKERS, Letter, read
from gridfork.spy_broker.statelog import StateLog, Timeslot
from gridfork.spy_broker.transcript import Found, Handler, Transcript, instant, number

_HANDLERS = dict(transcript.HANDLERS)
_BROADCAST = ("tariff_spec", "tariff_rev")
_SETTERS = {
    "Competition": "Description PomId TimeslotLength TimeslotsOpen DeactivateTimeslotsAhead MinimumOrderQuantity "
    "SimulationBaseTime TimezoneOffset Latitude BootstrapTimeslotCount BootstrapDiscardedTimeslots SimulationRate "
    "SimulationModulo",
    "CustomerInfo": "PowerType CustomerClass MultiContracting CanNegotiate ControllableKW UpRegulationKW "
    "DownRegulationKW StorageCapacity",
    "Rate": "Value",
    "RegulationRate": "UpRegulationPayment DownRegulationPayment",
    "TariffStatus": "Message",
}
"""The `with` methods by which the server completes the objects that it has made."""


class FullTranscript(Transcript):
    def __init__(self, log: StateLog) -> None:
        super().__init__(log, _HANDLERS)
        self.competition = pb.Competition()
        self.made: dict[tuple[str, str], Any] = {("Competition", "0"): self.competition}
        """The objects that later lines complete, by class and id."""
        self.posted: dict[int, pb.TariffSpecification] = {}
        self.accepted: dict[int, pb.TariffSpecification] = {}
        """The tariffs that are yet to be published."""
        self.book, self.entry = pb.Orderbook(), (0.0, number("null"))
        self.positions: dict[tuple[str, int], pb.MarketPosition] = {}
        self._ahead: dict[int, list[pb.Message]] = {}
        """The weather of later timeslots."""

    @property
    def retailers(self) -> list[str]:
        """In the order of login."""
        entered = [each for each in self.brokers.values() if each in self.competition.brokers]
        return list(dict.fromkeys([DEFAULT_BROKER, *entered]))

    def exchange(self, timeslot: Timeslot) -> tuple[list[pb.Message], list[pb.Message]]:
        """What the server received before or during a timeslot, and what it sent in it."""
        now, received, letters = timeslot.number, [], list[Letter]()
        for line in timeslot.lines:
            handler = self._handlers.get((line.kind, line.method))
            if not (handler and (letter := self._letter(handler, line, now))):
                continue
            kind, _, body, message = letter
            if kind == "order" or (kind in FROM_BROKERS and line.method == "-rr"):
                received.append(message)
                if kind == "tariff_spec":
                    self.posted[body.id] = body
            elif kind in ("weather_report", "weather_forecast"):
                self._ahead.setdefault(body.current_timeslot, []).append(message)
            else:
                letters.append(letter)
                if kind == "orderbook":
                    self.book = body
                elif kind == "tariff_status":
                    self.made[line.kind, line.id] = body
                elif kind in _BROADCAST:
                    message.broker = ""
        self.made = {key: each for key, each in self.made.items() if key[0] != "TariffStatus"}
        due = [message for each in sorted(self._ahead) if each <= now for message in self._ahead.pop(each)]
        sent = [*due, *(each.message for each in _posted(letters, received)), *self._positions(now, letters)]
        sent.append(pb.Message(ts_done=pb.TimeslotComplete(timeslot_index=now)))
        heard = {"", *self.retailers}
        return [each for each in received if each.broker in heard], [each for each in sent if each.broker in heard]

    def _positions(self, now: int, letters: list[Letter]) -> list[pb.Message]:
        """The server reports each position that a trade has changed."""
        changed = {}
        for kind, broker, body, _ in letters:
            if kind == "market_tx" and (position := self.positions.get((broker, body.timeslot))):
                position.overall_balance += body.mwh
                changed[broker, body.timeslot] = position
        self.positions = {key: each for key, each in self.positions.items() if each.timeslot > now}
        return [pb.Message(broker=each.broker, market_posn=each) for each in changed.values()]


def _posted(letters: list[Letter], received: list[pb.Message]) -> list[Letter]:
    """Checking an update makes a status of success, which is never sent. Only some updates then get a real one."""
    silent = {each.body.id for each in read(received) if each.type in ("economic_control", "balancing_order")}
    statuses = [each.body for each in letters if each.type == "tariff_status"]
    last = {each.update_id: each.id for each in statuses}
    unsent = {
        each.id
        for each in statuses
        if each.status == each.SUCCESS
        and each.update_id != each.tariff_id
        and (each.update_id in silent or last[each.update_id] != each.id)
    }
    return [each for each in letters if each.type != "tariff_status" or each.body.id not in unsent]


def _reads(kind: str, method: str = "new") -> Callable[[Handler], Handler]:
    return transcript.reads(kind, method, _HANDLERS)


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _setter(kind: str, name: str) -> Handler:
    field = "min_value" if name == "Value" else _snake(name)

    def set_field(log: FullTranscript, id_: str, *parts: str) -> None:
        # Only the server's own objects are made line by line.
        if (made := log.made.get((kind, id_))) is not None:
            text, described = "::".join(parts), made.DESCRIPTOR.fields_by_name[field]
            plain = type(described.default_value)
            value = text if described.enum_type else text == "true" if plain is bool else plain(text)
            setattr(made, field, described.enum_type.values_by_name[value].number if described.enum_type else value)

    return set_field


_HANDLERS |= {(kind, f"with{name}"): _setter(kind, name) for kind, names in _SETTERS.items() for name in names.split()}


# Set-up


@_reads("Competition")
def _competition(log: FullTranscript, id_: str, name: str, *_: str) -> None:
    log.made["Competition", id_], log.competition.name = log.competition, name


@_reads("Competition", "addBroker")
def _add_broker(log: FullTranscript, _: str, name: str) -> None:
    log.competition.brokers.append(name)


@_reads("CustomerInfo")
def _customer(log: FullTranscript, id_: str, name: str, population: str) -> None:
    log.made["CustomerInfo", id_] = pb.CustomerInfo(id=int(id_), name=name, population=int(population))


@_reads("Competition", "addCustomer")
def _add_customer(log: FullTranscript, _: str, customer: str) -> None:
    log.competition.customers.append(log.made["CustomerInfo", customer])
    log.made["CustomerInfo", customer] = log.competition.customers[-1]


@_reads("CustomerInfo", "setPopulation")
def _population(log: FullTranscript, id_: str, population: str) -> None:
    log.made["CustomerInfo", id_].population = int(population)


@_reads("TimeslotUpdate")
def _update(_: FullTranscript, __: str, posted: str, first: str, last: str) -> Found:
    return "timeslot_update", {"posted_time": instant(posted), "first_enabled": int(first), "last_enabled": int(last)}


# Tariffs


@_reads("TariffSpecification")
def _default_tariff(log: FullTranscript, id_: str, broker: str, power: str) -> None:
    log.owners[int(id_)] = log.brokers[broker]
    log.posted[int(id_)] = pb.TariffSpecification(id=int(id_), broker=log.brokers[broker], power_type=power)


@_reads("Rate")
def _default_rate(log: FullTranscript, id_: str) -> None:
    always = dict.fromkeys(("weekly_begin", "weekly_end", "daily_begin", "daily_end"), -1)
    log.made["Rate", id_] = pb.Rate(id=int(id_), fixed=True, **always)  # type: ignore[arg-type]


@_reads("RegulationRate")
def _default_regulation(log: FullTranscript, id_: str) -> None:
    log.made["RegulationRate", id_] = pb.RegulationRate(id=int(id_))


@_reads("TariffSpecification", "addRate")
def _add_rate(log: FullTranscript, id_: str, rate: str) -> None:
    for kind in ("Rate", "RegulationRate"):
        if made := log.made.pop((kind, rate), None):
            made.tariff_id = int(id_)
            log.posted[int(id_)].rates.add(**{_snake(kind): made})


@_reads("TariffSpecification", "-rr")
def _tariff(log: FullTranscript, id_: str, broker: str, power: str, *terms: str) -> Found:
    """Before 1.7 the line leaves out the expiration."""
    expiration = ["null"] if len(terms) == 5 else []
    return transcript.HANDLERS["TariffSpecification", "-rr"](log, id_, broker, power, *expiration, *terms)


@_reads("Tariff")
def _accept(log: FullTranscript, id_: str, _: str) -> None:
    log.accepted.setdefault(int(id_), log.posted[int(id_)])


@_reads("Tariff", "setState")
def _publish(log: FullTranscript, id_: str, state: str) -> Found:
    if state != "OFFERED" or (spec := log.accepted.pop(int(id_), None)) is None:
        return None
    return "tariff_spec", {field.name: value for field, value in spec.ListFields()}


_HANDLERS["TariffRevoke", "new"] = _HANDLERS["TariffRevoke", "-rr"]


@_reads("TariffStatus")
def _tariff_status(log: FullTranscript, _: str, broker: str, tariff: str, update: str, status: str) -> Found:
    fields = {"tariff_id": int(tariff), "update_id": int(update), "status": _snake(status).upper()}
    return "tariff_status", {"broker": log.brokers[broker], **fields}


# The wholesale market


@_reads("Order")
def _own_order(log: FullTranscript, id_: str, broker: str, *args: str) -> Found:
    """The default broker lives in the server, as do the suppliers, whose orders no broker sees."""
    return _HANDLERS["Order", "-rr"](log, id_, broker, *args) if log.brokers[broker] == DEFAULT_BROKER else None


@_reads("OrderStatus")
def _order_status(log: FullTranscript, _: str, broker: str, order: str, *__: str) -> Found:
    return "order_status", {"broker": log.brokers[broker], "order_id": int(order)}


@_reads("MarketPosition")
def _position(log: FullTranscript, id_: str, broker: str, timeslot: str, _: str) -> None:
    name, delivery = log.brokers[broker], int(timeslot)
    log.positions[name, delivery] = pb.MarketPosition(id=int(id_), broker=name, timeslot=delivery)


@_reads("Orderbook")
def _book(_: FullTranscript, __: str, timeslot: str, price: str, at: str) -> Found:
    return "orderbook", {"timeslot": int(timeslot), "clearing_price": number(price), "date_executed": instant(at)}


@_reads("OrderbookOrder")
def _entry(log: FullTranscript, _: str, mwh: str, limit: str) -> None:
    log.entry = float(mwh), number(limit)


def _side(name: str) -> Handler:
    def add(log: FullTranscript, _: str, __: str) -> None:
        (mwh, limit), entries = log.entry, getattr(log.book, name)
        # The book is a sorted set, to which all market orders are equal.
        if limit is not None or not entries:
            entries.add(mwh=mwh, limit_price=limit)

    return add


_HANDLERS["Orderbook", "addBid"], _HANDLERS["Orderbook", "addAsk"] = _side("bids"), _side("asks")


@_reads("ClearedTrade")
def _trade(_: FullTranscript, __: str, timeslot: str, mwh: str, price: str, at: str) -> Found:
    fields = {"execution_mwh": float(mwh), "execution_price": float(price), "date_executed": instant(at)}
    return "trade", {"timeslot": int(timeslot), **fields}


# Reports


@_reads("BalanceReport")
def _balance_report(_: FullTranscript, __: str, timeslot: str, kwh: str) -> Found:
    return "balance_report", {"timeslot_index": int(timeslot), "net_imbalance": float(kwh)}


@_reads("DistributionReport")
def _distribution_report(_: FullTranscript, __: str, timeslot: str, used: str, produced: str) -> Found:
    fields = {"total_consumption": float(used), "total_production": float(produced)}
    return "distribution_report", {"timeslot": int(timeslot), **fields}
