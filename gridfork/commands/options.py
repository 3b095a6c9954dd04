"""What several commands take."""

from enum import StrEnum
from typing import Annotated

import typer


class Engine(StrEnum):
    auto = "auto"
    criu = "criu"
    docker = "docker"
    replay = "replay"


EngineOption = Annotated[Engine, typer.Option(help="How games are started, frozen and restored.")]
RayOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Play branches on the Ray cluster at HOST:PORT, or auto.")
]
PricesOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="Daily stock prices: a CSV file, NAME=FILE, sp500 or nasdaq. May be repeated."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
GameArgument = Annotated[str, typer.Argument(metavar="GAME", help="A game's id, as `gridfork games` lists it.")]
