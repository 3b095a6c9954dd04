"""Work that goes on after its request has been answered."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from gridfork.branching_env.store.record import Record
from gridfork.errors import CapacityError, UnknownGameError
from gridfork.service import failures
from gridfork.service.shelf import Shelf, new_id
from gridfork.service.tasks import Tasks
from gridfork.service.work import Abandoned, Lane, Task, Watch

WORKERS = 4

_REPORT_EVERY_S = 0.1


class Jobs:
    def __init__(self, room: int, stopping: Callable[[], bool]) -> None:
        self.shelf = Shelf()
        self._lane = Lane("jobs", WORKERS, room)
        self._stopping = stopping
        self._futures: dict[str, Future[None]] = {}

    def resume(self, tasks: Tasks) -> None:
        """Starts unfinished evaluations again, to the same answer. Play is left where it got to."""
        for game in self.shelf.games():
            try:
                Record.locate(game)
            except UnknownGameError:
                self.shelf.remove_game(game)
        for row in self.shelf.adopt():
            try:
                if row["kind"] != "evaluation":
                    raise Abandoned
                self._queue(row["job"], tasks.evaluation(row["game"], row["request"]), always=True)
            except Exception as error:
                self._fail(row["job"], error)

    def submit(self, task: Task) -> str:
        self.shelf.add(job := new_id(), task)
        try:
            self._queue(job, task)
        except BaseException:
            self.shelf.remove(job)
            raise
        return job

    def keep(self, task: Task, result: str) -> str | None:
        """Stores a result that a client waited for. A full disk costs it its link, not its answer."""
        with suppress(CapacityError):
            self.shelf.add(job := new_id(), task, result)
            return job
        return None

    def cancel(self, job: str) -> None:
        """A running job finds out when it next reports, in whichever service it runs."""
        self.shelf.update(job, "cancelled")
        if future := self._futures.get(job):
            future.cancel()

    def close(self) -> None:
        self._lane.close()
        self.shelf.close()

    def _queue(self, job: str, task: Task, *, always: bool = False) -> None:
        self._futures[job] = future = self._lane.submit(lambda: self._run(job, task), always=always)
        future.add_done_callback(lambda _: self._futures.pop(job))

    def _run(self, job: str, task: Task) -> None:
        due, stage = 0.0, None

        def report(watch: Watch) -> None:
            nonlocal due, stage
            if time.monotonic() >= due or stage != (watch.progress and watch.progress.stage):
                watch.given_up = not self.shelf.update(job, "running", game=watch.game, progress=watch.progress)
                due, stage = time.monotonic() + _REPORT_EVERY_S, watch.progress and watch.progress.stage

        watch = Watch(self._stopping, report)
        try:
            watch.check()
            result = task.run(watch)
            self.shelf.update(job, "done", game=watch.game, progress=watch.progress, result=result)
        except Exception as error:
            # Ctrl-C also reaches helper programs, so any failure while stopping is left to the next start.
            if not self._stopping():
                self._fail(job, error, watch.game)

    def _fail(self, job: str, error: Exception, game: str | None = None) -> None:
        if not isinstance(error, failures.FORESEEN):
            logging.getLogger("uvicorn.error").error("Job %s failed", job, exc_info=error)
        self.shelf.update(job, "failed", game=game, error=failures.problem(error))
