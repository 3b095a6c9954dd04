"""Reads a game's pages: sorted by type for tables, and in order for observations."""

import functools
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from gridfork.branching_env.data.source import Source
from gridfork.branching_env.powertac import traffic, turn, views
from gridfork.branching_env.powertac.observation import Observation
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.state import Mailbag
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import messages
from gridfork.spy_broker.messages import FIRST_TIMESLOT


class Standing(NamedTuple):
    cash: float
    subscribers: int
    usage_kwh: float
    imbalance_kwh: float
    accounts: list[float]
    """So far, in the order of `views.ACCOUNTS`."""


class Summary(NamedTuple):
    timeslot: int
    mwh: float
    cost: float
    brokers: dict[str, Standing]


class Reader:
    """Of the timeslots from `first` to `last`. A table that needs earlier ones says so."""

    def __init__(self, source: Source, first: int, last: int) -> None:
        self.source, self.first, self.last = source, first, last
        self.brokers = source.stage.scenario.retailers

    @functools.cached_property
    def opening(self) -> Opening:
        [page] = self.source.pages(FIRST_TIMESLOT, FIRST_TIMESLOT)
        return Opening.read(messages.read(pb.Turn.FromString(traffic.unpack(page)).sent))

    def summaries(self, first: int | None = None) -> Iterator[Summary]:
        first = first or self.first
        for timeslot, text in enumerate(self.source.summaries(first, self.last), first):
            fields = json.loads(text)
            brokers = {name: Standing(*each[:4], each[4:]) for name, each in fields["brokers"].items()}  # type: ignore[call-arg]
            yield Summary(timeslot, fields["delivered"][0], fields["delivered"][1], brokers)

    def sent(self, kind: str, first: int | None = None) -> Iterator[tuple[int, Any]]:
        """Each timeslot, and the bodies of one type that the server sent in it."""
        for page in self.source.pages(first or self.first, self.last):
            yield page.timeslot, getattr(_sorted_turn(kind).FromString(traffic.unpack(page)).sent, kind)

    def opened_with(self, kind: str) -> Any:
        """The bodies of one type in the game's first timeslot."""
        return next(Reader(self.source, FIRST_TIMESLOT, FIRST_TIMESLOT).sent(kind))[1]

    def both(self, *kinds: str, first: int | None = None) -> Iterator[tuple[int, Any, Any]]:
        """Each timeslot, what the server sent, and the answers on the next page, as lists under each type's name."""
        sent, timeslot = None, 0
        for page in self.source.pages(first or self.first, self.last_page):
            turn = _sorted_turn(*kinds).FromString(traffic.unpack(page))
            if sent is not None:
                yield timeslot, sent, turn.answers
            sent, timeslot = turn.sent, page.timeslot
        if timeslot == self.last:
            yield timeslot, sent, _sorted_turn(*kinds)().answers

    def types(self) -> set[str]:
        """Those of which there is a message."""
        timeslots = self.both(*messages.TYPES)
        return {field.name for _, *both in timeslots for lists in both for field, _ in lists.ListFields()}

    def observations(self, broker: str) -> Iterator[tuple[Observation, tuple[pb.Message, ...]]]:
        opening, history = self.opening, self.source.history
        public, ledger, seen = views.Public(opening), views.Ledger(opening), None
        for page in self.source.pages(FIRST_TIMESLOT, self.last_page):
            now, played = page.timeslot, pb.Turn.FromString(traffic.unpack(page))
            if seen:
                yield seen, tuple(each for each in played.answers if each.broker == broker)
            if now > self.last:
                return
            edited = [each.messages for each in pb.Delivery.FromString(page.edited).mail if each.broker == broker]
            mail = Mailbag(messages.read(edited[0] if edited else played.sent)).of(broker)
            public.read(now, mail)
            ledger.read(now, mail)
            if now >= self.first:
                trial = history[min(now + 1, history.timeslot)].inputs.trial
                key = turn.future_key(self.source.stage.scenario, trial)
                seen = views.observe(broker, now, opening, public, ledger, mail, key=key)
        if seen:
            yield seen, ()

    @property
    def last_page(self) -> int:
        """The answers to a timeslot are on the next one's page."""
        return min(self.last + 1, self.source.history.timeslot)


@functools.cache
def _sorted_turn(*kinds: str) -> Any:
    """A class that parses a Turn's bytes with the messages of these types sorted, and the others skipped.

    Protobuf merges the repeats of a singular field, and so joins their lists. That sorts in C, where a loop in Python
    would take longer than all else that most tables need.
    """
    field = descriptor_pb2.FieldDescriptorProto
    package = f"gridfork.sorted_{'_'.join(kinds)}"
    file = descriptor_pb2.FileDescriptorProto(name=package, package=package, dependency=[pb.DESCRIPTOR.name])
    lists, whole = file.message_type.add(name="SortedMessages"), file.message_type.add(name="SortedTurn")
    for name in kinds:
        each = pb.Message.DESCRIPTOR.fields_by_name[name]
        assert each.message_type
        lists.field.add(name=name, number=each.number, label=field.LABEL_REPEATED, type_name=each.message_type.name)
    for name in ("sent", "answers"):
        whole.field.add(name=name, number=pb.Turn.DESCRIPTOR.fields_by_name[name].number, type_name=lists.name)
    for each_field in (*lists.field, *whole.field):
        each_field.type = field.TYPE_MESSAGE
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name[whole.name])
