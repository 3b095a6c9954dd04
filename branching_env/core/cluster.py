"""The executor that spreads branches over a Ray cluster. Import it after `connection.connect`."""

import functools
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Literal, Self

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gridfork.branching_env.core import remote
from gridfork.branching_env.core.executor import Run, Trace
from gridfork.branching_env.core.market import Origin
from gridfork.errors import CapacityError, EngineError, GridforkError, SetupError

ATTEMPTS = 4
"""How often a branch or a rebuild may lose its worker. It may be what kills them."""

_POLL_S = 0.2
_SURVEY_EVERY_S = 2
_PROBE_WAIT_S = 10
_CLOSE_WAIT_S = 30
_NODE_FAULTS = (SetupError, CapacityError, EngineError)

_log = logging.getLogger("gridfork")


@dataclass(eq=False)
class _Node:
    id: str
    host: str
    cores: int
    state: Literal["unknown", "probing", "cold", "rebuilding", "warm", "out"] = "unknown"
    probed_at: float = 0
    busy: int = 0
    losses: int = 0


@dataclass(eq=False)
class _Branch:
    number: int
    run: bytes
    horizon: int
    counted: int = 0
    """The timeslots reported as progress, which a second attempt must not count again."""
    losses: int = 0
    trace: Trace | None = None


