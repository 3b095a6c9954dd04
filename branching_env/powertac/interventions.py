"""The moves that only the spy can make: on brokers' mail, and on who plays."""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from pydantic import BeforeValidator, Field, InstanceOf, TypeAdapter, model_validator

from gridfork.branching_env.core.validation import Integer, Number, quoted, suggestion
from gridfork.branching_env.powertac.moves import Scheduled, Sending
from gridfork.branching_env.powertac.observation import Policy
from gridfork.spy_broker.gridfork_pb2 import Message
from gridfork.spy_broker.messages import FROM_BROKERS, TO_BROKERS

POLICY_NAME = r"^[a-z0-9_-]+$"

Span = Annotated[Integer, Field(ge=1, le=1_000_000)]


def _types(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple):
        return [name.replace("-", "_") if isinstance(name, str) else name for name in names]
    return value


class Rule(Scheduled):
    """Changes the messages from or to a broker for a span of timeslots. It leaves other moves' messages alone."""

    messages: Annotated[tuple[str, ...], BeforeValidator(_types), Field(min_length=1, max_length=200)] = ("all",)
    """One type or several, or "all"."""
    direction: Literal["from", "to"] = "from"
    timeslots: Span = 1

    @property
    def types(self) -> frozenset[str]:
        possible = FROM_BROKERS if self.direction == "from" else TO_BROKERS
        return possible if "all" in self.messages else frozenset(self.messages)

    @model_validator(mode="after")
    def _check_types(self) -> Self:
        ways = {"from": FROM_BROKERS, "to": TO_BROKERS}
        for name in sorted(set(self.messages) - ways[self.direction] - {"all"}):
            for direction in (each for each, types in ways.items() if name in types):
                raise ValueError(f'messages: {quoted(name)} needs "direction": "{direction}"')
            raise ValueError(f"messages: {quoted(name)} is unknown; {suggestion(name, sorted(ways[self.direction]))}")
        return self


class Drop(Rule):
    type: Literal["drop"] = "drop"


class Delay(Rule):
    type: Literal["delay"] = "delay"
    by: Span = 1


class Alter(Rule):
    """Changes numbers, by the field names and signs of the protobuf messages: first set, then scale, then add."""

    type: Literal["alter"] = "alter"
    set: dict[str, Annotated[Number, Field(ge=-1e9, le=1e9)]] = Field(default_factory=dict)
    scale: dict[str, Annotated[Number, Field(ge=-1e9, le=1e9)]] = Field(default_factory=dict)
    add: dict[str, Annotated[Number, Field(ge=-1e9, le=1e9)]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        bodies = (Message.DESCRIPTOR.fields_by_name[name].message_type for name in self.types)
        known = sorted({name for body in bodies for name in _numbers(body)})
        if not (names := [*self.set, *self.scale, *self.add]):
            raise ValueError("needs one of set, scale and add")
        for name in (each for each in names if each not in known):
            hint = suggestion(name, known) if known else "they have none"
            raise ValueError(f"these messages have no number called {quoted(name)}; {hint}")
        return self


def _numbers(body: Descriptor | Any) -> Iterator[str]:
    for field in body.fields:
        if field.type == FieldDescriptor.TYPE_DOUBLE:
            yield field.name
        elif field.message_type:
            yield from _numbers(field.message_type)


class Intercept(Rule):
    """Python only. The function gets a copy of each message, and returns a message, several, or None to drop it."""

    type: Literal["intercept"] = "intercept"
    function: Callable[[Message], Message | Iterable[Message] | None]


class Handover(Scheduled):
    """A policy takes the broker's place for the rest of the game, with its cash, customers and positions."""

    type: Literal["handover"] = "handover"
    policy: Annotated[str, Field(pattern=POLICY_NAME)] | InstanceOf[Policy]
    """A built-in policy's name, "manual", or in Python a Policy. A request can never name code."""


class Reveal(Scheduled):
    """The broker's observations show what every other broker knows."""

    type: Literal["reveal"] = "reveal"
    timeslots: Span = 1_000_000


Move = Annotated[Sending | Drop | Delay | Alter | Intercept | Handover | Reveal, Field(discriminator="type")]

MOVES: TypeAdapter[tuple[Move, ...]] = TypeAdapter(tuple[Move, ...])
