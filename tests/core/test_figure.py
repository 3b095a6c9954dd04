import html

import pytest
from core.toy_market import Earn, ask

from gridfork.branching_env.core import figure


def test_each_timeslots_margin_is_that_of_an_evaluation_that_ends_there():
    actions = {"noisy": [Earn(mean=1e6, spread=0.01)]}
    margins = ask(actions, horizon=4).actions["noisy"].margins
    for horizon, margin in enumerate(margins, 1):
        low, high = ask(actions, horizon=horizon).actions["noisy"].interval
        assert margin == pytest.approx((high - low) / 2, rel=1e-4)
        assert margin > 0
    assert ask(actions, trials=1).actions["noisy"].margins is None


def test_the_plot_shows_each_effect_with_its_interval_and_breakdown():
    result = ask({"up": [Earn(mean=3, spread=1)], "down": [Earn(mean=-1)]}, horizon=4)
    up = result.actions["up"]
    band, line, parts, total = (each for each in result.plot().data if each.name == "up")
    assert line.x == tuple(range(result.timeslot, result.timeslot + 5))
    assert line.y == (0, *up.series)
    assert (band.y[5], band.y[4]) == pytest.approx(up.interval)
    assert dict(zip(parts.x, parts.y, strict=True)) == {name: gain for name, gain in up.breakdown.items() if gain}
    assert total.y[0] + total.error_y.array[0] == pytest.approx(up.interval[1])


def test_of_many_actions_the_leading_ones_are_drawn():
    plot = ask({str(mean): [Earn(mean=mean)] for mean in range(20)}, trials=1, horizon=2).plot()
    assert {each.name for each in plot.data} == {"baseline", *map(str, range(12, 20))}
    assert "8 of 20" in plot.layout.yaxis.title.text


@pytest.mark.parametrize("name", ["<script>", "<b>&amp;</b>", "%{x}", "$x^2$"])
def test_a_name_holds_nothing_that_plotly_would_interpret(name):
    drawn = ask({name: [Earn(mean=1)]}, trials=2, horizon=2).plot().data[-1].name
    assert drawn == figure.text(name)
    assert html.unescape(drawn) == name
    assert not set(drawn) & set("<>%$")
