"""A frozen folder: CRIU's `images`, the group's `root`, and a manifest by which damage shows."""

# ruff: noqa: PTH101, PTH102, PTH118, PTH208  (pathlib would double the time that a restore spends in `copy`)

import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from gridfork.errors import EngineError

IMAGES, ROOT, _MANIFEST = "images", "root", "manifest.json"


@dataclass(frozen=True)
class Member:
    """What is to be known of a program once it runs."""

    name: str
    pid: int
    """In the group's own namespace."""
    memory_bytes: int
    mappable: str


@dataclass(frozen=True)
class Manifest:
    fingerprint: str
    members: list[Member]
    mounts: list[str]
    images: dict[str, int]
    files: dict[str, int]
    """Sizes by name, as are `images`."""
    borrowed: dict[str, str]
    """The `stamps` of the host's files that the processes hold."""

    def write(self, folder: Path) -> None:
        (folder / _MANIFEST).write_text(json.dumps(asdict(self)))

    @staticmethod
    def read(folder: Path) -> "Manifest":
        try:
            fields = json.loads((folder / _MANIFEST).read_bytes())
            return Manifest(**{**fields, "members": [Member(**member) for member in fields["members"]]})
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise EngineError(f"its {_MANIFEST} is missing or damaged") from error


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


def compare(found: dict[str, int] | dict[str, str], expected: dict[str, int] | dict[str, str]) -> None:
    if found != expected:
        name = min(name for name in {*found, *expected} if found.get(name) != expected.get(name))
        raise EngineError(f"{name} {'has changed' if name in found else 'is missing'} since the freeze")


def sizes(folder: Path) -> dict[str, int]:
    with os.scandir(folder) as entries:
        return {entry.name: entry.stat().st_size for entry in entries}


def stamps(paths: Iterable[str]) -> dict[str, str]:
    """For each of `paths` that is a file, a text that changes with it."""
    found = {path: Path(path).stat() for path in paths if Path(path).is_file()}
    return {path: f"{status.st_size} {status.st_mtime_ns}" for path, status in found.items()}


def copy(source: Path, target: Path) -> dict[str, int]:
    """Copy a root whose programs stand still, following none of their links, and give the size of each entry.

    Files that belong to root never change, so they are shared as hard links.
    """
    found: dict[str, int] = {}
    copies: dict[int, str] = {}
    pending = [""]
    while pending:
        name = pending.pop()
        old, new = f"{source}/{name}", f"{target}/{name}"
        status = os.lstat(old)
        mode = status.st_mode
        if stat.S_ISSOCK(mode):  # CRIU binds it anew
            continue
        found[name] = status.st_size if stat.S_ISREG(mode) else 0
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
    return found