class Cluster:
    """Plays one evaluation's branches on the nodes that hold its origin, and rebuilds it on others as work waits.

    Use it in a `with` block. An error ends the rebuilds too; otherwise they go on, for later evaluations.
    `pack` pickles. `waiting` is called a few times a second, and may raise to stop the evaluation.
    """

    def __init__(
        self, recipe: remote.Recipe, files: object, pack: Callable[[object], bytes], waiting: Callable[[], None]
    ) -> None:
        self._pack, self._waiting = pack, waiting
        board = _board(ray.get_runtime_context().get_worker_id())
        self._order = remote.Order(secrets.token_hex(8), ray.put(pack(recipe)), ray.put(files), board)
        self._news = board.take.remote(self._order.name)
        self._nodes: dict[str, _Node] = {}
        self._tasks: dict[Any, tuple[_Node, _Branch | None]] = {}
        self._queue: deque[_Branch] = deque()
        self._numbers = count()
        self._surveyed_at = self._polled_at = float("-inf")
        self._fault: GridforkError = SetupError("the Ray cluster has no node with a CPU")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._order.board.forget.remote(self._order.name)
        if error:
            self._cancel(list(self._tasks))

    def play[Move](self, origin: Origin[Move], runs: Iterable[Run[Move]], tick: Callable[[], None]) -> Generator[Trace]:
        coming = (_Branch(next(self._numbers), self._pack(run), run.horizon) for run in runs)
        started: deque[_Branch] = deque()
        try:
            while True:
                self._survey()
                room = 4 * sum(node.cores for node in self._nodes.values() if node.state != "out") - len(started)
                new = list(islice(coming, max(room, 0 if started else 1)))
                started += new
                self._queue += new
                if not started:
                    return
                self._assign()
                if started[0].trace is None:
                    self._collect(tick)
                    self._poll(tick)
                elif trace := started.popleft().trace:
                    yield trace
        finally:
            self._queue.clear()
            self._cancel([task for task, (_, branch) in self._tasks.items() if branch])

    def _survey(self) -> None:
        """Nodes come and go."""
        if time.monotonic() - self._surveyed_at > _SURVEY_EVERY_S:
            self._surveyed_at = time.monotonic()
            for each in ray.nodes():  # type: ignore[no-untyped-call]
                node = _Node(each["NodeID"], each["NodeManagerAddress"], int(each["Resources"].get("CPU", 0)))
                if each["Alive"] and node.cores:
                    self._nodes.setdefault(node.id, node)
                elif node.id in self._nodes:
                    self._nodes[node.id].state = "out"
                    self._fault = EngineError("every node of the Ray cluster was lost")

    def _assign(self) -> None:
        if not self._queue:
            return
        nodes = [node for node in self._nodes.values() if node.state != "out"]
        if not nodes:
            raise self._fault
        for node in nodes:
            if node.state == "unknown":
                node.state, node.probed_at = "probing", time.monotonic()
                self._submit(node, None, remote.probe)
            while node.state == "warm" and node.busy < node.cores and self._queue:
                branch = self._queue.popleft()
                self._submit(node, branch, remote.play, branch.number, branch.run)
        if any(node.state == "probing" and time.monotonic() - node.probed_at < _PROBE_WAIT_S for node in nodes):
            return
        # A rebuild costs as much as dozens of branches, so it is only for more work than the others take next.
        cores = sum(node.cores for node in nodes if node.state in ("warm", "rebuilding"))
        for node in nodes:
            if node.state == "cold" and len(self._queue) > cores:
                node.state = "rebuilding"
                self._submit(node, None, remote.rebuild)
                cores += node.cores

    def _submit(self, node: _Node, branch: _Branch | None, work: Callable[..., Any], *arguments: object) -> None:
        pinned = remote.attempt.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False))
        self._tasks[pinned.remote(work, self._order, *arguments)] = node, branch
        node.busy += 1

    def _collect(self, tick: Callable[[], None]) -> None:
        tasks = list(self._tasks)
        ray.wait(tasks, timeout=_POLL_S)
        for task in ray.wait(tasks, num_returns=len(tasks), timeout=0)[0]:
            node, branch = self._tasks.pop(task)
            node.busy -= 1
            try:
                answer = ray.get(task)
            except RayTaskError:  # The code raised, and would again.
                raise
            except RayError as error:
                self._lose(node, branch, error)
                continue
            if isinstance(answer, _NODE_FAULTS) and branch is None:
                self._drop(node, answer)
            elif isinstance(answer, GridforkError):
                raise answer
            elif branch:
                branch.trace = answer
                _count(branch, branch.horizon, tick)
            elif node.state != "out":
                node.state = "warm" if answer else "cold"

    def _lose(self, node: _Node, branch: _Branch | None, error: RayError) -> None:
        self._surveyed_at = float("-inf")
        lost = branch or node
        lost.losses += 1
        failure = EngineError(f"a {'branch' if branch else 'node'} lost its Ray worker {ATTEMPTS} times: {error}")
        if branch:
            if branch.losses == ATTEMPTS:
                raise failure
            _log.info("A branch was lost on Ray node %s, and runs again", node.host)
            self._queue.appendleft(branch)
        if node.losses == ATTEMPTS:
            self._drop(node, failure)
        elif node.state == "warm" or (branch is None and node.state != "out"):
            node.state = "unknown"  # It gets no more branches until it has answered again.

    def _drop(self, node: _Node, fault: GridforkError) -> None:
        if node.state != "out":
            _log.warning("Ray node %s is left out: %s", node.host, fault)
            node.state, self._fault = "out", fault

    def _poll(self, tick: Callable[[], None]) -> None:
        if time.monotonic() - self._polled_at < _POLL_S:
            return
        self._polled_at = time.monotonic()
        self._waiting()
        if ray.wait([self._news], timeout=0)[0]:
            news, self._news = self._news, self._order.board.take.remote(self._order.name)
            played = {}
            with suppress(RayError):  # Without the board, a branch still counts when it ends.
                played = ray.get(news)
            for _, branch in self._tasks.values():
                if branch:
                    _count(branch, played.get(branch.number, 0), tick)

    def _cancel(self, tasks: list[Any]) -> None:
        for task in tasks:
            self._tasks.pop(task)[0].busy -= 1
            ray.cancel(task)
        if tasks and (left := ray.wait(tasks, num_returns=len(tasks), timeout=_CLOSE_WAIT_S, fetch_local=False)[1]):
            for task in left:
                ray.cancel(task, force=True)  # A game's processes end with their worker.


def _count(branch: _Branch, played: int, tick: Callable[[], None]) -> None:
    while branch.counted < played:
        branch.counted += 1
        tick()


@functools.lru_cache(maxsize=1)
def _board(driver: str) -> Any:
    """One for each connection, as it takes a process. It lives on the caller's node, whose loss ends all anyway."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    return ray.remote(remote.Board).options(num_cpus=0, max_restarts=-1, scheduling_strategy=here).remote()
