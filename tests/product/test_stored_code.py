"""Policies and functions that a record holds, read by another Python.

`pickles.json` holds what release 0.2.1 stores on each Python, with no word of which that was: a closure, a policy
defined in `__main__`, and one that can be imported.
"""

import base64
import json
import pickle
import re
from pathlib import Path

import homes
import pytest
from games import scenario

import gridfork
from gridfork import Game, Handover, InputError, Intercept
from gridfork.agents.simple import Simple
from gridfork.branching_env.powertac import pickling

UNMARKED = json.loads(Path(__file__).with_name("pickles.json").read_text())
OLD = UNMARKED["3.11"]
CAUSE = re.escape(f"was stored as bytecode of Python 3.13 or older and cannot run on Python {pickling.PYTHON}")


class Mine(gridfork.Policy):
    def act(self, observation):
        return [gridfork.Buy(delivery=observation.timeslot + 1, mwh=1, limit=60)]


@pytest.mark.parametrize("python", UNMARKED)
def test_unmarked_bytecode_loads_only_on_the_python_that_wrote_it(python):
    for saved in (each for kind, each in UNMARKED[python].items() if kind != "imported"):
        if python == pickling.PYTHON:
            loaded = pickling.load(saved)
            assert isinstance(loaded, gridfork.Policy) or loaded("message") == "message"
        else:
            with pytest.raises(pickling.ForeignCodeError, match=re.escape(max(python, "3.13"))):
                pickling.load(saved)


def test_the_mark_decides_for_bytecode_alone(monkeypatch):
    here = pickling.save(lambda: 7)
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "PYTHON", "3.99")
        by_value, by_reference = pickling.save(lambda: 7), pickling.save(Mine())
    assert pickling.load(here)() == 7
    assert isinstance(pickling.load(by_reference), Mine)
    with pytest.raises(pickling.ForeignCodeError, match=r"of Python 3\.99"):
        pickling.load(by_value)


def test_what_can_be_imported_loads_from_an_older_python():
    assert pickling.load(OLD["imported"]).price == 0.2


def test_an_older_release_reads_past_the_mark():
    assert pickle.loads(base64.b64decode(pickling.save(lambda: 7)))() == 7


@pytest.fixture(scope="module")
def old_game():
    """A seat's policy, an intercept from 362 to 363 and a handover at 365, all in the bytecode of Python 3.11."""
    brokers = {"me": {"policy": "manual"}, "you": {"policy": "simple"}}
    with Game.start(scenario(brokers=brokers), policies={"me": Mine()}) as game:
        game.run_to(362)
        game.apply("you", [Intercept(direction="from", function=lambda message: None, timeslots=2)])
        game.run_to(365)
        game.apply("you", [Handover(policy=Mine())])
        game.run_to(366)
    folder = homes.folder(game.id)
    header = json.loads((folder / "game.json").read_text())
    (folder / "game.json").write_text(json.dumps(header | {"policies": {"me": OLD["policy"]}}))
    lines = [json.loads(line) for line in (folder / "timeslots.jsonl").read_text().splitlines()]
    for _, move in (each for line in lines for each in line.get("moves", ())):
        move["code"] = OLD["function" if move["type"] == "intercept" else "policy"]
    (folder / "timeslots.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return game.id


def test_a_record_of_another_python_replays_and_says_what_it_lacks(old_game):
    with Game.open(old_game) as game:
        assert len(game.data.orders())  # its tape is of other lines, so this replays
        with game.at(363) as snapshot, snapshot.branch() as branch:
            with pytest.raises(InputError, match=f'policy of "me", which {CAUSE}: pass it to Game.open as policies'):
                branch.run(1)
            branch.apply("me", [Handover(policy=Mine())])
            with pytest.raises(InputError, match=f"intercept move, which {CAUSE}: branch from before the move"):
                branch.run(1)


def test_a_record_of_another_python_plays_on_with_its_code_given_again(old_game):
    with Game.open(old_game, policies={"me": Mine()}) as game:
        with pytest.raises(InputError, match=f"handover move, which {CAUSE}: hand the broker over again"):
            game.run(1)
        game.apply("you", [Handover(policy=Mine())])
        game.run(1)
    with Game.open(old_game) as game:
        game.run(1)
        assert game.timeslot == 368


def test_a_snapshot_is_stale_on_another_python(old_game, monkeypatch):
    stamp = Game.open(old_game)._stage.stamp
    monkeypatch.setattr(pickling, "PYTHON", "3.99")
    assert Game.open(old_game)._stage.stamp != stamp


def test_a_policy_that_was_missing_once_is_not_lost_for_good(monkeypatch):
    with Game.start(scenario(brokers={"me": {"policy": "manual"}}), policies={"me": Simple()}) as game:
        game.run_to(362)
    with monkeypatch.context() as patch:
        patch.delattr("gridfork.agents.simple.Simple")
        with Game.open(game.id) as again, again.at(361).branch() as branch, pytest.raises(InputError, match="loaded"):
            branch.run(1)
    with Game.open(game.id) as again, again.at(361).branch() as branch:
        branch.run(1)
        assert branch.digest == game.digest
