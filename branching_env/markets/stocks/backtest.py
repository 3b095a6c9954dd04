"""Playing through recorded days, and measuring how that went, after costs."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridfork.branching_env.core.comparison import Measure, Play
from gridfork.branching_env.markets.stocks.account import Player, Terms, buy_and_hold
from gridfork.branching_env.markets.stocks.prices import Prices
from gridfork.branching_env.markets.stocks.tape import Tape
from gridfork.errors import InputError

MEASURES = (
    Measure("return", "Return after costs, %", "higher"),
    Measure("sharpe", "Sharpe ratio", "higher"),
    Measure("drawdown", "Largest drawdown, %", "lower"),
    Measure("turnover", "Turnover, times a year", None),
    Measure("invested", "Invested, %", None),
)
LEAST_DAYS = 5


@dataclass(frozen=True)
class Curve:
    worth: tuple[float, ...]
    """At the close before the first day, and at each day's."""
    figures: Mapping[str, float | None]
    """By measure. An account that never moves has no Sharpe ratio."""


@dataclass(frozen=True)
class Entry:
    """A player, and the stocks that it trades."""

    player: Player
    prices: Prices

    @cached_property
    def tape(self) -> Tape:
        return Tape(self.prices.bars)

    def play(self, days: range, terms: Terms, tick: Callable[[], None] = lambda: None) -> Curve:
        terms.check(self.prices, days[0] - 1, len(self.prices.names) if self.player is buy_and_hold else 1)
        account = terms.open(self.tape, days[0] - 1)
        closes = [(account.worth, account.cash, account.traded)]
        for _ in days:
            account = account.step(self.player(account))
            closes.append((account.worth, account.cash, account.traded))
            tick()
        worth, cash, traded = np.array(closes).T
        returns = worth[1:] / worth[:-1] - 1
        years = (self.prices.date(days[-1]) - self.prices.date(days[0] - 1)).days / 365.25
        spread = returns.std(ddof=1) if len(days) > 1 else 0
        figures = {
            "return": 100 * float(worth[-1] / worth[0] - 1),
            "sharpe": float(returns.mean() / spread * np.sqrt(len(days) / years)) if spread else None,
            "drawdown": 100 * float((1 - worth / np.maximum.accumulate(worth)).max()),
            "turnover": float((np.diff(traded) / worth[:-1]).sum() / years),
            "invested": 100 * float((1 - cash / worth)[1:].mean()),
        }
        return Curve(tuple(worth.tolist()), figures)


def stretches(days: range, count: int) -> list[range]:
    """Of nearly one length, one after another."""
    if len(days) < count * LEAST_DAYS:
        raise InputError(f"prices: have {len(days)} days to test on, too few for {count} stretches of {LEAST_DAYS}")
    edges = [len(days) * each // count for each in range(count + 1)]
    return [days[first:end] for first, end in itertools.pairwise(edges)]


class Stretches:
    """The arena of a comparison. Game k is stretch k, and no two share a day, which would narrow the intervals."""

    measures = MEASURES

    def __init__(self, entries: Mapping[str, Entry], prices: Prices, days: range, games: int, terms: Terms) -> None:
        self._entries, self._terms, self._stretches = entries, terms, stretches(days, games)
        self.contestants, self.steps = list(entries), len(days) // games
        self.title = f"{', '.join(prices.names)} from {prices.dates[days[0]]} to {prices.dates[days[-1]]}"

    @contextmanager
    def open(self, seed: int) -> Iterator[Play]:
        days = self._stretches[seed][: self.steps]
        yield lambda name, tick: self._entries[name].play(days, self._terms, tick).figures
