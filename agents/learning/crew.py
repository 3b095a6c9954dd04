"""Where workers run: in this process, or on a Ray cluster. Both give the same experience."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from gridfork.agents.learning.rollout import MakeEnv, Worker
from gridfork.agents.learning.settings import Settings
from gridfork.branching_env.core import connection
from gridfork.branching_env.core.executor import usable_cores
from gridfork.errors import EngineError, GridforkError, InputError

Crew = Callable[..., list[Any]]
"""Takes the name of a worker's method and its arguments, and gives every worker's answer."""

_CLOSE_WAIT_S = 30


@contextmanager
def local(make_env: MakeEnv, settings: Settings) -> Iterator[Crew]:
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker(make_env, settings, n))) for n in range(settings.workers)]
        run: Callable[..., Iterator[Any]] = map
        if len(workers) > 1:
            pool = ThreadPoolExecutor(usable_cores())
            stack.callback(pool.shutdown, cancel_futures=True)
            run = pool.map
        yield lambda method, *arguments: list(run(lambda each: getattr(each, method)(*arguments), workers))


class _Remote:
    """Makes its worker in a call, since Ray reports a failed constructor as the death of the process."""

    def __init__(self, make_env: MakeEnv, settings: Settings, number: int) -> None:
        self._arguments = make_env, settings, number
        self._worker: Worker | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            self._worker = self._worker or Worker(*self._arguments)
            return getattr(self._worker, method)(*arguments)
        except GridforkError as error:  # Returned, since Ray would raise it under another type and message.
            return error


@contextmanager
def on_ray(address: str, make_env: MakeEnv, settings: Settings) -> Iterator[Crew]:
    """Each worker keeps its own games on its node, so only weights and experience travel."""
    connection.connect(address)
    import ray
    from ray.exceptions import RayActorError, RayError

    cores = int(ray.cluster_resources().get("CPU", 0))
    if settings.workers > cores:
        raise InputError(f"workers: should be at most the {cores} CPUs of the Ray cluster")
    kind = ray.remote(_Remote).options(num_cpus=1, scheduling_strategy="SPREAD")
    workers: list[Any] = [kind.remote(make_env, settings, number) for number in range(settings.workers)]

    def call(method: str, *arguments: Any) -> list[Any]:
        try:
            answers: list[Any] = ray.get([each.call.remote(method, *arguments) for each in workers])
        except RayActorError as error:
            raise EngineError(f"a Ray worker was lost; resume the run from its checkpoint: {error}") from error
        for failure in (each for each in answers if isinstance(each, GridforkError)):
            raise failure
        return answers

    try:
        yield call
    finally:
        with suppress(RayError):
            ray.get([each.call.remote("close") for each in workers], timeout=_CLOSE_WAIT_S)
        for each in workers:
            ray.kill(each)  # A game's processes end with their worker.
