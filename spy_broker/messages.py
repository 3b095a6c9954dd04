"""The kinds of message, and who may send them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from gridfork.spy_broker.gridfork_pb2 import Message

TYPES = tuple(field.name for field in Message.DESCRIPTOR.oneofs_by_name["body"].fields)
"""Power TAC's XML names, with underscores."""

FROM_BROKERS = frozenset(
    {"order", "tariff_spec", "tariff_rev", "tariff_exp", "tariff_vru", "economic_control", "balancing_order"}
)
TO_BROKERS = frozenset(
    {"weather_report", "weather_forecast", "orderbook", "trade", "tariff_spec", "tariff_rev", "balance_report"}
    | {"distribution_report", "market_tx", "market_posn", "tariff_tx", "balance_tx", "distribution_tx"}
    | {"capacity_tx", "bank_tx", "cash", "balancing_control", "tariff_status", "order_status"}
)
"""During play. Set-up and clock messages are not among them."""

DEFAULT_BROKER = "default broker"
WHOLESALE_BROKERS = ("lmp", "miso", "buyer")
ID_RANGE = 100_000_000
"""The broker in place n, counting the default broker as 1, owns the ids from n times this."""

FIRST_TIMESLOT = 360
OPEN_TIMESLOTS = 24
TIMESLOT_MS = 3_600_000


class Letter(NamedTuple):
    """A message with its envelope read once, since each access to protobuf makes a Python object."""

    type: str
    broker: str
    body: Any
    message: Message


def read(messages: Iterable[Message]) -> list[Letter]:
    new = tuple.__new__  # a named tuple's own constructor is Python code, and a timeslot has hundreds of letters
    return [
        new(Letter, (kind, each.broker, getattr(each, kind), each))
        for each in messages
        if (kind := each.WhichOneof("body"))
    ]
