"""The command that makes a game of a stock server's log."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, JsonOption
from gridfork.errors import InputError, MismatchError

if TYPE_CHECKING:
    from gridfork import Game


def import_log(
    log: Annotated[Path, typer.Argument(metavar="STATE_LOG", help="Plain, compressed, or a tournament's archive.")],
    boot: Annotated[Path | None, typer.Option("--boot", metavar="BOOT", help="The game's boot record.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="PROPERTIES", help="The properties file that the server was given.")
    ] = None,
    data_only: Annotated[
        bool, typer.Option("--data-only", help="Only read it, for export: any version from 1.4 on, and no what-ifs.")
    ] = False,
    engine: EngineOption = Engine.auto,
    as_json: JsonOption = False,
) -> None:
    """Make a game of a stock server's state log."""
    if data_only and config:
        raise InputError("--config: has no use with --data-only, which plays nothing")
    from gridfork import Game
    from gridfork.branching_env.powertac.replaying import importing
    from gridfork.terminal import tables

    show = terminal.print_json if as_json else tables.print_game
    try:
        with terminal.working() as stage:
            if data_only:
                from gridfork.branching_env.data.logs import import_data

                game = Game.open(import_data(log, boot, stage("Reading the log")))
            elif boot:
                game = importing.import_log(Game, log, boot, config, engine.value, stage)
            else:
                raise InputError("--boot: a replay needs the game's boot record. Only --data-only does without")
    except MismatchError as error:
        show({**_fields(Game.open(error.game, engine.value)), "mismatch": str(error)})
        raise
    show(_fields(game))


def _fields(game: "Game") -> dict[str, Any]:
    with game:
        place = {"game": game.id, "timeslot": game.timeslot, "last_timeslot": game.last_timeslot}
        replay = {"engine": None if game.data_only else game.engine, "truncated": game.truncated}
        return {**place, **replay, "digest": game.digest, "cash": game.cash, "data_only": game.data_only}
