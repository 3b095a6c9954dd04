"""Slow work: the threads that do it, the queues before them, and giving it up."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException

from gridfork.branching_env.core.evaluate import Progress
from gridfork.service.answers import Kind, Stage

RETRY_AFTER_S = 2


class Abandoned(HTTPException):
    def __init__(self) -> None:
        super().__init__(503, "the service stopped before this was done")


class Watch:
    """Work reports to it, and is stopped by it between timeslots."""

    def __init__(self, stopping: Callable[[], bool], report: Callable[[Watch], None] = lambda _: None) -> None:
        self.given_up = False
        self.progress: Stage | None = None
        self.game: str | None = None
        self._stopping, self._report = stopping, report

    def check(self) -> None:
        self._report(self)
        if self.given_up or self._stopping():
            raise Abandoned

    def stage(self, title: str) -> Progress:
        def report(done: int, total: int) -> None:
            self.progress = Stage(stage=title, done=done, total=total)
            self.check()

        return report


@dataclass(frozen=True)
class Task:
    """A request that has passed its checks. A client waits for it, or it becomes a job."""

    kind: Kind
    game: str | None
    title: str
    request: dict[str, Any]
    run: Callable[[Watch], str]
    """Gives the answer's JSON."""


class Lane:
    """Threads for one kind of work, so that a pile of another kind never holds it up."""

    def __init__(self, what: str, workers: int, room: int) -> None:
        self._what, self._room = what, room
        self._pool = ThreadPoolExecutor(workers, "gridfork-service")
        self._lock = threading.Lock()
        self._taken = 0

    def submit[T](self, work: Callable[[], T], *, always: bool = False) -> Future[T]:
        with self._lock:
            if self._taken >= self._room and not always:
                message = f"the service has no room for more {self._what} ({self._room} at a time); try again soon"
                raise HTTPException(429, message, {"Retry-After": str(RETRY_AFTER_S)})
            self._taken += 1
        future = self._pool.submit(work)
        future.add_done_callback(self._free)
        return future

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _free(self, _: object) -> None:
        with self._lock:
            self._taken -= 1
