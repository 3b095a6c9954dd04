"""The one protocol that evaluation depends on."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol, Self

Accounts = Mapping[str, Mapping[str, float]]
"""Money by broker, then by ledger account. Every broker has the same accounts at every timeslot."""


@dataclass(frozen=True)
class Refusal:
    """A move that the market did not carry out in full."""

    timeslot: int
    move: int
    """Its place among the moves given to `apply`, counted from 0 since the branch began."""
    outcome: Literal["refused", "trimmed", "partial", "unfilled"]
    reason: str


class Books(Protocol):
    """Every broker's standing at one timeslot. It never changes."""

    @property
    def cash(self) -> Accounts:
        """What each account has added to cash since the game began."""

    def worth(self, marks: Self) -> Accounts:
        """Net worth, with open positions at the prices of `marks`.

        Evaluation passes the baseline's books of the same trial and timeslot, so no action can inflate a price.
        """


class Market[Move](Protocol):
    """A running game."""

    @property
    def timeslot(self) -> int: ...

    @property
    def digest(self) -> str: ...

    @property
    def books(self) -> Books: ...

    @property
    def refused(self) -> Sequence[Refusal]: ...

    def apply(self, broker: str, moves: Sequence[Move]) -> None: ...

    def run(self, timeslots: int) -> None: ...

    def snapshot(self) -> Origin[Move]: ...


class Origin[Move](Protocol):
    """A market frozen at a timeslot. Threads may branch it at once."""

    @property
    def game(self) -> str: ...

    @property
    def engine(self) -> str: ...

    @property
    def timeslot(self) -> int: ...

    @property
    def last_timeslot(self) -> int: ...

    @property
    def brokers(self) -> Sequence[str]: ...

    def check(self, broker: str, moves: Sequence[Move], until: int) -> None:
        """Raise InputError, as `[2].delivery: …`, for a move that cannot be made between now and timeslot `until`."""

    def branch(self, trial: int | None = None) -> AbstractContextManager[Market[Move]]:
        """A copy on the actual future, or on fresh future number `trial`."""
