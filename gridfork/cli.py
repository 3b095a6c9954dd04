"""The command line. Each command imports what it needs, so that `--help` and mistakes are answered at once."""

import signal
import sys
import traceback
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from types import FrameType
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.errors import BrokerError, CapacityError, GridforkError, InputError

DEFAULT_PORT = 8000

_FRAMES = 3


class Engine(StrEnum):
    auto = "auto"
    criu = "criu"
    docker = "docker"
    replay = "replay"


EngineOption = Annotated[Engine, typer.Option(help="How games are started, frozen and restored.")]
RayOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Play branches on the Ray cluster at HOST:PORT, or auto.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
GameArgument = Annotated[str, typer.Argument(metavar="GAME", help="A game's id, as `gridfork games` lists it.")]

# Plain help and usage errors: they quote the user's own words, and load faster.
app = typer.Typer(
    help="What-ifs for Power TAC: freeze a game, try actions in copies of it, and compare them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
games = typer.Typer(rich_markup_mode=None)
app.add_typer(games, name="games")


def main() -> None:
    terminal.show_log()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, _unwind)
    try:
        app(prog_name="gridfork")
    except (GridforkError, OSError) as error:
        terminal.note(f"error: {error}", "red")
        if isinstance(error, BrokerError) and error.__cause__:  # Where a user's policy raised.
            terminal.note("".join(traceback.format_tb(error.__cause__.__traceback__)[1:][-_FRAMES:]).rstrip())
        sys.exit(2 if isinstance(error, InputError) else 1)


def _unwind(number: int, frame: FrameType | None) -> None:
    """Leave as Ctrl-C does, through every `with` block, so that no game outlives the command."""
    sys.exit(128 + number)


@app.command()
def setup(as_json: JsonOption = False) -> None:
    """Install what is missing, once."""
    from gridfork.setup import setup as install

    result = install(terminal.note)
    if as_json:
        terminal.print_json(asdict(result))
        return
    for step in result.steps:
        terminal.print_status(step.name, step.status, step.reason, step.command, good=step.status != "skipped")


