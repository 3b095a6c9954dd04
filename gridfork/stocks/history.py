"""The signals given so far: a SQLite file in GRIDFORK_HOME."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from gridfork.branching_env.core.validation import Record
from gridfork.branching_env.markets.stocks.prices import Date
from gridfork.errors import RecordError
from gridfork.files import folders

FORMAT = 1

_WAIT_S = 60
_TABLE = "CREATE TABLE signals (track TEXT, date TEXT, signal TEXT NOT NULL, PRIMARY KEY (track, date))"


class Advice(Record):
    """For one stock, at the next open."""

    stock: str
    action: Literal["buy", "hold", "sell"]
    shares: int
    """How many the paper account would trade, if the open were the close."""
    order: float
    """Below 0, the part of its shares to sell. Above 0, the part of the cash to spend."""
    held: int
    close: float


class Signal(Record):
    """What a model says after a day's close, and how its paper account then stands."""

    track: str
    """One model's weights on one list of stocks."""
    model: str
    date: Date
    cash: float
    worth: float
    stocks: tuple[Advice, ...]
    closes_before: tuple[float, ...] = ()
    """Of the day before. They tell a later correction of this day's prices from a split or a dividend."""


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def tracks(self) -> list[str]:
        """The one with the newest signal first."""
        rows = self._connection.execute("SELECT track FROM signals GROUP BY track ORDER BY max(date) DESC, min(rowid)")
        return [track for (track,) in rows]

    def latest(self, track: str, count: int, until: str = "9999") -> list[Signal]:
        """Newest first."""
        query = "SELECT signal FROM signals WHERE track = ? AND date <= ? ORDER BY date DESC LIMIT ?"
        return [Signal.model_validate_json(text) for (text,) in self._connection.execute(query, (track, until, count))]

    def put(self, signal: Signal) -> None:
        row = signal.track, signal.date.isoformat(), signal.model_dump_json()
        self._connection.execute("INSERT INTO signals VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET signal = ?3", row)


def path() -> Path:
    return folders.home() / "signals.sqlite"


@contextmanager
def opened() -> Iterator[History]:
    """One transaction: others wait for it, and nothing is kept unless the block ends without an error."""
    try:
        with closing(sqlite3.connect(path(), timeout=_WAIT_S, isolation_level=None)) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if not found:
                connection.execute(_TABLE)
                connection.execute(f"PRAGMA user_version = {FORMAT}")
            elif found != FORMAT:
                raise RecordError(f"{path()} has format {found}, and this Gridfork reads format {FORMAT}")
            yield History(connection)
    except (sqlite3.Error, ValidationError) as error:
        raise RecordError(f"cannot use the signal history {path()}: {error}") from None
