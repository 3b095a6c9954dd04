"""What a learned seat costs, and what training adds to the timeslots that it simulates."""

import functools
import time
from collections.abc import Callable
from typing import Any

from gridfork import Game, Learned, Snapshot, Thesis, make_env
from gridfork.agents.learning import loop
from gridfork.bench import common
from gridfork.bench.common import WARM
from gridfork.bench.report import Figure, seconds
from gridfork.workflows.training import TRADING, settings_of

_SEED = 419
_REPEATS = 200
_TIMESLOTS = 768


def learning() -> list[Figure]:
    with Game.start(common.scenario(_SEED, java=1, seats=1)) as game:
        game.run_to(WARM)
        observation, snapshot = game.observe("seat0"), game.snapshot()
    learned, thesis = Learned(), Thesis()
    acts = [_ms(functools.partial(each.act, observation)) for each in (learned, thesis)]
    forks = [_ms(each.fork) for each in (learned, thesis)]
    with snapshot:
        with _environment(snapshot) as env:
            env.reset(_SEED)
            step_ms = _ms(lambda: env.step(learned.actor(env.observations)))
        trained = {name: _training_ms(snapshot, count) for name, count in {"linear": 1, "two branches": 2}.items()}
    return [
        Figure("a learned seat's 24 decisions", acts[0], "ms", acts[1], '"thesis"'),
        Figure("forking it", forks[0], "ms", forks[1], '"thesis"'),
        Figure("loading it", _ms(Learned), "ms"),
        *(Figure(f"a timeslot of DDPG, {name}", ms, "ms", step_ms, "playing alone") for name, ms in trained.items()),
    ]


def _ms(work: Callable[[], object]) -> float:
    return 1000 * sum(seconds(work) for _ in range(_REPEATS)) / _REPEATS


def _environment(snapshot: Snapshot) -> Any:
    names = {"observation": "informed", "actions": "relative", "reward": "saving"}
    return make_env("wholesale", snapshot=snapshot, broker="seat0", api="batch", **names)


def _training_ms(snapshot: Snapshot, branches: int) -> float:
    """From the fifth round on, by when every step is compiled."""
    marks: list[tuple[int, float]] = []
    loop.train(
        functools.partial(_environment, snapshot),
        settings_of({"method": "ddpg", "branches": branches, "timeslots": _TIMESLOTS}, TRADING),
        progress=lambda done, _: marks.append((done, time.perf_counter())),
    )
    return 1000 * (marks[-1][1] - marks[4][1]) / (marks[-1][0] - marks[4][0])


PARTS = [learning]
