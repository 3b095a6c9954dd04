"""Frozen groups whose programs have started up and wait for their late files. Restoring one spares that start-up."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gridfork.errors import EngineError
from gridfork.files import folders
from gridfork.snapshot.criu import command, frozen
from gridfork.snapshot.engine import GO, WAITING, Group, Plan

_MOST = 6
# They only save time, so they go before a disk is full. The gap keeps one from being made and removed in turn.
_MAKE_ABOVE_BYTES, _KEEP_ABOVE_BYTES = 5 << 30, 3 << 30
_PATIENCE_S = 120


def blank(plan: Plan) -> Plan:
    return replace(plan, programs=tuple(replace(program, late={}) for program in plan.programs))


def place(plan: Plan) -> Path | None:
    """Where this plan's start-up is kept, if it can be."""
    if not (all(program.late for program in plan.programs) and _can_link()):
        return None
    give_way()
    name = hashlib.sha256(repr((blank(plan), frozen.fingerprint())).encode()).hexdigest()[:16]
    # For one boot, since pages have no checksum and may not have reached the disk.
    folder = _shelf() / f"{command.boot_id()}-{name}"
    return folder if folder.exists() or shutil.disk_usage(folders.cache()).free > _MAKE_ABOVE_BYTES else None


def give_way() -> bool:
    """Removes them all if their disk is short of room. Says whether it did."""
    short = _shelf().exists() and shutil.disk_usage(folders.cache()).free < _KEEP_ABOVE_BYTES
    if short:
        shutil.rmtree(_shelf(), ignore_errors=True)
    return short


@contextmanager
def locked() -> Iterator[None]:
    """Games that start together wait for the first one's start-up, in place of each making it."""
    from filelock import FileLock

    with FileLock(f"{_shelf()}.lock"):
        yield


def make_room(folder: Path) -> None:
    """Removes this one, those of earlier boots, and the least recently used."""
    _shelf().mkdir(mode=0o700, exist_ok=True)
    others = set(_shelf().glob(f"{command.boot_id()}-*")) - {folder}
    kept = sorted(others, key=os.path.getmtime, reverse=True)[: _MOST - 1]
    for each in set(_shelf().iterdir()) - set(kept):
        shutil.rmtree(each, ignore_errors=True)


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


def _shelf() -> Path:
    return folders.cache() / "starts"


def _can_link() -> bool:
    """A frozen folder is renamed and linked into place, which works only within one mount."""
    try:
        with (
            tempfile.TemporaryDirectory(dir=folders.cache()) as folder,
            tempfile.NamedTemporaryFile(dir=folders.home()) as file,
        ):
            os.link(file.name, Path(folder, "link"))
    except OSError:
        return False
    return True
