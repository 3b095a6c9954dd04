"""Forecasters, on the shared game, which no training saw."""

import copy
import json
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from gridfork import Game, Handover, InputError
from gridfork.agents import forecasting, saved
from gridfork.agents.forecasting.memory import Memory
from gridfork.agents.forecasting.scoring import score
from gridfork.agents.forecasting.tracks import Track, Tracks
from gridfork.agents.forecasting.training import train
from gridfork.agents.thesis import Thesis
from gridfork.branching_env.powertac.observation import Customer
from gridfork.cli import app
from gridfork.workflows import forecasters


@pytest.fixture(scope="module")
def data(game_id):
    return Game.open(game_id).data


@pytest.fixture(scope="module")
def tracks(data):
    return Tracks.of(data)


@pytest.fixture(scope="module")
def observations(data):
    return [observation for observation, _ in data.between(360, 430).observations("me")]


def planted(use, timeslots, history=True):
    """One customer, whose use is a function of the timeslot."""
    start = Memory.of([Customer("mill", "consumption", 1, tuple(use(np.arange(24, 360))) if history else ())])
    kwh = use(np.arange(360, 360 + timeslots)).astype(np.float32)[:, None]
    outlooks = np.full((timeslots, 25, 4), np.nan, np.float32)
    return Tracks("planted", Track(start, range(360, 360 + timeslots), 0, kwh, np.ones_like(kwh), outlooks), {})


def office(timeslot):
    return 10 + 90.0 * (((timeslot - 360) // 24 % 7 < 5) & (timeslot % 24 >= 8))


def test_the_shipped_model_is_30_percent_below_yesterday(tracks):
    scores = score({"learned": forecasting.load()}, [tracks])
    assert scores["market"]["learned"].customer_gain >= 0.3
    assert scores["brokers"]["learned"].customer_gain >= 0.3


def test_the_score_is_the_mean_absolute_error(data, tracks):
    later = data.usage().groupby(["timeslot", "customer"]).kwh.sum().unstack()
    use = data.boot_usage().pivot(index="timeslot", columns="customer", values="kwh").combine_first(later).fillna(0)
    change = use.diff(24)
    misses = np.concatenate([change.loc[origin + 1 : origin + 24] for origin in range(360, data.last - 23, 5)])
    found = score({}, [tracks])["market"]["yesterday"]
    assert found.customer_kwh == pytest.approx(np.abs(misses).mean(), rel=1e-3)
    assert found.total_kwh == pytest.approx(np.abs(misses.sum(axis=1)).mean(), rel=1e-3)


def test_a_seat_gets_the_forecasts_that_were_scored(observations, tracks):
    """A seat cannot see ahead, so neither does the score."""
    seat, scored, track = forecasting.load(), forecasting.load(), tracks.brokers["me"]
    scored.begin(track.start)
    for at, (observation, reading) in enumerate(zip(observations, track.readings(), strict=False)):
        forecasts, members = seat.by_customer(observation), track.served[at + 1]
        scored.read(reading)
        rows = np.flatnonzero(members)
        assert list(forecasts) == [track.start.names[row] for row in rows]
        if len(rows):
            expected = scored.predict(rows) * members[rows, None]
            assert np.array(list(forecasts.values())) == pytest.approx(expected, rel=1e-4, abs=1e-3)
    assert seat(observations[-1]) == pytest.approx(expected.sum(axis=0) / 1000, rel=1e-4)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda forecaster: pickle.loads(pickle.dumps(forecaster))])
def test_a_copy_goes_its_own_way_and_repeats(observations, duplicate):
    original = forecasting.load()
    for observation in observations[:40]:
        original(observation)
    twin, misled = duplicate(original), duplicate(original)
    for observation in observations[40:]:
        wrong = misled(replace(observation, usage_kwh={name: 2 * kwh for name, kwh in observation.usage_kwh.items()}))
    for observation in observations[40:]:
        assert np.array_equal(right := original(observation), twin(observation))
    assert wrong.sum() > 1.2 * right.sum() > 0
    for observation in observations:  # the same game again, with nothing carried over
        again = original(observation)
    assert np.array_equal(again, right)


def test_it_joins_late_and_does_without_weather(observations):
    steady, late = forecasting.load(), forecasting.load()
    for observation in observations:
        expected = steady(observation)
    found = late(replace(observations[-1], weather=None, forecast=()))
    assert found.sum() == pytest.approx(expected.sum(), rel=0.3)


