"""How time and memory grow with a job, and how quickly input past the limits is refused.

Each job has a process of its own, so that it reuses no memory that another has freed. It runs after a small one of its
kind, which loads the libraries. Its memory is what it adds at its peak, with that of its branches' processes.
"""

import functools
import gc
import gzip
import multiprocessing
import os
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from gridfork import Game
from gridfork.bench import common, inputs
from gridfork.bench.report import Figure, seconds
from gridfork.branching_env.core import request as limits
from gridfork.branching_env.data.logs import import_data
from gridfork.branching_env.markets.stocks import reading
from gridfork.errors import GridforkError, InputError
from gridfork.files import folders, sheet
from gridfork.snapshot.criu import tree
from gridfork.spy_broker import logfile, weather_files
from gridfork.workflows import operations

Job = Callable[[], int | None]
"""Gives the most memory that processes of its own held, if it has any."""
Reader = Callable[[Path], None]

_SEED = 1101
_FACTOR = 10


class _Cost(NamedTuple):
    seconds: float
    mb: float


def reading_files() -> list[Figure]:
    kinds: tuple[tuple[str, int, Callable[[int], bytes], Callable[[int], Reader]], ...] = (
        ("a request of {} actions", 100, inputs.request, lambda _: _request),
        ("a request of {} moves", 1000, functools.partial(inputs.request, 1), lambda _: _request),
        ("a weather table of {} hours", 8760, inputs.weather_table, lambda hours: functools.partial(_weather, hours)),
        ("weather XML of {} hours", 1440, inputs.weather_xml, lambda hours: functools.partial(_weather, hours)),
        ("prices of {} days", 2520, inputs.prices, lambda _: _prices),
        ("a year's prices of {} stocks", 50, functools.partial(inputs.prices, 252), lambda _: _prices),
        ("a state log of {} timeslots", 144, inputs.state_log, lambda _: _log),
    )
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for name, usual, make, reader in kinds:
            jobs = []
            for size in (max(usual // 50, 1), usual, _FACTOR * usual):
                (path := Path(folder, str(size))).write_bytes(make(size))
                jobs.append(functools.partial(reader(size), path))
            figures += _growth(f"reading {name}", usual, *jobs)
    return figures


def evaluating() -> list[Figure]:
    ask = functools.partial(functools.partial, _evaluate, _apart(_play))
    least = ask(1, 1, 1)
    return [
        *_growth("evaluating {} branches, by actions", 4, least, ask(3, 1, 2), ask(39, 1, 2)),
        *_growth("evaluating {} trials", 2, least, ask(1, 2, 2), ask(1, 20, 2)),
        *_growth("evaluating a horizon of {}", 12, least, ask(1, 1, 12), ask(1, 1, 120)),
    ]


def refusing() -> list[Figure]:
    """Where the size of a request is not the fault, it is close to its limit, which is the costliest."""
    full = functools.partial(inputs.request, 8, limits.MAX_MOVES)
    lines = gzip.compress(b"1:a::1::new::%s\n" % (b"x" * 1010) * 1024)  # 1 MiB
    request, log = (_request, inputs.request()), (_log, inputs.state_log(2))
    cases: tuple[tuple[str, tuple[Reader, bytes], bytes, int, str], ...] = (
        ("a request of 1 GiB", request, b"", 1 << 30, "larger than 4"),
        ("300,000 actions", request, inputs.request(300_000, 0), 0, "actions: should have at most"),
        ("an action of 80,000 moves", request, inputs.request(1, 80_000), 0, "should have at most"),
        ("too many trials", request, full(trials=limits.MAX_TRIALS + 1), 0, "trials: "),
        ("too long a horizon", request, full(horizon=limits.MAX_HORIZON + 1), 0, "horizon: "),
        ("2 million levels of nesting", request, b"[" * 2_000_000 + b"]" * 2_000_000, 0, "cannot be read"),
        ("prices of 9,999 stocks", (_prices, inputs.prices(40)), inputs.prices(40, 9999), 0, "the most is"),
        ("a small log that unpacks to 17 GiB", log, lines * (17 << 10), 0, "times its size"),
        # Only its beginning is ever read, so the rest is a hole.
        ("an ordinary compressed log of 16 GiB", log, inputs.state_log(1440), logfile.MAX_BYTES, "holds more than"),
    )
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        good, bad = Path(folder, "good"), Path(folder, "bad")
        for name, (read, sound), content, size, cause in cases:
            good.write_bytes(sound)
            bad.write_bytes(content)
            os.truncate(bad, size or len(content))
            cost = _apart(_measure, functools.partial(read, good), functools.partial(_refuse, read, bad, cause))
            figures += [
                Figure(f"refusing {name}", cost.seconds, "s", target="3 s"),
                Figure("its peak memory", cost.mb, "MB", target="200 MB"),
            ]
    return figures


def _growth(name: str, size: int, least: Job, usual: Job, large: Job) -> list[Figure]:
    base, cost = (_apart(_measure, least, job) for job in (usual, large))
    beside, target = f"at {size:,}", f"{_FACTOR} times as much"
    return [
        Figure(name.format(f"{_FACTOR * size:,}"), 1000 * cost.seconds, "ms", 1000 * base.seconds, beside, target),
        Figure("its peak memory", cost.mb, "MB", base.mb, beside, target),
    ]


def _apart[T](work: Callable[..., T], *arguments: Any) -> T:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "pandas"])
    with ProcessPoolExecutor(1, context, _move_in, (folders.home(),)) as pool:
        return pool.submit(work, *arguments).result()


def _move_in(home: Path) -> None:
    """The fork server may be older than this benchmark's home."""
    os.environ["GRIDFORK_HOME"] = str(home)


def _measure(least: Job, job: Job) -> _Cost:
    least()
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # the kernel's peak starts again from the present
    before, others = _peak_bytes(), []
    took = seconds(lambda: others.append(job() or 0))
    return _Cost(took, (_peak_bytes() - before + others[0]) / 1e6)


def _peak_bytes() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


def _refuse(read: Reader, path: Path, cause: str) -> None:
    try:
        read(path)
    except InputError as error:
        if cause in str(error):
            return
        raise
    raise GridforkError(f"input past a limit was not refused with {cause!r}")


def _request(path: Path) -> None:
    operations.read_request(sheet.read_bytes(path, "request", limits.MAX_BYTES))


def _weather(hours: int, path: Path) -> None:
    weather_files.read(path.read_bytes()).recorded(int(inputs.START.astype("M8[ms]").astype(int)), range(hours), 0)


def _prices(path: Path) -> None:
    reading.read(path)


def _log(path: Path) -> None:
    import_data(path)


def _play() -> str:
    with Game.start(common.scenario(_SEED), engine="criu") as game:
        game.run_to(common.WARM)
        game.snapshot().close()
    return game.id


def _evaluate(game: str, actions: int, trials: int, horizon: int) -> int:
    held = [0]

    def look(done: int, total: int) -> None:
        held.append(sum(each.anonymous_bytes for each in tree.processes(os.getpid())))

    asked: dict[str, Any] = {**common.request(common.WARM, actions, horizon), "trials": trials}
    with Game.open(game, "criu") as opened, opened.at(common.WARM) as snapshot:
        snapshot.evaluate(progress=look, **asked)
    return max(held)


PARTS = (reading_files, evaluating, refusing)
