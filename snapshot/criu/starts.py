"""Frozen groups whose programs have started up and wait for their late files. Restoring one spares that start-up."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gridfork.errors import EngineError
from gridfork.files import folders
from gridfork.snapshot.criu import command, frozen
from gridfork.snapshot.engine import GO, WAITING, Group, Plan

_MOST = 6
_ROOM_BYTES = 5 << 30  # they only save time, so they never take a disk's last room
_PATIENCE_S = 120


def blank(plan: Plan) -> Plan:
    return replace(plan, programs=tuple(replace(program, late={}) for program in plan.programs))


def place(plan: Plan) -> Path | None:
    """Where this plan's start is kept, if it can be."""
    if not all(program.late for program in plan.programs):
        return None
    shelf = folders.cache() / "starts"
    try:
        shelf.mkdir(mode=0o700, exist_ok=True)
        # A frozen folder is renamed and linked into place, which works within one mount.
        with (
            tempfile.TemporaryDirectory(dir=folders.cache()) as name,
            tempfile.NamedTemporaryFile(dir=folders.home()) as file,
        ):
            os.link(file.name, Path(name, "link"))
    except OSError:
        return None
    # For one boot, since pages have no checksum and may not have reached the disk.
    identity = (blank(plan), frozen.fingerprint(), command.boot_id())
    folder = shelf / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    return folder if folder.exists() or shutil.disk_usage(shelf).free > _ROOM_BYTES else None


def obtain(folder: Path, restore: Callable[[], Group], make: Callable[[], Group]) -> Group:
    """Restores the folder, or else has one caller at a time `make` it."""
    with suppress(EngineError, FileNotFoundError):
        os.utime(folder)
        return restore()
    from filelock import FileLock

    with FileLock(f"{folder.parent}.lock"):
        with suppress(EngineError):
            return restore()
        shutil.rmtree(folder, ignore_errors=True)
        for old in sorted(folder.parent.iterdir(), key=os.path.getmtime, reverse=True)[_MOST - 1 :]:
            shutil.rmtree(old, ignore_errors=True)
        return make()


def await_waiting(group: Group, plan: Plan) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not all((group.folder / program.name / WAITING).exists() for program in plan.programs):
        if group.ended() or time.monotonic() > deadline:
            raise EngineError("the programs did not start up")
        time.sleep(0.02)


def hand_over(group: Group, plan: Plan) -> None:
    """Gives each program its late files."""
    for program in plan.programs:
        folder = group.folder / program.name
        for name in sorted(program.late, key=lambda name: name == GO):
            with (folder / "late").open("xb") as file:
                file.write(program.late[name])
                os.fchown(file.fileno(), folder.stat().st_uid, folder.stat().st_gid)
            (folder / "late").rename(folder / name)