def test_a_seat_with_a_forecaster_branches_exactly(snapshot):
    def seated(policy):
        branch = snapshot.branch()
        branch.apply("me", [Handover(policy=policy)])
        branch.run(10)
        return branch

    with seated("forecasting") as game, seated(Thesis(forecaster=forecasting.load("yesterday"))) as plain:
        assert game.digest != plain.digest
        with game.snapshot() as middle, middle.branch() as branch:
            game.run(20)  # long enough to learn from a forecast of before the snapshot
            branch.run(20)
            assert branch.digest == game.digest


def test_learning_online_mends_a_bias():
    shipped = forecasting.load()
    weights = {**shipped.model.weights, "output.bias": shipped.model.weights["output.bias"] + 0.3}
    biased = replace(shipped.model, weights=weights)
    pair = {
        "on": forecasting.Learned(shipped.settings, biased),
        "off": forecasting.Learned(shipped.settings, biased, 0),
    }
    noisy = planted(lambda t: office(t) + np.random.default_rng(len(t)).normal(size=len(t)), 1000)
    scores = score(pair, [noisy])["market"]
    assert scores["on"].customer_kwh < 0.6 * scores["off"].customer_kwh


@pytest.mark.parametrize("model", ["weather", "dense", "lstm"])
def test_each_model_learns_a_weekend(model, tmp_path):
    def use(timeslot):
        return office(timeslot) + np.random.default_rng(len(timeslot)).normal(size=len(timeslot))

    train([planted(use, 900, history=False)], model, epochs=20).save(tmp_path / "model.npz")
    scores = score({model: forecasting.load(tmp_path / "model.npz")}, [planted(use, 400)])
    assert scores["market"][model].customer_gain > 0.6


def test_the_command_trains_repeatably_and_keeps_no_game(game_id, home, tmp_path):
    def run(*words):
        done = CliRunner().invoke(app, ["train", "forecaster", game_id, "--epochs", "1", "--json", *map(str, words)])
        assert done.exit_code == 0, done.exception
        return json.loads(done.stdout)

    (scenario := tmp_path / "alone.toml").write_text('seed = 1\n[brokers.me]\npolicy = "simple"\n')
    before = set(home.glob("games/*"))
    first = run(
        "--model", "dense", "--out", tmp_path / "a", "--test-games", 1, "--scenario", scenario, "--timeslots", 48
    )
    assert list(first["scores"]["market"]) == ["yesterday", "dense"]
    assert run("--model", "dense", "--out", tmp_path / "b", "--test-games", 0)["scores"] == {}
    assert (tmp_path / "a/dense.npz").read_bytes() == (tmp_path / "b/dense.npz").read_bytes()
    assert set(home.glob("games/*")) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["GAME", "--test", "GAME"], "is trained on too"),
        (["nothing"], "no game has the id"),
        (["--timeslots", "30"], "timeslots: should be at least 48"),
        (["--epochs", "0"], "epochs: should be greater"),
        (["--out", __file__], "out: cannot make the folder"),
    ],
)
def test_the_command_refuses_bad_input_before_it_plays(words, message):
    error = CliRunner().invoke(app, ["train", "forecaster", *words]).exception
    assert isinstance(error, InputError) and message in str(error)


def test_no_seed_is_both_learned_from_and_scored_on():
    def game(seed, data_only=False):
        return SimpleNamespace(id=f"g{seed}", scenario=SimpleNamespace(seed=seed), data_only=data_only)

    plan = SimpleNamespace(games=3, test_games=2)
    assert forecasters._seeds(plan, [game(1_000_000)], [game(1)]) == ([0, 2, 3], [1_000_001, 1_000_002])
    assert forecasters._seeds(plan, [game(0, True)], [game(0, True)])[0] == [0, 1, 2]
    with pytest.raises(InputError, match="g7 has the seed of g7"):
        forecasters._seeds(plan, [game(7)], [game(7)])


def test_loading_names_what_is_wrong(tmp_path):
    with pytest.raises(InputError, match='did you mean "yesterday"'):
        forecasting.load("yesteday")
    shipped = forecasting.load()
    saved.write(
        tmp_path / "odd.npz",
        "forecaster",
        shipped.settings.model_copy(update={"model": "lstm"}),
        shipped.model.arrays(),
    )
    with pytest.raises(InputError, match=r"odd\.npz.*do not fit"):
        forecasting.load(tmp_path / "odd.npz")
