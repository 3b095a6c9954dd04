"""The command that reviews a broker's play."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, GameArgument, JsonOption
from gridfork.errors import InputError


def review(
    game: GameArgument,
    broker: Annotated[str, typer.Option(metavar="NAME", help="Whose decisions to review.")],
    seconds: Annotated[float, typer.Option(help="The time to aim for. More tries more decisions.")] = 300,
    top: Annotated[int, typer.Option(help="The most decisions to confirm and rank.")] = 5,
    trials: Annotated[int, typer.Option(help="How many futures each of those is confirmed on.")] = 8,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The HTML report. By default review-GAME-BROKER.html.")
    ] = None,
    engine: EngineOption = Engine.auto,
    as_json: JsonOption = False,
) -> None:
    """Find a broker's costliest decisions, and write a report."""
    from urllib.parse import quote

    from gridfork import Game
    from gridfork.branching_env.review import words

    with terminal.working() as stage, Game.open(game, engine=engine.value) as opened:
        path = out or Path(f"review-{opened.id}-{quote(broker, safe='')[:160]}.html")
        # With its slash, a parent that is no folder fails too. Pathlib's own checks may raise.
        if os.path.isdir(path) or not os.access(f"{path.parent}/", os.W_OK):  # noqa: PTH112
            raise InputError(f"--out: cannot write a file at {path}")
        found = opened.review(
            broker,
            seconds=seconds,
            top=top,
            trials=trials,
            screening=stage("Screening"),
            confirming=stage("Confirming"),
        )
    found.save(path)
    if as_json:
        terminal.print_json(found.to_dict() | {"report": str(path)})
        return
    terminal.say(words.verdict(found), "bold")
    for rank, each in enumerate(found.findings, 1):
        terminal.say(f"\n{rank}. {each.decision.did}.\n   {words.advice(each)} ({words.reading(each)})")
        terminal.say(f"   {words.worth(each)}")
    terminal.say(f"\n{words.coverage(found)}")
    for note in found.notes:
        terminal.say(note, "yellow")
    terminal.say(f"Report: {path}")
