"""The wholesale task's definitions and the offline market, on files whose answers can be worked out by hand."""

import numpy as np
import pytest
from games import WARM
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.test import parallel_api_test

import gridfork
from gridfork import Buy, InputError, Orders, Sell
from gridfork.branching_env.wholesale import rules

SLOTS = range(360, 460)
FIRST = 384
"""Files have no past prices, so their first day stands in for them."""


def price(delivery, lead):
    return 20 + delivery % 7 + lead


def mean_price(delivery):
    return price(delivery, 12.5)


def write(folder, volume=1e12):
    """Each timeslot, customers use 10 MWh net."""
    prices, usage = folder / "marketprices.csv", folder / "customerusage.csv"
    cells = {slot: ",".join(f"[{volume:.4f} {price(slot, lead):.4f}]" for lead in range(1, 25)) for slot in SLOTS}
    prices.write_text("".join(f"{slot},1,{slot % 24},{cells[slot]}\n" for slot in SLOTS))
    rows = (f"{slot}, homes, 0.0, -12000.5\n{slot}, panels, 2000.5, 0.0\n" for slot in SLOTS)
    usage.write_text("slot, cust, production, consumption\n" + "".join(rows))
    return {"prices": prices, "usage": usage}


@pytest.fixture
def make(tmp_path):
    def make(api="batch", volume=1e12, **options):
        exact = {"forecast_error": 0, "share": 1, "actions": "direct"}
        env = gridfork.make_env("offline", api=api, **write(tmp_path, volume), **exact | options)
        env.reset(seed=0) if api != "sb3" else None
        return env

    return make


def lanes(action):
    return np.tile(action, (24, 1)) if np.ndim(action) else np.full(24, action)


def episode(env, orders):
    """The rewards of one delivery, with `orders` by lead."""
    return [env.step(np.array(orders.get(lead, (0, 0))))[1] for lead in range(24, 0, -1)]


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("actions", ["continuous", "discrete", "direct", "bandit"])
def test_passes_the_libraries_checkers(make, actions):
    check_env(make("gymnasium", actions=actions, forecast_error=0.02), skip_render_check=True)
    parallel_api_test(make("pettingzoo", actions=actions), num_cycles=100)


def test_the_observation_is_forecasts_then_past_prices_then_purchases(make):
    env, scaled = make("gymnasium", observation="raw"), make("gymnasium")
    for mwh in (3, -1):
        action = np.array([mwh, 1000 if mwh > 0 else 0])
        seen, normalised = env.step(action)[0], scaled.step(action)[0]
    assert seen[:24].tolist() == [0] * 21 + [10] * 3
    assert seen[189:192].tolist() == [mean_price(FIRST + each) for each in range(3)]
    assert seen[192:].tolist() == [0] * 22 + [3, -1]
    assert normalised == pytest.approx(seen / np.repeat([100, 200, 100], [24, 168, 24]))


def test_actions_scale_the_need_and_the_last_price(make):
    def order(actions, action):
        env = make(actions=actions)
        return [each[env.newest] for each in env.task.decode(env.blotter, lanes(action))]

    last = mean_price(FIRST)
    assert order("continuous", [-0.5, 0.25]) == pytest.approx([5, 1.25 * last])
    assert order("continuous", [7, -7]) == pytest.approx([20, 0])
    assert order("discrete", 11 * 2 + 6) == pytest.approx([4, 1.2 * last])
    assert order("bandit", 1) == pytest.approx([10, 10 * last])
    assert order("bandit", 0) != order("bandit", 1)


DELIVERY = FIRST + 24
PAID = 6 * price(DELIVERY, 24) + 2 * price(DELIVERY, 1)
RATIO = mean_price(DELIVERY) / (PAID / 8)
MISSES = -0.4 / 24 - sum(range(2, 24)) / 24 - 0.5


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("cost", -PAID - 2 * 5 * mean_price(DELIVERY)),
        ("relative_price", RATIO),
        ("prediction", MISSES),
        ("combined", MISSES + RATIO - 0.2),
        ("balancing", -0.2),
        ("final", RATIO * 0.8 - 0.04),
    ],
)
def test_rewards_for_buying_six_early_and_two_late_of_ten(make, reward, expected):
    rewards = episode(make("gymnasium", reward=reward), {24: (6, 1000), 1: (2, 1000)})
    assert sum(rewards) == pytest.approx(expected)


def test_a_surplus_earns_half_and_a_seller_is_rewarded_for_a_high_price(make):
    bought = 14 * price(DELIVERY, 1)
    assert sum(episode(make("gymnasium"), {1: (14, 1000)})) == pytest.approx(-bought + 2 * mean_price(DELIVERY))
    sold = episode(make("gymnasium", reward="relative_price"), {24: (-1, 0)})
    assert sold[-1] == pytest.approx(price(DELIVERY, 24) / mean_price(DELIVERY))


