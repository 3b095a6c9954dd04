"""Jobs and their results on disk. Several services may share one home."""

import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import psutil
from starlette.exceptions import HTTPException

from gridfork.branching_env.core.validation import quoted
from gridfork.errors import CapacityError, RecordError
from gridfork.files import folders
from gridfork.service.answers import Stage, State
from gridfork.service.failures import Problem
from gridfork.service.work import Task

FORMAT = 1
MAX_WAITED = 1000
"""How many results are kept of evaluations that a client waited for. A loop can ask for millions."""
MAX_LISTED = 100
MAX_TITLE = 200

Row = dict[str, Any]

_ACTIVE = "state IN ('queued', 'running')"
_SUMMARY = "job, kind, game, title, created, state, progress, error"
_JSON = ("progress", "error", "request", "result")
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS jobs (
        job TEXT PRIMARY KEY, kind TEXT, game TEXT, title TEXT, created TEXT, state TEXT, waited INTEGER, owner TEXT,
        progress TEXT, error TEXT, request TEXT, result TEXT
    );
    CREATE INDEX IF NOT EXISTS by_game ON jobs (game);
    CREATE INDEX IF NOT EXISTS by_waited ON jobs (waited);
    PRAGMA user_version = {FORMAT};
"""


def new_id() -> str:
    return secrets.token_hex(8)


class Shelf:
    """A job's state leaves "queued" and "running" only once, so a cancellation and a result cannot both count."""

    def __init__(self) -> None:
        self._path = folders.home() / "jobs.db"
        self._lock = threading.Lock()
        self._owner = _identity(os.getpid())
        with self._translated():
            self._db = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            if (found := self._db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise RecordError(f"{self._path} has format {found}: upgrade Gridfork to open it")
            self._db.executescript(_SCHEMA)

    def add(self, job: str, task: Task, result: str | None = None) -> None:
        """With a result, it is one that a client waited for."""
        created, waited = datetime.now(UTC).isoformat(timespec="milliseconds"), result is not None
        self._query(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?, ?)",
            *(job, task.kind, task.game, task.title[:MAX_TITLE], created, "done" if waited else "queued", waited),
            *(self._owner, json.dumps(task.request), result),
        )
        if waited:
            oldest = "SELECT rowid FROM jobs WHERE waited = 1 ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            self._query(f"DELETE FROM jobs WHERE rowid IN ({oldest})", MAX_WAITED)

    def update(
        self,
        job: str,
        state: State,
        *,
        game: str | None = None,
        progress: Stage | None = None,
        error: Problem | None = None,
        result: str | None = None,
    ) -> bool:
        """False if the job has ended or gone."""
        changes = "state = ?, game = coalesce(?, game), progress = coalesce(?, progress), error = ?, result = ?"
        values = (state, game, progress and progress.model_dump_json(), error and error.model_dump_json(), result)
        return bool(self._query(f"UPDATE jobs SET {changes} WHERE job = ? AND {_ACTIVE} RETURNING job", *values, job))

    def get(self, job: str) -> Row:
        for row in self._query(f"SELECT {_SUMMARY}, request, result FROM jobs WHERE job = ?", job):
            return row
        raise HTTPException(404, f"job: no job has the id {quoted(job)}")

    def is_active(self, job: str) -> bool:
        return bool(self._query(f"SELECT job FROM jobs WHERE job = ? AND {_ACTIVE}", job))

    def latest(self, game: str | None) -> list[Row]:
        where, values = ("", ()) if game is None else ("WHERE game = ?", (game,))
        return self._query(f"SELECT {_SUMMARY} FROM jobs {where} ORDER BY rowid DESC LIMIT {MAX_LISTED}", *values)

    def games(self) -> list[str]:
        return [row["game"] for row in self._query("SELECT DISTINCT game FROM jobs WHERE game IS NOT NULL")]

    def remove(self, job: str) -> None:
        self._query("DELETE FROM jobs WHERE job = ?", job)

    def remove_game(self, game: str) -> None:
        self._query("DELETE FROM jobs WHERE game = ?", game)

    def adopt(self) -> list[Row]:
        """Takes over the unfinished jobs of services that have stopped."""
        adopted = []
        for row in self._query(f"SELECT job, owner FROM jobs WHERE {_ACTIVE} ORDER BY rowid"):
            if not _is_alive(row["owner"]):
                adopted += self._query(
                    "UPDATE jobs SET owner = ?, state = 'queued', progress = NULL "
                    f"WHERE job = ? AND owner IS ? AND {_ACTIVE} RETURNING job, kind, game, request",
                    *(self._owner, row["job"], row["owner"]),
                )
        return adopted

    def close(self) -> None:
        with suppress(CapacityError):
            self._query(f"UPDATE jobs SET owner = NULL WHERE owner = ? AND {_ACTIVE}", self._owner)
        self._db.close()

    def _query(self, statement: str, *values: object) -> list[Row]:
        with self._lock, self._translated():
            rows = self._db.execute(statement, values).fetchall()
        return [
            {name: json.loads(value) if name in _JSON and value else value for name, value in dict(row).items()}
            for row in rows
        ]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_FULL:
                raise CapacityError("cannot store a job: the disk of GRIDFORK_HOME is full") from None
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise RecordError(f"{self._path} is damaged: move it away, which loses the stored results") from None
            raise


def _identity(process: int) -> str:
    """With its start, since process ids are used again."""
    return f"{process} {psutil.Process(process).create_time():.0f}"


def _is_alive(owner: str | None) -> bool:
    with suppress(psutil.Error):
        return owner is not None and _identity(int(owner.split()[0])) == owner
    return False
