"""Brokers in any language: two Node programs play seats over gRPC, on the real server."""

import json
import math
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gridfork import BrokerError, Buy, Game, InputError, Scenario, Tariff
from gridfork.branching_env.powertac import bundle
from gridfork.branching_env.store.record import Record
from gridfork.snapshot import engines

EXAMPLE, PROBE = Path(__file__).parent.parent / "examples/node", Path(__file__).parent / "brokers/probe.js"
AT, LAST = 368, 375
FAULTS = re.findall(r"^  (?:async )?(\w+)(?:\(.*\) \{|: \()", PROBE.read_text().partition("FAULTS = {")[2], re.M)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Node and npm are missing")
    folder = tmp_path_factory.mktemp("node") / "a broker's folder"
    shutil.copytree(EXAMPLE, folder, symlinks=True)
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--prefer-offline"], cwd=folder, check=True)
    shutil.copy(PROBE, folder)
    (folder / "step.txt").write_text("1")
    (folder / "secret").write_text("")
    return folder


@pytest.fixture(scope="module")
def played(criu, folder):
    """A whole game, its snapshot at AT, and its digests. The scenario's files are gone afterwards."""
    example = Scenario.load(folder / "scenario.toml").brokers["mine"]
    probe = {"command": ["node", "probe.js", "step.txt", f"secret={folder}/secret"], "files": ["node_modules"]}
    brokers = {"example": example, "probe": probe}
    digests, positions = {}, {}
    with Game.start(Scenario(seed=7, timeslots=LAST - 359, brokers=brokers, folder=folder), engine="criu") as game:
        for name in ("broker.js", "probe.js", "step.txt"):
            (folder / name).unlink()
        while game.timeslot < LAST:
            if game.timeslot == AT:
                snapshot = game.snapshot()
            game.run(1)
            digests[game.timeslot] = game.digest
            positions |= game.observe("probe").positions
        seen = game.observe("example")
    with snapshot:
        yield game, snapshot, digests, positions, seen


def test_the_example_wins_customers_and_buys_for_them(played):
    seen = played[4]
    assert [offer.price for offer in seen.tariffs if offer.broker == "example"] == [0.11]
    assert sum(seen.subscribers.values()) > 100
    assert sum(seen.positions.values()) > 1


def test_a_program_keeps_its_memory_and_its_files(played):
    """An order at timeslot t is for t + 2, and fills in the next auction."""
    bought = 0.0
    for timeslot in range(361, LAST):
        bought += played[3][timeslot + 1]
        tenths = math.floor(played[3][timeslot + 2] * 10 + 1e-6)
        assert divmod(tenths, 10) == (timeslot - 359, math.floor(bought) % 10)


def test_branches_are_exact_and_apart(played):
    _, snapshot, digests, positions, _ = played
    with snapshot.branch() as bought, snapshot.branch(trial=1) as fresh, snapshot.branch() as plain:
        bought.apply("probe", [Buy(delivery=AT + 9, mwh=3)])
        for branch in (bought, fresh, plain):
            branch.run(2)
        assert plain.digest == digests[AT + 2]
        # It counts the extra purchase in its next order's tenths, and draws other hundredths on another future.
        assert round((bought.observe("probe").positions[AT + 3] - positions[AT + 3]) * 10, 4) % 10 == 3
        assert 0 < abs(fresh.observe("probe").positions[AT + 3] - positions[AT + 3]) < 0.1
        with plain.snapshot() as second, second.branch() as last:
            last.run_to(LAST)
            assert last.digest == digests[LAST]


def test_the_record_alone_replays_it(played):
    with Game.open(played[0].id, engine="replay") as game:
        game.verify()


