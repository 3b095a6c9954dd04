"""Memory caps: a control group for each program of a run, on cgroup v1 or v2."""

import errno
import functools
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gridfork.errors import EngineError

_MOUNT = Path("/sys/fs/cgroup")
_LINK = "cgroup"
_NO_CAP = 1 << 60  # version 1 writes a huge number for none


def create(run: Path, caps: Mapping[str, int]) -> dict[str, Path]:
    """Make a group for each name, capped at so many bytes, and give the files that take its process ids."""
    parent, limit = _hierarchy()
    top = parent / f"gridfork-{run.name}"
    (run / _LINK).symlink_to(top)  # first, so that a sweep finds whatever follows
    top.mkdir()
    if limit == "memory.max":
        (top / "cgroup.subtree_control").write_text("+memory")
    for name, cap in caps.items():
        (top / f"program-{name}").mkdir()
        (top / f"program-{name}" / limit).write_text(str(cap))
    return {name: top / f"program-{name}" / "cgroup.procs" for name in caps}


def remove(run: Path) -> None:
    """Remove the run's groups, if it has any, once their dying processes have left."""
    if not (run / _LINK).exists():
        return
    top = (run / _LINK).readlink()
    deadline = time.monotonic() + 10
    for group in [*top.glob("program-*"), top]:
        while group.exists():
            try:
                group.rmdir()
            except OSError as error:
                if error.errno != errno.EBUSY or time.monotonic() > deadline:
                    raise EngineError(f"cannot remove the control group {group}: {error.strerror}") from error
                time.sleep(0.002)


def count(runs: Path) -> int:
    """How many of these runs have groups."""
    return sum(1 for _ in runs.glob(f"*/{_LINK}"))


def headroom_bytes() -> int:
    """What the caps above our groups leave, as in a container. Cached files count as free."""
    room = sys.maxsize
    with suppress(EngineError, OSError):  # where there is no controller, there is no cap
        own, limit = _hierarchy()
        for group in (each for each in (own, *own.parents) if (each / limit).exists()):
            cap = (group / limit).read_text().strip()
            if cap.isdigit() and int(cap) < _NO_CAP:
                used = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                held = (
                    used.get(name, 0)
                    for name in (("anon", "shmem") if "anon" in used else ("total_rss", "total_shmem"))
                )
                room = min(room, int(cap) - sum(map(int, held)))
    return room


@functools.cache
def _hierarchy() -> tuple[Path, str]:
    """The nearest group at or above ours that can have capped children, and the name of the cap's file."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    ours = {name: Path(path.lstrip("/")) for _, names, path in lines for name in names.split(",")}
    own = ours.get("memory", ours.get("", Path()))
    for group in (own, *own.parents):
        if "memory" in ours:
            if (_MOUNT / "memory" / group).is_dir():
                return _MOUNT / "memory" / group, "memory.limit_in_bytes"
        elif (control := _MOUNT / group / "cgroup.subtree_control").exists() and "memory" in control.read_text():
            return _MOUNT / group, "memory.max"
    # Under version 2 a group with processes in it cannot pass a controller on, and a container sees none above its own.
    raise EngineError(
        f"no control group under {_MOUNT} offers the memory controller, so programs cannot be capped. "
        "A Docker container needs --privileged and --cgroupns=host"
    )
