"""What an environment adds to a timeslot, and how fast the offline market trades."""

import functools
from importlib.util import find_spec
from statistics import median
from typing import Any

import numpy as np

from gridfork import Drop, Game, make_env
from gridfork.bench import common
from gridfork.bench.common import WARM
from gridfork.bench.report import Figure, seconds
from gridfork.branching_env.wholesale.blotter import LANES
from gridfork.branching_env.wholesale.follower import as_moves
from gridfork.errors import RecordError

_SEED = 311
_STEPS = 240
_OFFLINE_STEPS = 5_000


def environments() -> list[Figure]:
    scenario = common.scenario(_SEED, java=1, seats=1, timeslots=480)
    with Game.start(scenario) as game:
        game.run_to(WARM)
        with game.snapshot() as snapshot, make_env("wholesale", snapshot=snapshot, broker="seat0", api="vector") as env:
            resets = [seconds(env.reset) for _ in range(5)]
            step_ms, bare_ms = _step_and_bare(env)
        game.run_to(game.last_timeslot)
    live = 1000 * LANES / step_ms
    return [
        Figure("an environment step", step_ms, "ms", bare_ms, "a bare timeslot with the same orders"),
        Figure("added to a bare timeslot", 100 * (step_ms / bare_ms - 1), "%", target="15%"),
        Figure("a reset", 1000 * median(resets), "ms"),
        *(
            Figure(f"offline, {api}", _decisions_a_second(game.id, api), "decisions/s", live, "the live game", "50,000")
            for api in ("batch", "vector", "pettingzoo")
            if api != "pettingzoo" or find_spec(api)
        ),
    ]


def _step_and_bare(env: Any) -> tuple[float, float]:
    """Two branches of one snapshot play the same timeslots in turn, so that both meet the same load."""
    batch, step_s, bare_s = env.batch, 0.0, 0.0
    env.action_space.seed(_SEED)
    with batch.game.snapshot() as snapshot, snapshot.unobserved.branch() as bare, env.branch() as twin:
        for number in range(_STEPS):
            actions, blotter = env.action_space.sample(), twin.batch.blotter
            bare.apply("seat0", [Drop(messages=("order",)), *as_moves(blotter, batch.task.decode(blotter, actions))])
            for is_bare in (True, False) if number % 2 else (False, True):
                if is_bare:
                    bare_s += seconds(functools.partial(bare.run, 1))
                else:
                    step_s += seconds(functools.partial(twin.step, actions))
        if bare.digest != twin.batch.game.digest:
            raise RecordError("the environment and the bare game played different timeslots")
    return 1000 * step_s / _STEPS, 1000 * bare_s / _STEPS


def _decisions_a_second(game: str, api: str) -> float:
    """With the 216 values, continuous actions and true cost. Resets are counted."""
    table = np.random.default_rng(_SEED).uniform(-1, 1, (_OFFLINE_STEPS, LANES, 2))
    with make_env("offline", games=[game], api=api) as env:
        batch = getattr(env, "batch", env)

        def play() -> None:
            env.reset(seed=_SEED)
            for actions in table:
                env.step(dict(zip(env.agents, actions, strict=True)) if api == "pettingzoo" else actions)
                if batch.over:
                    env.reset()

        return LANES * _OFFLINE_STEPS / seconds(play)


PARTS = [environments]
