"""Look-ahead, clones and saved policies in the real game."""

import numpy as np
import pytest
from games import WARM
from homes import answer, command

import gridfork
from gridfork import Buy, Handover, InputError, Learned, LookAhead, Policy, Thesis
from gridfork.agents import cloning, saved, tactics
from gridfork.agents.learning.actor import Actor
from gridfork.agents.networks import Model, Network, Stream
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.wholesale import relative
from gridfork.branching_env.wholesale.blotter import Blotter, News
from gridfork.branching_env.wholesale.task import Task
from gridfork.workflows.training import Course

BLOTTER = Blotter.open(400, 16, np.linspace(30, 50, 168), np.linspace(20, 60, 24), 0, held=np.full(24, 30.0))


class Wasteful(Policy):
    reads_messages = False

    def act(self, observation):
        return [Buy(delivery=observation.timeslot + 1, mwh=100)]


def play(snapshot, broker, policy, timeslots):
    with snapshot.branch() as game:
        game.apply(broker, [Handover(policy=policy)])
        game.run(timeslots)
        return game


def test_look_ahead_follows_the_best_candidate_and_leaves_no_other_trace(snapshot):
    def stop(observation, moves, age):
        return []

    def double(observation, moves, age):
        return [*moves, *moves]

    def run(policy):
        game = play(snapshot, "hand", policy, 3)
        return game.digest, game.cash["hand"]

    plain = run(Wasteful())
    assert run(LookAhead(Wasteful(), {"double": double}, every=2, horizon=1, trials=1)) == plain
    assert run(LookAhead(Wasteful(), {"double": double, "stop": stop}, horizon=1, trials=1))[1] > plain[1] + 1000


def test_the_built_in_tactics_change_the_moves_as_named(snapshot):
    with snapshot.branch() as game:
        seen = game.observe("me")
    moves = [Buy(delivery=WARM + 1, mwh=1), Buy(delivery=WARM + 9, mwh=1), gridfork.Tariff(price=0.3)]
    assert tactics.wait(seen, moves, 0) == [moves[0], moves[2]]
    assert tactics.cushion(seen, moves, 0)[-1].mwh == pytest.approx(seen.demand[WARM + 1] / 10)
    assert all(each.limit == seen.prices[each.delivery] / 2 for each in tactics.bargain(seen, moves, 0)[3:])
    assert [each.price for each in tactics.Reprice(2)(seen, moves, 0) if each.type == "tariff"] == [0.3]
    assert tactics.Reprice(2)(seen, moves, 1) == moves[:2]


def test_orders_and_actions_translate_both_ways():
    actions = np.random.default_rng(0).uniform(-1, 1, (24, 2))
    np.testing.assert_allclose(relative.encode(BLOTTER, relative.decode(BLOTTER, actions)), actions, atol=2e-3)
    assert (np.isnan(relative.decode_covered(BLOTTER, np.ones((24, 2))).limit) == (BLOTTER.leads == 1)).all()
    assert (relative.to_grid(relative.from_grid(np.arange(49))) == np.arange(49)).all()

    def order(delivery, mwh, **limit):
        return gridfork.Message(order={"timeslot": delivery, "mwh": mwh, **limit})

    sent = [
        order(408, 1, limit_price=-10),
        order(408, 3, limit_price=-30),
        order(409, -2, limit_price=5),
        order(410, 4),
    ]
    net = cloning.net_orders(BLOTTER, [*sent, order(400, 9)])
    np.testing.assert_equal([net.mwh[:3], net.limit[:3], net.mwh[3:].any()], [[4, -2, 4], [25, 5, np.nan], False])


def test_the_saving_reward_is_the_cost_but_for_what_no_action_changes(snapshot):
    with gridfork.make_env(
        "wholesale", snapshot=snapshot, broker="me", actions="relative", reward="saving", api="batch"
    ) as env:
        env.reset(0)
        lane, rng = env.newest, np.random.default_rng(0)
        worth = relative.day_before(env.blotter)[lane]
        steps = [env.step(rng.uniform(-1, 1, (24, 2))) for _ in range(24)]
    closed = steps[-1].info
    assert sum(each.rewards[lane] for each in steps) == pytest.approx(worth * closed["used_mwh"] - closed["cost"])


def test_a_clone_trades_like_its_teacher_and_trains_on_in_its_place(game_id, tmp_path):
    cloned = gridfork.clone(game_id, "rival", tmp_path / "clone", epochs=30)
    assert cloned.error < cloned.untrained_error / 3
    held_back = cloning.examples(gridfork.Game.open(game_id).data, "rival", Task("relative", "relative"), False)
    assert held_back.orders > 500
    with pytest.raises(InputError, match="placed no orders"):
        gridfork.clone(game_id, "hand")

    (tmp_path / "alone.toml").write_text('seed = 1\n[brokers.teacher]\npolicy = "simple"\n')
    elders = ["--start", tmp_path / "clone", "--teacher", tmp_path / "clone", "--effect", "--branches", 1]
    elders += ["--method", "ppo"]
    small = ["--scenario", tmp_path / "alone.toml", "--set", "games=1", "--set", "steps=6", "--timeslots", 24]
    result = answer("train", "policy", tmp_path / "student", *elders, *small)
    assert result["timeslots"] == 24 and [each["pull"] for each in result["history"]] == [1, 0]
    before, after = (Actor.load(tmp_path / each).model.weights["output.kernel"] for each in ("clone", "student"))
    assert 0 < np.abs(after - before).max() < np.abs(before).max() / 4


