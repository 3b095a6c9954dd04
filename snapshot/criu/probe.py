"""Whether CRIU works here. Its own `criu check` passes on kernels where a dump fails, so this makes a real one."""

import os
import sys
import time
from contextlib import closing

from gridfork.errors import EngineError, GridforkError
from gridfork.snapshot.criu import command
from gridfork.snapshot.engine import Plan, Program
from gridfork.snapshot.runs import Run

_ECHO = Plan(
    (Program("echo", ("sh", "-c", 'read -r word <>../pipes/in; echo "$word"'), mappable="all"),), {"in": ("echo",)}
)


def problem(*, cached: bool) -> str | None:
    """What keeps the engine from working. With `cached`, a success since the machine booted is taken on trust."""
    if sys.platform != "linux":
        return "it needs Linux"
    if os.geteuid():
        return "it needs root"
    try:
        passed = command.note("passed")
        if not (cached and passed.exists()):
            passed.unlink(missing_ok=True)
            _try()
            passed.touch()
    except (GridforkError, OSError) as error:
        return str(error)
    return None


def _try() -> None:
    from gridfork.snapshot.criu.engine import CriuEngine

    engine = CriuEngine()
    with closing(Run()) as scratch:
        with closing(engine.start(_ECHO)) as group:
            group.freeze(scratch.path / "frozen")
        with (
            closing(engine.restore(scratch.path / "frozen")) as copy,
            (copy.folder / "pipes/in").open("r+b", 0) as pipe,
        ):
            pipe.write(b"alive\n")
            deadline = time.monotonic() + 10
            while (output := (copy.folder / "echo/output.log").read_bytes()) != b"alive\n":
                if time.monotonic() > deadline:
                    raise EngineError(f"a restored program did not answer; it wrote {output!r}")
                time.sleep(0.005)
