"""A what-if question: the same in Python, in a file and over REST."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from gridfork.branching_env.core import halving
from gridfork.branching_env.core.market import Accounts
from gridfork.branching_env.core.validation import Integer, Number, Record

MAX_BYTES = 4 << 20
MAX_ACTIONS = 1_000
MAX_MOVES = 10_000
MAX_TRIALS = 10_000
MAX_HORIZON = 100_000
MAX_BUDGET = 1_000_000

Name = Annotated[str, Field(min_length=1, max_length=200)]
SOME_MOVES = Field(max_length=MAX_MOVES, fail_fast=True)


@dataclass(frozen=True)
class Balances:
    """What a reward function sees at one timeslot. `cash` and `worth` go by broker, then by ledger account."""

    timeslot: int
    broker: str
    """The broker whose reward is asked for."""
    cash: Accounts
    worth: Accounts


def _default_trials(fields: dict[str, Any]) -> int:
    if fields.get("futures") == "actual":
        return 1
    if fields.get("budget") is not None and fields.get("actions"):
        return min(MAX_TRIALS, halving.final_trials(len(fields["actions"]), fields["budget"]))
    return 8


class Request[Move](Record):
    """Actions to compare with the baseline, for one broker, from one timeslot."""

    timeslot: Annotated[Integer, Field(ge=0)] | None = None
    """Where the branches start. By default, where the game stands."""
    broker: Name
    """Who makes the moves, and whose reward is measured."""
    actions: dict[Name, Annotated[tuple[Move, ...], SOME_MOVES]] = Field(min_length=1, max_length=MAX_ACTIONS)
    """Lists of moves by name."""
    baseline: Annotated[tuple[Move, ...], SOME_MOVES] = ()
    """Moves for the baseline, such as those that were really made. An action stands in their place."""
    horizon: Annotated[Integer, Field(ge=1, le=MAX_HORIZON)] | Literal["end"] = 48
    """How many timeslots each branch plays. It is cut at the game's end."""
    futures: Literal["fresh", "actual"] = "fresh"
    """Each fresh future redraws all randomness. The actual one is hindsight, and there is only one."""
    budget: Annotated[Integer, Field(le=MAX_BUDGET)] | None = None
    """The most branches to run. Losing actions are dropped early, and the last two are measured on new trials."""
    trials: Annotated[Integer, Field(ge=1, le=MAX_TRIALS)] = Field(default_factory=_default_trials)
    """How many futures to measure on: 8 by default, or as many as a third of a budget pays for."""
    reward: Literal["worth", "cash", "margin"] | SkipJsonSchema[Callable[[Balances], float]] = "worth"
    """The figure whose change is the reward: net worth, cash, net worth less the best rival's, or a function's."""
    discount: Annotated[Number, Field(gt=0, le=1)] = 1.0
    """Each timeslot's change counts this many times as much as the one before. The first counts in full."""

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        if self.futures == "actual" and self.trials > 1:
            raise ValueError('trials: there is only one actual future; leave trials out, or use "fresh" futures')
        if self.budget is None:
            if len(self.actions) * self.trials > MAX_BUDGET:
                raise ValueError(f"trials: times the number of actions, should be at most {MAX_BUDGET:,}")
            return self
        if self.futures == "actual":
            raise ValueError('budget: needs "fresh" futures, since there is only one actual future')
        if self.budget < (least := halving.least_budget(len(self.actions), self.trials)):
            raise ValueError(f"budget: should be at least {least} branches for these actions and trials")
        return self
