"""The REST service. It may run as root, so it serves this machine alone, and a request names no path or code."""

import asyncio
import importlib
import re
import socket
import threading
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from gridfork import operations
from gridfork.branching_env.core import connection
from gridfork.branching_env.core.validation import quoted
from gridfork.errors import (
    BrokerError,
    CapacityError,
    EngineError,
    GridforkError,
    InputError,
    ServerError,
    UnknownGameError,
)

MAX_BODY_BYTES = 4 << 20

_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_GAME_ID = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
# The first match counts. A recorded broker that fails to log in is not the client's mistake.
_STATUSES: dict[type[GridforkError], int] = {
    UnknownGameError: 404,
    BrokerError: 502,
    InputError: 422,
    CapacityError: 503,
    ServerError: 502,
    EngineError: 502,
    GridforkError: 500,
}


def serve(port: int, engine: str, announce: Callable[[str], None], ray: str | None = None) -> None:
    """Serve until a signal comes. `announce` gets the URL once connections are taken; port 0 picks a free one."""
    if ray is not None:
        connection.connect(ray)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"--port: cannot listen on {port}: {error.strerror}") from None
    with listener:
        # asyncio does not set this on a socket that it is given, and each answer would wait for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(engine, stopping=lambda: server.should_exit, ray=ray)
        server: uvicorn.Server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server.run([listener])


def create_app(engine: str = "auto", stopping: Callable[[], bool] = lambda: False, ray: str | None = None) -> FastAPI:
    """An evaluation is given up, and its branches are closed, once its client has left or `stopping()` holds."""
    importlib.import_module("scipy.special")  # Or the first request would pay for it.
    app = FastAPI(title="Gridfork", openapi_url=None)
    app.add_middleware(_LocalOnly)
    for kind in (GridforkError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer_error)

    @app.get("/v1/games")
    def list_games() -> dict[str, Any]:
        return operations.list_games()

    @app.get("/v1/games/{game}")
    def show_game(game_id: Annotated[str, Depends(_game_id)]) -> dict[str, Any]:
        return operations.show_game(game_id)

    @app.post("/v1/games/{game}/evaluations")
    async def evaluate(game_id: Annotated[str, Depends(_game_id)], http: Request) -> Response:
        body = await _body(http)
        client_left = threading.Event()

        def go_on(done: int = 0, total: int = 0) -> None:
            if client_left.is_set() or stopping():
                raise HTTPException(503, "the service stopped before the evaluation was done")

        def work() -> str:
            go_on()
            request = operations.read_request(body)
            return operations.evaluate(game_id, request, engine, replaying=go_on, branching=go_on, ray=ray).to_json()

        # Once the body is read, the only message still to come is the disconnection.
        watcher = asyncio.ensure_future(http.receive())
        watcher.add_done_callback(lambda _: client_left.set())
        try:
            # Not FastAPI's own threads, so that waiting evaluations never hold up the other routes.
            return Response(await asyncio.to_thread(work), media_type="application/json")
        finally:
            watcher.cancel()

    return app


async def _game_id(game: str) -> str:
    if not _GAME_ID.fullmatch(game):
        raise UnknownGameError(f"game: no game has the id {quoted(game)}")
    return game


async def _body(http: Request) -> bytes:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"request: should be at most {MAX_BODY_BYTES:,} bytes")
    return bytes(body)


async def _answer_error(http: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _error(error.status_code, error.detail, error.headers)
    if isinstance(error, GridforkError):
        return _error(next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error))
    if isinstance(error, ClientDisconnect):
        return _error(400, "request: was cut short")
    return _error(500, "Gridfork failed; the service's log has the cause")


def _error(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": {"status": status, "message": message}}, status, headers)


class _LocalOnly:
    """Keeps other sites' pages out. They can reach loopback from a browser, but not under its Host and Origin."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            if not _LOOPBACK.fullmatch(host):
                app = _error(403, "Host: should be localhost or 127.0.0.1")
            elif headers.get("origin") not in (None, f"http://{host}"):
                app = _error(403, "Origin: pages of other sites may not use this service")
        await app(scope, receive, send)
