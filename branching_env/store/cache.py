"""Stored snapshots: a cache with a size budget, which several processes may share."""

import fcntl
import os
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from gridfork.branching_env.store.record import Record, games_folder
from gridfork.errors import GridforkError, InputError
from gridfork.snapshot.runs import Run

DEFAULT_BUDGET_GB = 10.0

_SNAPSHOTS = "snapshots"


class Lease:
    """Keeps a snapshot's folder from eviction until it is released or no longer referred to."""

    def __init__(self, folder: Path, release: Callable[[], None], record: Record | None = None) -> None:
        self.folder = folder
        self.release = weakref.finalize(self, release)
        self._record = record
        self._inode = folder.stat().st_ino

    def discard(self) -> None:
        """Removes a snapshot that does not work, unless it is all that there is of its game's past."""
        with suppress(FileNotFoundError):
            # Another process may have put a sound one there already.
            if self._record and not self._record.unrepeatable and self.folder.stat().st_ino == self._inode:
                _remove(self.folder)
        self.release()


def scratch() -> Lease:
    """An empty folder that goes with its lease, or with its process."""
    run = Run()
    (folder := run.path / "snapshot").mkdir(mode=0o700)
    return Lease(folder, run.close)


def keep(lease: Lease, record: Record, stamp: str, timeslot: int) -> Lease:
    """Moves a scratch folder into the store, whole or not at all, and evicts to stay within the budget."""
    target = record.folder / _SNAPSHOTS / f"{timeslot}-{stamp}"
    lock = _lock(lease.folder, fcntl.LOCK_SH)
    try:
        target.parent.mkdir(exist_ok=True)
        lease.folder.rename(target)
    except OSError:  # another process was quicker, or the game has been deleted
        os.close(lock)
        return lease
    lease.release()
    kept = Lease(target, lambda: os.close(lock), record)
    evict()
    return kept


def find(record: Record, stamp: str, timeslot: int) -> Lease | None:
    folder = record.folder / _SNAPSHOTS / f"{timeslot}-{stamp}"
    try:
        lock = _lock(folder, fcntl.LOCK_SH)
    except (FileNotFoundError, BlockingIOError):
        return None
    try:
        os.utime(folder)  # for eviction's order; it fails if the folder went just before the lock
        return Lease(folder, lambda: os.close(lock), record)
    except FileNotFoundError:
        os.close(lock)
        return None


def timeslots(record: Record, stamp: str = "*") -> list[int]:
    return sorted({int(each.name.split("-")[0]) for each in record.folder.glob(f"{_SNAPSHOTS}/*-{stamp}")})


def size_bytes(*folders: Path) -> int:
    """What these folders take on disk. Snapshots share files with their ancestors, which count once."""
    sizes: dict[int, int] = {}
    for folder in folders:
        sizes |= _sizes(folder)
    return sum(sizes.values())


def evict() -> None:
    """Removes the least recently used snapshots, other than those in use or kept for good."""
    budget, used = _budget_bytes(), {}
    for folder in games_folder().glob(f"*/{_SNAPSHOTS}/*"):
        with suppress(FileNotFoundError):
            used[folder] = folder.stat().st_mtime_ns
    sizes = {folder: _sizes(folder) for folder in used}
    for folder in sorted(used, key=used.__getitem__):
        if sum({inode: size for each in sizes.values() for inode, size in each.items()}.values()) <= budget:
            return
        with suppress(FileNotFoundError, BlockingIOError, GridforkError):
            record = Record.open(folder.parent.parent.name)
            if not (record.pinned or record.unrepeatable):
                lock = _lock(folder, fcntl.LOCK_EX)
                try:
                    _remove(folder)
                finally:
                    os.close(lock)
                del sizes[folder]


def _budget_bytes() -> float:
    text = os.environ.get("GRIDFORK_SNAPSHOT_GB") or str(DEFAULT_BUDGET_GB)
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise InputError(f"GRIDFORK_SNAPSHOT_GB: should be a number of gigabytes, not {text!r}")


def _sizes(folder: Path) -> dict[int, int]:
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                status = Path(parent, name).lstat()
                sizes[status.st_ino] = status.st_blocks * 512
    return sizes


def _lock(folder: Path, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(folder: Path) -> None:
    """At once, so that no half of it is ever found."""
    with closing(Run()) as run:
        folder.rename(run.path / "evicted")
