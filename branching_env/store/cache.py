"""Stored snapshots: a cache with a size budget, which several processes may share."""

import fcntl
import functools
import logging
import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gridfork.branching_env.store import disk
from gridfork.branching_env.store.record import Record
from gridfork.errors import InputError, UnknownGameError
from gridfork.snapshot.criu import starts
from gridfork.snapshot.runs import Run

DEFAULT_BUDGET_GB = 10.0
SPARE_BYTES = 1 << 30
"""The cache gives way before the disk has less than this free."""

_SNAPSHOTS, _UNPROVEN = "snapshots", "unproven"


class Lease:
    """Keeps a snapshot's folder from eviction until it is released or no longer referred to."""

    def __init__(self, folder: Path, release: Callable[[], None], record: Record | None = None) -> None:
        self.folder = folder
        self.release = weakref.finalize(self, release)
        self._record = record
        self._inode = folder.stat().st_ino

    @property
    def replaceable(self) -> bool:
        """Whether replaying the record is known to make it again."""
        return self._record is None or _replaceable(self.folder, self._record)

    def discard(self) -> None:
        """Removes a snapshot that does not work."""
        with suppress(FileNotFoundError):
            # Another process may have put a sound one there already.
            if self._record and self.folder.stat().st_ino == self._inode:
                disk.remove(self.folder)
        self.release()


def scratch() -> Lease:
    """An empty folder that goes with its lease, or with its process."""
    run = Run()
    (folder := run.path / "snapshot").mkdir(mode=0o700)
    return Lease(folder, run.close)


def keep(lease: Lease, record: Record, stamp: str, timeslot: int, *, proven: bool) -> Lease:
    """Moves a scratch folder into the store, whole or not at all, and evicts to stay within the budget.

    One that is not `proven` may be all that there is of its timeslot, and is not evicted before `prove`.
    """
    target = record.folder / _SNAPSHOTS / f"{timeslot}-{stamp}"
    if not proven:
        (lease.folder / _UNPROVEN).touch()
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
    except FileNotFoundError, BlockingIOError:
        return None
    try:
        os.utime(folder)  # for eviction's order; it fails if the folder went just before the lock
        return Lease(folder, lambda: os.close(lock), record)
    except FileNotFoundError:
        os.close(lock)
        return None


def timeslots(record: Record, stamp: str = "*") -> list[int]:
    return sorted({_timeslot(each) for each in record.folder.glob(f"{_SNAPSHOTS}/[0-9]*-{stamp}")})


def prove(record: Record, until: int) -> None:
    """Notes that the game has repeated from its start to this timeslot."""
    for mark in record.folder.glob(f"{_SNAPSHOTS}/*/{_UNPROVEN}"):
        if _timeslot(mark.parent) <= until:
            mark.unlink(missing_ok=True)


def spared(record: Record) -> list[int]:
    """The timeslots whose snapshots are never evicted."""
    return sorted({_timeslot(each) for each in record.folder.glob(f"{_SNAPSHOTS}/[0-9]*") if _spared(each, record)})


def size_bytes(*folders: Path) -> int:
    """What these folders take on disk. Snapshots share files with their ancestors, which count once."""
    sizes: dict[int, int] = {}
    for folder in folders:
        sizes |= _sizes(folder)
    return sum(sizes.values())


def evict() -> bool:
    """Removes the least recently used snapshots that may go, until the rest fit. Says whether anything went."""
    made_room = starts.give_way()
    budget, used = budget_bytes(), {}
    for folder in disk.games_folder().glob(f"*/{_SNAPSHOTS}/*"):
        with suppress(FileNotFoundError):
            used[folder] = folder.stat().st_mtime_ns
    sizes = {folder: _sizes(folder) for folder in used}

    def over_budget() -> bool:
        return sum({inode: size for each in sizes.values() for inode, size in each.items()}.values()) > budget

    unproven, over = None, over_budget()
    for folder in sorted(used, key=used.__getitem__):
        if not over and disk.free_bytes() >= SPARE_BYTES:
            break
        try:
            record = Record.locate(folder.parent.parent.name)
            if not _spared(folder, record):
                _remove_idle(folder)
                del sizes[folder]
            elif not (record.pinned or record.unrepeatable):
                unproven = unproven or record.game
        except FileNotFoundError, UnknownGameError:  # another process was quicker
            del sizes[folder]
        except BlockingIOError:
            pass
        if folder not in sizes:
            over = over_budget()
    if unproven and over:
        _warn_unproven(unproven)
    return made_room or len(sizes) < len(used)


def budget_bytes() -> float:
    text = os.environ.get("GRIDFORK_SNAPSHOT_GB") or str(DEFAULT_BUDGET_GB)
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise InputError(f"GRIDFORK_SNAPSHOT_GB: should be a number of gigabytes, not {text!r}")


@functools.cache  # once a game is enough
def _warn_unproven(game: str) -> None:
    logging.getLogger("gridfork").warning(
        "Snapshots take more than GRIDFORK_SNAPSHOT_GB. Those of game %s stay until its brokers are seen to repeat: "
        "run `gridfork games check %s`",
        game,
        game,
    )


def _timeslot(folder: Path) -> int:
    return int(folder.name.partition("-")[0])


def _replaceable(folder: Path, record: Record) -> bool:
    return not (record.unrepeatable or (folder / _UNPROVEN).exists())


def _spared(folder: Path, record: Record) -> bool:
    return record.pinned or not _replaceable(folder, record)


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


def _remove_idle(folder: Path) -> None:
    """Raises BlockingIOError if it is in use."""
    lock = _lock(folder, fcntl.LOCK_EX)
    try:
        disk.remove(folder)
    finally:
        os.close(lock)
