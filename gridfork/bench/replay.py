"""Importing a week of a stock game, and a what-if in it.

It plays its own game on the unpatched server, unless GRIDFORK_BENCH_LOG and GRIDFORK_BENCH_BOOT name one.
"""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

from gridfork import Game
from gridfork.bench import common, unpatched
from gridfork.bench.report import Figure, seconds
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.powertac.replaying.importing import import_log
from gridfork.errors import ServerError
from gridfork.snapshot.criu.engine import CriuEngine
from gridfork.snapshot.engine import Engine, Plan, Program
from gridfork.spy_broker import boot
from gridfork.spy_broker.messages import FIRST_TIMESLOT

_TIMESLOTS = 180
_NAMES = ("north", "south")
_WHAT_IF = 500
_STOCK_PER_S = 0.2


def play_stock(engine: Engine, server: Program, *brokers: Program, timeout_s: float) -> tuple[bytes, str]:
    """The unpatched server's state log and trace. `engine` must give it a network of its own."""
    with closing(engine.start(Plan((server, *brokers)))) as group:
        deadline, logs = time.monotonic() + timeout_s, group.folder / server.name / "log"
        while server.name not in group.ended():
            if time.monotonic() > deadline:
                raise ServerError(f"the unpatched server did not finish within {timeout_s:g} s")
            time.sleep(0.2)
        return (logs / "powertac-sim-0.state").read_bytes(), (logs / "powertac-sim-0.trace").read_text()


def _files(folder: Path) -> tuple[Path, Path]:
    if log := os.environ.get("GRIDFORK_BENCH_LOG"):
        return Path(log), Path(os.environ.get("GRIDFORK_BENCH_BOOT", "boot.xml"))
    engine = CriuEngine()
    record = boot.record(engine, {}, None)
    (folder / "boot.xml").write_bytes(record)
    server, brokers = unpatched.server(record, _TIMESLOTS, _NAMES, {}), [unpatched.broker(name, {}) for name in _NAMES]
    (folder / "game.state").write_bytes(play_stock(engine, server, *brokers, timeout_s=1200)[0])
    return folder / "game.state", folder / "boot.xml"


def week() -> list[Figure]:
    waits: list[float] = []
    last = 0.0

    def stage(title: str) -> Progress:
        def report(done: int, total: int) -> None:
            nonlocal last
            if done == 0:  # a server has started, and has played its first timeslot
                waits.append(time.perf_counter() - last)
            last = time.perf_counter()

        return report

    with tempfile.TemporaryDirectory() as folder:
        log, record = _files(Path(folder))
        start = time.perf_counter()
        with import_log(Game, log, record, None, "auto", stage) as game:
            took = time.perf_counter() - start
    count, now = game.timeslot - FIRST_TIMESLOT, min(_WHAT_IF, game.timeslot - 1)
    asked = {**common.request(now, actions=1, horizon=24), "broker": game.brokers[1], "trials": 8}
    first, second = (seconds(lambda: common.by_command_line(game.id, asked)) for _ in range(2))
    speed = count / (took - sum(waits))
    return [
        Figure(f"importing {count + 1} timeslots", took, "s"),
        Figure("of that, start-up", sum(waits), "s"),
        Figure("the rest, reading included", speed, "timeslots/s", _STOCK_PER_S, "the stock server's clock", "over 20"),
        Figure(f"a what-if at {now}, 8 trials of 24 timeslots, the first time", first, "s"),
        Figure("the same from its snapshot", second, "s"),
    ]


PARTS = [week]
