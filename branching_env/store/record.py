"""A game's record on disk: a header, copies of its input files, and one line a timeslot."""

import fcntl
import json
import os
import re
import secrets
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Self

from gridfork.branching_env.store import disk
from gridfork.branching_env.store.disk import games_folder
from gridfork.errors import ConflictError, RecordError, UnknownGameError
from gridfork.files import folders
from gridfork.snapshot import runs
from gridfork.snapshot.runs import Run

FORMAT = 1

_HEADER, _TIMESLOTS, _PINNED, _UNREPEATABLE = "game.json", "timeslots.jsonl", "pinned", "unrepeatable"


class Record:
    """Any number of processes may read it, and one at a time may add timeslots.

    A line is written with one call and counts only with its newline, so a kill loses at most the timeslot in progress.
    """

    def __init__(self, folder: Path, header: Mapping[str, Any]) -> None:
        self.folder = folder
        self.header = header
        self._writer: BinaryIO | None = None
        self._count: int | None = None
        """The lines written, once the writer knows that the file ends with a whole one."""

    @classmethod
    def create(cls, fields: Mapping[str, Any], files: Mapping[str, bytes], *, keep: bool = True) -> Self:
        """A record that this process is writing. It counts as a game from its first timeslot on.

        Without `keep` it lies outside the store, and goes when nothing refers to it, or with its process.
        """
        now = datetime.now(UTC)
        header = {"format": FORMAT, "created": now.isoformat(timespec="milliseconds"), **fields}
        record = cls(games_folder() / f"{now:%Y%m%d}-{secrets.token_hex(4)}", header)
        tidy()
        with disk.writing("record a new game"), closing(Run()) as run:
            if not keep:
                weakref.finalize(record, (scratch := Run()).close)
                record.folder = scratch.path / record.game
            (draft := run.path / "record").mkdir(mode=0o700)
            for name, content in {**files, _HEADER: json.dumps(header, indent=1).encode(), _TIMESLOTS: b""}.items():
                (draft / name).write_bytes(content)
                (draft / name).chmod(0o644)  # a sandboxed broker reads its jar; the folder keeps others out
            record._writer = _locked(draft / _TIMESLOTS)
            draft.rename(record.folder)
        return record

    @classmethod
    def locate(cls, game: str) -> Self:
        """A record whose header is not read, so that even a damaged one can be deleted."""
        folder = games_folder() / str(game)
        if not (re.fullmatch(r"\w[\w.-]{0,99}", str(game), re.ASCII) and (folder / _TIMESLOTS).exists()):
            raise UnknownGameError(f"game: no game has the id {json.dumps(str(game))}; `gridfork games` lists them")
        return cls(folder, {})

    @classmethod
    def open(cls, game: str) -> Self:
        record = cls.locate(game)
        with record._present():
            folders.check_private(record.folder)
        with record.parsing(_HEADER):
            record.header = json.loads(record.file(_HEADER))
            if (found := record.header["format"]) > FORMAT:
                raise RecordError(f"game {game} has record format {found}: upgrade Gridfork to open it")
        return record

    @property
    def game(self) -> str:
        return self.folder.name

    @contextmanager
    def parsing(self, what: str) -> Iterator[None]:
        """Turns whatever a damaged part of the record causes into RecordError."""
        try:
            yield
        except UnknownGameError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            raise RecordError(f"game {self.game} has a damaged {what}: {problem}") from None

    def file(self, name: str) -> bytes:
        with self._present():
            return (self.folder / name).read_bytes()

    def files(self) -> dict[str, bytes]:
        """What another record of this game starts with: the input files, and the mark that it does not repeat."""
        with self._present():
            names = {each.name for each in self.folder.iterdir() if each.is_file()} - {_HEADER, _TIMESLOTS, _PINNED}
        return {name: self.file(name) for name in names}

    def copy(self, fields: Mapping[str, Any]) -> Self:
        """A new record of the same input files, with no timeslot yet. `fields` change its header."""
        header = {name: value for name, value in self.header.items() if name != "created"}
        return self.create({**header, **fields}, self.files())

    def read(self) -> list[bytes]:
        """The whole lines."""
        lines = self.file(_TIMESLOTS).split(b"\n")[:-1]
        if not lines:
            raise UnknownGameError(f"game: {self.game} has not played its first timeslot")
        return lines

    def claim(self, count: int) -> None:
        """Becomes the one writer, of a record that must hold `count` lines."""
        if self._writer and self._count == count:
            return
        resuming = self._writer is None
        writer = self._lock("is being played elsewhere; branch it to play on here")
        lines = self.read()
        if resuming and len(lines) != count:
            self.release()
            raise ConflictError(f"game: {self.game} has been played on since it was opened; open it again")
        # What follows is half a line, or one of our own whose timeslot was interrupted.
        writer.truncate(sum(len(line) + 1 for line in lines[:count]))
        self._count = count

    def append(self, line: bytes) -> None:
        assert self._writer
        count, self._count = self._count, None  # after a failure, the next claim cuts off the half line
        with disk.writing(f"add to the record of game {self.game}"):
            data = line + b"\n"
            while data:
                data = data[self._writer.write(data) :]
        self._count = count and count + 1

    def release(self) -> None:
        writer, self._writer, self._count = self._writer, None, None
        if writer:
            with disk.writing(f"save the record of game {self.game}"), writer:
                fcntl.flock(writer, fcntl.LOCK_UN)  # a forked worker may share the descriptor
                os.fsync(writer.fileno())

    def delete(self) -> None:
        """Removes the record and its snapshots. Branches that are running go on."""
        with self._lock("is being played, and cannot be deleted now"):
            self._writer = None
            disk.remove(self.folder)

    @property
    def pinned(self) -> bool:
        return (self.folder / _PINNED).exists()

    def pin(self, pinned: bool) -> None:
        if pinned:
            self._mark(_PINNED)
        else:
            (self.folder / _PINNED).unlink(missing_ok=True)

    @property
    def unrepeatable(self) -> bool:
        return (self.folder / _UNREPEATABLE).exists()

    def mark_unrepeatable(self) -> None:
        self._mark(_UNREPEATABLE)

    def _mark(self, name: str) -> None:
        with self._present(), disk.writing(f"mark game {self.game} as {name}"):
            (self.folder / name).touch()

    def _lock(self, otherwise: str) -> BinaryIO:
        with self._present():
            self._writer = self._writer or _locked(self.folder / _TIMESLOTS)
        if self._writer is None:
            raise ConflictError(f"game: {self.game} {otherwise}")
        return self._writer

    @contextmanager
    def _present(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            if self.folder.exists():
                raise RecordError(f"the record of game {self.game} lacks {Path(error.filename).name}") from None
            raise UnknownGameError(f"game: {self.game} has been deleted") from None


def tidy() -> None:
    """Removes what dead processes left in the store, such as a game that never played its first timeslot."""
    runs.sweep()
    disk.empty_trash()
    for path in games_folder().glob(f"*/{_TIMESLOTS}"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            # Looked at twice, since its writer may have played and left in between.
            if not _has_line(file) and (lock := _locked(path)):
                with lock:
                    if not _has_line(file):
                        disk.remove(path.parent)


def _has_line(file: BinaryIO) -> bool:
    file.seek(0)
    return file.readline().endswith(b"\n")


def _locked(path: Path) -> BinaryIO | None:
    file = path.open("ab", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
