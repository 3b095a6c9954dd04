"""A table for each type of message, with Power TAC's own fields and signs."""

import functools
import json
import operator
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from google.protobuf.descriptor import FieldDescriptor

from gridfork.branching_env.data.reading import Reader
from gridfork.branching_env.data.tables import Rows, Table, column
from gridfork.spy_broker.gridfork_pb2 import Message

_BROADCAST = ("tariff_spec", "tariff_rev")
"""The server tells everyone of these, though they name a broker."""
_TYPES = {
    FieldDescriptor.CPPTYPE_INT32: pa.int64(),
    FieldDescriptor.CPPTYPE_INT64: pa.int64(),
    FieldDescriptor.CPPTYPE_DOUBLE: pa.float64(),
    FieldDescriptor.CPPTYPE_BOOL: pa.bool_(),
}


@functools.cache
def table(kind: str) -> Table:
    body: Any = Message.DESCRIPTOR.fields_by_name[kind].message_type
    named = "broker" in body.fields_by_name
    # A distribution report's timeslot is the row's. Any other message's is a delivery.
    skipped = ("broker", "timeslot") if kind == "distribution_report" else ("broker",)
    fields = [each for each in body.fields if each.name not in skipped]
    columns = [column("timeslot", pa.int64()), column("direction", pa.string()), column("broker", pa.string())]
    columns += [
        column("delivery" if each.name == "timeslot" else each.name, _type(each), optional=each.has_presence)
        for each in fields
    ]
    getters = [_getter(each) for each in fields]
    outward = "to" if kind == "broker_accept" or (named and kind not in _BROADCAST) else "all"

    def rows(reader: Reader) -> Rows:
        for now, sent, received in reader.both(kind):
            for direction, lists in ((outward, sent), ("from", received)):
                if bodies := list(getattr(lists, kind)):
                    count = len(bodies)
                    brokers = [each.broker for each in bodies] if named else [None] * count
                    values = [map(get, bodies) for get in getters]
                    yield from zip([now] * count, [direction] * count, brokers, *values, strict=True)

    return Table(pa.schema(columns), rows)


def _type(field: Any) -> pa.DataType:
    return pa.string() if field.is_repeated else _TYPES.get(field.cpp_type, pa.string())


def _getter(field: Any) -> Callable[[Any], Any]:
    name, get = field.name, operator.attrgetter(field.name)
    if field.is_repeated or field.message_type:
        plain = _plain(field)
        return lambda body: json.dumps(plain(body))
    if field.enum_type:
        names = {each.number: each.name.lower() for each in field.enum_type.values}
        return lambda body: names[get(body)]
    if field.has_presence:
        return lambda body: get(body) or (get(body) if body.HasField(name) else None)
    return get


def _plain(field: Any) -> Callable[[Any], Any]:
    """Reads a field as lists and dicts. Protobuf's own JSON would spell ids as text, and is many times slower."""
    name, inner = field.name, field.message_type
    if inner is None:
        return (lambda body: list(getattr(body, name))) if field.is_repeated else _getter(field)
    if inner.GetOptions().map_entry:
        return lambda body: dict(sorted(getattr(body, name).items()))
    parts = {each.name: _plain(each) for each in inner.fields}

    def read(value: Any) -> dict[str, Any]:
        return {part: get(value) for part, get in parts.items()}

    if field.is_repeated:
        return lambda body: [read(each) for each in getattr(body, name)]
    return lambda body: read(getattr(body, name)) if body.HasField(name) else None
