"""From a branch's books to its reward."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridfork.branching_env.core.executor import Trace
from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.request import Balances, Request
from gridfork.branching_env.core.statistics import Floats
from gridfork.errors import GridforkError, InputError


@dataclass(frozen=True)
class Score:
    """One branch's discounted gains."""

    series: Floats
    """The reward so far, after each timeslot."""
    accounts: Mapping[str, float]
    """The reward by account."""
    rivals: Mapping[str, float]
    """Their gain in cash where the reward is cash, else in net worth."""
    cash: Mapping[str, float]
    """By broker, at the horizon."""
    digest: str
    refused: Sequence[Refusal]

    @property
    def reward(self) -> float:
        return float(self.series[-1])


def score(trace: Trace, baseline: Trace, request: Request[Any], brokers: Sequence[str], timeslot: int) -> Score:
    """Value a branch that began at `timeslot`, at the prices of the same trial's baseline."""
    rivals = [broker for broker in brokers if broker != request.broker]
    own: list[Mapping[str, float]] = []
    others: list[Mapping[str, float]] = []
    for now, (books, marks) in enumerate(zip(trace.books, baseline.books, strict=True), start=timeslot):
        money = books.cash if request.reward == "cash" else books.worth(marks)
        others.append({rival: sum(money[rival].values()) for rival in rivals})
        if callable(request.reward):
            own.append({"custom": _custom(request.reward, Balances(now, request.broker, books.cash, money))})
        elif request.reward == "margin":
            own.append({**money[request.broker], "best rival": -max(others[-1].values())})
        else:
            own.append(money[request.broker])
    gains = _gains(own, request.discount)
    return Score(
        series=gains.sum(axis=1),
        accounts=dict(zip(own[0], gains[-1].tolist(), strict=True)),
        rivals=dict(zip(rivals, _gains(others, request.discount)[-1].tolist(), strict=True)),
        cash={broker: sum(trace.books[-1].cash[broker].values()) for broker in brokers},
        digest=trace.digest,
        refused=trace.refused,
    )


def _gains(levels: Sequence[Mapping[str, float]], discount: float) -> Floats:
    """The discounted change so far: a row for each timeslot, and a column for each key."""
    table = np.array([[level[key] for key in levels[0]] for level in levels], dtype=np.float64)
    if not np.isfinite(table).all():
        raise GridforkError("a branch's books hold an amount that is not a finite number")
    weights = discount ** np.arange(len(levels) - 1, dtype=np.float64)
    return np.cumsum(np.diff(table, axis=0) * weights[:, np.newaxis], axis=0)


def _custom(function: Callable[[Balances], object], balances: Balances) -> float:
    value = function(balances)
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"reward: the function gave {value!r} at timeslot {balances.timeslot}, not a finite number")
    return float(value)
