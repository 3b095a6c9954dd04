"""Run folders: one for each living group, locked by its controller so that those of dead ones can be told apart."""

import fcntl
import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gridfork.errors import EngineError
from gridfork.files import folders
from gridfork.snapshot import cgroups
from gridfork.snapshot.docker import client


class Run:
    """An empty, owner-only folder that is removed by `close`, or by `sweep` once this process is gone."""

    def __init__(self) -> None:
        runs = _runs()
        _sweep_once(runs)
        with _locked(runs, fcntl.LOCK_SH):  # a sweep must not find the folder before it is locked
            self.path = Path(tempfile.mkdtemp(prefix="", dir=runs))
            self._held = [os.open(self.path, os.O_RDONLY)]
            fcntl.flock(self._held[0], fcntl.LOCK_EX)
        _open.add(self)

    def hold(self, fifo: Path) -> int:
        """Keep `fifo` open for writing until `close` or this process's death, when its readers see its end."""
        self._held.append(descriptor := os.open(fifo, os.O_RDWR | os.O_NONBLOCK))
        return descriptor

    def close(self) -> None:
        if self._held:
            try:
                _remove(self.path)
            finally:  # what is left falls to the next sweep
                self._let_go()

    def _let_go(self) -> None:
        _open.discard(self)
        while self._held:
            os.close(self._held.pop())


def sweep() -> None:
    """Remove what dead controllers left. Only paused containers outlive their lifelines."""
    runs = _runs()
    with _locked(runs, fcntl.LOCK_EX):
        for path in runs.iterdir():
            # It is in use, or gone, or must wait for the next sweep.
            with suppress(OSError, EngineError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                _remove(path)


@functools.cache
def _sweep_once(runs: Path) -> None:
    sweep()


def _runs() -> Path:
    runs = folders.home() / "runs"
    runs.mkdir(mode=0o700, exist_ok=True)
    return runs


def _remove(path: Path) -> None:
    for inner in path.glob("runs/*"):  # a run folder can serve as a home that goes with its process
        _remove(inner)
    cgroups.remove(path)
    client.remove_containers(path)
    shutil.rmtree(path, ignore_errors=True)  # whatever resists is tried again by the next sweep


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        try:
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a fork in another thread may share the descriptor
    finally:
        os.close(descriptor)


def _disown() -> None:
    """A forked worker must neither keep its parent's groups alive nor remove them."""
    for run in list(_open):
        run._let_go()


_open: set[Run] = set()
os.register_at_fork(after_in_child=_disown)
