"""The recorded games."""

import json
import logging
from dataclasses import dataclass
from datetime import datetime

from gridfork.branching_env.store import cache, disk
from gridfork.branching_env.store.record import Record, tidy
from gridfork.errors import GridforkError, UnknownGameError


@dataclass(frozen=True)
class Origin:
    game: str
    timeslot: int


@dataclass(frozen=True)
class GameInfo:
    game: str
    created: datetime
    timeslot: int
    last_timeslot: int
    digest: str
    cash: dict[str, float]
    brokers: tuple[str, ...]
    snapshots: tuple[int, ...]
    spared: tuple[int, ...]
    """The snapshots that are not evicted: pinned, or not known to be replaceable."""
    size_bytes: int
    pinned: bool
    unrepeatable: bool
    """Whether a rerun has departed from the record."""
    data_only: bool
    """Whether it is a log's messages alone, and cannot be played."""
    origin: Origin | None
    """What it was copied from."""


def list_games() -> list[GameInfo]:
    """Oldest first."""
    tidy()
    games = []
    for folder in disk.games_folder().iterdir():
        try:
            games.append(show(folder.name))
        except UnknownGameError, FileNotFoundError:
            pass  # just starting, or just deleted
        except GridforkError as error:
            logging.getLogger("gridfork").warning("%s", error)
    return sorted(games, key=lambda each: each.created)


def show(game: str) -> GameInfo:
    record = Record.open(game)
    with record.parsing("record"):
        last = json.loads(record.read()[-1])
        return GameInfo(
            game=record.game,
            created=datetime.fromisoformat(record.header["created"]),
            timeslot=last["timeslot"],
            last_timeslot=record.header["last_timeslot"],
            digest=last["digest"],
            cash=last["cash"],
            brokers=tuple(last["cash"]),
            snapshots=tuple(cache.timeslots(record)),
            spared=tuple(cache.spared(record)),
            size_bytes=cache.size_bytes(record.folder),
            pinned=record.pinned,
            unrepeatable=record.unrepeatable,
            data_only=bool(record.header.get("data_only")),
            origin=Origin(**record.header["origin"]) if "origin" in record.header else None,
        )


def pin(game: str, pinned: bool = True) -> None:
    Record.open(game).pin(pinned)


def delete(game: str) -> None:
    Record.locate(game).delete()
