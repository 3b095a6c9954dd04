"""The stock market behind the market protocol, so that `evaluate` serves it."""

import copy
import datetime
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from gridfork.branching_env.core import request as core
from gridfork.branching_env.core.evaluate import Progress, check_broker, evaluate
from gridfork.branching_env.core.market import Accounts, Refusal
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.validation import Integer, Number, Record, named, parse, quoted
from gridfork.branching_env.markets.stocks.account import Account, Player
from gridfork.branching_env.markets.stocks.prices import Prices
from gridfork.errors import InputError

BROKER = "me"
ENGINE = "stocks"
MAX_AHEAD = 2520
"""How many days a fresh future may run beyond the prices' last."""


class Move(Record):
    """An order for the open that follows timeslot `at`, by default the next."""

    type: Literal["buy", "sell"]
    stock: str | None = None
    """It may be left out where there is only one."""
    shares: Annotated[Integer, Field(ge=1, le=10**15)] | None = None
    fraction: Annotated[Number, Field(gt=0, le=1)] | None = None
    """Of the cash to spend, or of the shares to sell. With neither this nor `shares`, all."""
    at: Integer | None = None

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.shares and self.fraction:
            raise ValueError("should have shares or fraction, not both")
        return self


Request = core.Request[Move]

_MOVES: TypeAdapter[tuple[Move, ...]] = TypeAdapter(tuple[Move, ...])
_DAYS: TypeAdapter[int] = TypeAdapter(Integer)


@dataclass(frozen=True)
class Books:
    names: Sequence[str]
    account: Account

    @property
    def cash(self) -> Accounts:
        return self._with(self.account.proceeds)

    def worth(self, marks: Self) -> Accounts:
        """No trade moves a price, so the baseline's are its own."""
        return self._with([sum(each) for each in zip(self.account.proceeds, self.account.values, strict=True)])

    def _with(self, amounts: Sequence[float]) -> Accounts:
        stocks = {f"{name} shares": amount for name, amount in zip(self.names, amounts, strict=True)}
        return {BROKER: stocks | {"costs": -self.account.cost * self.account.traded}}


class StockMarket:
    """One broker, "me", whose account a player trades. Moves are filled after the player's orders, at the same open."""

    brokers = (BROKER,)

    def __init__(self, prices: Prices, account: Account, player: Player) -> None:
        self.prices, self.account, self._player = prices, account, player
        self.digest = ""
        self.refused: tuple[Refusal, ...] = ()
        self._scheduled: Mapping[int, tuple[tuple[int | None, Move], ...]] = {}
        """By timeslot, with each move's number."""
        self._given = 0

    @property
    def timeslot(self) -> int:
        return self.account.day

    @property
    def last_timeslot(self) -> int:
        return len(self.account.tape.bars) - 1

    @property
    def date(self) -> datetime.date | None:
        """None on a fresh future beyond the prices' last day."""
        return self.prices.date(self.timeslot) if self.timeslot <= self.prices.last else None

    @property
    def books(self) -> Books:
        return Books(self.prices.names, self.account)

    def apply(self, broker: str, moves: Sequence[Move | Mapping[str, Any]]) -> None:
        check_broker("broker", broker, self.brokers)
        parsed, scheduled = parse(_MOVES, moves, "moves"), dict(self._scheduled)
        _check(parsed, self.prices.names, self.timeslot, self.last_timeslot, "moves")
        for number, move in enumerate(parsed, self._given):
            at = self.timeslot if move.at is None else move.at
            scheduled[at] = (*scheduled.get(at, ()), (number, move))
        self._scheduled, self._given = scheduled, self._given + len(parsed)

    def run(self, timeslots: int) -> None:
        if not 0 <= (days := parse(_DAYS, timeslots, "timeslots")) <= (left := self.last_timeslot - self.timeslot):
            raise InputError(f"timeslots: should be from 0 to {left}, not {timeslots}")
        for _ in range(days):
            due = self._scheduled.get(self.timeslot, ())
            self.account = self.account.step(self._player(self.account))
            for number, move in due:
                self._fill(number, move)
            facts = self.digest, self.account.cash, self.account.shares, self.account.closes
            self.digest = hashlib.sha256(repr(facts).encode()).hexdigest()

    def snapshot(self) -> StockSnapshot:
        return StockSnapshot(self._fork(self.account), self.last_timeslot)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """It owns nothing."""

    def _fork(self, account: Account) -> Self:
        twin = copy.copy(self)
        twin.account, twin._player, twin._given, twin.refused = account, copy.deepcopy(self._player), 0, ()
        twin._scheduled = {at: tuple((None, move) for _, move in due) for at, due in self._scheduled.items()}
        return twin

    def _fill(self, number: int | None, move: Move) -> None:
        before, sign = self.account, 1 if move.type == "buy" else -1
        stock, opens = self.prices.names.index(move.stock) if move.stock else 0, before.tape.opens(before.day)
        if move.shares:
            self.account = before.trade(stock, sign * move.shares, opens[stock])
        else:
            orders = [sign * (move.fraction or 1.0) * (each == stock) for each in range(len(opens))]
            self.account = before.fill(orders, opens)
        filled = abs(self.account.shares[stock] - before.shares[stock])
        if number is not None and filled < (move.shares or 1):
            reason = f"the cash bought {filled:,} shares" if sign > 0 else f"the account held {filled:,} shares"
            self.refused += (Refusal(before.day - 1, number, "partial" if filled else "unfilled", reason),)


