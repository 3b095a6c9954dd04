"""The stock market: its arithmetic, its branches, and that nothing in it looks ahead."""

import numpy as np
import pytest
import tickers
from gymnasium.utils.env_checker import check_env

from gridfork import InputError, make_env, stocks

THREE = tickers.walk(400, 3)
ONE = THREE.of(["A"])
DAY = 200


def test_orders_fill_at_the_next_open_with_costs_and_sales_come_first():
    prices = tickers.prices([[10, 20, 50]] * 31 + [[12, 20, 40], [12, 30, 40]], gaps=np.log([1.1, 1, 1]))
    env = make_env("stocks", prices=prices, cash=1000, cost=0.01)
    assert env.action_space.n == 27
    assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 10, 20, 50, 10_000]
    observation, reward, *_ = env.step(int("212", 3))  # 500 each: 45 at 11, and 9 at 50
    cash = 1000 - 1.01 * (45 * 11 + 9 * 50)
    np.testing.assert_allclose(observation, [450, 0, 90, 12, 20, 40, 10 * cash], rtol=1e-6)
    assert reward == pytest.approx(cash + 45 * 12 + 9 * 40 - 1000)
    observation, _, terminated, truncated, info = env.step(int("021", 3))  # 45 at 13.2 pay for 31 at 20
    cash += 0.99 * 45 * 13.2 - 1.01 * 31 * 20
    assert observation[:3].tolist() == [0, 310, 90]
    assert (terminated, truncated, info["worth"]) == (False, True, pytest.approx(cash + 31 * 30 + 9 * 40))


def test_the_position_sizer_trades_in_even_steps():
    env = make_env("stocks", prices=tickers.prices([100] * 40), cost=0, positions=4)
    env.reset(seed=0)
    assert [env.step(action)[0][-1] for action in (2, 2, 1, 3, 0)] == [50, 75, 37, 100, 0]


@pytest.mark.parametrize(
    "options", [{"prices": THREE}, {"prices": ONE, "days": 50, "augment": ["shift", "filter", "noise"]}]
)
def test_gymnasium_accepts_it(options):
    check_env(make_env("stocks", **options), skip_render_check=True)


def seen(prices, **options):
    env = make_env("stocks", prices=prices, api="batch", observation="indicators", lanes=8, **options)
    rng, rows = np.random.default_rng(0), [env.reset(0)]
    while not env.over:
        rows.append(env.step(rng.integers(27, size=8)).observations)
    return np.array(rows)


@pytest.mark.parametrize("augment", [[], ["shift", "filter", "noise"]])
def test_later_prices_change_no_observation(augment):
    own, other = (seen(each, augment=augment) for each in (THREE, tickers.changed_after(THREE, DAY)))
    same = (own == other).all(axis=(1, 2))
    assert same.tolist() == [day <= DAY for day in range(30, 400)]


def test_augmentation_varies_episodes_and_keeps_them_finite():
    plain = seen(THREE)[0, 0]
    for kind in ("shift", "filter", "noise"):
        varied = seen(THREE, augment=[kind], days=369)
        assert np.isfinite(varied).all()
        assert (varied[-1] != seen(THREE)[-1]).any()
    assert (seen(THREE, augment=["noise"])[0, 0] == plain).all()


def test_no_augmentation_gives_a_random_walk_a_trend_to_trade():
    options = {"lanes": 32, "days": 400, "cost": 0, "reward": "return", "augment": ["shift", "filter", "noise"]}
    env, rewards = make_env("stocks", prices=tickers.walk(3000), api="batch", **options), []
    env.reset(0)
    while not env.over:
        last_return = env.observations[:, 19]
        rewards.append(env.step(last_return > 0).rewards)
    assert abs(np.mean(rewards)) < 0.03  # Trading at the filtered prices would earn 0.07% a day.


def test_indicators_are_finite_where_nothing_trades():
    still = tickers.prices([7.1] * 40)
    still.bars[..., 4] = 0
    assert np.abs(make_env("stocks", prices=still).reset(seed=0)[0][:-3]).max() < 1e-3


def test_a_branch_is_exact_and_leaves_its_parent_alone():
    env = make_env("stocks", prices=THREE)
    env.reset(seed=0)
    env.step(26)
    exact, fresh, paired, other = env.branch(), env.branch(1), env.branch(1), env.branch(2)
    rewards = [[each.step(13)[1] for _ in range(5)] for each in (exact, fresh, paired, other, env)]
    assert rewards[0] == rewards[4] != rewards[1] == rewards[2] != rewards[3]


ACTIONS = {
    "sell": [{"type": "sell", "stock": "A"}],
    "buy": [{"type": "buy", "stock": "B", "shares": 10}],
    "nothing": [],
}


def ask(prices, **fields):
    opening = {"date": str(THREE.dates[DAY]), "shares": {"A": 100}}
    return stocks.evaluate("cash", {"actions": ACTIONS, "horizon": 10, **opening, **fields}, prices)


