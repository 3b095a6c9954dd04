"""What every engine lays out for a plan: `$GROUP_DIR`, and the shell script that is the group's first process."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from gridfork.errors import InputError
from gridfork.snapshot.engine import Plan, Program

_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


def check(plan: Plan, *, images: bool = False) -> None:
    """Refuse a plan whose names would leave the group's folder, or that needs images where there are none."""
    names = [program.name for program in plan.programs]
    for name in (*names, *plan.pipes):
        if not _NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a program or pipe: use letters, digits, '_', '.' and '-'")
    for program in plan.programs:
        if program.name == "pipes" or names.count(program.name) > 1:
            raise InputError(f"the program name {program.name!r} is taken")
        if program.image and not images:
            raise InputError(f"program {program.name!r} is an image, which only the docker engine runs")
        for name in (*program.files, *program.late, *program.mounts.values()):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InputError(f"file {name!r} lies outside the folder of program {program.name!r}")
        for path in program.reads:
            if not path.is_absolute() or not path.exists():
                raise InputError(f"program {program.name!r} reads {path}, which is not an existing absolute path")
    for pipe, users in plan.pipes.items():
        if unknown := set(users) - set(names):
            raise InputError(f"pipe {pipe!r} names the unknown program {min(unknown)!r}")


def lay_out(plan: Plan, folder: Path) -> None:
    """Make `folder` the plan's `$GROUP_DIR`."""
    (folder / "pipes").mkdir(parents=True)
    for pipe in plan.pipes:
        os.mkfifo(folder / "pipes" / pipe, 0o600)
    for program in plan.programs:
        (folder / program.name).mkdir(mode=0o700)
        for name, content in {"output.log": b"", **program.files, **program.late}.items():
            path = folder / program.name / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def init_script(plan: Plan, group_dir: Path, lifeline: Path, wrapper: Callable[[Program], Sequence[str]]) -> str:
    """Starts the programs, prints a line of their process ids, and kills them when the FIFO `lifeline` ends.

    `wrapper` gives the words that go before a program's command.
    """
    fifo = shlex.quote(str(lifeline))
    # Opening it for writing too, for a moment, keeps the open from blocking if the controller is already dead.
    lines = [f"exec 3<>{fifo} <{fifo} 3>&-", "pids="]
    for program in plan.programs:
        folder = str(group_dir / program.name)
        env = {"GROUP_DIR": str(group_dir), "HOME": folder, "LANG": "C.UTF-8", **program.env}
        steps = (
            ["cd", folder],
            ["export", *(f"{key}={value}" for key, value in env.items())],
            ["exec", *wrapper(program), *program.argv],
        )
        log = shlex.quote(f"{folder}/output.log")
        lines += [f"({' && '.join(map(shlex.join, steps))}) </dev/null >>{log} 2>&1 &", 'pids="$pids $!"']
    return "\n".join([*lines, "echo $pids", "exec >/dev/null 2>&1", "read -r _", "kill -KILL 0", ""])