class StockSnapshot:
    """A fresh future is drawn from the days up to it, so it knows nothing of the recorded one."""

    engine = ENGINE
    brokers = StockMarket.brokers

    def __init__(self, market: StockMarket, last_timeslot: int) -> None:
        self._market = market
        self.game, self.timeslot, self.last_timeslot = ", ".join(market.prices.names), market.timeslot, last_timeslot

    def check(self, broker: str, moves: Sequence[Move], until: int) -> None:
        _check(moves, self._market.prices.names, self.timeslot, until)

    def branch(self, trial: int | None = None) -> StockMarket:
        account = self._market.account
        if trial is not None:
            account = account._replace(tape=account.tape.redrawn(account.day, self.last_timeslot - account.day, trial))
        return self._market._fork(account)

    def evaluate(self, *, progress: Progress | None = None, **fields: Any) -> Result:
        """Takes a request's fields as keywords. Fresh futures may run beyond the prices' last day."""
        request, origin = parse(Request, {"broker": BROKER, **fields}, "request"), self
        if request.futures == "fresh" and request.horizon != "end":
            last = min(self.timeslot + request.horizon, self.last_timeslot + MAX_AHEAD)
            origin = StockSnapshot(self._market, last)
        elif self.timeslot == self.last_timeslot:
            raise InputError("date: the prices end here; choose an earlier one, or fresh futures and a horizon in days")
        result = evaluate(origin, request, progress=progress, workers=1)
        # Standings are the cash at a game's end, and here shares are not cashed in.
        return replace(
            result,
            baseline=replace(result.baseline, standings=None),
            actions={name: replace(each, standings=None) for name, each in result.actions.items()},
        )


def _check(moves: Sequence[Move], names: Sequence[str], now: int, until: int, field: str = "") -> None:
    for place, move in enumerate(moves):
        if move.stock is not None:
            named(f"{field}[{place}].stock", move.stock, dict.fromkeys(names))
        elif len(names) > 1:
            raise InputError(f"{field}[{place}].stock: is required; there are {', '.join(map(quoted, names))}")
        if now == until:
            raise InputError(f"{field}[{place}]: comes too late, since the prices end at timeslot {now}")
        if move.at is not None and not now <= move.at < until:
            raise InputError(f"{field}[{place}].at: should be a timeslot from {now} to {until - 1}, not {move.at}")
