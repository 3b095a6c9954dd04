"""Putting players on the stock market: for a what-if, a comparison or a backtest."""

import datetime
import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gridfork.agents.learning.actor import Actor
from gridfork.agents.stocks import Trader
from gridfork.branching_env.core import comparison
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.validation import Integer, Number, Record, named, parse, quoted
from gridfork.branching_env.markets.stocks import reading, report
from gridfork.branching_env.markets.stocks.account import CASH, MAX_CASH, PLAYERS, Account, Orders, Player, Terms
from gridfork.branching_env.markets.stocks.backtest import Entry, Stretches
from gridfork.branching_env.markets.stocks.market import StockMarket
from gridfork.branching_env.markets.stocks.prices import WARM_UP, Date, Prices
from gridfork.errors import InputError
from gridfork.workflows.comparing import by_name

Contestant = str | Path | Actor | Player
"""A model or its path, "buy-and-hold", "cash", or a function from an account to its orders."""
Contestants = Sequence[Contestant] | Mapping[str, Contestant]


class _Opening(Terms):
    cash: Annotated[Number, Field(ge=0, le=MAX_CASH)] = CASH
    date: Date | None = None
    shares: dict[str, Annotated[Integer, Field(ge=0, le=10**15)]] = Field(default_factory=dict)


class _Span(Record):
    since: Date | None = None
    until: Date | None = None


