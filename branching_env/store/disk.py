"""What records and snapshots both ask of the disk."""

import errno
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gridfork.errors import CapacityError
from gridfork.files import folders

LEAST_BYTES = 16 << 20

_TRASH = ".trash-"


def games_folder() -> Path:
    with writing("make the folder of games"):
        (folder := folders.home() / "games").mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def writing(task: str) -> Iterator[None]:
    """Turns a full disk into CapacityError."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise _full(task) from None


def free_bytes() -> int:
    return shutil.disk_usage(folders.home()).free


def check_room(task: str) -> None:
    """For programs, which on a full disk would crash or hang without saying why."""
    if free_bytes() < LEAST_BYTES:
        raise _full(task)


def remove(folder: Path) -> None:
    """At once, so that no half of it is ever found, and without needing room."""
    shutil.rmtree(folder.rename(games_folder() / f"{_TRASH}{secrets.token_hex(8)}"), ignore_errors=True)


def empty_trash() -> None:
    """Finishes the removals of processes that died."""
    for folder in games_folder().glob(f"{_TRASH}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _full(task: str) -> CapacityError:
    return CapacityError(
        f"cannot {task}: the disk of GRIDFORK_HOME is full. Delete games, or lower GRIDFORK_SNAPSHOT_GB"
    )
