"""A game's record on disk: a header, copies of its input files, and one line a timeslot."""

import fcntl
import json
import os
import re
import secrets
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Self

from gridfork import folders
from gridfork.errors import CapacityError, InputError, RecordError, UnknownGameError
from gridfork.snapshot.runs import Run

FORMAT = 1

_HEADER, _TIMESLOTS, _PINNED, _UNREPEATABLE = "game.json", "timeslots.jsonl", "pinned", "unrepeatable"


def games_folder() -> Path:
    folder = folders.home() / "games"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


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
    def create(cls, fields: Mapping[str, Any], files: Mapping[str, bytes]) -> Self:
        """A record that this process is writing. It counts as a game from its first timeslot on."""
        now = datetime.now(UTC)
        header = {"format": FORMAT, "created": now.isoformat(timespec="milliseconds"), **fields}
        record = cls(games_folder() / f"{now:%Y%m%d}-{secrets.token_hex(4)}", header)
        with closing(Run()) as run:
            try:
                (draft := run.path / "record").mkdir(mode=0o700)
                for name, content in {**files, _HEADER: json.dumps(header, indent=1).encode(), _TIMESLOTS: b""}.items():
                    (draft / name).write_bytes(content)
                    (draft / name).chmod(0o644)  # a sandboxed broker reads its jar; the folder keeps others out
                record._writer = _locked(draft / _TIMESLOTS)
                draft.rename(record.folder)
            except OSError as error:
                raise CapacityError(f"cannot write a game's record in {games_folder()}: {error.strerror}") from None
        return record

    @classmethod
    def open(cls, game: str) -> Self:
        folder = games_folder() / str(game)
        if not (re.fullmatch(r"\w[\w.-]{0,99}", str(game)) and (folder / _HEADER).exists()):
            raise UnknownGameError(f"game: no game has the id {json.dumps(str(game))}; `gridfork games` lists them")
        folders.check_private(folder)
        try:
            header = json.loads((folder / _HEADER).read_bytes())
            newer = header["format"] > FORMAT
        except (ValueError, KeyError, TypeError) as error:
            raise RecordError(f"game {game} has a damaged {_HEADER}: {error}") from None
        if newer:
            raise RecordError(f"game {game} has record format {header['format']}: upgrade Gridfork to open it")
        return cls(folder, header)

    @property
    def game(self) -> str:
        return self.folder.name

    def read(self) -> list[bytes]:
        """The whole lines."""
        lines = (self.folder / _TIMESLOTS).read_bytes().split(b"\n")[:-1]
        if not lines:
            raise UnknownGameError(f"game: {self.game} has not played its first timeslot")
        return lines

    def claim(self, count: int) -> None:
        """Becomes the one writer, of a record that must hold `count` lines."""
        self._writer = self._writer or _locked(self.folder / _TIMESLOTS)
        if self._writer is None:
            raise InputError(f"game: {self.game} is being played elsewhere; branch it to play on here")
        if self._count is None:
            lines = self.read()
            if len(lines) != count:
                self.release()
                raise InputError(f"game: {self.game} has been played on since it was opened; open it again")
            self._writer.truncate(sum(len(line) + 1 for line in lines))
            self._count = count

    def append(self, line: bytes) -> None:
        assert self._writer
        count, self._count = self._count, None  # after a failure, the next claim cuts off the half line
        try:
            data = line + b"\n"
            while data:
                data = data[self._writer.write(data) :]
        except OSError as error:
            raise CapacityError(f"cannot add to the record of game {self.game}: {error.strerror}") from None
        self._count = count and count + 1

    def release(self) -> None:
        writer, self._writer, self._count = self._writer, None, None
        if writer:
            with writer:
                os.fsync(writer.fileno())

    def delete(self) -> None:
        """Removes the record and its snapshots. Branches that are running go on."""
        self._writer = self._writer or _locked(self.folder / _TIMESLOTS)
        if self._writer is None:
            raise InputError(f"game: {self.game} is being played, and cannot be deleted now")
        with closing(Run()) as run:
            self.folder.rename(run.path / "deleted")
        self.release()

    @property
    def pinned(self) -> bool:
        return (self.folder / _PINNED).exists()

    def pin(self, pinned: bool) -> None:
        if pinned:
            (self.folder / _PINNED).touch()
        else:
            (self.folder / _PINNED).unlink(missing_ok=True)

    @property
    def unrepeatable(self) -> bool:
        return (self.folder / _UNREPEATABLE).exists()

    def mark_unrepeatable(self) -> None:
        (self.folder / _UNREPEATABLE).touch()


def _locked(path: Path) -> BinaryIO | None:
    file = path.open("ab", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
