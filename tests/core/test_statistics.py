"""Error rates over many seeded games. Each bound leaves about three standard errors of room."""

from collections import Counter

import numpy as np
import pytest
from core.toy_market import Earn, Origin, ask

from gridfork.branching_env.core import halving, statistics


def noisy(means):
    return {f"a{luck}": [Earn(mean=mean, spread=1, luck=luck)] for luck, mean in enumerate(means)}


def test_an_interval_has_the_tabulated_width():
    assert statistics.interval(np.array([1.0, 2.0, 3.0])) == pytest.approx((-0.4841, 4.4841), abs=1e-4)


def test_intervals_cover_the_true_effect_95_times_in_100():
    results = [ask(noisy([2] * 10), Origin(seed), trials=4) for seed in range(80)]
    intervals = [action.interval for result in results for action in result.actions.values()]
    assert 0.927 < np.mean([low < 2 < high for low, high in intervals]) < 0.973


@pytest.mark.parametrize("means", [[0], [0] * 20, [5, 5, 0]])
def test_a_tie_for_first_place_is_seldom_decisive(means):
    generator, calls = np.random.default_rng(1), []
    for _ in range(2000):
        leader, *rest = sorted([np.zeros(8), *(generator.normal(mean, 1, 8) for mean in means)], key=lambda r: -r.sum())
        calls.append(statistics.decisive(leader, rest))
    assert np.mean(calls) < 0.065


def test_worthless_actions_are_not_decisive_though_their_own_intervals_mislead():
    results = [ask(noisy([0] * 20), Origin(seed), trials=4) for seed in range(40)]
    assert sum(result.actions[result.best].interval[0] > 0 for result in results) > 5
    assert sum(result.decisive for result in results) <= 2


@pytest.mark.parametrize("budget", [None, 120])
def test_a_clear_winner_is_found_and_decisive(budget):
    result = ask(noisy([0, 1, 0, 6, 0, 1, -1]), budget=budget)
    assert (result.best, result.decisive) == ("a3", True)


def test_a_budget_measures_its_winner_without_the_winners_curse():
    plain = [ask(noisy([1] * 8), Origin(seed), trials=4) for seed in range(60)]
    halved = [ask(noisy([1] * 8), Origin(seed), trials=4, budget=36) for seed in range(60)]
    winners = [action for result in halved for action in result.actions.values() if not action.dropped]
    assert np.mean([result.actions[result.best].effect for result in plain]) > 1.5
    assert len(winners) == 60
    assert np.mean([winner.effect for winner in winners]) == pytest.approx(1, abs=0.2)
    assert sum(result.decisive for result in halved) <= 3


def test_a_budget_says_where_its_trials_went():
    origin, calls = Origin(), []
    result = ask(noisy([0, 30, 10, 20]), origin, budget=32, trials=4, progress=lambda *call: calls.append(call))
    assert [(each.selection_trials, each.trials, each.dropped) for each in result.actions.values()] == [
        (2, 2, True),
        (5, 4, False),
        (2, 2, True),
        (5, 4, True),
    ]
    assert Counter(origin.trials) == {0: 3, 1: 3, 2: 3, 3: 3, 4: 5, 5: 5, 6: 3, 7: 3, 8: 3}
    assert (result.branches, calls[-1]) == (31, (31, 31))


@pytest.mark.parametrize("actions", [1, 2, 3, 9])
@pytest.mark.parametrize("spare", [0, 1, 7, 100])
def test_a_budget_is_nearly_spent_and_never_exceeded(actions, spare):
    origin, budget = Origin(), halving.least_budget(actions, 2) + spare
    ask(noisy(range(actions)), origin, budget=budget)
    assert budget - 3 < len(origin.trials) <= budget
