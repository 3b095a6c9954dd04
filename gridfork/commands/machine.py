"""Commands about this machine."""

from dataclasses import asdict
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import JsonOption


def setup(as_json: JsonOption = False) -> None:
    """Build the jars, and as root install CRIU and Docker."""
    from gridfork.machine.setup import setup as install

    result = install()
    if as_json:
        terminal.print_json(asdict(result))
        return
    for step in result.steps:
        terminal.print_status(step.name, step.status, step.reason, step.command, good=step.status != "skipped")


def doctor(as_json: JsonOption = False) -> None:
    """Say what works here, and how to mend what does not.

    Exits 1 where no game can be played. Without CRIU and Docker, games still play on the replay engine.
    """
    from gridfork.machine.doctor import OPTIONAL, diagnose

    checks = diagnose()
    playable = all(check.ok for check in checks if check.name not in OPTIONAL)
    if as_json:
        terminal.print_json({"playable": playable, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            terminal.print_status(check.name, "ok" if check.ok else "failed", check.detail, check.mend, good=check.ok)
    if not playable:
        raise typer.Exit(1)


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
