"""Trading stocks, a day a step."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gridfork.branching_env.core.validation import Integer, parse
from gridfork.branching_env.gym.batch import BatchEnv, Mask, Step
from gridfork.branching_env.gym.spaces import Observations, unbounded
from gridfork.branching_env.markets.stocks import reading
from gridfork.branching_env.markets.stocks.account import Account, Player, Terms, buy_and_hold, stay
from gridfork.branching_env.markets.stocks.market import StockMarket
from gridfork.branching_env.markets.stocks.prices import Date, Prices
from gridfork.branching_env.markets.stocks.tape import Augmentation, Tape
from gridfork.branching_env.markets.stocks.task import Actions, Observation, Task

_HORIZON = 20


class Options(Terms):
    since: Date | None = None
    until: Date | None = None
    days: Annotated[Integer, Field(ge=1)] | None = None
    """An episode's length. It starts on a random day. By default, it is all days."""
    lanes: Annotated[Integer, Field(ge=1, le=1024)] = 1
    observation: Observation | None = None
    actions: Actions | None = None
    positions: Integer = 2
    reward: Literal["worth", "percent", "return"] = "worth"
    """The day's change in worth: in money, in percent of the deposit, or in percent of the worth before."""
    augment: tuple[Augmentation, ...] = ()
    futures: Literal["fresh", "actual"] = "fresh"
    """What a numbered branch meets. Patterns can only be learned from the actual future, which is hindsight."""

    def task(self, stocks: int) -> Task:
        return Task(
            stocks=stocks,
            observation=self.observation or ("indicators" if stocks == 1 else "holdings"),
            actions=self.actions or ("position" if stocks == 1 else "each"),
            positions=self.positions,
        )


class _State(NamedTuple):
    accounts: tuple[Account, ...]
    left: int


class StocksEnv(BatchEnv[_State]):
    """Each lane has an account, and a first day of its own. The environment's rule is buy-and-hold."""

    def __init__(self, prices: Prices, options: Options) -> None:
        self.task, self._options = options.task(len(prices.names)), options
        self._days = prices.days(options.since, options.until)
        self.prices = prices.through(self._days[-1])
        self._tape, self._length = Tape(self.prices.bars), min(options.days or len(self._days), len(self._days))
        options.check(prices, self._days[0] - 1)
        super().__init__(options.lanes, unbounded(sum(self.task.streams)), self.task.action_space, _HORIZON)

    @property
    def over(self) -> bool:
        return not self._state.left

    def market(self, player: Player = stay, lane: int = 0) -> StockMarket:
        """A copy of where a lane stands, for moves and what-ifs. `player` plays on in it."""
        return StockMarket(self.prices, self._state.accounts[lane], player)

    def _restart(self, rng: np.random.Generator) -> _State:
        options, accounts = self._options, []
        for _ in range(self.lanes):
            day = self._days[int(rng.integers(len(self._days) - self._length + 1))] - 1
            tape = self._tape.varied(day, self._length, options.augment, rng) if options.augment else self._tape
            accounts.append(options.open(tape, day))
        return _State(tuple(accounts), self._length)

    def _observe(self) -> Observations:
        return np.array([self.task.observe(each) for each in self._state.accounts])

    def _play(self, actions: NDArray[Any] | None, where: Mask | None) -> Step:
        accounts, rewards = [], []
        for lane, before in enumerate(self._state.accounts):
            if actions is None or not (where is None or where[lane]):
                accounts.append(before.step(buy_and_hold(before)))
            else:
                accounts.append(before.step(self.task.decode(actions[lane])))
            worth = before.worth
            unit = {"worth": 1, "percent": before.deposit / 100, "return": worth / 100}[self._options.reward]
            rewards.append((accounts[-1].worth - worth) / unit)
        self._state = _State(tuple(accounts), self._state.left - 1)
        self._count(self.lanes)
        # The market goes on after an episode, so its last state keeps its value: it is truncated, never terminated.
        ended = np.zeros(self.lanes, bool), np.full(self.lanes, self.over)
        return Step(self._observe(), np.array(rewards), *ended, {"worth": accounts[0].worth})

    def _freeze(self) -> Callable[[int | None], _State]:
        state = self._state

        def thaw(trial: int | None) -> _State:
            if trial is None or self._options.futures == "actual":
                return state
            accounts = (
                each._replace(tape=each.tape.redrawn(each.day, state.left, trial, lane))
                for lane, each in enumerate(state.accounts)
            )
            return _State(tuple(accounts), state.left)

        return thaw


def stocks(*, prices: reading.Source = None, **options: Any) -> StocksEnv:
    parsed = parse(Options, options, "options")
    return StocksEnv(reading.read(prices), parsed)