def test_a_policy_from_the_offline_market_plays_a_seat_by_its_path(game_id, snapshot, tmp_path):
    options = {"task": "offline", "recorded": [game_id], "network": "lstm", "timeslots": 8, "steps": 4, "epochs": 1}
    actor = gridfork.train(tmp_path / "run", **options).actor
    seat = gridfork.Game.load_policy("run/policy.npz", tmp_path)
    assert seat.fork().trader.act.model is seat.trader.act.model
    by_path, by_hand = seat, Thesis(Task("history", "covered").trader(actor))
    assert play(snapshot, "me", by_path, 2).digest == play(snapshot, "me", by_hand, 2).digest
    with pytest.raises(InputError, match=r'write "\./run"'):
        gridfork.Game.load_policy("run", tmp_path)


def unplayed(policy, folder):
    """A record as `Game.start` makes it, before any program starts."""
    scenario = gridfork.Scenario(seed=1, brokers={"me": {"policy": policy}}, folder=folder)
    return Stage.create(scenario, "criu", gridfork.Game.load_policy, {}, keep=False)


def test_a_record_keeps_the_shipped_trader_that_played_it(criu, tmp_path):
    stage = unplayed("learned", tmp_path)
    copy = stage.policies()["me"].loaded_from
    assert copy.parent == stage.record.folder
    assert copy.read_bytes() == saved.shipped("trader").read_bytes()


def test_only_the_built_in_name_is_replaced_by_the_records_copy(tmp_path):
    assert gridfork.Game.load_policy("gridfork:Learned", tmp_path).loaded_from is None


def test_a_blotter_pickled_before_its_last_fields_still_loads():
    old = Blotter.__new__(Blotter)
    old.__setstate__(BLOTTER.__getstate__()[:-2])
    assert old.key == BLOTTER.key and (relative.informed(old)[:, :19] == relative.informed(BLOTTER)[:, :19]).all()


def test_a_blotter_remembers_how_its_forecast_missed_and_what_balancing_cost():
    none, lane = np.zeros(24), (BLOTTER.timeslot + 1) % 24
    news = News(none, none, none, BLOTTER.demand[lane] + 3, -2, 300, BLOTTER.past_prices, np.ones(24), 0)
    short = BLOTTER.after(news)[0]
    even = short.after(news._replace(used_mwh=0.5, imbalance_mwh=0, balancing=0))[0]
    assert even.misses[-3:] == pytest.approx([0, 3, -0.5])
    assert short.balancing_price == even.balancing_price == 150


def test_a_record_outlives_the_file_of_its_policy(criu, tmp_path):
    Actor.load(saved.shipped("trader")).save(tmp_path / "mine.npz")
    stage = unplayed("mine.npz", tmp_path)
    (tmp_path / "mine.npz").unlink()
    assert isinstance(stage.policies()["me"], Learned)


def test_a_java_broker_under_the_thesis_tariff_trades_for_the_same_customers(criu):
    alone = gridfork.Scenario(seed=1, timeslots=40, brokers={"me": {"policy": "manual"}})
    scores = gridfork.compare(["learned", "reference"], alone, games=1, thesis_tariff=True).contestants
    assert scores["reference"]["sold_mwh"].mean == scores["learned"]["sold_mwh"].mean > 0
    assert all(20 < each["energy_cost"].mean < 100 for each in scores.values())


def test_a_tariff_policy_sets_the_price(snapshot):
    model = Model.new(Network(streams=(Stream(inputs=10),), outputs=11), np.random.default_rng(0), output_gain=0)
    model.weights["output.bias"][1] = 1
    with snapshot.branch() as game:
        moves = Learned(Actor(model, None, {"task": "tariff", "actions": "discrete"})).act(game.observe("me"))
    assert [each.price for each in moves if each.type == "tariff"] == [0.06]
    with pytest.raises(InputError, match="does not fit"):
        Learned(Actor(model, None, {"task": "wholesale"}))
    with pytest.raises(InputError, match="not trained on a task of Power TAC"):
        Learned(Actor(model, None, {"task": "stocks"}))


def test_a_sized_dqn_can_set_a_continuous_price():
    model = Model.new(Network(streams=(Stream(inputs=10),), outputs=2), np.random.default_rng(0), output_gain=0)
    pricer = Learned(Actor(model, None, {"task": "tariff", "actions": "continuous"}, sized=True)).pricer
    assert pricer.task.decode(pricer.act(np.zeros((1, 10)))[0]) == pytest.approx(0.12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dqn", "actions": "relative"}, "DQN needs discrete actions"),
        ({"method": "ddpg", "task": "tariff"}, "DDPG needs continuous actions"),
        ({"method": "dqn", "sized": True}, "sized: needs an action that is one number"),
        ({"method": "pg", "clip": 0.1}, "clip: unknown key"),
        ({"rewrd": "cost"}, 'did you mean "reward"'),
        ({"task": "offline"}, "recorded: should name games"),
        ({"task": "tariff", "reward": "cost"}, "no option of the tariff task"),
        ({"branches": 0}, "branches: should be greater"),
        ({"teacher": "absent.npz"}, "cannot open absent.npz"),
        ({"keep_every": 0}, "keep_every"),
    ],
)
def test_bad_options_are_named_before_any_game_starts(options, message, monkeypatch):
    monkeypatch.setattr(Course, "environment", lambda *_: pytest.fail("a game started"))
    with pytest.raises(InputError, match=message):
        gridfork.train(**options)


def test_the_command_refuses_a_bad_setting(tmp_path):
    done = command("train", "policy", tmp_path / "run", "--set", "rate")
    assert done.returncode == 2 and "should be NAME=VALUE" in done.stderr and not (tmp_path / "run").exists()