@app.command()
def doctor(as_json: JsonOption = False) -> None:
    """Say what works here, and how to mend what does not.

    Exits 1 where no game can be played. Without CRIU and Docker, games still play on the replay engine.
    """
    from gridfork.doctor import OPTIONAL, diagnose

    checks = diagnose()
    playable = all(check.ok for check in checks if check.name not in OPTIONAL)
    if as_json:
        terminal.print_json({"playable": playable, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            terminal.print_status(check.name, "ok" if check.ok else "failed", check.detail, check.mend, good=check.ok)
    if not playable:
        raise typer.Exit(1)


@app.command()
def demo(engine: EngineOption = Engine.auto, as_json: JsonOption = False) -> None:
    """Play a game and answer a what-if."""
    from gridfork.demo import explain, run

    request, result = run(engine.value)
    if as_json:
        terminal.print_json(result.to_dict())
    else:
        explain(request, result, DEFAULT_PORT)


@app.command()
def play(
    scenario: Annotated[Path | None, typer.Argument(metavar="[SCENARIO]", help="A scenario's TOML file.")] = None,
    to: Annotated[int | None, typer.Option(metavar="SLOT", help="Stop at this timeslot, not at the end.")] = None,
    resume: Annotated[str | None, typer.Option(metavar="GAME", help="Go on with a recorded game instead.")] = None,
    engine: EngineOption = Engine.auto,
    as_json: JsonOption = False,
) -> None:
    """Play a game and record it."""
    from gridfork import Game, Scenario, tables

    with terminal.working() as stage:
        if scenario is not None and resume is None:
            loaded = Scenario.load(scenario)
            _stop(to, loaded.last_timeslot - loaded.timeslots + 1, loaded.last_timeslot)
            game = Game.start(loaded, engine=engine.value)
        elif scenario is None and resume is not None:
            game = Game.open(resume, engine=engine.value)
        else:
            raise InputError("give either SCENARIO or --resume GAME")
        with game:
            stop = _stop(to, game.timeslot, game.last_timeslot)
            terminal.note(f"Game {game.id}, on the {game.engine} engine: {game.engine_reason}")
            game.run_to(stop, progress=stage("Playing"))
            if stop < game.last_timeslot and game.freezes:
                try:
                    game.snapshot().close()  # The next evaluation, or resumption, need not replay.
                except CapacityError as error:
                    terminal.note(f"The game is recorded, but without a snapshot: {error}", "yellow")
            fields = {
                "game": game.id,
                "timeslot": game.timeslot,
                "last_timeslot": game.last_timeslot,
                "engine": game.engine,
                "digest": game.digest,
                "cash": dict(game.cash),
            }
    (terminal.print_json if as_json else tables.print_game)(fields)


def _stop(to: int | None, first: int, last: int) -> int:
    if to is not None and not first <= to <= last:
        raise InputError(f"--to: should be a timeslot from {first} to {last}, not {to}")
    return last if to is None else to


@app.command()
def evaluate(
    game: GameArgument,
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="A request's JSON file, or - for stdin.")],
    engine: EngineOption = Engine.auto,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what each action of a request is worth."""
    try:
        data = sys.stdin.buffer.read() if request == "-" else Path(request).read_bytes()
    except OSError as error:
        raise InputError(f"request: cannot read {request}: {error.strerror}") from None
    from gridfork import operations, tables

    parsed = operations.read_request(data)
    with terminal.working() as stage:
        result = operations.evaluate(
            game, parsed, engine.value, replaying=stage("Replaying"), branching=stage("Playing branches"), ray=ray
        )
    if as_json:
        terminal.print_json(result.to_dict())
    else:
        tables.print_result(result)


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = DEFAULT_PORT,
    engine: EngineOption = Engine.auto,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer what-ifs over REST, on this machine only."""
    from gridfork import service

    def announce(url: str) -> None:
        terminal.note(f"Serving {url}/v1/games. Ctrl-C stops.")
        if as_json:
            terminal.print_json({"url": url})

    service.serve(port, engine.value, announce, ray)


@app.command()
def bench(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Which benchmark.")] = "speed",
    as_json: JsonOption = False,
) -> None:
    """Measure Gridfork here, each figure beside its baseline."""
    from gridfork.bench import run

    with terminal.working() as stage:
        report = run(name, stage("Measuring"))
    if as_json:
        terminal.print_json(report.to_dict())
    else:
        terminal.print_table(["Figure", "Value", "Baseline", "Target"], report.rows)


@games.callback(invoke_without_command=True)
def list_games(context: typer.Context, as_json: JsonOption = False) -> None:
    """List recorded games, or show, check, pin, unpin or delete one."""
    context.obj = as_json  # `games --json show GAME` means the same as `games show GAME --json`.
    if context.invoked_subcommand is None:
        from gridfork import operations, tables

        listing = operations.list_games()
        if as_json:
            terminal.print_json(listing)
        else:
            tables.print_games(listing["games"])


@games.command()
def show(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Show a game's timeslot, digest, cash and snapshots."""
    from gridfork import operations, tables

    (terminal.print_json if as_json or context.obj else tables.print_game)(operations.show_game(game))


@games.command()
def check(
    context: typer.Context, game: GameArgument, engine: EngineOption = Engine.auto, as_json: JsonOption = False
) -> None:
    """Play a game again from its start, and fail where it departs from its record."""
    from gridfork import Game

    with terminal.working() as stage, Game.open(game, engine=engine.value) as recorded:
        recorded.verify(stage("Replaying"))
    _confirm(game, "repeatable", True, as_json or context.obj)


@games.command()
def pin(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Keep a game's snapshots, however full the cache gets."""
    from gridfork.branching_env.store import catalog

    catalog.pin(game)
    _confirm(game, "pinned", True, as_json or context.obj)


@games.command()
def unpin(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Let a game's snapshots be evicted again."""
    from gridfork.branching_env.store import catalog

    catalog.pin(game, pinned=False)
    _confirm(game, "pinned", False, as_json or context.obj)


@games.command()
def delete(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Delete a game's record and snapshots."""
    from gridfork.branching_env.store import catalog

    catalog.delete(game)
    _confirm(game, "deleted", True, as_json or context.obj)


def _confirm(game: str, state: str, holds: bool, as_json: bool) -> None:
    if as_json:
        terminal.print_json({"game": game, state: holds})
    else:
        terminal.say(f"Game {game} is {'' if holds else 'not '}{state}.")