def test_it_branches_exactly_on_docker(played, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    if problem := engines.probe("docker", cached=True):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Docker does not work here: {problem}")
    with Game.open(played[0].id, engine="docker") as game, game.at(AT) as snapshot, snapshot.branch() as branch:
        branch.run_to(LAST)
        assert (branch.engine, branch.digest) == ("docker", played[2][LAST])


def provoke(snapshot, fault):
    with snapshot.branch() as branch, pytest.raises(BrokerError) as caught:
        if fault == "hang":
            spy = branch._live().spy
            spy._brokers = {place: type(each)(each.name, timeout_s=1) for place, each in spy._brokers.items()}
            del spy._brokers["broker1"]
        branch.apply("probe", [Tariff(price=0.5, signup_bonus=FAULTS.index(fault) + 1)])
        branch.run(2)
    assert caught.value.broker == "probe"
    return str(caught.value)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("crash", r"(?s)crashed.*out of ideas.*ended with status 1"),
        ("hang", r"(?s)did not answer within 1 s.*thinking hard"),
        ("impersonate", r"messages\[0\].order speaks for another broker, 'example'"),
        ("revoke", r"messages\[0\].tariff_rev names no tariff of this broker"),
        ("pay", r"messages\[0\].cash is not a message that a broker sends"),
        ("nan", r"messages\[1\].order has NaN as mwh"),
        ("misspell", r"messages\[0\] is empty"),
        ("twice", "called Play before its last call had returned"),
        ("id", "has the id 7; use 0, or 300000000 to 339999999"),
    ],
)
def test_a_fault_names_the_broker_and_its_cause(played, fault, words):
    assert re.search(words, provoke(played[1], fault))


def test_it_sees_only_its_own_mail_and_cannot_drive_the_game(played):
    assert json.loads(re.search(r'\{"readers.*', provoke(played[1], "pry"))[0]) == {
        "readers": ["", "probe"],
        "advance": "UNIMPLEMENTED",
        "socket": "EACCES",
        "mail": "EACCES",
        "folder": "EACCES",
        "source": "EACCES",
        "home": "ENOENT",
    }


def test_a_program_that_never_logs_in_is_refused_with_its_output(criu):
    scenario = Scenario(seed=1, brokers={"mute": {"command": ["sh", "-c", "echo no library; exit 4"]}})
    with pytest.raises(InputError, match=r"(?s)'mute' ended before it logged in.*no library.*status 4"):
        Game.start(scenario)


def test_files_keep_their_places_and_strangers_come_to_the_top(tmp_path):
    for name in ("home/bin/run", "home/data/deep/a.csv", "home/left-out", "elsewhere/weights"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "home/bin/run").chmod(0o700)
    (tmp_path / "home/data/loop").symlink_to(tmp_path / "home/data")
    (tmp_path / "home/data/link").symlink_to(tmp_path / "elsewhere/weights")
    broker = {"command": ["bin/run", "../elsewhere/weights", "/usr/bin/env", "", "-v" * 300], "files": ["data"]}
    scenario = Scenario(seed=1, brokers={"x": broker}, folder=tmp_path / "home")
    record = Record.create({}, bundle.pack(scenario), keep=False)
    command = bundle.unpack(scenario, record)["x"]
    record.release()
    assert command.argv == ("./bin/run", "./weights", "/usr/bin/env", "", "-v" * 300)
    files = {str(each.relative_to(command.files)): each for each in command.files.rglob("*") if each.is_file()}
    assert {name: each.stat().st_mode & 0o777 for name, each in files.items()} == {
        "bin/run": 0o755,
        **dict.fromkeys(("weights", "data/deep/a.csv", "data/link"), 0o644),
    }
    assert files["data/link"].read_text() == "elsewhere/weights"


@pytest.mark.parametrize(
    ("broker", "words"),
    [
        ({"command": []}, "command: should have 1 or more entries"),
        ({"command": "node broker.js"}, "command: should be a list"),
        ({"command": ["node broker.js"]}, "give each word as an entry of its own"),
        ({"command": ["sh", "a\0b"]}, r"command\[1\]"),
        ({"command": ["plain"]}, 'write "./plain"'),
        ({"command": ["./plain"]}, "chmod"),
        ({"command": ["./absent"]}, "there is no file"),
        ({"command": ["sh"], "files": ["absent"]}, r"files\[0\]: there is no file or folder"),
        ({"command": ["sh", "output.log"]}, "is taken"),
        ({"command": ["sh"], "properties": {"a": 1}}, "only a Java broker reads"),
        ({"command": ["sh"], "policy": "simple"}, "exactly one of"),
        ({"policy": "simple", "files": ["plain"]}, "only a command"),
    ],
)
def test_a_wrong_command_is_refused_before_anything_starts(tmp_path, broker, words):
    for name in ("plain", "output.log"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=words):
        Game.start(Scenario(seed=1, brokers={"x": broker}, folder=tmp_path))
