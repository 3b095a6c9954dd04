"""The routes under /v1. Their docstrings are their descriptions in OpenAPI."""

import asyncio
import time
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from starlette.concurrency import run_in_threadpool

from gridfork import Request
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.store.catalog import GameInfo
from gridfork.service import answers, bodies, pictures
from gridfork.service.exchange import Asked, GameId, JobId, answer
from gridfork.service.openapi import takes
from gridfork.service.work import Watch
from gridfork.workflows import operations

MAX_WAIT_S = 600

_POLL_S = 0.05
_BUY = {"type": "buy", "delivery": 421, "mwh": 20, "limit": 45}
_BROKERS = {"me": {"policy": "simple"}, "rival": {"builtin": "reference"}}
_ACTIONS = {"buy early": [_BUY], "cheap tariff": [{"type": "tariff", "power": "consumption", "price": 0.09}]}

games = APIRouter(tags=["games"])
jobs = APIRouter(tags=["jobs"])


@games.get("/registry")
def list_names(asked: Asked) -> answers.Registered:
    """The policies, brokers, scenarios and power types that a request may name."""
    return asked.service.registry.names


@games.get("/games", response_model=answers.GameList)
def list_games() -> Response:
    """The recorded games, oldest first."""
    return answer(operations.list_games())


@games.post(
    "/games",
    status_code=201,
    response_model=answers.Standing,
    **takes(bodies.Start, {"seed": 7, "timeslots": 200, "brokers": _BROKERS, "to": 408}, job=True),
)
async def start_game(asked: Asked) -> Response:
    """Starts and records a game."""
    return await asked.perform(asked.service.tasks.start)


@games.get("/games/{game}", response_model=GameInfo)
def show_game(game: GameId) -> Response:
    """A game's timeslot, digest, cash and snapshots."""
    return answer(operations.show_game(game))


@games.delete("/games/{game}")
def delete_game(game: GameId, asked: Asked) -> answers.Deleted:
    """Deletes a game with its snapshots, jobs and results. Games that were branched from it stay."""
    asked.service.warm.delete(game)
    asked.service.jobs.shelf.remove_game(game)
    return answers.Deleted(game=game, deleted=True)


@games.get("/games/{game}/brokers/{broker}/observation", response_model=answers.Knowledge)
async def observe(
    game: GameId,
    broker: Annotated[str, Path(examples=["me"])],
    asked: Asked,
    timeslot: Annotated[int | None, Query(description="By default, where the game stands")] = None,
    history: Annotated[bool, Query(description="Adds each customer's use before play")] = False,
    messages: Annotated[bool, Query(description="Adds the broker's mail, order books included")] = False,
) -> Response:
    """What a broker knows after a timeslot."""

    def work(watch: Watch) -> str:
        seen = asked.service.tasks.observe(game, broker, timeslot, watch)
        return answers.Knowledge.of(seen, history=history, messages=messages).model_dump_json()

    return answer(await asked.wait(asked.service.playing, work))


@games.post(
    "/games/{game}/evaluations",
    response_model=Result,
    **takes(Request, {"timeslot": 408, "broker": "me", "horizon": 24, "trials": 4, "actions": _ACTIONS}, job=True),
)
async def evaluate(game: GameId, asked: Asked) -> Response:
    """Says what each action is worth, and leaves the game as it is. The Link header shows the result on the page."""
    return await asked.perform(partial(asked.service.tasks.evaluation, game))


@games.post(
    "/games/{game}/advance",
    response_model=answers.Advanced,
    **takes(bodies.Advance, {"from": 408, "to": 409, "moves": {"me": [_BUY]}}, job=True),
)
async def advance(game: GameId, asked: Asked) -> Response:
    """Commits moves and plays on. A stale `from` gets 409, so a request that is sent twice plays once."""
    return await asked.perform(partial(asked.service.tasks.advance, game))


@games.post(
    "/games/{game}/branches",
    status_code=201,
    response_model=answers.Standing,
    **takes(bodies.Branch, {"timeslot": 400}),
)
async def branch(game: GameId, asked: Asked) -> Response:
    """Makes a new recorded game, which is this one up to a timeslot."""
    made = await asked.wait(
        asked.service.playing, lambda watch: asked.service.tasks.branch(game, asked.fields(), watch)
    )
    return answer(made.model_dump_json(), 201, {"Location": f"/v1/games/{made.game}"})


@games.get("/games/{game}/charts", response_model=answers.Charts)
async def chart_game(game: GameId, asked: Asked) -> Response:
    """Cash, the wholesale price and market share over time."""

    def work(watch: Watch) -> str:
        return pictures.charts(asked.service.warm.open(game).data.load(watch.stage("Replaying"))).model_dump_json()

    return answer(await asked.wait(asked.service.playing, work))


@jobs.get("/jobs", response_model=answers.JobList)
def list_jobs(asked: Asked, game: Annotated[str | None, Query(description="Only this game's")] = None) -> Response:
    """The latest 100 jobs and stored results, newest first."""
    return answer({"jobs": [asked.job(row) for row in asked.service.jobs.shelf.latest(game)]})


@jobs.get("/jobs/{job}", response_model=answers.Job)
async def show_job(
    job: JobId,
    asked: Asked,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_S, description="Seconds to wait for it to end")] = 0,
) -> Response:
    """A job's progress, and in the end its result or error."""
    shelf, deadline = asked.service.jobs.shelf, time.monotonic() + wait
    while time.monotonic() < deadline and not await asked.is_abandoned():
        if not await run_in_threadpool(shelf.is_active, job):
            break
        await asyncio.sleep(_POLL_S)
    return await run_in_threadpool(lambda: answer(asked.job(shelf.get(job))))


@jobs.delete("/jobs/{job}", response_model=answers.Job)
def cancel_job(job: JobId, asked: Asked) -> Response:
    """Stops a job after the timeslot that it is playing. One that has ended stays as it is."""
    asked.service.jobs.cancel(job)
    return answer(asked.job(asked.service.jobs.shelf.get(job)))


@jobs.get("/jobs/{job}/picture")
def picture_result(job: JobId, asked: Asked) -> answers.Picture:
    """A finished evaluation's figure and summary."""
    return pictures.picture(asked.service.jobs.shelf.get(job))
