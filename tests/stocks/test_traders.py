"""Training the stock traders, on prices whose best trading is known."""

import numpy as np
import pytest
import tickers

from gridfork import InputError, make_env, stocks

SPLIT = 600


def held_out(players, prices):
    span = {"test": (str(prices.dates[SPLIT + 1]), None)}
    return stocks.backtest(players, prices, periods=span).periods[0].curves


def share_of_optimum(trained, best, prices):
    curves = held_out({"model": trained.actor, "best": best}, prices)
    growth = {name: np.log(each.worth[-1] / each.worth[0]) for name, each in curves.items()}
    assert growth["best"] > 0.1 + abs(growth["buy-and-hold"])
    return growth["model"] / growth["best"]


def train(prices, **options):
    return stocks.train(prices=prices, until=str(prices.dates[SPLIT]), **options)


def test_tdqn_learns_a_planted_cycle():
    days = np.arange(SPLIT + 200)
    rising = days % 8 < 4
    prices = tickers.prices(
        50 * np.exp(np.cumsum(np.where(rising, 1, -1) * np.random.default_rng(0).uniform(0.002, 0.008, len(days))))
    )
    trained = train(prices, timeslots=2500)
    assert share_of_optimum(trained, lambda account: [1 if rising[account.day + 1] else -1], prices) > 0.85


@pytest.mark.parametrize(("branches", "steps"), [(1, 3000), (3, 1500)])
def test_the_multi_stock_dqn_learns_which_of_three_stocks_rises_next(branches, steps):
    cheap = np.arange(SPLIT + 60)[:, None] % 3 == np.arange(3)
    prices = tickers.prices(np.where(cheap, 19.8, 20))
    trained = train(prices, agent="multi", timeslots=steps * branches, episode=60, branches=branches)
    assert share_of_optimum(trained, lambda account: np.where(cheap[account.day], 1, -1), prices) > 0.9


@pytest.mark.parametrize(("agent", "count"), [("tdqn", 1), ("multi", 3)])
def test_a_random_walk_gives_no_edge(agent, count):
    prices = tickers.walk(SPLIT + 3000, count)

    def peek(account):
        ahead = prices.bars[account.day + 1]
        return np.where(ahead[:, 3] > ahead[:, 0], 1, -1)

    trained = train(prices, agent=agent, timeslots=800, cost=0)
    scores = {}
    for name, curve in held_out({"model": trained.actor, "peek": peek}, prices).items():
        returns = np.diff(curve.worth) / curve.worth[:-1]
        scores[name] = returns.mean() / returns.std() * np.sqrt(len(returns))
    assert abs(scores["model"]) < 2.5 < 20 < scores["peek"]


def test_later_prices_change_no_scaler_weight_or_action():
    prices, later = tickers.walk(SPLIT + 200), SPLIT + 100
    options = {"agent": "dueling", "timeslots": 200, "branches": 2, "episode": 600, "network": "dense"}
    own, other = (train(each, **options).actor for each in (prices, tickers.changed_after(prices, SPLIT)))
    assert own.model.weights["input.variance"][-3] > 1000
    for name, values in own.model.weights.items():
        assert (values == other.model.weights[name]).all(), name

    def actions(market):
        env, taken = make_env("stocks", prices=market, api="batch", actions="fraction"), []
        env.reset(0)
        while not env.over:
            taken.append(own(env.observations))
            env.step(taken[-1])
        return np.ravel(taken)

    same = actions(prices) == actions(tickers.changed_after(prices, later))
    assert same[: later - 29].all()
    assert not same[later - 29]


def test_a_saved_dueling_model_sizes_by_state_value(tmp_path):
    prices = tickers.walk(SPLIT + 50)
    trained = stocks.train(tmp_path, prices=prices, agent="dueling", timeslots=28)
    trader, account = stocks.Trader.load(tmp_path), stocks.market(prices).account
    network = trader.actor.model.network
    assert ([each.layers for each in network.streams], network.layers, network.outputs) == ([(200,), (100,)], (200,), 2)
    assert (network.batch_norm, network.dueling) == (True, True)
    (values,) = trained.actor.model(trader.schooling.framing.observe(account)[None])
    assert trader(account) == pytest.approx([np.sign(values[1] - values[0]) / (1 + np.exp(-values.mean()))])
    assert trader.schooling.until == prices.date(30 + int(0.8 * (len(prices.dates) - 31)))
    with pytest.raises(InputError, match=r"since: 2001-06-01 is too early, as .* was trained on days up to"):
        stocks.compare([tmp_path], prices, since="2001-06-01")
    with pytest.raises(InputError, match="prices: the run began with"):
        stocks.train(tmp_path, prices=tickers.changed_after(prices, 100), agent="dueling", resume=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "tqdn"}, 'did you mean "tdqn"'),
        ({"prices": tickers.walk(99, 2)}, 'hold 2 stocks, and "tdqn" trades one'),
        ({"prices": tickers.walk(99, 9), "agent": "multi"}, "allows at most 8"),
        ({"positions": 3}, "positions: should be a multiple of 2"),
        ({"until": "1990-01-01"}, "have no day to trade on"),
        ({"augmnet": []}, 'did you mean "augment"'),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        stocks.train(**{"prices": tickers.walk(99), **options})
