"""How a learner sees an account and acts on it, alike in training, in a backtest and in a signal."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import Field, model_validator

from gridfork.branching_env.core.validation import Integer, Record
from gridfork.branching_env.markets.stocks import indicators
from gridfork.branching_env.markets.stocks.account import CASH, Account, Orders
from gridfork.branching_env.markets.stocks.prices import MAX_STOCKS

Observation = Literal["indicators", "holdings"]
Actions = Literal["position", "each", "fraction"]

MAX_EACH = 8
"""So many stocks have 6,561 combinations of buying, holding and selling."""


class Task(Record):
    stocks: Annotated[Integer, Field(ge=1, le=MAX_STOCKS)]
    observation: Observation
    """The market's indicators, then cash, stock values and shares. Or shares, closes and cash alone."""
    actions: Actions
    """Flat or long in one stock; sell, hold or buy each stock; or for each an order from -1 to 1."""
    positions: Annotated[Integer, Field(ge=2, le=256, multiple_of=2)] = 2
    """The position sizer: half of so many actions sell, and half buy, in even steps up to everything."""

    @model_validator(mode="after")
    def _check_actions(self) -> Self:
        if self.actions == "position" and self.stocks > 1:
            raise ValueError(f'actions: "position" is for one stock, and the prices hold {self.stocks}')
        if self.actions == "each" and self.stocks > MAX_EACH:
            raise ValueError(f"prices: hold {self.stocks} stocks, and buying or selling each allows at most {MAX_EACH}")
        if self.actions != "position" and self.positions != 2:
            raise ValueError('positions: is an option of the "position" actions alone')
        return self

    @property
    def streams(self) -> tuple[int, int]:
        """How many of an observation's values are indicators, and how many follow them."""
        return self.stocks * indicators.COUNT * (self.observation == "indicators"), 2 * self.stocks + 1

    @property
    def action_space(self) -> spaces.Space[Any]:
        if self.actions == "fraction":
            return spaces.Box(-1, 1, (self.stocks,))
        return spaces.Discrete(self.positions if self.actions == "position" else 3**self.stocks)

    def observe(self, account: Account) -> NDArray[np.float32]:
        """Holdings count for each 10,000 deposited, so that a model serves an account of any size."""
        scale = CASH / account.deposit
        cash, shares = scale * account.cash, [scale * each for each in account.shares]
        if self.observation == "holdings":
            return np.array([*shares, *account.closes, cash], np.float32)
        inner = [cash, *(scale * each for each in account.values), *shares]
        return np.concatenate([account.tape.indicators(account.day), inner], dtype=np.float32)

    def decode(self, action: Any) -> Orders:
        if self.actions == "position":
            half = self.positions // 2
            return [(int(action) - half + (int(action) >= half)) / half]
        if self.actions == "each":  # The first stock is the highest digit: 0 sells, 1 holds and 2 buys.
            parts = [int(action) // 3**place % 3 - 1.0 for place in reversed(range(self.stocks))]
        else:
            parts = [float(each) for each in action]
        spent = max(1.0, sum(each for each in parts if each > 0))
        return [each / spent if each > 0 else each for each in parts]