def test_hindsight_is_the_arithmetic_of_the_recorded_prices():
    result, bought, worth = ask(THREE, futures="actual"), THREE.bars[DAY + 1, 1, 0], THREE.bars[DAY + 10, 1, 3]
    expected = {"A shares": 0, "B shares": 10 * (worth - bought), "C shares": 0, "costs": -0.01 * bought}
    assert result.actions["buy"].breakdown == pytest.approx(expected)
    assert result.actions["nothing"].effect == 0
    assert result.actions["nothing"].digests == result.baseline.digests != result.actions["buy"].digests


def test_fresh_futures_know_nothing_of_the_recorded_one():
    result = ask(THREE)
    assert result == ask(tickers.changed_after(THREE, DAY)) == ask(THREE.through(DAY))
    assert len(set(result.baseline.rewards)) == 8
    assert len(set(np.round(result.actions["sell"].rewards, 6))) > 1


def test_a_fraction_is_not_a_share_off_by_rounding():
    market = stocks.market(tickers.prices([100] * 40), date="2001-02-13", cost=0, shares={"A": 100})
    for kind, fraction, held in (("buy", 0.57, 157), ("sell", 57 / 157, 100), ("sell", 0.07, 93)):
        market.apply("me", [{"type": kind, "fraction": fraction}])
        market.run(1)
        assert market.account.shares == (held,)


def test_an_account_may_open_with_shares_alone():
    assert ask(THREE, cash=0).actions["sell"].effect == pytest.approx(ask(THREE).actions["sell"].effect)
    with pytest.raises(InputError, match="cash: should be above 0 where there are no shares"):
        ask(THREE, cash=0, shares={})


def test_there_is_no_game_to_win():
    result = ask(THREE, futures="actual", horizon="end")
    assert {(each.standings, each.win_rate) for each in (result.baseline, *result.actions.values())} == {(None, None)}


def test_it_neither_borrows_nor_sells_short():
    moves = [{"type": "sell", "stock": "B"}, {"type": "buy", "stock": "C", "shares": 10**6, "at": DAY + 2}]
    refused = ask(THREE, futures="actual", actions={"much": moves}).actions["much"].refused
    assert [(each.timeslot, each.move, each.outcome) for each in refused] == [
        (DAY, 0, "unfilled"),
        (DAY + 2, 1, "partial"),
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"actions": {"a": [{"type": "buy"}]}}, r'actions\["a"\]\[0\].stock: is required'),
        ({"actions": {"a": [{"type": "buy", "stock": "D"}]}}, '"D" is unknown'),
        ({"actions": {"a": [{"type": "buy", "stock": "A", "at": 5}]}}, "at: should be a timeslot from 200 to 209"),
        ({"date": "2001-01-05"}, "date: should be from 2001-02-12"),
        ({"date": "3/4/2001"}, "date: should be a date such as"),
        ({"date": None, "futures": "actual"}, "the prices end here"),
        ({"cost": -1}, "cost: should be greater"),
    ],
)
def test_a_wrong_request_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        ask(THREE, **fields)


def test_a_backtests_figures_are_those_of_its_curve():
    prices = tickers.prices([100] * 31 + [110, 88, 99, 121])
    (period,) = stocks.backtest({"idle": "cash"}, prices, cost=0).periods
    held, returns, years = period.curves["buy-and-hold"], np.array([0.1, -0.2, 0.125, 2 / 9]), 4 / 365.25
    assert held.worth == (10_000, 11_000, 8_800, 9_900, 12_100)
    sharpe = returns.mean() / returns.std(ddof=1) * np.sqrt(4 / years)
    expected = {"return": 21, "sharpe": sharpe, "drawdown": 20, "turnover": 1 / years, "invested": 100}
    assert held.figures == pytest.approx(expected)
    assert period.curves["idle"].figures["sharpe"] is None


def test_buy_and_hold_never_leaves_a_stock_out_silently():
    with pytest.raises(InputError, match='cash: 10,000 in 3 equal parts buys no share of "C", at 4,000'):
        stocks.backtest(["cash"], tickers.prices([[10, 20, 4000]] * 40))


def test_the_typical_periods_are_what_they_are_called():
    moves = [[0] * 31, [0.001] * 252, [0.03, -0.03] * 126, [-0.002] * 252, [0.002] * 252]
    prices = tickers.prices(100 * np.exp(np.cumsum(np.concatenate(moves))))
    starts = {each.name: each.dates[1] for each in stocks.backtest(["cash"], prices).periods}
    places = {"rising": 3, "falling": 2, "volatile": 1, "all": 0}
    assert starts == {name: str(prices.dates[31 + 252 * place]) for name, place in places.items()}


def test_compare_pairs_players_on_stretches_that_share_no_day():
    prices = tickers.prices(100 * 1.001 ** np.arange(431))
    days = []
    result = stocks.compare({"held": "buy-and-hold", "out": lambda account: days.append(account.day) or [0]}, prices)
    assert sorted(days) == list(range(30, 430))
    assert (result.verdicts["return"].best, result.verdicts["return"].decisive) == ("held", True)
    with pytest.raises(InputError, match="should give 1 orders from -1 to 1"):
        stocks.compare([lambda account: [np.nan]], prices)
    with pytest.raises(InputError, match='cash: 50 buys no share of "A"'):
        stocks.compare(["buy-and-hold"], prices, cash=50)
