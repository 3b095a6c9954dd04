"""The answer to a request."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from gridfork.branching_env.core import figure
from gridfork.branching_env.core.market import Refusal

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class TrialRefusal(Refusal):
    """A move that was not carried out in full in one trial."""

    trial: int


@dataclass(frozen=True)
class Outcome:
    """How the baseline fared. Tuples hold one entry a trial."""

    reward: float
    rewards: tuple[float, ...]
    digests: tuple[str, ...]
    standings: tuple[Mapping[str, float], ...] | None
    """Final cash by broker. None unless the horizon reaches the game's end."""
    win_rate: float | None
    """The share of trials that the broker ended with more cash than any rival. None likewise, or with no rival."""


@dataclass(frozen=True)
class ActionOutcome(Outcome):
    """How an action fared, and how that differs from the baseline in the same trials."""

    effect: float
    interval: tuple[float, float] | None
    """The 95% interval of `effect`. None for a single trial."""
    breakdown: Mapping[str, float]
    """The effect by account, which adds up to it."""
    rivals: Mapping[str, float]
    """The effect on every other broker: on its cash where the reward is cash, else on its net worth."""
    series: tuple[float, ...]
    """The effect so far after each timeslot of the horizon. The last entry is `effect`."""
    margins: tuple[float, ...] | None
    """Half the width of the 95% interval of each entry of `series`. None for a single trial."""
    refused: tuple[TrialRefusal, ...]
    trials: int
    """How many trials these figures rest on."""
    selection_trials: int
    """With a budget, how many trials it played while the winner was being chosen."""
    dropped: bool
    """With a budget, whether it lost.

    The winner's and the runner-up's figures come from the baseline's trials, which the choice never saw. Any other
    action's come from the trials that it was dropped for, so they lean low.
    """


@dataclass(frozen=True)
class Result:
    """What each action is worth to the broker, and how sure that is."""

    game: str
    timeslot: int
    horizon: int
    """The timeslots really played."""
    engine: str
    broker: str
    futures: str
    trials: int
    branches: int
    """How many were run in all."""
    best: str | None
    """The action with the highest effect, or a budget's winner. None unless it beats the baseline."""
    decisive: bool
    """Whether the data separate `best`, or the baseline where that is None, from the rest.

    With a budget, the rest are the baseline and the finalists: nothing is claimed against actions dropped earlier.
    """
    baseline: Outcome
    actions: Mapping[str, ActionOutcome]
    notes: tuple[str, ...] = ()
    """What limits the answer, such as brokers that could not react."""

    @property
    def ranking(self) -> list[str]:
        """The actions' names by effect, with those that a budget dropped early last."""
        ranks = {name: (each.dropped, -each.trials, -each.effect) for name, each in self.actions.items()}
        return sorted(ranks, key=ranks.__getitem__)

    def plot(self) -> "Figure":
        """A plotly figure of the leading actions: how they fan out from the baseline, and their breakdown."""
        from plotly.graph_objects import Figure

        return Figure(figure.fan(self))

    def to_json(self) -> str:
        return json.dumps(asdict(self), allow_nan=False)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, as plain dicts and lists."""
        fields: dict[str, Any] = json.loads(self.to_json())
        return fields

    def to_frame(self) -> "pd.DataFrame":
        """A row for each action. `low` and `high` bound the interval; `breakdown.*` and `rivals.*` follow."""
        import pandas as pd

        rows = []
        for name, action in self.actions.items():
            low, high = action.interval or (float("nan"), float("nan"))
            rows.append(
                {"effect": action.effect, "low": low, "high": high, "reward": action.reward}
                | {"best": name == self.best, "trials": action.trials, "dropped": action.dropped}
                | {"refused": len(action.refused)}
                | ({} if action.win_rate is None else {"win_rate": action.win_rate})
                | {f"breakdown.{account}": amount for account, amount in action.breakdown.items()}
                | {f"rivals.{rival}": amount for rival, amount in action.rivals.items()}
            )
        return pd.DataFrame(rows, index=pd.Index(list(self.actions), name="action"))
