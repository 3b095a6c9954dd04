"""Puts the service together, and runs it."""

import asyncio
import functools
import importlib
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import Any

import uvicorn
from fastapi import FastAPI

from gridfork.branching_env.core import connection
from gridfork.errors import InputError
from gridfork.service import DEFAULT_QUEUE, DEFAULT_WARM, failures, openapi, page, routes, signals
from gridfork.service.access import Access, Guard
from gridfork.service.exchange import Service
from gridfork.service.registry import Registry

_TRIM_EVERY_S = 60


def serve(port: int, announce: Callable[[str], None], access: Access, **settings: Any) -> None:
    """Serves until a signal comes. `announce` gets the URL once connections are taken; port 0 picks a free one.

    `settings` are those of `create_app`.
    """
    if settings.get("ray") is not None:
        connection.connect(settings["ray"])
    six = ":" in access.host
    try:
        listener = socket.create_server((access.host, port), family=socket.AF_INET6 if six else socket.AF_INET)
    except OSError as error:
        raise InputError(f"--host, --port: cannot listen on {access.host}:{port}: {error.strerror}") from None
    with listener:
        # asyncio does not set this on a socket that it is given, and each answer would wait for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(access=access, stopping=lambda: server.should_exit, **settings)
        server: uvicorn.Server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        host = socket.gethostname() if access.host in ("0.0.0.0", "::") else f"[{access.host}]" if six else access.host
        announce(f"http://{host}:{listener.getsockname()[1]}")
        server.run([listener])


def create_app(
    engine: str = "auto",
    *,
    ray: str | None = None,
    registry: Registry | None = None,
    access: Access | None = None,
    warm: int = DEFAULT_WARM,
    queue: int = DEFAULT_QUEUE,
    stopping: Callable[[], bool] = lambda: False,
) -> FastAPI:
    """Work is given up, and its branches are closed, once `stopping()` holds."""
    importlib.import_module("scipy.special")  # Or the first request would pay for it.
    access = access or Access()
    service = Service(engine, ray, registry or Registry(), warm, queue, stopping)

    async def trim() -> None:
        while True:
            await asyncio.sleep(_TRIM_EVERY_S)
            await asyncio.to_thread(service.warm.trim)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(service):
            service.jobs.resume(service.tasks)
            trimming = asyncio.create_task(trim())
            yield
            trimming.cancel()

    app = FastAPI(
        openapi_url=None, lifespan=lifespan, redirect_slashes=False, generate_unique_id_function=lambda each: each.name
    )
    app.state.service = service
    app.add_middleware(Guard, access=access)
    failures.handle(app)
    for router in (routes.games, routes.jobs, signals.router):
        app.include_router(router, prefix="/v1", responses=openapi.ERRORS)
    page.serve_on(app)

    @functools.cache
    def description() -> dict[str, Any]:
        return openapi.describe(app, token=access.token is not None)

    for path in ("/openapi.json", "/v1/openapi.json"):
        app.add_api_route(path, lambda: description(), include_in_schema=False)
    return app
