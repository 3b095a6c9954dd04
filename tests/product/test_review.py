"""Reviews of real games."""

import json
import re

import pytest
from browsers import browser  # noqa: F401
from games import WARM
from homes import answer, command
from lxml import html

import gridfork
from gridfork.agents.simple import Simple
from gridfork.branching_env.powertac import terms
from gridfork.branching_env.review.game import decisions

SEAT, JAVA = "<script>", "=1+1"
SEAT_SLIP, JAVA_SLIP = 370, 374


@pytest.fixture(scope="module")
def blundered(criu):
    """A policy makes one blunder itself, and another is applied for a Java broker."""
    splurges = {now: [gridfork.Buy(delivery=now + lead, mwh=150) for lead in (1, 2)] for now in (SEAT_SLIP, JAVA_SLIP)}

    class Careless(Simple):  # local, so that the record holds its code and another process can load it
        def act(self, observation):
            return super().act(observation) + splurges[SEAT_SLIP] * (observation.timeslot == SEAT_SLIP)

    scenario = gridfork.Scenario(
        seed=3, timeslots=18, brokers={SEAT: {"policy": "simple"}, JAVA: {"builtin": "reference"}}
    )
    with gridfork.Game.start(scenario, policies={SEAT: Careless()}) as game:
        game.run_to(JAVA_SLIP)
        game.apply(JAVA, splurges[JAVA_SLIP])
        game.run_to(game.last_timeslot)
    return game.id


@pytest.fixture(scope="module")
def review(blundered):
    with gridfork.Game.open(blundered) as game:
        return game.review(SEAT, seconds=10_000, top=2, trials=4)


def test_a_planted_blunder_ranks_first(review):
    first, second = review.findings
    assert len(review.screened) == review.decisions >= 4
    assert (first.decision.timeslot, first.alternative, first.decisive) == (SEAT_SLIP, "left out those orders", True)
    assert re.fullmatch(r"At timeslot 370 it bought [23]\d\d MWh .* for delivery from 371 to 372", first.decision.did)
    assert first.interval[0] > second.effect


def test_the_report_is_one_file_in_which_names_stay_text(review, tmp_path):
    review.save(tmp_path / "report.html")
    page = html.parse(tmp_path / "report.html").getroot()
    assert page.findtext(".//title").startswith(f"Review of {SEAT} in")
    assert page.find(".//h1").text_content() == f"Review of {SEAT}"
    assert len(page.findall(".//script")) == 2 and not page.xpath("//@src | //link")
    assert "It should have left out those orders." in page.get_element_by_id("finding1").text_content()
    requests = [json.loads(each.text) for each in page.iter("pre")]
    assert requests == [each["request"] for each in review.to_dict()["findings"]]


def test_the_report_draws_its_figures_offline(review, tmp_path, browser):  # noqa: F811
    review.save(tmp_path / "report.html")
    with browser.new_context(offline=True) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("#fan2 .barlayer .point")
        assert page.locator("#overview .legendtext").all_text_contents() == [SEAT, "default broker", JAVA]
        assert not problems


def test_the_command_finds_an_applied_blunder_and_its_request_gives_the_same_effect(blundered, tmp_path):
    report = tmp_path / "report.html"
    found = answer("review", blundered, "--broker", JAVA, "--seconds", 0.1, "--trials", 3, "--out", report)
    (finding,) = found["findings"]
    assert (finding["timeslot"], finding["decisive"], len(finding["request"]["baseline"])) == (JAVA_SLIP, True, 2)
    assert found["report"] == str(report) and html.parse(report).find(".//h1").text_content() == f"Review of {JAVA}"
    with gridfork.Game.open(blundered) as game, game.at(JAVA_SLIP) as snapshot:
        assert snapshot.evaluate(**finding["request"]).actions[finding["alternative"]].effect == finding["effect"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--broker", "=1+2"], 'broker: "=1+2" is not in this game; did you mean "=1+1"?'),
        (["--broker", JAVA, "--seconds", "nan"], "seconds: should be a finite number"),
        (["--broker", JAVA, "--out", "absent/report.html"], "--out: cannot write a file at absent/report.html"),
        (["--broker", JAVA, "--top", "0", "--out", f"{__file__}/a"], f"--out: cannot write a file at {__file__}/a"),
    ],
)
def test_bad_input_is_refused_before_any_play(blundered, words, message):
    done = command("review", blundered, *words)
    assert (done.returncode, done.stderr.strip()) == (2, f"error: {message}")


