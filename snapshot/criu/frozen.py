"""A frozen folder: CRIU's `images`, the group's `root`, and a manifest by which damage shows."""

# ruff: noqa: PTH101, PTH102, PTH118, PTH208  (pathlib would double the time that a restore spends in `copy`)

import errno
import functools
import hashlib
import json
import os
import platform
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gridfork.errors import CapacityError, EngineError
from gridfork.snapshot import capacity
from gridfork.snapshot.criu import install

IMAGES, ROOT, _MANIFEST = "images", "root", "manifest.json"
_FORMAT = 2


@dataclass(frozen=True)
class Member:
    """What is to be known of a program once it runs."""

    name: str
    pid: int
    """In the group's own namespace."""
    memory_bytes: int
    mappable: str
    container: dict[str, Any] = field(default_factory=dict)
    """Under Docker, what its container is created from."""


@dataclass(frozen=True)
class Manifest:
    fingerprint: str
    members: list[Member]
    mounts: list[str]
    borrowed: dict[str, str]
    """A stamp for each of the host's files that the processes hold."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Of all else in the folder, by name. `write` finds them."""

    @property
    def restored_bytes(self) -> int:
        read = sum(size for name, size in self.sizes.items() if name.startswith(f"{IMAGES}/"))
        return read + capacity.PROGRAM_BYTES * len(self.members)

    def write(self, folder: Path) -> None:
        (folder / _MANIFEST).write_text(json.dumps({**asdict(self), "sizes": _sizes(folder)}))

    @staticmethod
    def checked(folder: Path, fingerprint: str) -> Manifest:
        """The folder's manifest, if all is as it was at the freeze."""
        try:
            fields = json.loads((folder / _MANIFEST).read_bytes())
            manifest = Manifest(**{**fields, "members": [Member(**member) for member in fields["members"]]})
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise EngineError(f"its {_MANIFEST} is missing or damaged") from error
        if manifest.fingerprint != fingerprint:
            raise EngineError("it was frozen with another CPU, kernel, C library, CRIU or engine")
        _compare(_sizes(folder), manifest.sizes)
        _compare(_stamps(manifest.borrowed), manifest.borrowed)
        return manifest


@functools.cache
def fingerprint(*more: str) -> str:
    with Path("/proc/cpuinfo").open() as cpus:
        features = next((line for line in cpus if line.startswith(("flags", "Features"))), "")
    system = platform.uname()
    parts = (_FORMAT, install.build(), system.release, system.version, system.machine, platform.libc_ver(), features)
    return hashlib.sha256(repr((parts, more)).encode()).hexdigest()[:16]


@contextmanager
def explained(task: str) -> Iterator[None]:
    """Names the task in an error, and tells a full disk from other faults."""
    try:
        yield
    except (OSError, EngineError) as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        raise (CapacityError if full else EngineError)(f"cannot {task}: {error}") from error


@contextmanager
def drafted(run: Path, target: Path) -> Iterator[Path]:
    """An empty folder that becomes `target` if all goes well. It lies in the run's, where a sweep finds it."""
    if target.exists():
        raise EngineError("it exists already")
    draft = run / "frozen"
    try:
        draft.mkdir(mode=0o700)
        yield draft
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def opened(folder: Path) -> Iterator[Path]:
    """A path to `folder` that nobody can point elsewhere. Restoring runs its contents as root, so it must be ours."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise EngineError("it is open to other users, who could have changed it")
        yield Path(f"/proc/{os.getpid()}/fd/{descriptor}")
    finally:
        os.close(descriptor)


def borrowed(held: Iterable[str], mounts: Iterable[str]) -> dict[str, str]:
    """Stamps for those of the `held` files that lie in `mounts` of the host's."""
    prefixes = tuple(f"{path}/" for path in mounts)
    return _stamps(name for name in held if f"{name}/".startswith(prefixes))


def _compare(found: dict[str, int] | dict[str, str], expected: dict[str, int] | dict[str, str]) -> None:
    if found != expected:
        name = min(name for name in {*found, *expected} if found.get(name) != expected.get(name))
        raise EngineError(f"{name} {'has changed' if name in found else 'is missing'} since the freeze")


def _sizes(folder: Path) -> dict[str, int]:
    found, pending = {}, [""]
    while pending:
        parent = pending.pop()
        with os.scandir(f"{folder}/{parent}") as entries:
            for entry in entries:
                found[parent + entry.name] = entry.stat().st_size if entry.is_file(follow_symlinks=False) else 0
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{parent}{entry.name}/")
    found.pop(_MANIFEST, None)
    return found


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    """For each of `paths` that is a file, a text that changes with it."""
    found = {}
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.stat(path)  # noqa: PTH116 - pathlib would treble the cost of this at every restore
            if stat.S_ISREG(status.st_mode):
                found[path] = f"{status.st_size} {status.st_mtime_ns}"
    return found


def copy(source: Path, target: Path) -> None:
    """Copy a root whose programs stand still, following none of their links.

    Files that belong to root never change, so they are shared as hard links.
    """
    copies: dict[int, str] = {}
    pending = [""]
    while pending:
        name = pending.pop()
        old, new = f"{source}/{name}", f"{target}/{name}"
        status = os.lstat(old)
        mode = status.st_mode
        if stat.S_ISSOCK(mode):  # CRIU binds it anew
            continue
        if not (stat.S_ISDIR(mode) or stat.S_ISFIFO(mode)) and (status.st_uid == 0 or status.st_ino in copies):
            os.link(copies.get(status.st_ino, old), new, follow_symlinks=False)
            continue
        if stat.S_ISDIR(mode):
            os.mkdir(new)
            pending += [os.path.join(name, entry) for entry in os.listdir(old)]
        elif stat.S_ISFIFO(mode):
            os.mkfifo(new)
        else:
            shutil.copyfile(old, new, follow_symlinks=False)
            os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
            copies[status.st_ino] = new
        os.lchown(new, status.st_uid, status.st_gid)
        if not stat.S_ISLNK(mode):
            os.chmod(new, stat.S_IMODE(mode))
