"""Pairing by seed, on a market whose true effects are known."""

import random
from contextlib import contextmanager

import pytest
from scipy import stats

from gridfork import InputError
from gridfork.branching_env.core.comparison import Measure, compare
from gridfork.terminal import tables


class Luck:
    """A seed's luck is a thousand times any contestant's edge."""

    title, steps = "A toy", 2
    measures = (Measure("gain", "Gain", "higher"), Measure("cost", "Cost", "lower"))

    def __init__(self, **edges):
        self.edges, self.contestants = edges, list(edges)
        self.opened, self.open_now, self.most_open = [], set(), 0

    @contextmanager
    def open(self, seed):
        def play(name, tick):
            assert seed in self.open_now
            tick()
            if name == "broken" and seed == 3:
                raise KeyError(name)
            tick()
            gain = 1000 * random.Random(seed).gauss() + self.edges[name] + random.Random(f"{seed}{name}").gauss() / 10
            return {"gain": gain, "cost": None if name == "idle" and seed == 1 else 50 + self.edges[name]}

        self.opened.append(seed)
        self.open_now.add(seed)
        self.most_open = max(self.most_open, len(self.open_now))
        try:
            yield play
        finally:
            self.open_now.remove(seed)


def test_pairing_finds_an_edge_that_luck_hides():
    result = compare(Luck(base=0, better=1), range(8))
    base, better = (result.contestants[name]["gain"] for name in ("base", "better"))
    assert better.effect_interval == pytest.approx(stats.ttest_rel(better.values, base.values).confidence_interval())
    assert 0.8 < better.effect_interval[0] < 1 < better.effect_interval[1] < 1.2
    assert better.interval[0] < base.mean < better.interval[1]
    assert base.effect is None
    assert result.contestants["better"]["cost"].relative == pytest.approx(0.02)
    assert result.to_dict()["verdicts"] == {
        "gain": {"best": "better", "decisive": True},
        "cost": {"best": "base", "decisive": True},
    }
    assert result.to_frame().loc[("gain", "better"), "effect"] == better.effect


def test_equals_and_single_games_are_not_decisive():
    assert not compare(Luck(one=0, two=0), range(8)).verdicts["gain"].decisive
    single = compare(Luck(one=0, two=5), [4])
    assert single.contestants["two"]["gain"].effect_interval is None
    assert not single.verdicts["gain"].decisive


def test_a_game_without_a_value_is_not_averaged_away(capsys):
    result = compare(Luck(base=0, idle=-9, **{"[bold]odd": 1}), range(3))
    cost = result.contestants["idle"]["cost"]
    assert (cost.values, cost.mean, cost.effect) == ((41, None, 41), None, None)
    assert result.verdicts["cost"].best == "base"
    tables.print_comparison(result)
    shown = capsys.readouterr().out
    assert "none" in shown and "[bold]odd" in shown and "+2.0%" in shown


def test_each_seed_opens_once_and_few_at_a_time():
    arena, seen = Luck(a=0, b=1, c=2), []
    result = compare(arena, range(21), workers=2, progress=lambda *counts: seen.append(counts))
    assert sorted(arena.opened) == list(range(21))
    assert arena.most_open <= 6 and not arena.open_now
    assert seen[-1] == (126, 126)
    assert result == compare(Luck(a=0, b=1, c=2), range(21), workers=1)


def test_a_failure_is_raised_and_closes_every_seed():
    arena = Luck(base=0, broken=0)
    with pytest.raises(KeyError):
        compare(arena, range(100))
    assert not arena.open_now and len(arena.opened) < 100


def test_it_needs_a_contestant():
    with pytest.raises(InputError, match="contestants: should be from 1"):
        compare(Luck(), range(2))
