"""The games and requests that the speed benchmarks share."""

import json
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gridfork import Scenario

WARM = 480
Ask = Callable[[str, dict[str, Any]], object]
"""Evaluates a request on a recorded game."""


def scenario(seed: int, *, java: int = 2, seats: int = 0, timeslots: int = 1440) -> Scenario:
    brokers = {f"java{number}": {"builtin": "reference"} for number in range(java)}
    brokers |= {f"seat{number}": {"policy": "simple"} for number in range(seats)}
    return Scenario.model_validate({"seed": seed, "timeslots": timeslots, "brokers": brokers})


def request(timeslot: int, actions: int, horizon: int) -> dict[str, Any]:
    """One trial of distinct purchases."""
    buys = {f"buy {n}": [{"type": "buy", "delivery": timeslot + 1 + n % 24, "mwh": 5 + n / 10}] for n in range(actions)}
    return {"timeslot": timeslot, "broker": "java0", "horizon": horizon, "trials": 1, "actions": buys}


def gridfork(*arguments: str, given: bytes = b"") -> bytes:
    return subprocess.run(_command(*arguments), input=given, capture_output=True, check=True).stdout


def by_command_line(game: str, asked: dict[str, Any]) -> object:
    return gridfork("evaluate", game, "-", "--json", given=json.dumps(asked).encode())


@contextmanager
def by_rest() -> Iterator[Ask]:
    with serving() as call:
        yield lambda game, asked: call(f"games/{game}/evaluations", asked)


@contextmanager
def serving() -> Iterator[Callable[..., object]]:
    """Starts a service of its own. Gives a function that gets a path under /v1, or posts a body to it."""
    with subprocess.Popen(
        _command("serve", "--port", "0", "--json"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as service:
        assert service.stdout
        try:
            url = json.loads(service.stdout.readline())["url"]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def call(path: str, body: dict[str, Any] | None = None) -> object:
                with direct.open(f"{url}/v1/{path}", json.dumps(body).encode() if body else None) as reply:
                    return reply.read()

            yield call
        finally:
            service.terminate()


def _command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "gridfork", *arguments]
