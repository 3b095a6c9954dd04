"""A client that plays a game over REST, beside the same calls in Python."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from gridfork import Game
from gridfork.bench import common
from gridfork.bench.common import WARM
from gridfork.bench.report import Figure, seconds

_SEED = 311
_ROUNDS = 20
_WHOLE = 1799


def loop() -> list[Figure]:
    """Observes, evaluates and advances, on two games that take the same course."""
    with Game.start(common.scenario(_SEED), engine="criu") as started:
        started.run_to(WARM)
        started.snapshot().close()
    times: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    with started.copy() as game, common.serving() as call:
        path = f"games/{started.id}"

        def evaluate(asked: dict[str, Any]) -> None:
            with game.snapshot() as snapshot:
                snapshot.evaluate(**asked)

        for now in range(WARM, WARM + _ROUNDS):
            asked = common.request(now, 1, 1)
            steps: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
                "observe": (partial(call, f"{path}/brokers/java0/observation"), partial(game.observe, "java0")),
                "snapshot, and evaluate 1 action for 1 timeslot": (
                    partial(call, f"{path}/evaluations", asked),
                    partial(evaluate, asked),
                ),
                "advance 1 timeslot": (partial(call, f"{path}/advance", {"from": now}), partial(game.run, 1)),
                "make a new game of it": (
                    partial(call, f"{path}/branches", {"timeslot": now}),
                    partial(game.copy, now),
                ),
            }
            for name, (by_rest, in_python) in steps.items():
                times[name].append((seconds(by_rest), seconds(in_python)))
        call(f"{path}/advance", {"from": WARM + _ROUNDS, "to": _WHOLE})
        charts_ms = 1000 * median(seconds(partial(call, f"{path}/charts")) for _ in range(5))
    medians = {name: [1000 * median(side) for side in zip(*pairs, strict=True)] for name, pairs in times.items()}
    figures = [Figure(name, rest_ms, "ms", python_ms, "in Python") for name, (rest_ms, python_ms) in medians.items()]
    return [*figures, Figure("the page's charts of 1,440 timeslots", charts_ms, "ms")]


PARTS = (loop,)
