"""Whether CRIU works here. Its own `criu check` passes on kernels where a dump fails, so this makes a real one."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from gridfork.errors import EngineError, GridforkError
from gridfork.snapshot.criu import command
from gridfork.snapshot.engine import Engine, Plan, Program
from gridfork.snapshot.runs import Run

_ECHO = Program("echo", ("sh", "-c", 'echo ready; read -r word <>../pipes/in; echo "$word"'), mappable="all")


def problem(*, cached: bool) -> str | None:
    """What keeps the engine from working. With `cached`, a success since the machine booted is taken on trust."""

    def attempt() -> None:
        from gridfork.snapshot.criu.engine import CriuEngine

        prove(CriuEngine(), _ECHO, "passed", cached=cached)

    return failure(attempt)


def failure(attempt: Callable[[], object]) -> str | None:
    """Why `attempt`, which needs CRIU, fails here."""
    if sys.platform != "linux":
        return "it needs Linux"
    if os.geteuid():
        return "it needs root"
    try:
        command.program()
        attempt()
    except (GridforkError, OSError) as error:
        return str(error)
    return None


def prove(engine: Engine, echo: Program, topic: str, *, cached: bool) -> None:
    """Freeze and restore `echo`, which prints "ready" and then a line of the pipe `in`. `topic` notes a success."""
    passed = command.note(topic)
    if cached and passed.exists():
        return
    passed.unlink(missing_ok=True)
    with closing(Run()) as scratch:
        with closing(engine.start(Plan((echo,), {"in": (echo.name,)}))) as group:
            _await_output(group.folder / echo.name, b"ready\n")
            group.freeze(scratch.path / "frozen")
        with (
            closing(engine.restore(scratch.path / "frozen")) as copy,
            (copy.folder / "pipes/in").open("r+b", 0) as pipe,
        ):
            pipe.write(b"alive\n")
            _await_output(copy.folder / echo.name, b"ready\nalive\n")
    passed.touch()


def _await_output(folder: Path, expected: bytes) -> None:
    deadline = time.monotonic() + 10
    while (output := (folder / "output.log").read_bytes()) != expected:
        if time.monotonic() > deadline:
            raise EngineError(f"a test program wrote {output!r} instead of {expected!r}")
        time.sleep(0.005)
