"""A game's messages on disk, one page a timeslot."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from gridfork.branching_env.store import disk
from gridfork.branching_env.store.record import Record
from gridfork.errors import RecordError, UnknownGameError

_FOLDER, _FILE = "tape", "format-1.db"
_WAIT_S = 60
_PAGES_A_QUERY = 64


class Page(NamedTuple):
    timeslot: int
    summary: str
    """Small, and readable without the messages."""
    size: int
    """Of the messages before compression."""
    messages: bytes
    edited: bytes


class Tape:
    """Any number of processes may read and write it. Each page carries a checksum of its line in the record."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._path = record.folder / _FOLDER / _FILE
        self._writer: sqlite3.Connection | None = None

    def write(self, page: Page, checksum: int) -> None:
        with self._translated():
            self._writer = self._writer or self._create()
            self._writer.execute("REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?)", (page[0], checksum, *page[1:]))

    def free_bytes(self) -> int:
        """Of its disk. It is asked at every timeslot, and finding the home folder again would cost more."""
        with self._translated():
            return shutil.disk_usage(self._record.folder).free

    def checksums(self) -> dict[int, int]:
        """By timeslot. A tape that is missing or damaged has none."""
        try:
            return dict(self._query("timeslot, checksum", 0, 1 << 31))
        except RecordError:
            return {}

    def summaries(self, first: int, last: int) -> dict[int, str]:
        return dict(self._query("timeslot, summary", first, last))

    def pages(self, first: int, last: int) -> Iterator[Page]:
        for start in range(first, last + 1, _PAGES_A_QUERY):
            stop = min(last, start + _PAGES_A_QUERY - 1)
            yield from map(Page._make, self._query(", ".join(Page._fields), start, stop))

    @contextmanager
    def mending(self) -> Iterator[None]:
        """Lets one process at a time fill the gaps, and clears a damaged tape away first."""
        from filelock import FileLock

        with self._translated():
            self._path.parent.mkdir(exist_ok=True)
        with FileLock(self._record.folder / "tape-lock"), closing(self):
            try:
                self._query("timeslot, checksum", 0, 1 << 31)
            except RecordError:
                shutil.rmtree(self._path.parent, ignore_errors=True)
            yield

    def move_to(self, record: Record) -> None:
        self.close()
        self._path.parent.rename(record.folder / _FOLDER)

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _create(self) -> sqlite3.Connection:
        self._path.parent.mkdir(exist_ok=True)
        # A game may pass from one thread to another.
        writer = sqlite3.connect(self._path, timeout=_WAIT_S, isolation_level=None, check_same_thread=False)
        try:
            # With a write-ahead log no reader holds up the game, and no page waits for the disk.
            writer.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE IF NOT EXISTS pages "
                "(timeslot INTEGER PRIMARY KEY, checksum, summary, size, messages, edited)"
            )
        except BaseException:
            writer.close()
            raise
        return writer

    def _query(self, columns: str, first: int, last: int) -> list[Any]:
        query = f"SELECT {columns} FROM pages WHERE timeslot BETWEEN ? AND ? ORDER BY timeslot"
        uri = f"{self._path.absolute().as_uri()}?mode=rw"
        with self._translated(), closing(sqlite3.connect(uri, timeout=_WAIT_S, uri=True)) as reader:
            return reader.execute(query, (first, last)).fetchall()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        game = self._record.game
        task = f"keep the messages of game {game}"
        try:
            with disk.writing(task):
                yield
        except (sqlite3.DatabaseError, FileNotFoundError) as error:
            if not self._record.folder.exists():
                raise UnknownGameError(f"game: {game} has been deleted") from None
            disk.check_room(task)
            raise RecordError(f"game {game} has a damaged {_FOLDER} folder: {error}") from None
