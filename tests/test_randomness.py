"""Keyed draws, fresh futures, and weather that belongs to the future."""

from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
from games import WARM, scenario

from gridfork import Buy, Game, Scenario, Tariff
from gridfork.branching_env.powertac.stage import RULES
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import weather
from gridfork.spy_broker.client import Spy


@contextmanager
def probing(**probe):
    """Adds a Probe to every Step, and collects the draws that had no key."""
    advance, unkeyed = Spy.advance, set()

    def probed(spy, step):
        step.probe.CopyFrom(pb.Probe(**probe))
        turn = advance(spy, step)
        unkeyed.update(turn.unkeyed)
        return turn

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Spy, "advance", probed)
        yield unkeyed


@pytest.fixture(scope="module")
def stock(criu):
    with Game.start(scenario(randomness="stock", brokers={"me": {"policy": "simple"}})) as game:
        game.run(12)
        with game.snapshot() as snapshot:
            yield snapshot


def digest_after(snapshot, timeslots, trial=None, moves=()):
    with snapshot.branch(trial) as branch:
        branch.apply("me", moves)
        branch.run(timeslots)
        return branch.digest


def bodies(observation, kind):
    return [getattr(each, kind) for each in observation.messages if each.HasField(kind)]


def test_extra_draws_on_every_stream_change_no_other_draw(snapshot, digests):
    with probing(burn=3):
        assert digest_after(snapshot, 30) == digests[WARM + 30]


def test_the_same_extra_draws_do_shift_the_stock_streams(stock):
    plain = digest_after(stock, 2)
    with probing(burn=3):
        assert digest_after(stock, 2) != plain


def test_no_draw_lacks_a_key(snapshot):
    powers = ("consumption", "production", "storage", "interruptible_consumption")
    tariffs = [
        Tariff(power=power, price=0.05, signup_bonus=1, rates=[{"price": 0.1, "hours": (8, 20)}]) for power in powers
    ]
    with probing(audit=True) as unkeyed:
        digest_after(snapshot, 30, trial=0, moves=tariffs)
    assert unkeyed == set()


def test_the_audit_finds_the_stock_streams_until_a_trial_keys_them(stock):
    with probing(audit=True) as unkeyed:
        digest_after(stock, 2)
    assert {
        "org.powertac.genco.CpGenco.generateOrders",
        "org.powertac.du.DefaultBrokerService.computeLimitPrice",
    } < unkeyed
    with probing(audit=True) as unkeyed:
        digest_after(stock, 2, trial=0)
    assert unkeyed == set()


def test_a_trade_leaves_the_draws_for_other_deliveries_alone(snapshot):
    """The trade changes how many asks the supplier draws for its delivery, which shifts the stock stream."""

    def later_asks(moves):
        with snapshot.branch(0) as branch:
            branch.apply("hand", moves)
            branch.run(3)
            books = bodies(branch.observe("hand"), "orderbook")
            return {book.timeslot: [(ask.limit_price, ask.mwh) for ask in book.asks] for book in books}

    plain, traded = later_asks([]), later_asks([Buy(delivery=WARM + 8, mwh=150)])
    assert len(plain[WARM + 8]) > len(traded[WARM + 8])
    assert [delivery for delivery in plain if plain[delivery] != traded[delivery]] == [WARM + 8]


@pytest.mark.parametrize("trial", range(3))
def test_a_further_tariff_loses_its_broker_no_customer_when_it_is_first_weighed(snapshot, trial):
    def subscribers(moves):
        with snapshot.branch(trial) as branch:
            branch.apply("me", moves)
            while branch.observe("me").hour % 6 != 2:
                branch.run(1)
            return Counter(branch.observe("me").subscribers)

    plain, offered = subscribers([]), subscribers([Tariff(price=0.1)])
    assert offered > plain


def test_a_game_recorded_under_the_first_rules_replays_under_them(criu, monkeypatch):
    brokers = {"me": {"policy": "simple"}, "rival": {"builtin": "reference"}}
    with monkeypatch.context() as patch:
        patch.setitem(RULES, "randomness", 1)
        with Game.start(Scenario(seed=5, timeslots=40, brokers=brokers)) as game:
            game.run(20)
    with Game.open(game.id, engine="replay") as recorded, recorded.at(380).branch() as branch:
        subscribers = branch.observe("me").subscribers
    assert (sum(subscribers.values()), len(subscribers)) == (33554, 88)  # as those rules gave


@pytest.mark.parametrize("name", ["snapshot", "stock"])
def test_trials_differ_from_each_other_and_from_the_game_and_repeat(name, request):
    origin = request.getfixturevalue(name)
    seen = [digest_after(origin, 3, trial) for trial in (None, 0, 1)]
    assert len(set(seen)) == 3
    assert digest_after(origin, 3, 1) == seen[2]


def test_no_trial_of_a_branch_is_its_own_future(snapshot):
    with snapshot.branch(0) as branch, branch.snapshot() as fork:
        branch.run(3)
        assert digest_after(fork, 3) == branch.digest != digest_after(fork, 3, trial=0)


def test_a_trial_redraws_the_weather_around_the_published_forecast(snapshot):
    temperatures = []
    for trial in range(6):
        with snapshot.branch(trial) as branch:
            forecast = branch.observe("me").forecast[5].temperature
            branch.run(6)
            temperatures.append(branch.observe("me").weather.temperature)
    assert len(set(temperatures)) > 2
    assert np.mean(temperatures) == pytest.approx(forecast, abs=1)


def test_generated_forecasts_are_unbiased_and_blur_with_lead():
    outlook, start = weather.Generated.at(400, 1_255_132_800_000).next(1)
    errors = []
    for key in range(300):
        sky, reports = start, []
        for _ in range(24):
            later, sky = sky.next(key)
            reports.append(later[0, 0])
        errors.append(reports - outlook[1:, 0])
    spread = np.std(errors, axis=0)
    assert np.all(np.abs(np.mean(errors, axis=0)) < 4 * spread / np.sqrt(300) + 0.05)
    assert spread[0] < spread[11] < spread[23] < 2
