"""Where branches run. An executor plays them and nothing more: rewards are worked out by the caller."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from queue import SimpleQueue
from typing import Protocol

from gridfork.branching_env.core.market import Books, Origin, Refusal
from gridfork.errors import CapacityError, InputError

_THREAD_NAME = "gridfork-branch"


@dataclass(frozen=True)
class Trace:
    """What one branch did."""

    books: Sequence[Books]
    """Before the moves, and after each timeslot."""
    digest: str
    refused: Sequence[Refusal]


@dataclass(frozen=True)
class Run[Move]:
    """One branch to play. `trial` is None for the actual future."""

    trial: int | None
    broker: str
    moves: Sequence[Move]
    horizon: int

    def play(self, origin: Origin[Move], tick: Callable[[], None]) -> Trace:
        """`tick` is called after each timeslot, and may raise to stop the branch."""
        with origin.branch(self.trial) as market:
            books = [market.books]
            if self.moves:
                market.apply(self.broker, self.moves)
            for _ in range(self.horizon):
                market.run(1)
                books.append(market.books)
                tick()
            return Trace(books, market.digest, tuple(market.refused))


class Executor(Protocol):
    def play[Move](self, origin: Origin[Move], runs: Iterable[Run[Move]], tick: Callable[[], None]) -> Generator[Trace]:
        """Yield the runs' traces in order, holding only a few at a time.

        `tick` is called in the caller's thread for each timeslot played. The first failure is raised. However the
        generator ends, every branch is closed by then.
        """


@dataclass(frozen=True)
class Threads:
    """Branches on this machine. A process plays one a core and one more, so evaluations at once take turns."""

    workers: int | None = None
    """A lower limit for one evaluation."""

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError("workers: should be at least 1")

    @property
    def width(self) -> int:
        """How many jobs run at once."""
        return min(self.workers or usable_cores(), usable_cores())

    def play[Move](self, origin: Origin[Move], runs: Iterable[Run[Move]], tick: Callable[[], None]) -> Generator[Trace]:
        jobs = (functools.partial(run.play, origin) for run in runs)
        return self.each(jobs, tick, squeeze=self.workers is None)

    def each[T](
        self, jobs: Iterable[Callable[[Callable[[], None]], T]], tick: Callable[[], None], *, squeeze: bool = False
    ) -> Generator[T]:
        """As `play`, for any work. A job calls its argument after each timeslot, which may raise to stop it.

        With `squeeze` the last job waits for no core. Eight actions and a baseline would end with one core at work.
        A job that finds no room to begin is put back, and fewer run from then on, down to one.
        """
        most = self.width
        events: SimpleQueue[Future[T] | int] = SimpleQueue()  # A job that ended, or the number of one that played on.
        stopped = threading.Event()
        rest = enumerate(jobs)
        waiting = deque(islice(rest, 2))
        running: dict[Future[T], tuple[int, Callable[[Callable[[], None]], T]]] = {}
        retriable: set[int] = set()
        results: dict[int, T] = {}
        due = 0

        def has_room() -> bool:
            spare = squeeze and len(waiting) == 1
            return len(running) < most + spare and waiting[0][0] < due + 4 * self.width

        def report(number: int) -> None:
            if stopped.is_set():
                raise CancelledError
            events.put(number)

        def stop() -> None:
            stopped.set()
            wait([future for future in running if not future.cancel()])

        with ExitStack() as stack:
            pool = _shared_pool(os.getpid())
            if threading.current_thread().name.startswith(_THREAD_NAME):
                # A policy that evaluates inside a branch would wait for ever for the core that it holds itself.
                pool = stack.enter_context(ThreadPoolExecutor(1, _THREAD_NAME))
            stack.callback(stop)
            while waiting or running or results:
                while waiting and has_room():
                    number, job = waiting.popleft()
                    running[future := pool.submit(job, functools.partial(report, number))] = number, job
                    future.add_done_callback(events.put)
                    waiting.extend(islice(rest, 1))
                    if most > 1 or squeeze:
                        retriable.add(number)
                if due in results:
                    due += 1
                    yield results.pop(due - 1)
                elif isinstance(event := events.get(), int):
                    retriable.discard(event)
                    tick()
                else:
                    number, job = running.pop(event)
                    if number in retriable and isinstance(event.exception(), CapacityError):
                        most, squeeze = max(1, min(most, len(running))), False
                        waiting = deque(sorted([(number, job), *waiting], key=itemgetter(0)))
                    else:
                        results[number] = event.result()  # A failure must not wait for its turn.
                    retriable.discard(number)


def usable_cores() -> int:
    return os.process_cpu_count() or 1


@functools.cache
def _shared_pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(usable_cores() + 1, _THREAD_NAME)


_shared_pool(os.getpid())  # Made now, or two first requests at once could each make their own.
