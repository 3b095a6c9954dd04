"""Comparing policies on the real server."""

import gc
from pathlib import Path

import pytest
from homes import answer, command

import gridfork
from gridfork import BrokerError, Game, InputError, Scenario
from gridfork.agents.simple import Simple

pytestmark = pytest.mark.usefixtures("own_home")

ALONE = Scenario(seed=1, timeslots=20, brokers={"me": {"policy": "manual"}})


def test_a_contestant_scores_as_in_a_game_of_its_own(criu, own_home):
    cheap = Simple(price=0.1)
    result = gridfork.compare({"usual": "simple", "cheap": cheap, "twin": Simple()}, ALONE, games=1, first_seed=1)
    assert not cheap._offered
    assert result.contestants["twin"]["reward"].effect == 0 != result.contestants["cheap"]["reward"].effect

    with Game.start(ALONE, policies={"me": cheap}, keep=False) as game:
        game.run_to(game.last_timeslot)
        worth, ledger, usage = game.worth["me"], game.data.ledger(), game.data.usage()
        assert not list(own_home.glob("games/*"))
    del game
    gc.collect()
    sold = usage.query("broker == 'me' and kwh > 0").kwh.sum() / 1000
    paid = -ledger.query("broker == 'me' and account in ('wholesale', 'balancing')").amount.sum()
    scores = {measure: summary.mean for measure, summary in result.contestants["cheap"].items()}
    assert scores == pytest.approx({"reward": worth, "sold_mwh": sold, "energy_cost": paid / sold})
    assert sold > 0


def test_the_command_seats_a_java_broker_on_unseen_seeds(tmp_path, own_home):
    (scenario := tmp_path / "alone.toml").write_text('seed = 1\n[brokers.me]\npolicy = "manual"\n')
    result = answer("compare", "reference", "--scenario", scenario, "--games", 1, "--timeslots", 20)
    assert result["seeds"] == [1_000_000]
    assert result["contestants"]["reference"]["sold_mwh"]["mean"] > 0
    assert not list(own_home.glob("games/*"))

    done = command("compare", "simple", "simpel")
    assert done.returncode == 2 and 'did you mean "simple"' in done.stderr and "Traceback" not in done.stderr


def test_a_failure_names_the_contestant_and_the_seed():
    class Broken(gridfork.Policy):
        def act(self, observation):
            raise KeyError("no price")

    with pytest.raises(BrokerError, match=r'no price.*"Broken" on seed 5') as caught:
        gridfork.compare([Broken()], ALONE, games=1, first_seed=5)
    assert isinstance(caught.value.__cause__, KeyError)
    del caught
    gc.collect()


@pytest.mark.parametrize(
    ("contestants", "options", "message"),
    [
        (["simple", "simple"], {}, '"simple" is there twice'),
        ("simple", {}, "contestants: should be a list"),
        ([Simple], {}, "an instance of gridfork.Policy"),
        (["simple", "absent.jar"], {}, r'contestants\["absent.jar"\]: jar: there is no file'),
        ([Path("./absent")], {}, "cannot open .*/absent: No such file"),
        (["simple"], {"broker": "mee"}, 'did you mean "me"'),
        (["simple"], {"games": 0}, "games: should be greater"),
        (["simple"], {"timeslots": 1}, "timeslots: should be greater"),
        (["simple"], {"workers": 0}, "workers: should be at least 1"),
        (["simple"], {"engine": "warp"}, "engine: 'warp'"),
    ],
)
def test_bad_input_is_refused_before_any_game(contestants, options, message):
    with pytest.raises(InputError, match=message):
        gridfork.compare(contestants, **options)