@pytest.mark.parametrize(
    ("mwh", "times_price", "chance"), [(10, 3, 0.75), (10, 1.4, 0.3), (-20, 0.5, 0.25), (10, 0.9, 0)]
)
def test_an_order_fills_whole_with_the_thesiss_probability(make, mwh, times_price, chance):
    env = make(volume=40)
    prices = price(env.blotter.deliveries, env.blotter.leads)
    action = np.stack([np.full(24, mwh), times_price * prices], axis=1)
    fills = []
    for trial in range(100):
        with env.branch(trial) as branch:
            branch.step(action)
            fills += branch.blotter.held[branch.blotter.leads < 24].tolist()
    assert set(fills) <= {0, mwh}
    assert np.mean(fills) / mwh == pytest.approx(chance, abs=0.03)


def test_forecast_error_compounds_with_the_lead(make):
    env, errors = make(forecast_error=0.1), []
    while not env.over:
        env.step(None)
        errors.append(env.blotter.demand[np.argsort(env.blotter.leads)] / 10 - 1)
    spread = np.std(errors, axis=0)
    assert np.abs(errors)[:, 0].max() <= 0.1
    assert spread[-1] > 3 * spread[0] > 0


def test_branches_are_paired_and_leave_the_environment_alone(make):
    env, twin = (make("gymnasium", volume=40, forecast_error=0.05, actions="bandit") for _ in range(2))
    good, bad, again = env.evaluate([1, 0, 1], trials=6, policy=lambda _: 1)
    assert good == again != bad
    assert env.batch.timeslots == 3 * 6 * 24
    with env.branch(2) as branch:
        assert sum(branch.step(1)[1] for _ in range(24)) == pytest.approx(env.evaluate([1], trials=[2])[0])
    assert [env.step(0)[1] for _ in range(24)] == [twin.step(0)[1] for _ in range(24)]


def test_each_delivery_tries_its_own_action_in_one_branch(make):
    env = make()
    mwh = np.arange(24.0) % 10
    [rewards] = env.evaluate([np.stack([mwh, np.full(24, 1000)], axis=1)], policy=lambda _: np.zeros((24, 2)))
    deliveries = env.blotter.deliveries
    assert rewards == pytest.approx(
        -mwh * price(deliveries, env.blotter.leads) - (10 - mwh) * 5 * mean_price(deliveries)
    )
    assert env.timeslots == 24


def test_the_vector_environment_ends_one_episode_a_step(make):
    env = RecordEpisodeStatistics(make("vector", actions="bandit"))
    env.reset(seed=0)
    for _ in range(30):
        *_, terminated, _, infos = env.step(lanes(1))
    [lane] = np.flatnonzero(terminated)
    assert infos["final_info"]["delivery"][lane] == FIRST + 30
    assert infos["final_info"]["cost"][lane] == pytest.approx(10 * price(FIRST + 30, 24))


def test_evaluate_serves_the_market_as_it_serves_a_game(make):
    market = make().market()
    market.run(24)
    delivery = market.timeslot + 25
    actions = {
        "wait": [
            Buy(at=delivery - 24, delivery=delivery, mwh=1, limit=0, replace=True),
            Buy(at=delivery - 1, delivery=delivery, mwh=10),
        ],
        "dear": [Sell(delivery=delivery - 5, mwh=5, limit=900)],
        "nothing": [],
    }
    result = market.snapshot().evaluate(actions=actions, horizon=30, trials=3)
    assert (result.engine, result.best) == ("offline", "wait")
    assert result.actions["wait"].effect == pytest.approx(10 * (price(delivery, 24) - price(delivery, 1)))
    assert result.actions["nothing"].digests == result.baseline.digests
    assert [each.outcome for each in result.actions["dear"].refused] == ["unfilled"] * 3
    with pytest.raises(InputError, match="is closed at timeslot"):
        market.apply("me", [Buy(delivery=1, mwh=1)])


def test_the_end_gives_the_final_cash_but_no_wins_without_a_rival(make):
    market = make().market()
    market.run(market.last_timeslot - market.timeslot - 5)
    ruin = [Buy(delivery=market.last_timeslot, mwh=50)]
    result = market.snapshot().evaluate(actions={"ruin": ruin}, horizon="end", futures="actual")
    market.run(5)
    assert list(result.baseline.standings) == [pytest.approx(market.cash)]
    assert (result.baseline.win_rate, result.actions["ruin"].win_rate) == (None, None)


def test_a_trader_of_your_own_plays_the_market(make):
    market = make().market(lambda blotter: Orders(np.where(blotter.leads == 1, blotter.need, 0), np.nan))
    market.run(3)
    assert market.cash["me"] == pytest.approx(-10 * sum(price(FIRST + each, 1) for each in (1, 2, 3)))


