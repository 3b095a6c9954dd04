"""An account of cash and whole shares. It decides after a close, and its orders are filled at the next open."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from gridfork.branching_env.core.statistics import Floats
from gridfork.branching_env.core.validation import Number, Record, quoted
from gridfork.branching_env.markets.stocks.prices import CLOSE, Prices
from gridfork.branching_env.markets.stocks.tape import Tape
from gridfork.errors import InputError

CASH = 10_000.0
MAX_CASH = 1e12

_SLACK = 1e-9
"""Of a share. In floating point, 0.07 of 100 shares is a little more than 7."""

Orders = Sequence[float]
"""One a stock. Below 0, the part of its shares to sell. Above 0, the part of the cash to spend, after all sales."""


class Terms(Record):
    cash: Annotated[Number, Field(gt=0, le=MAX_CASH)] = CASH
    """What the account opens with."""
    cost: Annotated[Number, Field(ge=0, le=0.2)] = 0.001
    """The part of each trade's value that is paid for it."""

    def check(self, prices: Prices, day: int, parts: int = 1) -> None:
        """Or a player would seem to have chosen to stay out. `parts` is for one that splits its cash evenly."""
        for name, price in zip(prices.names, prices.bars[day, :, CLOSE], strict=True):
            if price * (1 + self.cost) > self.cash / parts:
                cash = f"{self.cash:,.0f}" + f" in {parts} equal parts" * (parts > 1)
                raise InputError(
                    f"cash: {cash} buys no share of {quoted(name)}, at {price:,.2f} on {prices.dates[day]}"
                )

    def open(self, tape: Tape, day: int) -> Account:
        stocks = tape.bars.shape[1]
        return Account(tape, day, self.cost, self.cash, self.cash, (0,) * stocks, (0.0,) * stocks, 0.0)


class Account(NamedTuple):
    """As it stands at the close of `day`. It never changes, so a branch costs nothing."""

    tape: Tape
    day: int
    cost: float
    deposit: float
    cash: float
    shares: tuple[int, ...]
    proceeds: tuple[float, ...]
    """Each stock's sales less its purchases, before costs."""
    traded: float
    """The value of all trades so far."""

    @property
    def bars(self) -> Floats:
        """Up to today. Unlike the tape, they hold nothing that a player may not know."""
        return self.tape.bars[: self.day + 1]

    @property
    def closes(self) -> list[float]:
        return self.tape.closes(self.day)

    @property
    def values(self) -> list[float]:
        return list(map(operator.mul, self.shares, self.closes, strict=True))

    @property
    def worth(self) -> float:
        return self.cash + sum(self.values)

    def step(self, orders: Orders) -> Account:
        return self.fill(orders, self.tape.opens(self.day + 1))._replace(day=self.day + 1)

    def fill(self, orders: Orders, prices: Sequence[float]) -> Account:
        account = self
        for stock, part in enumerate(orders):
            if part < 0:
                account = account.trade(stock, math.floor(part * self.shares[stock] + _SLACK), prices[stock])
        cash = account.cash
        for stock, part in enumerate(orders):
            if part > 0:
                account = account.trade(stock, self._bought(part * cash, prices[stock]), prices[stock])
        return account

    def trade(self, stock: int, wanted: int, price: float) -> Account:
        """Buys, or below 0 sells, as many of the wanted shares as it can. It neither borrows nor sells short."""
        if not (count := min(max(wanted, -self.shares[stock]), self._bought(self.cash, price))):
            return self
        shares, proceeds, value = list(self.shares), list(self.proceeds), count * price
        shares[stock] += count
        proceeds[stock] -= value
        cash = max(0.0, self.cash - value - self.cost * abs(value))
        return self._replace(cash=cash, shares=tuple(shares), proceeds=tuple(proceeds), traded=self.traded + abs(value))

    def _bought(self, cash: float, price: float) -> int:
        return int(cash / (price * (1 + self.cost)) + _SLACK)


Player = Callable[[Account], Orders]


def stay(account: Account) -> Orders:
    return [0.0] * len(account.shares)


def buy_and_hold(account: Account) -> Orders:
    """Spends the cash on all stocks in equal parts, unless the account has traded already."""
    return [0.0 if account.traded else 1 / len(account.shares)] * len(account.shares)


BUY_AND_HOLD = "buy-and-hold"
PLAYERS: dict[str, Player] = {BUY_AND_HOLD: buy_and_hold, "cash": stay}