class Lineup:
    """Players, and the prices that they meet. Without any given, a model gets the built-in series that it saw.

    All play on the same days, unless they are `apart`: then a model has every day that its own stocks share.
    A stock that nobody trades costs no day.
    """

    def __init__(self, contestants: Contestants, prices: reading.Source, *, apart: bool = False) -> None:
        players = {name: _player(each) for name, each in by_name(contestants).items()}
        if not players:
            raise InputError("contestants: should name at least one player")
        self.traders = {name: each for name, each in players.items() if isinstance(each, Trader)}
        seen = list(dict.fromkeys(stock for each in self.traders.values() for stock in each.schooling.stocks))
        if prices is None and not set(seen) <= set(reading.BUILT_IN):
            raise InputError(f"prices: are needed, for {', '.join(map(quoted, seen))}")
        self._parts = reading.read_apart((seen or None) if prices is None else prices)
        self._stocks = {name: self._choice(name) for name in players}
        self.entries = {
            name: Entry(players[name], (self._joined(stocks) if apart else self.prices).of(stocks))
            for name, stocks in self._stocks.items()
        }

    @functools.cached_property
    def prices(self) -> Prices:
        """Of the stocks that somebody trades."""
        return self._joined([stock for stocks in self._stocks.values() for stock in stocks])

    def terms(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """What is not given is as in the first model's training."""
        usual = next((each.schooling.terms for each in self.traders.values()), Terms())
        return usual.model_dump() | {name: value for name, value in given.items() if value is not None}

    def unseen(self, span: _Span) -> range:
        """The days of the span, which by default begins after all training."""
        since = span.since
        if self.traders:
            name, seen = max(((name, each.schooling.until) for name, each in self.traders.items()), key=lambda x: x[1])
            if since is not None and since <= seen:
                raise InputError(f"since: {since} is too early, as {quoted(name)} was trained on days up to {seen}")
            if self.prices.day(seen) == self.prices.last:
                raise InputError(
                    f"prices: end on {self.prices.dates[-1]}, and {quoted(name)} was trained on days up to {seen}; "
                    "give later prices, or train until an earlier date"
                )
            since = since or seen + datetime.timedelta(1)
        return self.prices.days(since, span.until)

    def _choice(self, name: str) -> Sequence[str]:
        """A player that is no model trades every stock."""
        offered = Prices.names_of(self._parts)
        try:
            return self.traders[name].choose(offered) if name in self.traders else offered
        except InputError as error:
            raise InputError(f"{quoted(name)}: {error}") from None

    def _joined(self, stocks: Sequence[str]) -> Prices:
        wanted = set(stocks)
        kept = ((each, [name for name in each.names if name in wanted]) for each in self._parts)
        return Prices.join([each.of(names) for each, names in kept if names])


def market(prices: reading.Source = None, player: Contestant = "cash", **opening: Any) -> StockMarket:
    """An account that opens at the close of `date`, or of the last day, with `cash`, `shares` by stock and a `cost`."""
    lineup = Lineup({"player": player}, prices)
    entry, asked = lineup.entries["player"], parse(_Opening, lineup.terms(opening), "options")
    own = entry.prices
    day = own.last if asked.date is None else own.day(asked.date)
    if day < WARM_UP or (asked.date and asked.date > own.date(own.last)):
        raise InputError(f"date: should be from {own.dates[WARM_UP]} to {own.dates[-1]}, not {asked.date}")
    for name in asked.shares:
        named("shares", name, dict.fromkeys(own.names))
    account = asked.open(entry.tape, day)._replace(shares=tuple(asked.shares.get(each, 0) for each in own.names))
    if not account.worth:
        raise InputError("cash: should be above 0 where there are no shares")
    return StockMarket(own, account._replace(deposit=account.worth), entry.player)


def evaluate(
    player: Contestant, request: Mapping[str, Any], prices: reading.Source = None, progress: Progress | None = None
) -> Result:
    """A request as a file holds it, which may also have the keys of `market`."""
    if not isinstance(request, Mapping) or "progress" in request:
        raise InputError("request: should be an object with a request's keys")
    fields = dict(request)
    opening = {name: fields.pop(name) for name in _Opening.model_fields if name in fields}
    return market(prices, player, **opening).snapshot().evaluate(progress=progress, **fields)


def compare(
    contestants: Contestants,
    prices: reading.Source = None,
    *,
    games: int = 8,
    since: datetime.date | str | None = None,
    until: datetime.date | str | None = None,
    cash: float | None = None,
    cost: float | None = None,
    progress: Progress | None = None,
) -> comparison.Comparison:
    """Cuts the days that no model saw into `games` stretches, and pairs each contestant with the first on them."""
    seeds, lineup = comparison.Seeds(games=games, first_seed=0), Lineup(contestants, prices)
    days, terms = lineup.unseen(_span(since, until)), Terms(**lineup.terms({"cash": cash, "cost": cost}))
    arena = Stretches(lineup.entries, lineup.prices, days, seeds.games, terms)
    return comparison.compare(arena, seeds.all, progress=progress, workers=1)


def backtest(
    models: Contestants,
    prices: reading.Source = None,
    *,
    periods: Mapping[str, Iterable[datetime.date | str | None]] | None = None,
    cash: float | None = None,
    cost: float | None = None,
    progress: Progress | None = None,
) -> report.Backtest:
    """Plays models beside buy-and-hold. `periods` holds first and last dates by name: by default, typical ones."""
    lineup = Lineup(models, prices)
    spans = {}
    for name, dates in (periods or {}).items():
        try:
            if len(pair := list(dates)) != 2:
                raise InputError("should have a first and a last date")
            spans[name] = lineup.unseen(_span(*pair))
        except InputError as error:
            raise InputError(f"periods[{quoted(name)}]: {error}") from None
    spans = spans or report.typical(lineup.prices, lineup.unseen(_Span()))
    terms = Terms(**lineup.terms({"cash": cash, "cost": cost}))
    return report.backtest(lineup.entries, lineup.prices, spans, terms, progress)


def _span(since: object, until: object) -> _Span:
    return parse(_Span, {"since": since, "until": until}, "dates")


def _player(contestant: Contestant) -> Player:
    if isinstance(contestant, str) and contestant in PLAYERS:
        return PLAYERS[contestant]
    if isinstance(contestant, str | Path | Actor):
        return Trader.load(contestant)
    if not callable(contestant):
        raise InputError(f'a player should be a model, "buy-and-hold", "cash" or a function, not {contestant!r}')
    return contestant if isinstance(contestant, Trader) else _Checked(contestant)


class _Checked:
    """A user's function, whose orders may be anything."""

    def __init__(self, player: Player) -> None:
        self._player = player

    def __call__(self, account: Account) -> Orders:
        orders = np.asarray(self._player(account))
        if orders.shape != (len(account.shares),) or orders.dtype.kind not in "biuf" or not (abs(orders) <= 1).all():
            raise InputError(f"a player should give {len(account.shares)} orders from -1 to 1, not {orders}")
        return [float(each) for each in orders]
