"""The command that writes a game's data to files."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, GameArgument, JsonOption


class Format(StrEnum):
    parquet = "parquet"
    csv = "csv"
    jsonl = "jsonl"


def export(
    game: GameArgument,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="Where the files go. By default, the game's id.")
    ] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="The files' format.")] = Format.parquet,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Only these tables or message types, such as ledger,prices,order."),
    ] = None,
    first: Annotated[int | None, typer.Option(metavar="SLOT", help="From this timeslot on.")] = None,
    last: Annotated[int | None, typer.Option(metavar="SLOT", help="Up to this timeslot.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that are there already.")] = False,
    engine: EngineOption = Engine.auto,
    as_json: JsonOption = False,
) -> None:
    """Write a game's ledger, prices, customer use, weather and messages to files."""
    from gridfork import Game

    names = only and [name.strip() for each in only for name in each.split(",")]
    with terminal.working() as stage, Game.open(game, engine=engine.value) as recorded:
        data, folder = recorded.data.between(first, last), folder or Path(recorded.id)
        rows = data.export(folder, format.value, names or None, overwrite=overwrite, progress=stage("Exporting"))
    if as_json:
        files = {str(path): count for path, count in rows.items()}
        terminal.print_json({"game": data.game, "first": data.first, "last": data.last, "files": files})
    else:
        terminal.say(f"Game {data.game}, timeslots {data.first} to {data.last}", "bold")
        terminal.print_table(["File", "Rows"], [(str(path), f"{count:,}") for path, count in rows.items()], right=[1])
