"""The recorded games."""

import json
import logging
from dataclasses import dataclass
from datetime import datetime

from gridfork.branching_env.store import cache
from gridfork.branching_env.store.record import Record, games_folder
from gridfork.errors import GridforkError, RecordError, UnknownGameError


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
    size_bytes: int
    pinned: bool
    """Whether its snapshots are spared from eviction: by choice, or because the game does not repeat."""


def list_games() -> list[GameInfo]:
    """Oldest first."""
    games = []
    for folder in games_folder().iterdir():
        try:
            games.append(show(folder.name))
        except (UnknownGameError, FileNotFoundError):
            pass  # just starting, or just deleted
        except GridforkError as error:
            logging.getLogger("gridfork").warning("%s", error)
    return sorted(games, key=lambda each: each.created)


def show(game: str) -> GameInfo:
    record = Record.open(game)
    line = record.read()[-1]
    try:
        last = json.loads(line)
    except ValueError as error:
        raise RecordError(f"the last timeslot in the record of game {game} is damaged: {error}") from None
    return GameInfo(
        game=record.game,
        created=datetime.fromisoformat(record.header["created"]),
        timeslot=last["timeslot"],
        last_timeslot=record.header["last_timeslot"],
        digest=last["digest"],
        cash=last["cash"],
        brokers=tuple(last["cash"]),
        snapshots=tuple(cache.timeslots(record)),
        size_bytes=cache.size_bytes(record.folder),
        pinned=record.pinned or record.unrepeatable,
    )


def pin(game: str, pinned: bool = True) -> None:
    Record.open(game).pin(pinned)


def delete(game: str) -> None:
    Record.open(game).delete()
