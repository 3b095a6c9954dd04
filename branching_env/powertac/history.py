"""A game's inputs and digests, one entry a timeslot: all that a replay needs beside the scenario."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self

from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.powertac import pickling
from gridfork.branching_env.powertac.interventions import MOVES, Handover, Intercept, Move
from gridfork.branching_env.powertac.observation import Observation, Policy
from gridfork.branching_env.store.tape import Page
from gridfork.errors import InputError, RecordError
from gridfork.spy_broker.messages import FIRST_TIMESLOT


@dataclass(frozen=True)
class Inputs:
    """What comes from outside before a timeslot."""

    trial: int | None = None
    """The key of the fresh future that the game is on; None for its own."""
    moves: tuple[tuple[str, Move], ...] = ()


@dataclass(frozen=True)
class Entry:
    timeslot: int
    inputs: Inputs
    digest: str
    cash: Mapping[str, float]
    answers: Mapping[str, int] = field(default_factory=dict)
    """A checksum of each Java broker's answers, to name the one that departs from the record."""
    seats: Mapping[str, tuple[Move, ...]] = field(default_factory=dict)
    """The policies' moves, since a policy may have learned since."""
    edits: tuple[bytes, ...] = ()
    """What users' functions returned, as a Batch for each call."""
    policies: Mapping[str, str | None] = field(default_factory=dict)
    """The policies that took over seats from here on, as `pickling.save` gives them."""
    page: Page | None = field(default=None, repr=False)
    """A branch's messages, which have no tape to go on."""

    def to_line(self) -> bytes:
        fields = {
            "timeslot": self.timeslot,
            "digest": self.digest,
            "cash": self.cash,
            "answers": self.answers,
            "trial": self.inputs.trial,
            "moves": [[broker, _dump(move)] for broker, move in self.inputs.moves],
            "seats": {broker: list(map(_dump, moves)) for broker, moves in self.seats.items()},
            "edits": [base64.b64encode(each).decode() for each in self.edits],
            "policies": self.policies,
        }
        return json.dumps({name: value for name, value in fields.items() if value not in (None, [], {})}).encode()

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        fields = json.loads(line)
        return cls(
            fields["timeslot"],
            Inputs(fields.get("trial"), tuple((broker, _load([move])[0]) for broker, move in fields.get("moves", ()))),
            fields["digest"],
            fields["cash"],
            fields.get("answers", {}),
            {broker: _load(moves) for broker, moves in fields.get("seats", {}).items()},
            tuple(map(base64.b64decode, fields.get("edits", ()))),
            fields.get("policies", {}),
        )


class History:
    """Entries by timeslot. A record's lines are parsed only when they are needed."""

    first = FIRST_TIMESLOT

    def __init__(self, entries: Sequence[Entry | bytes] = ()) -> None:
        self._entries = list(entries)

    @property
    def timeslot(self) -> int:
        return FIRST_TIMESLOT + len(self._entries) - 1

    def is_recorded(self, timeslot: int) -> bool:
        """Whether this timeslot is the record's, and not a branch's own."""
        return timeslot <= self.timeslot and isinstance(self._entries[timeslot - FIRST_TIMESLOT], bytes)

    def line(self, timeslot: int) -> bytes | None:
        """None for a branch's own timeslot."""
        entry = self._entries[timeslot - FIRST_TIMESLOT]
        return entry if isinstance(entry, bytes) else None

    def lines(self) -> tuple[bytes, ...]:
        """What a record of it would hold, with a branch's own timeslots."""
        return tuple(each if isinstance(each, bytes) else each.to_line() for each in self._entries)

    def __getitem__(self, timeslot: int) -> Entry:
        entry = self._entries[timeslot - FIRST_TIMESLOT]
        try:
            entry = Entry.from_line(entry) if isinstance(entry, bytes) else entry
            if entry.timeslot != timeslot:
                raise ValueError(f"its line is that of timeslot {entry.timeslot}")
            return entry
        except (ValueError, KeyError, TypeError) as error:
            raise RecordError(f"the record of timeslot {timeslot} is damaged: {error}") from None

    def append(self, entry: Entry | bytes) -> None:
        self._entries.append(entry)

    def until(self, timeslot: int) -> History:
        return History(self._entries[: timeslot - FIRST_TIMESLOT + 1])


class Lost(Policy):
    """Stands in for a policy or function that could not be stored or loaded. The recorded timeslots do not need it."""

    def __init__(self, what: str) -> None:
        self._what = what

    def act(self, observation: Observation) -> NoReturn:
        self()

    def __call__(self, *_: object) -> NoReturn:
        raise InputError(f"this game cannot play on without {self._what}")


def load_code(saved: str | None, what: str, remedy: str) -> Any:
    """What `pickling.save` stored, or a `Lost` that says why it cannot be had."""
    if saved is None:
        return Lost(f"{what}, which could not be stored: {remedy}")
    try:
        return pickling.load(saved)
    except pickling.ForeignCodeError as error:
        return Lost(f"{what}, which {error}: {remedy}")
    except Exception as error:  # its module may have gone or changed
        return Lost(f"{what}, which could not be loaded ({error!r}): {remedy}")


def load_policy(broker: str, saved: str | None) -> Policy:
    policy: Policy = load_code(saved, f"the policy of {quoted(broker)}", "pass it to Game.open as policies")
    return policy


_CODE = {"intercept": "function", "handover": "policy"}
_REMEDIES = {
    "intercept": "branch from before the move, and make it again",
    "handover": "hand the broker over again, with a new Handover",
}


def _dump(move: Move) -> dict[str, Any]:
    if isinstance(move, Intercept) or (isinstance(move, Handover) and not isinstance(move.policy, str)):
        name = _CODE[move.type]
        return {**move.model_dump(mode="json", exclude={name}), "code": pickling.save(getattr(move, name))}
    return {"type": move.type, **move.model_dump(mode="json", exclude_defaults=True)}


def _load(moves: list[dict[str, Any]]) -> tuple[Move, ...]:
    for move in (each for each in moves if "code" in each):
        kind = move["type"]
        move[_CODE[kind]] = load_code(move.pop("code"), f"the {_CODE[kind]} of its {kind} move", _REMEDIES[kind])
    return MOVES.validate_python(moves)
