"""What routes share: reading a request, waiting for its work or making a job of it, and answering."""

import asyncio
import json
import re
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from gridfork.branching_env.core.request import MAX_BYTES
from gridfork.branching_env.core.validation import read_json
from gridfork.service.jobs import Jobs
from gridfork.service.registry import Registry
from gridfork.service.shelf import Row
from gridfork.service.tasks import Tasks
from gridfork.service.warm import Warm
from gridfork.service.work import Lane, Task, Watch

WORKERS = 8

_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)


class Service:
    """Owns all that outlasts a request."""

    def __init__(
        self, engine: str, ray: str | None, registry: Registry, warm: int, queue: int, stopping: Callable[[], bool]
    ) -> None:
        self._closed = False
        self._told_to_stop = stopping
        self.registry = registry
        self.warm = Warm(engine, warm)
        self.tasks = Tasks(self.warm, registry, ray)
        self.jobs = Jobs(queue, self.stopping)
        self.evaluating = Lane("evaluations", WORKERS, queue)
        self.playing = Lane("requests to running games", WORKERS, queue)

    def stopping(self) -> bool:
        return self._closed or self._told_to_stop()

    def close(self) -> None:
        self._closed = True
        for part in (self.evaluating, self.playing, self.jobs, self.warm):
            part.close()


class Exchange:
    """One request."""

    def __init__(self, http: Request, body: bytes) -> None:
        self.service: Service = http.app.state.service
        self._http, self._body = http, body

    def fields(self) -> Any:
        """The body is JSON whatever its Content-Type, so that curl needs no header."""
        return read_json(self._body, "request") if self._body else {}

    async def is_abandoned(self) -> bool:
        return self.service.stopping() or await self._http.is_disconnected()

    async def wait[T](self, lane: Lane, work: Callable[[Watch], T]) -> T:
        """The work is given up when the client leaves."""
        watch = Watch(self.service.stopping)

        def run() -> T:
            watch.check()
            return work(watch)

        future = lane.submit(run)
        # Once the body is read, the only message still to come is the disconnection.
        watcher = asyncio.ensure_future(self._http.receive())
        watcher.add_done_callback(lambda _: setattr(watch, "given_up", True))
        try:
            return await asyncio.wrap_future(future)
        finally:
            watcher.cancel()

    async def perform(self, prepare: Callable[[Any], Task]) -> Response:
        """Answers with the task's result, or with a job if the client prefers. Bad input is refused either way."""
        service = self.service
        task = await run_in_threadpool(lambda: prepare(self.fields()))
        if _ASYNC.search(",".join(self._http.headers.getlist("prefer"))):
            row = await run_in_threadpool(lambda: service.jobs.shelf.get(service.jobs.submit(task)))
            headers = {"Location": f"/v1/jobs/{row['job']}", "Preference-Applied": "respond-async"}
            return answer(self.job(row), 202, headers)

        def run(watch: Watch) -> Response:
            result = task.run(watch)
            if task.kind == "start":
                return answer(result, 201, {"Location": f"/v1/games/{watch.game}"})
            if task.kind == "evaluation" and (job := service.jobs.keep(task, result)):
                link = f'<{self._link(task.game, job)}>; rel="alternate"; type="text/html"'
                return answer(result, 200, {"Content-Location": f"/v1/jobs/{job}", "Link": link})
            return answer(result)

        return await self.wait(service.evaluating if task.kind == "evaluation" else service.playing, run)

    def job(self, row: Row) -> Row:
        return row | {"link": self._link(row["game"], row["job"] if row["kind"] == "evaluation" else None)}

    def _link(self, game: str | None, job: str | None) -> str | None:
        return game and f"{self._http.base_url}#/games/{game}{f'/{job}' if job else ''}"


def answer(content: str | dict[str, Any], status: int = 200, headers: dict[str, str] | None = None) -> Response:
    text = content if isinstance(content, str) else json.dumps(content)
    return Response(text, status, headers, "application/json")


async def _exchange(http: Request) -> Exchange:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise HTTPException(413, f"request: should be at most {MAX_BYTES:,} bytes")
    return Exchange(http, bytes(body))


Asked = Annotated[Exchange, Depends(_exchange)]
GameId = Annotated[str, Path(description="A game's id", examples=["20270104-1f0c9a2e"])]
JobId = Annotated[str, Path(description="A job's id", examples=["5be1c0de7a3f9b24"])]
