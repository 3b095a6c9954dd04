"""Evaluation on a real Ray cluster of two nodes, each with its own GRIDFORK_HOME."""

import importlib
import json
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import homes
import pytest
import toy_envs
from clusters import ADDRESS, cluster
from fastapi.testclient import TestClient
from filelock import FileLock
from games import WARM

import gridfork
from gridfork.agents.learning.loop import train
from gridfork.agents.learning.settings import PPO
from gridfork.errors import EngineError, RecordError, SetupError
from gridfork.service.app import create_app

POLICIES = '''
import os, pathlib, random, time
import gridfork

class Whim(gridfork.Policy):
    """No replay makes its first choice again."""
    mwh = None
    def act(self, observation):
        self.mwh = self.mwh or random.uniform(1, 9)
        return [gridfork.Buy(delivery=observation.timeslot + 5, mwh=self.mwh)]

class Witness(gridfork.Policy):
    """Notes the node that it plays on."""
    def __init__(self, log, fate=None, stuck_on=None):
        self.log, self.fate, self.stuck_on = log, fate, stuck_on
    def act(self, observation):
        home = pathlib.Path(os.environ["GRIDFORK_HOME"])
        with self.log.open("a") as log:
            print(home.name, file=log)
        if self.fate == "raise":
            raise ZeroDivisionError
        if self.fate == "exit":
            os._exit(1)
        if self.fate == "dawdle":
            time.sleep(1)
        # The other nodes wait for that one to be stuck, or they might take all the work.
        while self.stuck_on and (home == self.stuck_on or self.stuck_on.name not in self.log.read_text()):
            time.sleep(0.1)
        return []
'''
ACTIONS = {
    "buy": [{"type": "buy", "delivery": WARM + 8, "mwh": 20}],
    "too low": [{"type": "buy", "delivery": WARM + 8, "mwh": 20, "limit": 0.01}],
}
REQUEST = {"broker": "me", "actions": ACTIONS, "horizon": 3, "trials": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scenario")


@pytest.fixture(scope="module")
def policies(folder):
    """A module in the scenario's folder, which the nodes cannot import."""
    (folder / "cluster_policies.py").write_text(POLICIES)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("cluster_policies")


@pytest.fixture(scope="module")
def origin(game_id, folder):
    with gridfork.Game.open(homes.copy(homes.folder(game_id), folder=str(folder)), engine="criu") as game:
        yield game.at(WARM)


@pytest.fixture(scope="module")
def nodes(origin):
    """Both hold the origin."""
    with cluster(1, 2) as nodes:
        origin.evaluate(ray=ADDRESS, **REQUEST | {"horizon": 1})
        homes.until(lambda: all(node.snapshots(WARM) and not node.games_running() for node in nodes))
        yield nodes


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


def handing_over(policy, **fields):
    return {"broker": "hand", "actions": {"x": [gridfork.Handover(policy=policy)]}, "horizon": 1, "trials": 1} | fields


def test_results_equal_the_local_ones_from_the_snapshots_that_nodes_kept(origin, nodes):
    kept = [(path, path.stat().st_ino) for node in nodes for path in node.snapshots(WARM)]
    counts = []
    result = origin.evaluate(ray=ADDRESS, progress=lambda *each: counts.append(each), **REQUEST)
    assert result.to_dict() == origin.evaluate(**REQUEST).to_dict()
    assert result.actions["buy"].effect != 0
    assert counts == sorted(counts) and counts[-1] == (27, 27)
    assert len(kept) == 2
    assert kept == [(path, path.stat().st_ino) for node in nodes for path in node.snapshots(WARM)]


def test_a_branchs_snapshot_travels_with_its_trial_moves_and_policies(origin, nodes, policies):
    with origin.branch(trial=5) as branch:
        branch.apply("hand", [gridfork.Handover(policy=policies.Whim()), gridfork.Tariff(price=0.08, at=WARM + 3)])
        branch.run(2)
        branch.apply("me", [gridfork.Buy(delivery=WARM + 9, mwh=7)])
        snapshot = branch.snapshot()
    request = {"broker": "hand", "actions": {"nothing": []}, "horizon": 3, "futures": "actual"}
    assert snapshot.evaluate(ray=ADDRESS, **request).to_dict() == snapshot.evaluate(**request).to_dict()


def test_work_goes_to_the_warm_node_and_never_waits_for_a_rebuild(origin, nodes, policies, log):
    head, other = nodes
    with origin.branch() as branch:
        branch.run(1)
        snapshot = branch.snapshot()
    with FileLock(other.home / "games" / f"{origin.game}.ray" / "rebuild.lock"):
        snapshot.evaluate(ray=ADDRESS, **handing_over(policies.Witness(log), trials=3))
        assert log.read_text().split() == [head.home.name] * 3
        assert not other.snapshots(WARM + 1)
    homes.until(lambda: other.snapshots(WARM + 1) and not other.games_running())


def test_a_rebuild_that_departs_from_the_digest_is_an_error(origin, nodes):
    with origin.branch(trial=1) as branch:
        branch.run(1)
        snapshot = branch.snapshot()
    entries = snapshot._history._entries
    entries[-1] = replace(entries[-1], digest="0" * 16)
    with pytest.raises(RecordError, match=f"cannot rebuild timeslot {WARM + 1}.* does not repeat"):
        snapshot.evaluate(ray=ADDRESS, broker="me", actions={"nothing": []}, horizon=1, trials=1)
    assert not any(node.games_running() for node in nodes)


def test_a_brokers_failure_is_raised_and_not_tried_again(origin, nodes, policies, log):
    with pytest.raises(gridfork.BrokerError, match="ZeroDivisionError") as raised:
        origin.evaluate(ray=ADDRESS, **handing_over(policies.Witness(log, "raise")))
    assert raised.value.broker == "hand"
    assert len(log.read_text().split()) == 1
    assert not any(node.games_running() for node in nodes)


def test_what_cannot_be_pickled_is_bad_input(origin, nodes):
    lock = threading.Lock()
    move = gridfork.Intercept(broker="rival", messages="order", function=lambda message: lock and message)
    with pytest.raises(gridfork.InputError, match="cannot be pickled"):
        origin.evaluate(ray=ADDRESS, broker="me", actions={"x": [move]}, horizon=1)


def test_running_branches_report_progress_and_are_closed_when_it_raises(origin, nodes, policies, log):
    request = handing_over(policies.Witness(log, "dawdle"), horizon=20)

    def progress(done, total):
        if 20 < done < total:  # The baseline is over, and the other is not.
            assert any(node.games_running() for node in nodes)
            raise TimeoutError

    with pytest.raises(TimeoutError):
        origin.evaluate(ray=ADDRESS, progress=progress, **request)
    assert not any(node.games_running() for node in nodes)
    assert len(log.read_text().split()) < 20


def test_cancelling_ends_a_rebuild(origin, nodes):
    with origin.branch() as branch:
        branch.run(48)
        snapshot = branch.snapshot()

    def progress(done, total):
        if any(node.games_running() for node in nodes):
            raise TimeoutError

    with pytest.raises(TimeoutError):
        snapshot.evaluate(ray=ADDRESS, progress=progress, broker="me", actions={"nothing": []}, horizon=1)
    assert not any(node.games_running() or node.snapshots(WARM + 48) for node in nodes)


def test_the_service_uses_the_cluster_that_it_was_given_and_no_request_names_one(origin, nodes):
    url, request = f"/v1/games/{origin.game}/evaluations", REQUEST | {"trials": 1}

    def last_used():
        return max(path.stat().st_mtime_ns for node in nodes for path in node.snapshots(WARM))

    before = last_used()
    with TestClient(create_app("criu", ray=ADDRESS), base_url="http://localhost") as client:
        assert client.post(url, json=request).json() == origin.evaluate(**request).to_dict()
        assert client.post(url, json=request | {"ray": ADDRESS}).status_code == 422
    assert last_used() > before


def test_ctrl_c_on_the_command_line_closes_every_branch(origin, nodes, tmp_path):
    (tmp_path / "request.json").write_text(json.dumps(REQUEST | {"horizon": "end", "trials": 50}))
    words = [*homes.GRIDFORK, "evaluate", origin.game, tmp_path / "request.json", "--ray", ADDRESS]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as command:
        homes.until(lambda: command.poll() is not None or any(node.games_running() for node in nodes))
        command.send_signal(signal.SIGINT)
        errors = command.communicate()[1]
    assert command.returncode == 130, errors
    assert not any(node.games_running() for node in nodes)


def test_training_gives_the_weights_that_it_gives_here(nodes):
    import ray.cloudpickle

    ray.cloudpickle.register_pickle_by_value(toy_envs)
    settings = PPO(timeslots=32, steps=4, branches=2, workers=2, epochs=1)
    here, there = (train(toy_envs.Stocking, settings, ray=each).actor.model.weights for each in (None, ADDRESS))
    assert all((here[name] == there[name]).all() for name in here)
    with pytest.raises(gridfork.InputError, match="at most the 3 CPUs"):
        train(toy_envs.Stocking, PPO(workers=4), ray=ADDRESS)


def test_a_process_joins_one_cluster(origin, nodes):
    with pytest.raises(gridfork.InputError, match="cannot join another"):
        origin.evaluate(ray="127.0.0.1:6380", **REQUEST)


def test_an_address_where_nothing_listens_fails_at_once(nodes):
    done = homes.command("serve", "--port", 0, "--ray", "127.0.0.1:1")
    assert done.returncode == 1
    assert "cannot join the Ray cluster at 127.0.0.1:1" in done.stderr


def test_a_killed_nodes_branches_run_again_elsewhere(origin, nodes, policies, log):
    head, other = nodes
    request = handing_over(policies.Witness(log, stuck_on=other.home), horizon=2, trials=3)
    request["actions"] |= ACTIONS
    counts = []

    def progress(*each):
        counts.append(each)
        if other.home.name in log.read_text() and other.process.poll() is None:
            other.kill()

    result = origin.evaluate(ray=ADDRESS, progress=progress, **request)
    assert other.process.poll() is not None
    assert log.read_text().split().count(head.home.name) == 6
    assert counts[-1] == (24, 24)
    assert result.to_dict() == origin.evaluate(**request).to_dict()


def test_a_branch_that_kills_its_workers_is_given_up(origin, nodes, policies, log, monkeypatch):
    monkeypatch.setattr("gridfork.branching_env.core.cluster.ATTEMPTS", 2)
    with pytest.raises(EngineError, match="lost its Ray worker 2 times"):
        origin.evaluate(ray=ADDRESS, **handing_over(policies.Witness(log, "exit")))
    assert len(log.read_text().split()) == 2


@pytest.mark.parametrize("address", ["", "local", "ray://head:10001", "head:70000", 6379])
def test_a_bad_address_never_starts_a_cluster(snapshot, address):
    with pytest.raises(gridfork.InputError, match="HOST:PORT"):
        snapshot.evaluate(ray=address, **REQUEST)


def test_without_ray_the_error_names_the_extra(snapshot, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(SetupError, match=r"\[ray\]"):
        snapshot.evaluate(ray=ADDRESS, **REQUEST)