def test_a_recorded_game_shows_the_prices_and_use_that_its_seat_saw(snapshot, game_id):
    offline = gridfork.make_env("offline", api="batch", games=[game_id], broker="me")
    offline.reset(seed=0)
    while offline.blotter.timeslot < WARM:
        step = offline.step(None)
    with snapshot.branch() as game:
        seen = game.observe("me")
    blotter = offline.blotter
    assert blotter.hour == seen.hour
    assert blotter.past_prices == pytest.approx(seen.past_prices)
    assert step.info["used_mwh"] == pytest.approx(sum(seen.usage_kwh.values()) / 1000)
    cleared = {WARM + lead: (mwh, blotter.cleared_price[lead]) for lead, mwh in enumerate(blotter.cleared_mwh) if mwh}
    assert cleared == seen.clearings


def test_files_as_a_spreadsheet_saves_them_give_the_same_market(tmp_path):
    def played():
        env = gridfork.make_env("offline", api="batch", **files)
        env.reset(seed=0)
        return [env.step(None).rewards.tolist() for _ in range(30)]

    files = write(tmp_path)
    clean = played()
    for path in files.values():
        text = "Game one\n\n" + path.read_text().replace(",", ";").replace("-", "").replace("\n", "\r\n")
        path.write_bytes(text.replace(".", ",").encode("utf-8-sig") if "usage" in path.name else text.encode())
    assert played() == clean


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("prices", "[1000000000000.0000 24.0000]", "24", r"line 1: '24' under 'lead 1' should be a volume and a price"),
        ("prices", "\n400,", "\n399,", r"line 41: '399' under 'slot' comes twice"),
        ("usage", "\n400,", "\n399,", "has no row for timeslot 400"),
        ("usage", "\n4", "\n14", "has no row for timeslot 400"),
        ("usage", "homes", "", "line 2: the empty cell under 'cust' should name a customer"),
        ("usage", "panels", "homes", "line 3: 'homes' under 'cust' comes twice in timeslot"),
        ("usage", "\n400, homes", "\n400, Homes.", "'Homes.' under 'cust' may be 'homes' of line 2"),
        ("usage", "panels", "Total", "line 3: 'Total' under 'cust' may sum up other rows"),
        ("usage", "cust", "who", "has no column 'cust'"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, name, old, new, message):
    files = write(tmp_path)
    files[name].write_text(files[name].read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        gridfork.make_env("offline", **files)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("wholesail", {}, 'did you mean "wholesale"'),
        ("wholesale", {"api": "gym"}, "api: "),
        ("wholesale", {"rewards": "cost"}, 'rewards: is no option.*did you mean "reward"'),
        ("wholesale", {"observation": "normalized"}, 'did you mean "normalised"'),
        ("wholesale", {"observation": lambda blotter: blotter.need}, "should give 24 rows"),
        ("wholesale", {"broker": "you"}, 'broker: "you" is not in this game'),
        ("wholesale", {"start": 5}, "start: should be from 360"),
        ("tariff", {"broker": ["me", "me"]}, "each once"),
        ("tariff", {"scenario": "absent.toml"}, "cannot open absent.toml"),
        ("offline", {}, "games: should name recorded games"),
        ("offline", {"games": "absent"}, "absent"),
        ("offline", {"games": "absent", "forecast_error": 2}, "forecast_error: "),
    ],
)
def test_wrong_options_are_refused_before_anything_starts(name, options, message):
    with pytest.raises(InputError, match=message):
        gridfork.make_env(name, **options)


def test_misuse_is_refused_and_changes_nothing(make):
    env = make("gymnasium", actions="discrete")
    for action, message in [
        (121, "from 0 to 120"),
        (1.5, "whole"),
        (np.nan, "finite"),
        ([1, 2], "shape"),
        ("a", "numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            env.step(action)
    with pytest.raises(InputError, match="at most 1,000"):
        env.evaluate([0] * 1001)
    assert env.batch.blotter.timeslot == FIRST
    for _ in range(24):
        env.step(0)
    with pytest.raises(InputError, match="episode is over"):
        env.step(0)
    env.reset()
    assert env.batch.blotter.timeslot == FIRST + 24
    env.close()
    with pytest.raises(InputError, match="closed"):
        env.step(0)


def test_a_failed_step_leaves_no_half_played_game(make):
    env = make(reward=lambda outcome: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        env.step(None)
    with pytest.raises(InputError, match="call reset"):
        env.step(None)
    env.reset(seed=0)
    assert env.blotter.timeslot == FIRST


def test_the_baseline_bids_ten_times_its_reference_and_asks_a_tenth(make):
    env = make()
    env.step(lanes([12, 1000]))
    orders, last, new = rules.baseline(env.blotter), env.blotter.last_price, env.newest
    assert (orders.mwh[new], orders.limit[new]) == pytest.approx((10, 10 * mean_price(FIRST + 1)))
    assert np.delete(orders.mwh, new) == pytest.approx(-2)
    assert np.delete(orders.limit, new) == pytest.approx(np.delete(last, new))
