"""All that passed between the server and the brokers in a timeslot, and who hears of it."""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gridfork.branching_env.core.validation import quoted, suggestion
from gridfork.branching_env.powertac.views import Ledger, Public
from gridfork.branching_env.store import cache
from gridfork.branching_env.store.tape import Page, Tape
from gridfork.errors import GridforkError, InputError, RecordError
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import messages
from gridfork.spy_broker.messages import Letter

Listener = Callable[[int, pb.Message], object]

_CODEC = "zstd"


@dataclass(frozen=True)
class Traffic:
    turn: pb.Turn
    """Its `sent` is what the server sent."""
    held: Sequence[Letter] = ()
    """The programs' answers to the timeslot before."""
    mail: Sequence[pb.Mail] = ()
    """What the Step added to them, or sent in their place."""
    edited: Mapping[str, Sequence[Letter]] = field(default_factory=dict)
    """What some brokers got in place of their mail."""
    arrivals: Sequence[pb.Arrival] = ()
    """What recorded brokers sent."""

    @property
    def received(self) -> list[pb.Message]:
        """What the server got before this timeslot, moves included, as the rules left it."""
        by_broker: dict[str, list[pb.Message]] = {}
        for letter in self.held:
            by_broker.setdefault(letter.broker, []).append(letter.message)
        for arrival in self.arrivals:
            by_broker.setdefault(arrival.message.broker, []).append(arrival.message)
        for each in self.mail:
            by_broker[each.broker] = [*(() if each.replace else by_broker.get(each.broker, ())), *each.messages]
        return [message for each in by_broker.values() for message in each]

    def page(self, public: Public, ledgers: Mapping[str, Ledger]) -> Page:
        """The views must have read this timeslot. The page is a Turn whose `answers` are the messages received."""
        import pyarrow

        turn = pb.Turn()
        turn.CopyFrom(self.turn)  # several times faster than adding its messages one by one
        turn.ClearField("answers")
        turn.answers.extend(self.received)
        data = turn.SerializeToString()
        mail = [pb.Mail(broker=name, messages=[each.message for each in got]) for name, got in self.edited.items()]
        brokers = {
            name: [
                *(each.cash, int(each.subscribers.sum()), float(each.usage_kwh.sum()), each.imbalance_kwh),
                *each.accounts.values(),
            ]
            for name, each in ledgers.items()
        }
        return Page(
            turn.timeslot,
            json.dumps({"delivered": public.delivered, "brokers": brokers}),
            len(data),
            pyarrow.compress(data, _CODEC, asbytes=True),
            pb.Delivery(mail=mail).SerializeToString(),
        )


def unpack(page: Page) -> bytes:
    """A serialised Turn."""
    import pyarrow

    try:
        data: bytes = pyarrow.decompress(page.messages, page.size, _CODEC, asbytes=True)
    except (OSError, ValueError) as error:
        raise RecordError(f"the game's tape folder is damaged at timeslot {page.timeslot}: delete it") from error
    return data


def keep(tape: Tape, page: Page, checksum: int) -> None:
    """Play does not depend on the tape: a replay can make up for a page that is not written."""
    try:
        if tape.free_bytes() >= cache.SPARE_BYTES:
            tape.write(page, checksum)
    except GridforkError as error:
        logging.getLogger("gridfork").debug("%s", error)


def check_type(field: str, name: object) -> str:
    """Takes Power TAC's own spelling, with hyphens, too."""
    kind = name.replace("-", "_") if isinstance(name, str) else name
    if not (isinstance(kind, str) and kind in messages.TYPES):
        raise InputError(f"{field}: {quoted(name)} is no message type; {suggestion(kind, list(messages.TYPES))}")
    return kind


class Subscriptions:
    def __init__(self) -> None:
        self._listeners: dict[object, tuple[Collection[str], Listener]] = {}

    def add(self, types: str | Iterable[str], listener: Listener) -> Callable[[], object]:
        names = types if isinstance(types, Iterable) and not isinstance(types, str) else [types]
        wanted = {check_type("types", name) for name in names}
        if not callable(listener):
            raise InputError(f"listener: should be a function of a timeslot and a message, not {listener!r}")
        self._listeners[token := object()] = wanted, listener
        return lambda: self._listeners.pop(token, None)

    def tell(self, traffic: Traffic) -> None:
        if not self._listeners:
            return
        now = traffic.turn.timeslot
        for timeslot, passed in ((now - 1, traffic.received), (now, traffic.turn.sent)):
            for letter in messages.read(passed):
                for wanted, listener in list(self._listeners.values()):
                    if letter.type in wanted:
                        copy = pb.Message()
                        copy.CopyFrom(letter.message)  # seats have yet to read the original
                        listener(timeslot, copy)
