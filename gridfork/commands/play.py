"""Commands that play games and branches."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, GameArgument, JsonOption, PricesOption, RayOption
from gridfork.errors import CapacityError, InputError
from gridfork.service import DEFAULT_PORT


def demo(engine: EngineOption = Engine.auto, as_json: JsonOption = False) -> None:
    """Play a game and answer a what-if."""
    from gridfork.terminal.demo import explain, offer_setup, run

    if engine is Engine.auto and not as_json:
        offer_setup()
    request, result = run(engine.value)
    if as_json:
        terminal.print_json(result.to_dict())
    else:
        explain(request, result, DEFAULT_PORT)


def play(
    scenario: Annotated[Path | None, typer.Argument(metavar="[SCENARIO]", help="A scenario's TOML file.")] = None,
    to: Annotated[int | None, typer.Option(metavar="SLOT", help="Stop at this timeslot, not at the end.")] = None,
    resume: Annotated[str | None, typer.Option(metavar="GAME", help="Go on with a recorded game instead.")] = None,
    engine: EngineOption = Engine.auto,
    as_json: JsonOption = False,
) -> None:
    """Play a game and record it."""
    from gridfork import Game, Scenario
    from gridfork.spy_broker.messages import FIRST_TIMESLOT
    from gridfork.terminal import tables
    from gridfork.workflows import operations

    with terminal.working() as stage:
        if scenario is not None and resume is None:
            loaded = Scenario.load(scenario)
            if to is not None:  # Before a game is recorded.
                operations.check_timeslot("--to", to, FIRST_TIMESLOT, loaded.last_timeslot)
            game = Game.start(loaded, engine=engine.value)
        elif scenario is None and resume is not None:
            game = Game.open(resume, engine=engine.value)
        else:
            raise InputError("give either SCENARIO or --resume GAME")
        with game:
            stop = game.last_timeslot if to is None else to
            operations.check_timeslot("--to", stop, game.timeslot, game.last_timeslot)
            terminal.note(f"Game {game.id}, on the {game.engine} engine: {game.engine_reason}")
            game.run_to(stop, progress=stage("Playing"))
            if stop < game.last_timeslot and game.freezes:
                try:
                    game.snapshot().close()  # The next evaluation, or resumption, need not replay.
                except CapacityError as error:
                    terminal.note(f"The game is recorded, but without a snapshot: {error}", "yellow")
            fields = operations.standing(game)
    (terminal.print_json if as_json else tables.print_game)(fields)


def evaluate(
    game: GameArgument,
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="A request's JSON file, or - for stdin.")],
    engine: EngineOption = Engine.auto,
    ray: RayOption = None,
    prices: PricesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what each action of a request is worth.

    With --prices, it is asked of the stock market, and GAME is who trades there: cash, buy-and-hold or a model.
    """
    if prices and (ray or engine != Engine.auto):
        raise InputError("--prices: the stock market branches in this process, so leave out --engine and --ray")
    from gridfork.branching_env.core.request import MAX_BYTES

    try:
        with nullcontext(sys.stdin.buffer) if request == "-" else Path(request).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"request: cannot read {request}: {error.strerror}") from None
    with terminal.loading():
        from gridfork.terminal import tables
        from gridfork.workflows import operations

    with terminal.working() as stage:
        branching = stage("Playing branches")
        if prices:
            from gridfork import stocks

            result = stocks.evaluate(game, operations.request_fields(data), prices, branching)
        else:
            parsed, replaying = operations.read_request(data), stage("Replaying")
            result = operations.evaluate(game, parsed, engine.value, replaying=replaying, branching=branching, ray=ray)
    if as_json:
        terminal.print_json(result.to_dict())
    else:
        tables.print_result(result)
