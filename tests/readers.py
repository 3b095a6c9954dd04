"""What a page of the manual takes for granted, set up in the process that runs it."""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import homes
import manual
from schedulers import login, scheduling

import gridfork
from gridfork.bench import unpatched
from gridfork.files import folders
from gridfork.snapshot.criu import namespaces
from gridfork.snapshot.engine import Plan
from gridfork.snapshot.replay import ReplayEngine
from gridfork.spy_broker import boot


def leave_the_network():
    """From here on there is only loopback, which has the names that the manual uses."""
    namespaces.isolate()
    (hosts := Path("../hosts")).write_text("127.0.0.1 localhost head lab.example.org\n")
    namespaces.bind(hosts, Path("/etc/hosts"))
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        del os.environ[name]


@contextmanager
def a_tournament():
    """A policy, a scheduler, and one short game after another on a stock server at its default address."""
    (mine,) = (each for each in manual.blocks(manual.ROOT / "docs/broker.md") if each.title == "mine.py")
    Path(mine.title).write_text(mine.text)
    program = unpatched.server(boot.record(ReplayEngine(), {}, None), 3, ["Mine"], {}, days=18)
    plan = Plan((replace(program, env={"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}),))
    page = manual.blocks(manual.ROOT / "docs/tournaments.md")
    games, stopped = sum(each.text.count("compete") for each in page), []

    def serve():
        with closing(ReplayEngine().start(plan)) as server:
            homes.until(lambda: stopped or server.ended())
            return "".join(each.read_text() for each in server.folder.glob("server/log/powertac-sim*.trace"))

    answers = (login("tcp://127.0.0.1:61616", "Mine"), "<done></done>")
    with scheduling(*answers) as (url, queries), ThreadPoolExecutor(1) as pool:
        keys = {"username": "Mine", "tourneyUrl": url, "tourneyName": "finals", "authToken": "secret"}
        lines = (f"samplebroker.core.powerTacBroker.{key} = {value}\n" for key, value in keys.items())
        Path("broker.properties").write_text("".join(lines))
        logs = [pool.submit(serve) for _ in range(games)]
        try:
            yield {}
            assert all('"Mine":' in log.result(120).partition("Final balance")[2] for log in logs)
            assert len(queries) == 2
        finally:
            stopped.append(True)


@contextmanager
def a_game_for_ray():
    """A game in $GAME, a request, and a home folder for Ray."""
    actions = {"buy": [{"type": "buy", "delivery": 363, "mwh": 20}]}
    Path("request.json").write_text(json.dumps({"broker": "me", "actions": actions, "horizon": 2, "trials": 2}))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # short, as it holds sockets
        # Without this file Ray asks the clouds' metadata services where it is, even with statistics off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        os.environ.update(RAY_USAGE_STATS_ENABLED="0")
        os.environ.update(GRIDFORK_CACHE=str(folders.cache()), HOME=folder, RAY_TMPDIR=folder)
        with gridfork.Game.start(gridfork.Scenario(seed=7, brokers={"me": {"policy": "simple"}})) as game:
            os.environ["GAME"], snapshot = game.id, game.snapshot()
        with snapshot:
            yield {"snapshot": snapshot, "actions": actions}
        assert homes.folder(f"{game.id}.ray").exists()


def main():
    page = Path(sys.argv[1])
    if "install" in sys.argv[2:]:
        return manual.run(page, installing=True)
    if "networked" in manual.marks(page):
        leave_the_network()
    with {"tournaments.md": a_tournament, "cluster.md": a_game_for_ray}.get(page.name, nullcontext)() as given:
        return manual.run(page, **given or {})
