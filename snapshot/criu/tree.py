"""A group's living processes, as the controller finds them in /proc."""

# ruff: noqa: PTH123, PTH208  (every restore walks the threads, and pathlib would double the time)

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gridfork.errors import EngineError

_GONE = (FileNotFoundError, ProcessLookupError)
_PATIENCE_S = 5


@dataclass(frozen=True)
class Process:
    pid: int
    inner_pid: int
    """In the group's own namespace."""
    uid: int
    anonymous_bytes: int


def children(thread: str) -> list[int]:
    """The children of the thread that has this folder in /proc."""
    with open(f"{thread}/children", "rb", buffering=0) as file:
        return [int(pid) for pid in file.read().split()]


def processes(init: int) -> list[Process]:
    """The descendants of `init`, without zombies."""
    found, pending = [], [init]
    while pending:
        pid = pending.pop()
        with suppress(*_GONE):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with suppress(*_GONE):
                    pending += children(f"/proc/{pid}/task/{thread}")
            if pid != init and (process := describe(Path(f"/proc/{pid}"))):
                found.append(process)
    return found


def describe(folder: Path) -> Process | None:
    """The process that has this folder in a /proc, unless it has ended."""
    try:
        status = {key: values for key, *values in map(bytes.split, (folder / "status").read_bytes().splitlines())}
    except _GONE:
        return None
    if b"RssAnon:" not in status:
        return None
    pids = status[b"NSpid:"]
    return Process(int(pids[0]), int(pids[-1]), int(status[b"Uid:"][0]), int(status[b"RssAnon:"][0]) << 10)


def confine(init: int, cgroups: Mapping[int, Path]) -> None:
    """Move each process to the control group of its user, until none is left that was forked meanwhile."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        living = processes(init)
        inside = {int(pid) for members in cgroups.values() for pid in members.read_bytes().split()}
        if not (outside := [process for process in living if process.pid not in inside]):
            return
        for process in outside:
            if process.uid in cgroups:  # a program that has only just started is still root's
                with suppress(ProcessLookupError):
                    cgroups[process.uid].write_text(str(process.pid))
        if time.monotonic() > deadline:
            raise EngineError("the programs start new processes faster than they can be given their memory caps")


def await_hang_up(init: int) -> None:
    """Wait until no process holds its end of a connection from outside, which CRIU could not save."""
    deadline = time.monotonic() + _PATIENCE_S
    # The accepted end of a Unix socket is listed in the network of the end that connected.
    while (held := _descriptors(init)) and any(
        f"socket:[{int(line.split()[6])}]" in held for line in Path("/proc/self/net/unix").read_bytes().splitlines()[1:]
    ):
        if time.monotonic() > deadline:
            raise EngineError(f"a connection from outside the group is still open after {_PATIENCE_S} s")
        time.sleep(0.002)


def mount_id(init: int, path: str) -> int:
    """The id of the mount that `init` sees at `path`."""
    mounts = map(bytes.split, Path(f"/proc/{init}/mountinfo").read_bytes().splitlines())
    return next(int(mount[0]) for mount in mounts if mount[4] == path.encode())


def _descriptors(init: int) -> set[str]:
    held = set()
    for process in processes(init):
        with suppress(*_GONE):
            for link in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(*_GONE):
                    held.add(os.readlink(link))  # noqa: PTH115  (the target is no path)
    return held
