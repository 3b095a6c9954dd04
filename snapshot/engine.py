"""What an engine does: run a group of programs, freeze it, and restore copies of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

WAITING, GO = "waiting", "go"


@dataclass(frozen=True)
class Program:
    """One command of a group.

    It works in a writable folder of its own, `$GROUP_DIR/<name>`, and its output goes to `output.log` there.
    """

    name: str
    argv: tuple[str, ...]
    """The command; with an image, the arguments of the image's entry point."""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Written to its folder before it starts."""
    reads: tuple[Path, ...] = ()
    """Files and folders that it sees, read-only and at the same path, besides the system's programs and libraries."""
    image: str | None = None
    mounts: Mapping[str, str] = field(default_factory=dict)
    """With an image: where entries of its folder appear too, by path in the container. Absent ones become folders."""
    memory_bytes: int = 2 << 30
    mappable: Literal["all", "jvm", "none"] = "none"
    """Memory that a restore may map from a file: none that is expected to read as zeros after MADV_DONTNEED.

    "jvm" is for Java processes alone: all of their memory, or with a foreign native library only heap and code.
    """
    late: Mapping[str, bytes] = field(default_factory=dict)
    """Files that it reads only after it has started up, made the file `WAITING`, and found the one named `GO`.

    Where all of a plan's programs have some, an engine may keep them as they wait, and start later groups from there.
    """


@dataclass(frozen=True)
class Plan:
    """A group's programs, and the named pipes in `$GROUP_DIR/pipes` that join them."""

    programs: tuple[Program, ...]
    pipes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each pipe, the programs that may open it. They open it for reading and writing, so it never ends."""


class Group(Protocol):
    """Running programs. `close` ends them and removes their files; closing twice is harmless."""

    @property
    def folder(self) -> Path:
        """`$GROUP_DIR` as the controller sees it."""

    def ended(self) -> frozenset[str]:
        """The names of the programs that no longer run."""

    def freeze(self, target: Path) -> None:
        """Write the processes and their files to the new folder `target`, and let them go on.

        The caller has closed its connections to them. `target` may be renamed afterwards, and depends on no other
        frozen folder. On failure nothing is left there.
        """

    def private_bytes(self) -> int:
        """Memory that no other group shares."""

    def close(self) -> None: ...


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def freezes(self) -> bool:
        """False where `freeze` and `restore` are not to be had."""

    def fingerprint(self) -> str:
        """Changes whenever folders frozen earlier may no longer restore: CPU, kernel, CRIU, system libraries."""

    def start(self, plan: Plan) -> Group: ...

    def restore(self, frozen: Path) -> Group:
        """A new copy of a frozen group, which shares nothing writable with any other and outlives `frozen`."""
