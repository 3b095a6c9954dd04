"""The review's search, on the toy market."""

from contextlib import nullcontext

import numpy as np
import pytest
from core.toy_market import Earn, Origin

from gridfork.branching_env.core.evaluate import evaluate
from gridfork.branching_env.core.review import Decision, Effort, search


class Game:
    """Its clock counts the timeslots that branches have played."""

    def __init__(self, seed=0):
        self.seed, self.stops, self.ticks = seed, [], []

    def seek(self, timeslot):
        origin = Origin(self.seed, on_timeslot=self.ticks.append)
        origin.timeslot = timeslot
        self.stops.append(origin)
        return nullcontext(origin)

    def review(self, decisions, seconds=100_000, top=5, trials=8):
        effort = Effort(seconds=seconds, top=top, trials=trials)
        return search(self.seek, "me", decisions, effort, clock=lambda: len(self.ticks))


def decision(timeslot, means=(0, 0, 0), spread=10, horizon=1, subject=None, played=()):
    alternatives = {f"way {luck}": [Earn(mean=mean, spread=spread, luck=luck)] for luck, mean in enumerate(means)}
    return Decision(timeslot, horizon, subject or str(timeslot), f"did {timeslot}", alternatives, played)


def test_worthless_alternatives_are_called_decisive_in_at_most_5_percent_of_reviews():
    reviews = [Game(seed).review([decision(each) for each in range(10, 18)], top=3, trials=4) for seed in range(300)]
    wrong = sum(any(each.decisive for each in review.findings) for review in reviews)
    print(f"{wrong} of {len(reviews)} reviews called a worthless alternative decisive")
    assert wrong <= 0.05 * len(reviews)
    # Screening is fooled by its own choice, and the fresh trials are not.
    assert np.mean([max(each.effect for each in review.screened) for review in reviews]) > 8
    effects = [each.effect for review in reviews for each in review.findings]
    assert len(effects) > 400 and abs(np.mean(effects)) < 0.6


def test_planted_blunders_are_ranked_by_cost_and_reproduced_by_their_requests():
    decisions = [decision(each) for each in range(10, 40)]
    decisions[20], decisions[3] = decision(30, (0, 90, -50)), decision(13, (45, 0, 0))
    game = Game()
    first, second, *rest = game.review(decisions).findings
    assert [(each.decision.timeslot, each.alternative) for each in (first, second)] == [(30, "way 1"), (13, "way 0")]
    assert first.decisive and second.decisive and not any(each.decisive for each in rest)
    with game.seek(30) as origin:
        again = evaluate(origin, first.request).actions["way 1"]
    assert again.effect == first.effect
    assert first.interval[0] < again.interval[0] < 90 < again.interval[1] < first.interval[1]


def test_confirming_sees_no_trial_that_screening_saw():
    game = Game()
    game.review([decision(10, (50, 60))])
    _, *screening, confirming = (set(origin.trials) for origin in game.stops)
    assert confirming == set(range(8))
    assert screening == [{8}, {9, 10}]


def test_a_decision_is_measured_against_the_moves_that_were_played():
    played = [Earn(mean=-70)]
    (finding,) = Game().review([decision(10, (-100, -20), spread=0, played=played)]).findings
    assert (finding.alternative, finding.effect) == ("way 1", pytest.approx(50))
    assert list(finding.request.baseline) == played


def test_one_subject_gives_one_finding_and_no_gain_gives_none():
    same = [decision(each, (each,), spread=0, subject="tariff") for each in (10, 12, 11)]
    findings = Game().review([*same, decision(20, (0, -5), spread=0)]).findings
    assert [each.decision.timeslot for each in findings] == [12]
    assert Game().review([]).findings == []


@pytest.mark.parametrize("seconds", [1000, 3000])
def test_the_time_goes_to_the_first_decisions_in_one_walk_forward(seconds):
    order = np.random.default_rng(0).permutation(range(10, 70)).tolist()
    game = Game()
    review = game.review([decision(each, (5, 5, 5), horizon=10) for each in order], seconds)
    walked = [origin.timeslot for origin in game.stops[1 : len(review.screened) + 1]]
    assert walked == sorted(walked) and set(order[: len(walked) // 2]) <= set(walked)
    assert review.seconds <= seconds and len(walked) < len(order) == review.decisions


def test_with_no_time_at_all_the_first_decision_is_still_confirmed():
    review = Game().review([decision(50, (99,)), decision(10, (99,))], seconds=0.001)
    assert [each.decision.timeslot for each in (*review.screened, *review.findings)] == [50, 50]
