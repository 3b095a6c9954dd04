"""Applies the rules that drop, alter and delay brokers' mail."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from gridfork.branching_env.powertac.interventions import Alter, Delay, Intercept, Rule
from gridfork.errors import InputError
from gridfork.spy_broker import messages
from gridfork.spy_broker.gridfork_pb2 import Batch, Message
from gridfork.spy_broker.messages import FROM_BROKERS, TO_BROKERS, Letter

Call = Callable[[Intercept, Letter], list[Message]]
"""Runs a user's function, or gives what it returned when the game was recorded."""


class Censor:
    """`now` is the timeslot that the game stands at: its answers go from brokers, the next one's mail to them."""

    def __init__(self) -> None:
        self._rules: list[tuple[str, Rule, int]] = []
        """With the broker, and the first timeslot that the rule no longer covers."""
        self._delayed: dict[tuple[str, str, int], bytes] = {}
        """A Batch by direction, broker and the timeslot of its release."""
        self._replaced: set[tuple[str, int]] = set()

    def add(self, broker: str, rule: Rule, now: int) -> None:
        self._rules.append((broker, rule, now + rule.timeslots))

    def withhold_orders(self, broker: str, delivery: int) -> None:
        self._replaced.add((broker, delivery))

    def forget(self, now: int) -> None:
        self._rules = [each for each in self._rules if each[2] > now]
        self._replaced = {each for each in self._replaced if each[1] > now}

    def watches(self, direction: str, broker: str, now: int) -> bool:
        return (
            any(name == broker and rule.direction == direction for name, rule, _ in self._rules)
            or (direction, broker, now) in self._delayed
            or (direction == "from" and any(name == broker for name, _ in self._replaced))
        )

    def edit(self, direction: str, broker: str, now: int, letters: Sequence[Letter], call: Call) -> list[Letter]:
        kept = list(letters)
        for name, rule, _ in self._rules:
            if name == broker and rule.direction == direction:
                types, before, kept = rule.types, kept, []
                for letter in before:
                    kept += self._apply(broker, rule, now, letter, call) if letter.type in types else [letter]
        released = messages.read(Batch.FromString(self._delayed.pop((direction, broker, now), b"")).messages)
        # Late mail comes before the timeslot's own, which is newer, but after the clock has moved.
        start = next((index + 1 for index, each in enumerate(kept) if each.type == "timeslot_update"), 0)
        kept[start:start] = released
        return [each for each in kept if each.type != "order" or (broker, each.body.timeslot) not in self._replaced]

    def _apply(self, broker: str, rule: Rule, now: int, letter: Letter, call: Call) -> list[Letter]:
        if isinstance(rule, Delay):
            key = (rule.direction, broker, now + rule.by)
            self._delayed[key] = self._delayed.get(key, b"") + Batch(messages=[letter.message]).SerializeToString()
        elif isinstance(rule, Alter):
            return messages.read([_altered(rule, letter.message)])
        elif isinstance(rule, Intercept):
            return messages.read(call(rule, letter))
        return []


def call_function(rule: Intercept, letter: Letter) -> list[Message]:
    result = rule.function(Message.FromString(letter.message.SerializeToString()))
    returned: list[Any] = (
        [] if result is None else list(result) if isinstance(result, list | tuple | Iterator) else [result]
    )
    possible = FROM_BROKERS if rule.direction == "from" else TO_BROKERS
    for each in returned:
        if not isinstance(each, Message) or each.WhichOneof("body") not in possible:
            raise InputError(f"function: should return Messages that can go {rule.direction} a broker, not {each!r}")
        if not all(math.isfinite(getattr(holder, name)) for holder, name in _numbers(each)):
            raise InputError("function: returned a message with NaN or infinity")
        each.broker = letter.broker
        if rule.direction == "from":
            # The server ignores a message with no sender, and would believe one that names another.
            getattr(each, each.WhichOneof("body")).broker = letter.broker
    return returned


def _altered(rule: Alter, original: Message) -> Message:
    message = Message.FromString(original.SerializeToString())
    for holder, name in _numbers(message):
        # A market order has no limit to scale.
        absent = holder.DESCRIPTOR.fields_by_name[name].has_presence and not holder.HasField(name)
        if name in rule.set or (not absent and (name in rule.scale or name in rule.add)):
            value = rule.set.get(name, getattr(holder, name))
            setattr(holder, name, value * rule.scale.get(name, 1) + rule.add.get(name, 0))
    return message


def _numbers(holder: Any) -> Iterator[tuple[Any, str]]:
    """Every floating-point field, at any depth."""
    for field in holder.DESCRIPTOR.fields:
        if field.type == FieldDescriptor.TYPE_DOUBLE:
            yield holder, field.name
    for field, value in holder.ListFields():
        if field.message_type:
            for inner in value if field.is_repeated else [value]:
                yield from _numbers(inner)
