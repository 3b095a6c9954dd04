"""The command that plays on somebody else's server."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import JsonOption

if TYPE_CHECKING:
    from gridfork.branching_env.powertac.tournament.match import Played

_NOTE_EVERY_S = 60


def compete(
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="As a scenario names it, such as mine:Mine.")],
    name: Annotated[str | None, typer.Option(help="The broker's name, as the server expects it.")] = None,
    url: Annotated[str | None, typer.Option(help="The server; by default tcp://127.0.0.1:61616.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A broker.properties. Options win.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="A tournament scheduler's login page.")] = None,
    tournament: Annotated[str | None, typer.Option(help="The tournament's name.")] = None,
    token: Annotated[str | None, typer.Option(envvar="GRIDFORK_BROKER_TOKEN", help="The broker's auth token.")] = None,
    games: Annotated[int | None, typer.Option(help="How many; by default 1, or all of the scheduler's.")] = None,
    wait_s: Annotated[float | None, typer.Option(help="How long to try to log in; by default 180.")] = None,
    timeout_s: Annotated[float | None, typer.Option(help="The server's longest silence; by default 120.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the policy's draws; by default a random one.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Stop where the policy fails.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Play a policy on an unpatched server, or in a tournament."""
    from gridfork.workflows import tournaments

    where = {"name": name, "url": url, "scheduler": scheduler, "tournament": tournament, "token": token}
    how = {"games": games, "wait_s": wait_s, "timeout_s": timeout_s, "seed": seed, "strict": strict}
    played: "list[Played]" = []
    try:
        with terminal.working():
            for each in tournaments.games(policy, config, where | how, _notes()):
                played.append(each)
                if each.problem:
                    terminal.note(f"Game {len(played)} was not finished: {each.problem}", "yellow")
                else:
                    terminal.note(f"Game {len(played)} is over, with cash of {each.cash:,.2f}")
    finally:  # a tournament lasts for days, and often ends with Ctrl-C
        if played:
            terminal.print_json({"games": list(map(asdict, played))}) if as_json else _print(played)
    if any(each.problem for each in played):
        raise typer.Exit(1)


def _notes() -> Callable[[int, float], None]:
    """Lines and no bar, since the server keeps a game's length to itself."""
    due = 0.0

    def note(timeslot: int, cash: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            terminal.note(f"Timeslot {timeslot}: cash {cash:,.2f}")
            due = time.monotonic() + _NOTE_EVERY_S

    return note


def _print(played: "list[Played]") -> None:
    terminal.print_table(
        ["game", "finished", "timeslot", "cash", "asked", "late", "skipped", "failed", "slowest"],
        (
            [each.game, "no" if each.problem else "yes", str(each.timeslot), f"{each.cash:,.2f}"]
            + [f"{count:,}" for count in (each.asked, each.late, each.skipped, each.failed)]
            + [f"{each.slowest_s:.3f} s"]
            if each.game is not None
            else ["", "no"]
            for each in played
        ),
        right=range(2, 9),
    )
