"""Data out: what keeping a full game's messages costs, and how quickly they come back."""

import functools
import subprocess
import sys
import tempfile
import time
from statistics import fmean

import psutil

from gridfork import Game
from gridfork.bench import common
from gridfork.bench.report import Figure, seconds
from gridfork.branching_env.powertac import traffic
from gridfork.branching_env.store import cache

_SEED = 701
_REPEATS = 200


def _keeping_ms(game: Game) -> float:
    session, tape = game._live(), game._tape
    checksum = tape.checksums()[game.timeslot]
    return 1000 * fmean(seconds(lambda: traffic.keep(tape, session.page(), checksum)) for _ in range(_REPEATS))


def _export(game: str, format: str) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "gridfork", "export", game, folder, "--format", format]
        start, peak = time.perf_counter(), 0
        with psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as export:
            while (status := export.poll()) is None:  # the kernel's own peak would be at least this process's
                peak = max(peak, export.memory_info().rss)
                time.sleep(0.02)
        took = time.perf_counter() - start
        if status:
            raise subprocess.CalledProcessError(status, words)
    name = f"gridfork export, everything as {format}"
    return [Figure(name, took, "s"), Figure(f"{name}: peak memory", peak / 1e6, "MB")]


def full_game() -> list[Figure]:
    with Game.start(common.scenario(_SEED, seats=1)) as game:
        start = game.timeslot
        played = seconds(lambda: game.run_to(game.last_timeslot))
        each_ms = 1000 * played / (game.timeslot - start)
        figures = [Figure("keeping a timeslot's messages", _keeping_ms(game), "ms", each_ms, "playing it")]
    figures.append(Figure("a game of 1,440 timeslots on disk", cache.size_bytes(game._stage.record.folder) / 1e6, "MB"))
    game.data.customers()  # loads pandas

    def frame(name: str) -> object:
        return Game.open(game.id).data.frame(name)

    for name in ("summary", "prices", "ledger", "orders", "usage", "order_books", "tariff_tx"):
        figures.append(
            Figure(f"its frame of {name}", seconds(functools.partial(frame, name)), "s", played, "playing it")
        )
    observed = seconds(lambda: sum(1 for _ in game.data.observations("java0")))
    figures.append(Figure("a broker's observations", observed, "s", played, "playing it"))
    return figures + [each for format in ("parquet", "csv", "jsonl") for each in _export(game.id, format)]


PARTS = [full_game]
