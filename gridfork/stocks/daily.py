"""Each model's action for the next day. Nothing is traded: a paper account follows the signals, as models need one."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gridfork.agents.learning.actor import FILE
from gridfork.agents.stocks import Trader
from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.markets.stocks import reading
from gridfork.branching_env.markets.stocks.account import Account
from gridfork.branching_env.markets.stocks.backtest import Entry
from gridfork.branching_env.markets.stocks.tape import Tape
from gridfork.errors import InputError
from gridfork.stocks import history
from gridfork.stocks.history import Advice, History, Signal
from gridfork.stocks.playing import Contestants, Lineup

_ROUNDING = 1e-5
"""Two downloads of one adjusted price differ by less than this part of it."""


@dataclass(frozen=True)
class Given:
    signal: Signal
    status: Literal["new", "repeated", "revised"]
    """The latest day's signal is revised where its prices have changed, as after a run before the close."""


def signals(models: Contestants, prices: reading.Source = None) -> list[Given]:
    """For the day after each model's last prices. The history takes all or none, and holds a day only once."""
    lineup = Lineup(models, prices, apart=True)
    for name in lineup.entries.keys() - lineup.traders.keys():
        raise InputError(f"{quoted(name)}: should be a model that `gridfork train stocks` saved")
    with history.opened() as past:
        return [_give(past, _label(name), each, lineup.entries[name]) for name, each in lineup.traders.items()]


def _label(name: str) -> str:
    """Cron and a shell may reach one model by different paths."""
    path = Path(name)
    label = (path.absolute().parent if path.name == FILE else path.absolute()).name.removesuffix(".npz")
    return label.encode(errors="replace").decode()


def _give(past: History, name: str, trader: Trader, entry: Entry) -> Given:
    prices, terms = entry.prices, trader.schooling.terms
    track = hashlib.sha256(json.dumps([trader.fingerprint, prices.names]).encode()).hexdigest()[:16]
    today = prices.date(prices.last)
    earlier = past.latest(track, 2, today.isoformat())
    known = earlier.pop(0) if earlier and earlier[0].date == today else None
    for newest in (each for each in past.latest(track, 1) if each.date > today):
        if known:
            return Given(known, "repeated")
        raise InputError(f"prices: end on {today}, but {quoted(name)} has a signal from {newest.date} already")
    account = terms.open(entry.tape, prices.last)
    if earlier:
        account = _followed(earlier[0], account, entry)
    else:
        terms.check(prices, prices.last)
    orders = trader(account)
    after = account.fill(orders, account.closes).shares
    advice = tuple(
        Advice(
            stock=stock,
            action="buy" if wanted > held else "sell" if wanted < held else "hold",
            shares=abs(wanted - held),
            order=order * (wanted != held),  # or a lower open could fill what the signal called holding
            held=held,
            close=close,
        )
        for stock, order, held, wanted, close in zip(
            prices.names, orders, account.shares, after, account.closes, strict=True
        )
    )
    signal = Signal(
        track=track,
        model=name,
        date=today,
        cash=account.cash,
        worth=account.worth,
        stocks=advice,
        closes_before=tuple(entry.tape.closes(prices.last - 1)),
    )
    if signal != known:
        past.put(signal)
    if known is None:
        return Given(signal, "new")
    return Given(signal, "repeated" if (signal.cash, signal.stocks) == (known.cash, known.stocks) else "revised")


def _followed(last: Signal, blank: Account, entry: Entry) -> Account:
    """The account after the last signal's orders. On days that had no signal, it held."""
    prices = entry.prices
    day = prices.day(last.date)
    if day < 0 or prices.date(day) != last.date:
        raise InputError(
            f"prices: lack {last.date}, the day of the last signal of {quoted(last.model)}; "
            "give prices that have it, or begin a new history under another NAME=FILE"
        )
    cash, shares = last.cash, [each.held for each in last.stocks]
    for stock, (each, close) in enumerate(zip(last.stocks, entry.tape.closes(day), strict=True)):
        if _restated(last, stock, day, entry.tape):  # The holding keeps its value. What makes no whole share is cash.
            shares[stock] = int(each.held * each.close / close + 1e-6)
            cash += max(0.0, each.held * each.close - shares[stock] * close)
    account = blank._replace(day=day, cash=cash, shares=tuple(shares))
    return account.step([each.order for each in last.stocks])._replace(day=prices.last)


def _restated(last: Signal, stock: int, day: int, tape: Tape) -> bool:
    """A split or dividend changes all earlier prices. A signal given before the close had only its own day's wrong."""
    known = [(day, last.stocks[stock].close)]
    if last.closes_before and day:
        known.append((day - 1, last.closes_before[stock]))
    return not any(math.isclose(close, tape.closes(at)[stock], rel_tol=_ROUNDING) for at, close in known)
