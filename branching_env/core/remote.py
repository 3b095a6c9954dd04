"""What runs on a Ray cluster's nodes. Each core has a process, and they share only the node's disk."""

import functools
import pickle
import signal
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Protocol

import ray

from gridfork.branching_env.core.executor import Run, Threads, Trace
from gridfork.branching_env.core.market import Origin
from gridfork.errors import GridforkError, InputError

_REPORT_EVERY_S = 0.5


class Recipe(Protocol):
    """What makes an origin again on another machine."""

    def is_kept(self) -> bool:
        """Whether `open` would be quick on this machine."""

    def open(self, files: Callable[[], Any], go_on: Callable[[], None]) -> Origin[Any]:
        """The origin, made and kept unless some process of this machine has. It is let go with its last reference.

        `files` fetches the bulky part, which a machine needs only once. `go_on` raises to end a rebuild.
        """


@dataclass(frozen=True)
class Order:
    """One evaluation, as each of its tasks gets it. Ray copies what is referred to once a node, when asked."""

    name: str
    recipe: ray.ObjectRef[bytes]
    files: ray.ObjectRef[Any]
    board: Any


class Board:
    """An actor that holds how many timeslots each long branch has played, by evaluation."""

    def __init__(self) -> None:
        self._played: dict[str, dict[int, int]] = {}

    def post(self, order: str, branch: int, timeslots: int) -> None:
        if order in self._played:
            self._played[order][branch] = timeslots

    def take(self, order: str) -> dict[int, int]:
        played, self._played[order] = self._played.get(order, {}), {}
        return played

    def forget(self, order: str) -> None:
        self._played.pop(order, None)


def probe(order: Order) -> bool:
    return _recipe(order).is_kept()


def rebuild(order: Order) -> bool:
    _origin(order)
    return True


def play(order: Order, branch: int, run: bytes) -> Trace:
    played, reported = 0, time.monotonic()

    def tick() -> None:
        nonlocal played, reported
        played += 1
        if time.monotonic() - reported > _REPORT_EVERY_S:
            order.board.post.remote(order.name, branch, played)
            reported = time.monotonic()

    origin = _origin(order)
    unpacked: Run[Any] = unpack(run)
    return _apart(functools.partial(unpacked.play, origin), tick)


@ray.remote(num_cpus=1, max_retries=0)
def attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    """Returns Gridfork's errors, since Ray would raise them under another type and message."""
    # Ray cancels by SIGINT, which a node that was started as a shell's background job ignores.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return work(*arguments)
    except GridforkError as error:
        error.add_note(f"On Ray node {socket.gethostname()}:\n{traceback.format_exc()}")
        return error


def unpack(data: bytes) -> Any:
    try:
        return pickle.loads(data)
    except Exception as error:  # unpickling runs the user's code, which may raise anything
        raise InputError(f"ray: a node cannot load a policy or function, so install it there: {error!r}") from error


def _recipe(order: Order) -> Recipe:
    recipe: Recipe = unpack(ray.get(order.recipe))
    return recipe


_opened: dict[str, Origin[Any]] = {}


def _origin(order: Order) -> Origin[Any]:
    """Only the last is held, as an open origin cannot be evicted."""
    if order.name not in _opened:
        _opened.clear()
        files = functools.partial(ray.get, order.files)
        _opened[order.name] = _apart(functools.partial(_recipe(order).open, files))
    return _opened[order.name]


def _apart[T](job: Callable[[Callable[[], None]], T], tick: Callable[[], None] = lambda: None) -> T:
    """Ray cancels with a KeyboardInterrupt in this thread. The job has another, and so always closes its game whole."""
    with closing(Threads(1).each([job], tick)) as results:
        return next(results)
