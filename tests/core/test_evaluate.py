import json
import re

import pytest
from core.toy_market import Buy, Earn, Origin, ask

from gridfork.errors import InputError


def test_pairing_cancels_the_noise_that_actions_share():
    result = ask({"earn": [Earn(mean=3)], "nothing": []}, horizon=4)
    earn, nothing = result.actions.values()
    assert len(set(result.baseline.rewards)) == 8
    assert earn.interval == pytest.approx((12, 12))
    assert earn.series == pytest.approx((3, 6, 9, 12))
    assert earn.rivals == pytest.approx({"rival": -6})
    assert (result.best, result.decisive) == ("earn", True)
    assert (nothing.effect, nothing.interval, nothing.digests) == (0, (0, 0), result.baseline.digests)


def test_equal_actions_share_a_branch_but_an_empty_one_has_its_own():
    origin, calls = Origin(), []
    actions = {"a": [Earn(mean=1)], "b": [Earn(mean=1)], "nothing": []}
    result = ask(actions, origin, trials=2, horizon=5, progress=lambda *call: calls.append(call))
    assert sorted(origin.trials) == [0, 0, 0, 1, 1, 1]
    assert calls == [(done, 30) for done in range(31)]
    assert result.actions["a"] == result.actions["b"]
    assert (result.branches, result.best, result.decisive) == (6, "a", False)


def test_actions_are_not_each_compared_with_all_the_others(monkeypatch):
    compared, equal = [], Earn.__eq__
    monkeypatch.setattr(Earn, "__eq__", lambda *pair: compared.append(pair) or equal(*pair))
    result = ask({str(number): [Earn(mean=number // 2)] for number in range(100)}, trials=1)
    assert result.branches == 51
    assert len(compared) <= 100


def test_an_action_cannot_inflate_the_price_of_its_own_position():
    breakdown = ask({"buy": [Buy(units=20)]}).actions["buy"].breakdown
    assert breakdown == pytest.approx({"sales": 0, "trade": -200, "stock": 240})


def doubled_cash(balances):
    return 2 * sum(balances.cash[balances.broker].values())


@pytest.mark.parametrize("discount", [1, 0.5])
@pytest.mark.parametrize(
    ("reward", "at_once", "a_timeslot"),
    [("worth", 10, 4), ("cash", -50, 4), ("margin", 10, 6), (doubled_cash, -100, 8)],
)
def test_each_reward_has_its_known_effect_and_a_breakdown_that_adds_up(reward, at_once, a_timeslot, discount):
    action = ask({"a": [Buy(units=5), Earn(mean=4)]}, horizon=3, reward=reward, discount=discount).actions["a"]
    assert action.effect == pytest.approx(at_once + a_timeslot * (1 + discount + discount**2))
    assert sum(action.breakdown.values()) == pytest.approx(action.effect)
    assert action.series[-1] == action.effect


@pytest.mark.parametrize("value", [float("nan"), None])
def test_a_reward_function_must_give_a_number(value):
    with pytest.raises(InputError, match=r"reward: the function gave .* at timeslot 10"):
        ask({"a": []}, reward=lambda balances: value)


def test_the_actual_future_is_one_trial_and_never_decisive():
    origin = Origin()
    result = ask({"a": [Earn(mean=100)]}, origin, futures="actual")
    assert origin.trials == [None, None]
    assert (result.trials, result.best, result.decisive, result.actions["a"].interval) == (1, "a", False, None)


@pytest.mark.parametrize(("mean", "decisive"), [(-5, True), (0, False)])
def test_best_is_null_where_the_baseline_wins_or_ties(mean, decisive):
    result = ask({"a": [Earn(mean=mean)], "nothing": []})
    assert (result.best, result.decisive) == (None, decisive)


@pytest.mark.parametrize("horizon", ["end", 5, 48])
def test_a_horizon_that_reaches_the_end_gives_standings(horizon):
    result = ask({"a": [Earn(mean=4)]}, Origin(last_timeslot=15), horizon=horizon, trials=3)
    assert (result.horizon, result.baseline.win_rate, result.actions["a"].win_rate) == (5, 0, 1)
    assert [cash["me"] - cash["rival"] for cash in result.actions["a"].standings] == pytest.approx([10] * 3)


def test_json_and_frame_hold_the_result():
    result = ask({"much": [Earn(), Buy(units=60)]}, trials=2)
    fields = result.to_dict()
    assert fields == json.loads(result.to_json())
    assert fields["baseline"]["standings"] is None
    assert fields["actions"]["much"]["refused"] == [
        {"trial": trial, "timeslot": 10, "move": 1, "outcome": "partial", "reason": "only 50 on offer"}
        for trial in (0, 1)
    ]
    row = result.to_frame().loc["much"]
    assert (row["effect"], row["low"], row["breakdown.stock"], row["refused"]) == pytest.approx((100, 100, 600, 2))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"broker": "rivall"}, 'broker: "rivall" is not in this game; did you mean "rival"?'),
        ({"timeslot": 11}, "timeslot: is 11, but this snapshot is at 10"),
        ({"horizon": 99}, 'actions["sell"][1].units: nothing can be sold by timeslot 15'),
    ],
)
def test_bad_input_starts_no_branch(fields, message):
    origin = Origin(last_timeslot=15)
    with pytest.raises(InputError, match=re.escape(message)):
        ask({"fine": [], "sell": [Earn(), Buy(units=-1)]}, origin, **fields)
    assert origin.trials == []


def test_a_finished_game_has_nothing_to_evaluate():
    with pytest.raises(InputError, match="timeslot: the game ends at 10"):
        ask({"a": []}, Origin(last_timeslot=10))
