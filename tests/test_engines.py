"""Every engine plays the same game."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import daemons
import homes
import pytest
from games import scenario
from jars import javac

import gridfork
from gridfork import Buy, Game
from gridfork.files import folders
from gridfork.snapshot import engines
from gridfork.snapshot.engine import Plan, Program
from gridfork.spy_broker import boot
from gridfork.spy_broker.runtime import runtime

BROKERS = {"me": {"policy": "simple"}, "rival": {"builtin": "reference"}}
AT = 363
TALLY, HELPER = Path(__file__).parent / "brokers/Tally.java", "org.powertac.tally.Tally"


@pytest.fixture
def docker(criu, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    if problem := engines.probe("docker", cached=True):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Docker does not work here: {problem}")


def test_one_request_has_one_answer_on_every_engine(docker):
    def answer(engine):
        with Game.start(scenario(brokers=BROKERS), engine=engine) as game:
            game.run_to(AT)
            snapshot = game.snapshot()
        with snapshot:
            result = snapshot.evaluate(
                broker="me", actions={"buy": [Buy(delivery=AT + 3, mwh=20)]}, horizon=6, trials=1
            )
        assert result.engine == engine
        return [(each.digests, each.rewards) for each in (result.baseline, result.actions["buy"])]

    with ThreadPoolExecutor() as pool:
        criu, docker, replay = pool.map(answer, ("criu", "docker", "replay"))
    assert criu == docker == replay
    assert all(baseline != bought for baseline, bought in zip(*criu, strict=True))


def test_an_image_with_a_helper_and_a_state_file_branches_exactly(docker, tmp_path):
    java = runtime()
    jdk, jars = java.java.parent.parent, java.reference_classpath[0].parent
    javac(TALLY, f"{jars}/*", tmp_path)
    shutil.copytree(jars, tmp_path / "lib")
    entry = f"""#!/bin/sh
        JAVA_TOOL_OPTIONS= {java.java} -Xmx16m -XX:+UseSerialGC -cp '{tmp_path}:{tmp_path}/lib/*' {HELPER} &
        until [ -e listening ]; do sleep 0.1; done
        exec {java.java} -cp '{tmp_path}:{tmp_path}/lib/*' org.powertac.samplebroker.core.BrokerMain "$@"
    """
    with daemons.users_daemon() as address:
        daemons.build(
            address,
            "tally",
            programs=("sleep",),
            copied=(jdk, tmp_path),
            texts={"/entry": entry, "/powertac/broker/state": ""},
            changes=('ENTRYPOINT ["/entry"]', "WORKDIR /powertac/broker"),
        )
        with Game.start(scenario(brokers={"me": {"policy": "manual"}, "them": {"image": "tally"}})) as game:
            assert game.engine == "docker"
            game.run_to(AT)
            with game.snapshot() as snapshot, snapshot.branch() as first, snapshot.branch() as second:
                played = [tallies(each) for each in (first, game, second)]
                assert played[0] == played[1] == played[2]
                assert played[0][0] == pytest.approx([4.004, 5.005, 6.006])
                with first.snapshot() as again, again.branch() as grandchild:
                    assert tallies(grandchild) == tallies(game)


def tallies(game):
    """For three timeslots, the orders by which the image's broker shows its two counts, and the digests."""
    orders, digests = [], []
    note = gridfork.Intercept(function=lambda each: orders.append(each.order) or each, messages="order")
    for _ in range(3):
        game.apply("them", [note])
        game.run(1)
        digests.append(game.digest)
    return [order.mwh for order in orders if order.limit_price == -123], digests


TWO_GAMES = """
import json, os, sys
from concurrent.futures import ThreadPoolExecutor
import gridfork
scenario = gridfork.Scenario(**json.loads(sys.argv[1]))
with ThreadPoolExecutor() as pool:
    games = list(pool.map(gridfork.Game.start, [scenario] * 2))
for game in games * 3:
    game.run(1)
print(json.dumps([os.geteuid(), *([game.engine, game.timeslot, game.digest] for game in games)]))
for game in games:
    game.close()
"""


def test_an_unprivileged_user_replays_two_games_side_by_side():
    engine, java = engines.choose("auto").engine, runtime()
    if engine.name == "replay" and os.geteuid() == 0:
        pytest.skip("root needs the criu engine to become another user")
    boot.record(engine, {}, None)
    package = Path(gridfork.__file__).parent
    fields = json.dumps({"seed": 7, "timeslots": 200, "brokers": {"me": {"policy": "simple"}}})
    user = Program(
        "user",
        (sys.executable, "-c", TWO_GAMES, fields),
        {"GRIDFORK_HOME": "home", "GRIDFORK_CACHE": str(folders.cache()), "JAVA_HOME": str(java.java.parent.parent)},
        reads=(
            *map(Path, (sys.base_prefix, sys.prefix)),
            *(package, *(each.resolve() for each in package.iterdir() if each.is_symlink())),
            *(*java.java_reads, java.folder, folders.cache() / "boot"),
        ),
        memory_bytes=4 << 30,
    )
    with closing(engine.start(Plan((user,)))) as group:
        homes.until(group.ended)
        output = (group.folder / "user/output.log").read_text()
    assert output.startswith("["), output
    uid, first, second = json.loads(output)
    assert uid != 0
    assert first == second
    assert first[:2] == ["replay", AT]
