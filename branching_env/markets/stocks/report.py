"""Equity curves beside buy-and-hold's, over a rising, a falling and a volatile period."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gridfork.branching_env.core import figure, page
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.markets.stocks.account import BUY_AND_HOLD, Terms, buy_and_hold
from gridfork.branching_env.markets.stocks.backtest import LEAST_DAYS, Curve, Entry, stretches
from gridfork.branching_env.markets.stocks.prices import CLOSE, Prices
from gridfork.files import drafts

HEADERS = ("Player", "Return, %", "Sharpe", "Drawdown, %", "Turnover", "Invested, %")

_YEAR = 252
_FORMATS = {"return": "+,.1f", "sharpe": ".2f", "drawdown": ".1f", "turnover": ".1f", "invested": ".0f"}


@dataclass(frozen=True)
class Period:
    name: str
    dates: tuple[str, ...]
    """One for each entry of a curve: the day before the first, and each day."""
    curves: Mapping[str, Curve]
    """By player, with buy-and-hold first."""

    @property
    def title(self) -> str:
        return f"{self.name}: {self.dates[1]} to {self.dates[-1]}"

    @property
    def rows(self) -> list[list[str]]:
        return [
            [name, *("none" if each is None else format(each, _FORMATS[key]) for key, each in curve.figures.items())]
            for name, curve in self.curves.items()
        ]


@dataclass(frozen=True)
class Backtest:
    stocks: tuple[str, ...]
    cash: float
    cost: float
    periods: tuple[Period, ...]

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(json.dumps(asdict(self), allow_nan=False))
        return fields

    def save(self, path: str | Path) -> None:
        """As one HTML page, which holds its own scripts and data."""
        figures = {
            f"period{number}": equity({name: (each.dates, curve.worth) for name, curve in each.curves.items()})
            for number, each in enumerate(self.periods)
        }
        text = page.render(str(__package__), "report.html", figures, backtest=self, headers=HEADERS)
        with drafts.replacing(Path(path)) as file:
            file.write(text.encode(errors="replace"))


def typical(prices: Prices, days: range) -> dict[str, range]:
    """The best and the worst year of the stocks themselves, the wildest of the rest, and all days.

    Fewer than three years are cut in three. No period is called rising or falling unless it was.
    """
    if len(days) < 3 * LEAST_DAYS:
        return {"all": days}
    left = {}
    for each in stretches(days, max(3, round(len(days) / _YEAR))):
        closes = prices.bars[each[0] - 1 : each[-1] + 1, :, CLOSE]
        left[each] = np.diff(np.log((closes / closes[0]).mean(axis=1)))
    worst, *middle, best = sorted(left, key=lambda each: left[each].sum())
    return {
        "rising" if left[best].sum() > 0 else "strongest": best,
        "falling" if left[worst].sum() < 0 else "weakest": worst,
        "volatile": max(middle, key=lambda each: left[each].std()),
        "all": days,
    }


def backtest(
    entries: Mapping[str, Entry], prices: Prices, periods: Mapping[str, range], terms: Terms, progress: Progress | None
) -> Backtest:
    """Every period opens a new account. Each set of stocks that somebody trades gets a buy-and-hold of its own."""
    sets = {each.prices.names: each.prices for each in entries.values()}
    baselines = {
        BUY_AND_HOLD + f" {', '.join(names)}" * (len(sets) > 1): Entry(buy_and_hold, each)
        for names, each in sets.items()
    }
    players, played = baselines | dict(entries), itertools.count(1)

    def play(entry: Entry, days: range) -> Curve:
        curve = entry.play(days, terms)
        if progress:
            progress(next(played), len(players) * len(periods))
        return curve

    found = (
        Period(
            name,
            tuple(map(str, prices.dates[days[0] - 1 : days[-1] + 1])),
            {player: play(entry, days) for player, entry in players.items()},
        )
        for name, days in periods.items()
    )
    return Backtest(prices.names, terms.cash, terms.cost, tuple(found))


def equity(curves: Mapping[str, tuple[Sequence[str], Sequence[float]]]) -> figure.Figure:
    """Each player's worth by date."""
    colours, dashes = itertools.cycle(figure.COLOURS), itertools.cycle(["dash", "dot", "dashdot"])
    traces = [
        {
            "type": "scatter",
            "mode": "lines" if len(dates) > 20 else "lines+markers",
            "name": figure.label(name),
            "x": list(dates),
            "y": np.round(worth, 2).tolist(),
            "line": {"color": figure.GREY, "dash": next(dashes), "width": 1.5}
            if name.startswith(BUY_AND_HOLD)
            else {"color": next(colours), "width": 1.5},
            "hovertemplate": "%{y:,.0f} on %{x|%Y-%m-%d}",
        }
        for name, (dates, worth) in curves.items()
    ]
    layout = figure.LAYOUT | {
        "height": 340,
        "margin": {"l": 56, "r": 16, "t": 16, "b": 40},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": figure.AXIS | {"type": "date"},
        "yaxis": figure.AXIS | {"title": {"text": "Worth"}, "tickformat": ",.0f"},
    }
    return {"data": traces, "layout": layout}
