"""What the command line and the REST service both do, so that they give the same answers."""

from dataclasses import asdict
from typing import Any

from pydantic_core import to_jsonable_python

from gridfork import Game, Request
from gridfork.branching_env.core import connection
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.request import MAX_BYTES
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.validation import parse, read_json
from gridfork.branching_env.store import catalog
from gridfork.errors import InputError


def read_request(data: bytes) -> Request:
    return parse(Request, request_fields(data), "request")


def request_fields(data: bytes) -> Any:
    if len(data) > MAX_BYTES:
        raise InputError(f"request: should be at most {MAX_BYTES:,} bytes")
    return read_json(data, "request")


def evaluate(
    game_id: str, request: Request, engine: str, *, replaying: Progress, branching: Progress, ray: str | None = None
) -> Result:
    with Game.open(game_id, engine=engine) as game:
        game.check(request)  # Reaching the timeslot may take long.
        if ray is not None:
            connection.connect(ray)
        with game.at(game.timeslot if request.timeslot is None else request.timeslot, progress=replaying) as snapshot:
            return snapshot.evaluate(request, progress=branching, ray=ray)


def check_timeslot(field: str, timeslot: int, first: int, last: int) -> None:
    if not first <= timeslot <= last:
        raise InputError(f"{field}: should be a timeslot from {first} to {last}, not {timeslot}")


def standing(game: Game) -> dict[str, Any]:
    return {
        "game": game.id,
        "timeslot": game.timeslot,
        "last_timeslot": game.last_timeslot,
        "engine": game.engine,
        "digest": game.digest,
        "cash": game.cash,
    }


def list_games() -> dict[str, Any]:
    return {"games": [_fields(info) for info in catalog.list_games()]}


def show_game(game_id: str) -> dict[str, Any]:
    return _fields(catalog.show(game_id))


def _fields(info: catalog.GameInfo) -> dict[str, Any]:
    fields: dict[str, Any] = to_jsonable_python(asdict(info))
    return fields
