"""One shape for every error."""

import json

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gridfork.errors import (
    BrokerError,
    CapacityError,
    ConflictError,
    EngineError,
    GridforkError,
    InputError,
    MisledError,
    ServerError,
    UnknownGameError,
)

# The first match counts. A recorded or registered broker that fails to log in is not the client's mistake.
_STATUSES: dict[type[GridforkError], int] = {
    UnknownGameError: 404,
    ConflictError: 409,
    MisledError: 422,
    BrokerError: 502,
    InputError: 422,
    CapacityError: 503,
    ServerError: 502,
    EngineError: 502,
    GridforkError: 500,
}
FORESEEN = (GridforkError, HTTPException, RequestValidationError, ClientDisconnect)


class Problem(BaseModel):
    status: int = Field(examples=[422])
    message: str = Field(examples=['broker: "rivl" is not in this game; did you mean "rival"?'])


class Failure(BaseModel):
    error: Problem


def problem(error: Exception) -> Problem:
    match error:
        case HTTPException():
            status, message = error.status_code, error.detail
        case GridforkError():
            status, message = next(code for kind, code in _STATUSES.items() if isinstance(error, kind)), str(error)
        case RequestValidationError():
            first = error.errors()[0]
            status, message = 422, f"{first['loc'][-1]}: {first['msg'].removeprefix('Input ')}"
        case ClientDisconnect():
            status, message = 400, "request: was cut short"
        case _:
            status, message = 500, "Gridfork failed; the service's log has the cause"
    # A message may quote half a surrogate pair, which UTF-8 cannot hold.
    return Problem(status=status, message=message.encode(errors="backslashreplace").decode())


def response(error: Exception) -> Response:
    found = problem(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    return Response(json.dumps({"error": found.model_dump()}), found.status, headers, "application/json")


def handle(app: FastAPI) -> None:
    async def answer(http: Request, error: Exception) -> Response:
        return response(error)

    for kind in (*FORESEEN, Exception):
        app.add_exception_handler(kind, answer)
