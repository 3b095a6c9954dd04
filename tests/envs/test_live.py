"""The environments on the real server. All but one start from the shared snapshot."""

import numpy as np
import pytest
from games import WARM
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

import gridfork
from gridfork.branching_env.wholesale import inputs

KEEN, IDLE = [0, 1], [-1, 0]
"""All the need at twice the last price, and nothing."""
FUTURE = int(np.random.default_rng(1).integers(2**62))
"""The trial that `reset(seed=1)` takes."""


@pytest.fixture
def make(snapshot):
    made = []

    def make(name="wholesale", **options):
        made.append(gridfork.make_env(name, snapshot=snapshot, **{"broker": "me", **options}))
        return made[-1]

    yield make
    for env in made:
        env.close()


def lanes(action):
    return np.tile(action, (24, 1))


@pytest.mark.parametrize("name", ["wholesale", "tariff"])
def test_passes_gymnasiums_checker(make, name):
    check_env(make(name), skip_render_check=True)


def test_passes_pettingzoos_checker(make):
    parallel_api_test(make(api="pettingzoo"), num_cycles=4)


def test_an_episodes_rewards_add_up_to_what_the_ledger_charged_for_its_delivery(make):
    env = make(api="batch")
    env.reset(seed=1)
    lane, earned = env.newest, 0.0
    for _ in range(24):
        before = env.game.books.cash["me"]
        step = env.step(lanes([-0.8, 1]))
        earned += step.rewards[lane]
    after = env.game.books.cash["me"]
    charged = {account: before[account] - after[account] for account in ("wholesale", "balancing")}
    assert step.terminated.tolist() == [each == lane for each in range(24)]
    assert step.info["delivery"] == WARM + 24
    assert charged["wholesale"] > 0
    assert charged["balancing"] != 0
    assert {account: step.info[account] for account in charged} == pytest.approx(charged)
    assert earned == pytest.approx(-sum(charged.values()))
    assert step.info["imbalance_mwh"] == pytest.approx(step.info["held_mwh"] - step.info["used_mwh"], abs=1e-6)


def test_evaluate_gives_what_stepping_a_branch_gives_and_leaves_the_environment_alone(make):
    env = make(api="batch")
    first, digest = env.reset(seed=1), env.game.digest
    mixed = np.where(np.arange(24)[:, None] % 2, KEEN, IDLE)
    rewards = env.evaluate([lanes(KEEN), mixed, lanes(KEEN)], trials=[5], horizon=1)
    assert (env.game.digest, env.timeslots) == (digest, 3)
    assert np.array_equal(env.observations, first)
    assert np.array_equal(rewards[0], rewards[2])
    assert not np.array_equal(rewards[0], rewards[1])
    with env.branch(5) as branch, env.branch() as same:
        assert np.array_equal(branch.step(mixed).rewards, rewards[1])
        assert np.array_equal(same.step(mixed).observations, env.step(mixed).observations)
        assert same.game.digest == env.game.digest != branch.game.digest


def test_a_seat_sees_exactly_what_the_environment_showed(make, snapshot):
    seen = []

    def act(observations):
        seen.append(observations)
        return lanes([-0.5, 0.5])

    env = make(api="batch", observation=lambda blotter: np.hstack([inputs.raw(blotter), inputs.compact(blotter)]))
    env.reset(seed=1)
    shown = [env.observations] + [env.step(lanes([-0.5, 0.5])).observations for _ in range(5)]
    with snapshot.branch(FUTURE) as game:
        game.apply("me", [gridfork.Handover(policy=gridfork.Thesis(env.task.trader(act), tariff=False))])
        game.run(6)
    assert np.array_equal(seen, shown)
    assert shown[-1][:, 215].any()


def test_a_student_in_a_java_brokers_place_makes_its_only_orders(make):
    env = make(api="batch", broker="rival")
    env.reset(seed=1)
    held = env.blotter.held
    steps = [env.step(lanes(IDLE)) for _ in range(3)]
    still_open = env.blotter.leads <= 21
    assert held.any()
    assert np.array_equal(env.blotter.held[still_open], held[still_open])
    assert not env.blotter.held[~still_open].any()
    assert steps[-1].info["used_mwh"] > 0


def test_the_rule_in_a_java_brokers_place_is_that_broker(make, snapshot):
    env = make(api="batch", broker="rival")
    env.reset(seed=1)
    with snapshot.branch(FUTURE) as untouched, env.branch() as teacher:
        untouched.run(1)
        teacher.step(None)
        assert teacher.game.digest == untouched.digest
        theirs = teacher.blotter.purchases[:, -1]
    first = np.arange(24) == np.flatnonzero(theirs)[0]
    env.step(lanes(IDLE), where=first)
    assert theirs[~first].any()
    assert np.array_equal(env.blotter.purchases[:, -1], np.where(first, 0, theirs))


def test_a_cheaper_tariff_wins_customers_and_replaces_the_old_one(make):
    env = make("tariff", api="pettingzoo", broker=["me", "hand"])
    before, _ = env.reset(seed=1)
    worth = env.batch.game.worth
    after, rewards, *_ = env.step({"me": 1})
    offers = [each for each in env.batch.game.observe("me").tariffs if each.broker in ("me", "hand")]
    assert [(each.broker, each.price) for each in offers] == [("me", 0.06)]
    assert after["me"][2] > before["me"][2]
    assert rewards == {name: env.batch.game.worth[name] - worth[name] for name in ("me", "hand")}


def test_a_scenario_is_played_to_its_end_and_leaves_no_game(criu, home):
    brokers = {"me": {"policy": "thesis"}, "dice": {"policy": "random"}, "rule": {"policy": "thesis"}}
    scenario = gridfork.Scenario(seed=3, timeslots=40, brokers=brokers)
    stored = set(home.glob("games/*"))
    with gridfork.make_env("wholesale", scenario=scenario, start=396, api="vector", actions="bandit") as env:
        first, _ = env.reset(seed=0)
        seen = {name: env.batch.game.observe(name) for name in brokers}
        steps = [env.step(np.ones(24, int)) for _ in range(3)]
    for name, each in seen.items():
        assert sum(each.subscribers.values()) > 1000, name
    for name in ("me", "rule"):
        assert seen[name].positions[400] > 0.99 * seen[name].demand[400] > 0
    assert any(seen["dice"].positions.values())
    observations, _, terminated, truncated, infos = steps[-1]
    assert (terminated.sum(), truncated.sum()) == (1, 23)
    assert infos["_final_obs"].all()
    assert np.array_equal(observations, first)
    assert set(home.glob("games/*")) == stored
