"""The headline figures, on a game with two Java brokers near timeslot 480."""

import functools
import time
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from statistics import median
from typing import Any

import psutil

from gridfork import Game, Snapshot
from gridfork.bench import common, unpatched
from gridfork.bench.common import WARM
from gridfork.bench.report import Figure, seconds
from gridfork.branching_env.powertac import game as powertac
from gridfork.branching_env.store.cache import size_bytes
from gridfork.files import folders
from gridfork.snapshot.criu.engine import CriuEngine

_SEED = 301
_NEAR = range(WARM, WARM + 60)
_REPEATS = 9


@functools.cache
def _stock() -> unpatched.Costs:
    return unpatched.measure(CriuEngine(mapped=False), _NEAR)


def timeslots() -> list[Figure]:
    figures = []
    for name, scenario, target in (
        ("a timeslot", common.scenario(_SEED), "4 times less"),
        ("a timeslot, seats only", common.scenario(_SEED, java=0, seats=2), "9 times less"),
    ):
        with Game.start(scenario, engine="criu") as game:
            game.run_to(_NEAR.start - 1)
            each_ms = 1000 * seconds(functools.partial(game.run, len(_NEAR))) / len(_NEAR)
        figures.append(Figure(name, each_ms, "ms", _stock().timeslot_ms, "the unpatched server's own work", target))
    return figures


def starting() -> list[Figure]:
    def start_s(engine: str) -> float:
        return median(seconds(lambda: Game.start(common.scenario(_SEED), engine=engine).close()) for _ in range(3))

    return [Figure("starting a game", start_s("criu"), "s", start_s("replay"), "new JVMs, on the replay engine")]


def whole_game() -> list[Figure]:
    def play() -> None:
        with Game.start(common.scenario(_SEED + 1), engine="criu") as game:
            game.run_to(game.last_timeslot)

    return [Figure("1,440 timeslots, with start-up", seconds(play), "s", 1440, "1 s a timeslot, by definition", "45 s")]


@dataclass(frozen=True)
class _Costs:
    snapshot_ms: float
    """A game's first."""
    later_ms: float
    later_mb: float
    restore_ms: float
    idle_mb: float
    played_mb: float
    child_mb: float


def _costs(engine: CriuEngine) -> _Costs:
    with Game.start(common.scenario(_SEED), engine=engine) as game, ExitStack() as stack:
        game.run_to(WARM)
        snapshot, snapshot_ms, _ = _snapshot(game, stack)
        restores = []
        for _ in range(_REPEATS):
            started = time.perf_counter()
            with snapshot.branch():
                restores.append(time.perf_counter() - started)
        with snapshot.branch() as branch:
            idle = branch.private_bytes
            branch.run(1)
            *_, child_mb = _snapshot(branch, stack)
            branch.run(23)
            played = branch.private_bytes
        for _ in range(2):
            game.run(24)
            _, later_ms, later_mb = _snapshot(game, stack)
    return _Costs(snapshot_ms, later_ms, later_mb, 1000 * median(restores), idle / 1e6, played / 1e6, child_mb)


def _snapshot(game: powertac.Game, owner: ExitStack) -> tuple[Snapshot, float, float]:
    """With the milliseconds that it took, and the megabytes that it added."""
    before, started = size_bytes(folders.home()), time.perf_counter()
    snapshot = owner.enter_context(game.snapshot())
    return snapshot, 1000 * (time.perf_counter() - started), (size_bytes(folders.home()) - before) / 1e6


def freezing() -> list[Figure]:
    # A game has one first snapshot, so the medians are over games.
    games = [astuple(_costs(CriuEngine())) for _ in range(3)]
    ours = _Costs(*map(median, zip(*games, strict=True)))
    plain, unmapped = _stock(), _costs(CriuEngine(mapped=False))
    first, second = "plain CRIU on the unpatched game", "our game without mapped pages"
    return [
        Figure("restore, until the branch answers", ours.restore_ms, "ms", plain.restore_ms, first, "20 times less"),
        Figure("the same restore", ours.restore_ms, "ms", unmapped.restore_ms, second),
        Figure("a game's first snapshot", ours.snapshot_ms, "ms", plain.snapshot_ms, first, "2 times less"),
        Figure("the same snapshot", ours.snapshot_ms, "ms", unmapped.snapshot_ms, second),
        Figure("its third, a day after its second", ours.later_ms, "ms", plain.snapshot_ms, first, "2 times less"),
        Figure("what that one stores", ours.later_mb, "MB", unmapped.later_mb, second),
        Figure("snapshot of a branch, 1 timeslot on", ours.child_mb, "MB", unmapped.child_mb, second, "changed pages"),
        Figure("private memory of a new branch", ours.idle_mb, "MB", plain.branch_mb, first, "50 MB"),
        Figure("the same after 24 timeslots", ours.played_mb, "MB", plain.branch_mb, first, "150 MB"),
    ]


def branching() -> list[Figure]:
    with Game.start(common.scenario(_SEED), engine="criu") as game:
        game.run_to(WARM)
        with game.snapshot() as snapshot:
            return [_pooled(snapshot), _hundred(snapshot), *_what_if(snapshot)]


def _pooled(snapshot: Snapshot) -> Figure:
    waits = []
    for _ in range(_REPEATS):
        snapshot.warm(1)
        started = time.perf_counter()
        with snapshot.branch():
            waits.append(time.perf_counter() - started)
    return Figure("a branch from the warm pool", 1000 * median(waits), "ms", target="5 ms")


def _hundred(snapshot: Snapshot) -> Figure:
    before = psutil.virtual_memory().available
    with ExitStack() as stack:
        branches = [stack.enter_context(snapshot.branch()) for _ in range(100)]
        for branch in branches:
            branch.run(1)
        used = before - psutil.virtual_memory().available
    return Figure("100 branches alive, each 1 timeslot on", used / 1e9, "GB", target="fits")


def _what_if(snapshot: Snapshot) -> list[Figure]:
    def python_s(asked: dict[str, Any]) -> float:
        return seconds(lambda: snapshot.evaluate(**asked))

    whole = median(python_s(common.request(WARM, 8, 24)) for _ in range(3))
    # On the smallest request, since the branches' own noise would drown a few milliseconds.
    small, extra = common.request(WARM, 1, 1), []
    with common.by_rest() as by_rest:
        for ask, repeats in ((common.by_command_line, _REPEATS), (by_rest, 5 * _REPEATS)):
            call = functools.partial(ask, snapshot.game, small)
            extra.append(median(seconds(call) - python_s(small) for _ in range(repeats)))
    rerun = 9 * (WARM + 24 - 360)
    return [
        Figure("8 actions and the baseline, horizon 24", whole, "s", rerun, "9 reruns at 1 s a timeslot", "4 s"),
        Figure("what the command line adds", extra[0], "s", target="0.7 s"),
        Figure("what REST adds", 1000 * extra[1], "ms", target="20 ms"),
    ]


def demo() -> list[Figure]:
    common.gridfork("demo")  # The first run keeps its JVMs' start-up, unless an earlier one has.
    return [Figure("gridfork demo", seconds(lambda: common.gridfork("demo")), "s", target="20 s")]


PARTS = (timeslots, starting, whole_game, freezing, branching, demo)
