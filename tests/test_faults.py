"""Seeded faults and a soak, on the criu engine.

GRIDFORK_FAULT_ROUNDS, GRIDFORK_FAULT_SEED and GRIDFORK_SOAK_BRANCHES make them longer.
The seed fixes each round's fault, target and delay. What the machine is doing at that moment it cannot fix.
"""

import gc
import json
import os
import random
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import homes
import psutil
import pytest
from games import WARM

from gridfork import Buy, Game
from gridfork.branching_env.store import catalog
from gridfork.errors import BrokerError, CapacityError, EngineError, ServerError
from gridfork.files import folders

pytestmark = pytest.mark.timeout(0)

HORIZON = 3
SPAN = 24
"""How far a game is played past WARM before another takes its place, which keeps replays short."""


def test_faults_give_no_wrong_answer_and_leave_nothing(home, game_id, tmp_path):
    seed = int(os.environ.get("GRIDFORK_FAULT_SEED") or random.randrange(1 << 32))
    print(f"GRIDFORK_FAULT_SEED={seed}", flush=True)
    rounds = int(os.environ.get("GRIDFORK_FAULT_ROUNDS", 6))
    homes.on_small_disk(3000, tmp_path, fault_run, str(home / "games" / game_id), seed, rounds)


def test_a_soak_keeps_memory_descriptors_and_mounts_flat(snapshot, digests, tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDFORK_HOME", str(tmp_path / "home"))

    def soak(branches):
        for first in range(0, branches, 20):
            actions = {"buy": [Buy(delivery=WARM + 2, mwh=1 + first)]}
            snapshot.evaluate(broker="me", actions=actions, horizon=1, trials=9)
            result = snapshot.evaluate(broker="me", actions=actions, horizon=1, futures="actual")
            assert result.baseline.digests == (digests[WARM + 1],)
        return holdings(), psutil.Process().memory_info().rss

    branches = int(os.environ.get("GRIDFORK_SOAK_BRANCHES", 40))
    held, warm_bytes = soak(20)
    held_after, last_bytes = soak(branches)
    print(f"{branches} branches: {warm_bytes >> 20} MB to {last_bytes >> 20} MB; {held} to {held_after}")
    assert held_after == held
    assert last_bytes - warm_bytes < 16 << 20
    homes.assert_nothing_left()


def holdings():
    """What this process holds. With no process left, only its threads, descriptors and mounts can keep a namespace."""
    gc.collect()
    namespaces = set()
    for link in Path("/proc/self/task").glob("*/ns/*"):
        with suppress(OSError):
            namespaces.add(link.readlink())
    return {
        "descriptors": psutil.Process().num_fds(),
        "mounts": Path("/proc/self/mountinfo").read_text().count(str(folders.home())),
        "namespaces": len(namespaces),
        "children": len(psutil.Process().children()),
    }


def fault_run(source, seed, rounds):
    os.environ["GRIDFORK_SNAPSHOT_GB"] = "1"
    dice, outcomes, run, held = random.Random(seed), Counter(), None, None
    faults = ["kill_broker", "kill_server", "kill_criu", "kill_controller", "fill_store", "truncate_snapshot"]
    for number in range(rounds):
        if number % len(faults) == 0:
            dice.shuffle(faults)
        if run is None or catalog.show(run.game).timeslot > WARM + SPAN:
            if run:
                run.close()
            run = FaultRun(source, dice)
            run.ask(WARM)
            held = held or holdings()
        fault, before = faults[number % len(faults)], catalog.show(run.game).timeslot
        print(f"round {number}: {fault}", flush=True)
        stored = catalog.show(run.game).snapshots
        run.timeslot = dice.choice(stored) if dice.random() < 0.8 else dice.randint(WARM, before)
        try:
            outcomes[fault, getattr(run, fault)() or "answered"] += 1
        except run.expected as error:
            outcomes[fault, type(error).__name__] += 1
        run.check(before)
        assert holdings() == held, (holdings(), held)
    run.close()
    print(*(f"{fault}: {outcome} {count}" for (fault, outcome), count in sorted(outcomes.items())), sep="\n")


class FaultRun:
    """A copy of the shared game, whose every timeslot is known."""

    def __init__(self, source, dice):
        self.dice, self.game = dice, homes.copy(source, WARM + 2, snapshot_every=6)
        self.lines = Path(source, "timeslots.jsonl").read_bytes().splitlines(keepends=True)
        self.timeslot, self.expected, self.cgroups = WARM, (), []
        with Game.open(self.game) as game:
            self.anchor = game.at(WARM)  # in use, so that no round has to replay from the start

    def close(self):
        self.anchor.close()
        catalog.delete(self.game)

    def ask(self, timeslot, progress=None):
        with Game.open(self.game) as game, game.at(timeslot) as snapshot:
            fields = {"broker": "me", "horizon": HORIZON, "futures": "actual", "reward": "cash"}
            result = snapshot.evaluate(actions={"nothing": []}, progress=progress, **fields)
        start, end = (json.loads(self.lines[each - 360]) for each in (timeslot, timeslot + HORIZON))
        for outcome in (result.baseline, result.actions["nothing"]):
            assert outcome.digests == (end["digest"],)
            assert outcome.reward == pytest.approx(end["cash"]["me"] - start["cash"]["me"])

    def play(self, progress=None):
        with Game.open(self.game) as game:
            game.run(HORIZON, progress)

    def work(self, progress=None):
        self.play(progress) if self.dice.random() < 0.3 else self.ask(self.timeslot, progress)

    def check(self, before):
        (shown,) = catalog.list_games()  # as the next command would, this clears up after dead processes
        assert shown.timeslot >= before and not shown.unrepeatable
        lines = (homes.folder(self.game) / "timeslots.jsonl").read_bytes().splitlines(keepends=True)
        assert lines[: shown.timeslot - 359] == self.lines[: shown.timeslot - 359]
        assert WARM in shown.snapshots
        homes.assert_nothing_left()
        assert not any(each.exists() for each in self.cgroups)
        self.ask(self.timeslot)

    def kill_during(self, work, is_victim, armed):
        """Kills one of this process's own descendants soon after it appears, repeating the work until a kill lands."""
        landed = threading.Event()

        def victims():
            with suppress(psutil.Error):
                return [each for each in psutil.Process().children(recursive=True) if is_victim(each)]

        def kill(done, delay_s, pick):
            while not (done.wait(0.002) or landed.is_set()):
                if armed.is_set() and (found := victims()):
                    time.sleep(delay_s)
                    with suppress(psutil.NoSuchProcess):
                        found[int(pick * len(found))].kill()
                        landed.set()

        for attempt in range(1, 11):
            done = threading.Event()
            killer = threading.Thread(
                target=kill, args=(done, self.dice.uniform(0, 0.05 / attempt), self.dice.random())
            )
            killer.start()
            try:
                work()
            finally:
                done.set()
                killer.join()
            if landed.is_set():
                return
        pytest.fail("no kill landed")

    def kill_program(self, role):
        armed = threading.Event()

        def work():
            armed.clear()
            self.work(lambda done, total: done and armed.set())

        self.kill_during(work, lambda each: any(word.endswith(f".jar={role}") for word in each.cmdline()), armed)

    def freeze(self):
        with Game.open(self.game) as game:
            game.run(1)
            game.snapshot().close()

    def kill_broker(self):
        self.expected = (BrokerError, EngineError)  # the latter where a snapshot is being made
        self.kill_program("broker")

    def kill_server(self):
        self.expected = (ServerError, EngineError)
        self.kill_program("server")

    def kill_criu(self):
        self.expected = (EngineError,)
        action, armed = self.dice.choice(["dump", "restore"]), threading.Event()
        armed.set()
        work = self.freeze if action == "dump" else self.work
        self.kill_during(work, lambda each: each.name() == "criu" and action in each.cmdline(), armed)

    def kill_controller(self):
        self.expected = ()
        stop = str(catalog.show(self.game).timeslot + 8)
        words = [*homes.GRIDFORK, "play", "--resume", self.game, "--to", stop]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as player:
            homes.until(lambda: list(folders.home().glob("runs/*")) or player.poll() is not None)
            time.sleep(self.dice.uniform(0, 1.5))
            player.kill()
        self.cgroups = [link.readlink() for link in folders.home().glob("runs/*/cgroup")]
        homes.until(lambda: not homes.processes())
        assert player.returncode in (0, -9)
        return "killed" if player.returncode else "finished first"

    def fill_store(self):
        self.expected = (CapacityError,)
        leave_bytes = self.dice.choice([0, 1 << 20, 20 << 20, 100 << 20])
        filler = homes.fill_disk(leave_bytes)
        try:
            self.work()
        finally:
            filler.unlink()

    def truncate_snapshot(self):
        self.expected = ()
        self.timeslot = WARM + 1
        with Game.open(self.game) as game:
            game.at(self.timeslot).close()
        (folder,) = homes.folder(self.game).glob(f"snapshots/{self.timeslot}-*")
        part = self.dice.choice(["state.pickle", "group/manifest.json", "group/images/*", "group/root/pages/*"])
        homes.truncate(self.dice.choice(sorted(each for each in folder.glob(part) if each.stat().st_size)))