def test_the_baseline_of_a_decision_is_the_game_as_it_went(blundered):
    with gridfork.Game.open(blundered) as game:
        decision = next(each for each in decisions(game, SEAT) if each.timeslot == SEAT_SLIP)
        with game.at(SEAT_SLIP) as snapshot, snapshot.branch() as branch:
            branch.apply(SEAT, decision.played)
            branch.run(decision.horizon)
            assert branch.digest == game.digest


def test_every_standard_alternative_can_be_asked(game_id):
    names = set()
    with gridfork.Game.open(game_id) as game:
        for broker in ("me", "rival", "hand"):
            for each in decisions(game, broker):
                fields = {"timeslot": each.timeslot, "horizon": each.horizon, "baseline": each.played}
                game.check(gridfork.Request(broker=broker, actions=each.alternatives, **fields))
                names |= each.alternatives.keys()
    kinds = ["MWh more", "MWh less", "early", "late", "limits 20% lower", "prices 20% higher", "not published"]
    kinds += ["revoked it", "replaced it", "published one at", "left out", "half as much"]
    assert [kind for kind in kinds if not any(kind in name for name in names)] == []


def test_a_dearer_tariff_takes_the_place_of_the_real_one(blundered, snapshot):
    def alternative(game, broker, name):
        return next(each.alternatives[name] for each in decisions(game, broker) if name in each.alternatives)

    def prices(origin, broker, moves):
        with origin.branch() as branch:
            branch.apply(broker, moves)
            branch.run(3)
            return [each.price for each in branch.observe(broker).tariffs if each.broker == broker]

    dearer = [pytest.approx(1.2 * Simple().price)]
    with gridfork.Game.open(blundered) as game, game.at(360) as start:
        assert prices(start, SEAT, alternative(game, SEAT, "set its prices 20% higher")) == dearer
    with gridfork.Game.open(snapshot.game) as game:
        moves = alternative(game, "me", "replaced it with one priced 20% higher")
    assert prices(snapshot, "me", [each.model_copy(update={"at": WARM}) for each in moves]) == dearer


@pytest.mark.parametrize(
    "fields",
    [
        {"power": "solar_production", "daily_fee": 0.1, "signup_bonus": 2, "min_duration": 24, "withdrawal_fee": 5},
        {"rates": [{"price": 0.05, "hours": [22, 5]}, {"price": 0.07, "days": [6, 7]}, {"price": 1, "above_kwh": 20}]},
        {"power": "electric_vehicle", "curtail": 0.5, "variable": {"low": 0.04, "high": 0.2, "notice": 2}},
        {"power": "battery_storage", "regulation": {"up": 0.2, "down": 0.05}},
    ],
)
def test_a_tariff_is_replaced_on_the_same_terms(fields):
    def spec(move):
        return terms.tariff(move, "me", lambda: WARM, [], 0).tariff_spec

    original = spec(gridfork.Tariff(price=0.1, **fields))
    assert spec(terms.as_move(original)) == original


def test_of_two_rates_that_overlap_the_later_to_begin_holds():
    spec = terms.tariff(gridfork.Tariff(price=0.1), "me", lambda: WARM, [], 0).tariff_spec
    for price, first, last in ((0.3, 17, 19), (0.2, 7, 22)):
        rate = spec.rates.add(rate=spec.rates[0].rate).rate
        rate.min_value, rate.daily_begin, rate.daily_end = -price, first, last
    again = terms.rates_of(terms.tariff(terms.as_move(spec), "me", lambda: WARM, [], 0).tariff_spec)
    prices = [(rate.daily_begin, -rate.min_value) for rate in again]
    assert prices == [(0, 0.1), (7, 0.2), (17, 0.3), (20, 0.2), (23, 0.1)]
