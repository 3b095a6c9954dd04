"""Adding up trials. Only a few numbers are kept for each; the rest go into running sums."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from gridfork.branching_env.core import statistics
from gridfork.branching_env.core.result import ActionOutcome, Outcome, TrialRefusal
from gridfork.branching_env.core.rewards import Score


class Tally:
    """The trials so far of one action, or of the baseline."""

    def __init__(self, broker: str, horizon: int, *, to_end: bool) -> None:
        self.rewards: list[float] = []
        self.effects: list[float] = []
        self._broker = broker
        self._digests: list[str] = []
        self._standings: list[Mapping[str, float]] | None = [] if to_end else None
        self._refused: list[TrialRefusal] = []
        self._series = np.zeros(horizon)
        self._squares = np.zeros(horizon)
        self._accounts: defaultdict[str, float] = defaultdict(float)
        self._rivals: defaultdict[str, float] = defaultdict(float)

    @property
    def effect(self) -> float:
        return float(self._series[-1] / len(self.effects))

    def add(self, trial: int, score: Score, baseline: Score) -> None:
        self.rewards.append(score.reward)
        self.effects.append(score.reward - baseline.reward)
        self._digests.append(score.digest)
        if self._standings is not None:
            self._standings.append(score.cash)
        self._refused += [TrialRefusal(**vars(refusal), trial=trial) for refusal in score.refused]
        series, before = score.series - baseline.series, len(self.effects) - 1
        if before:  # Welford's update: a sum of plain squares would lose a small spread to rounding
            self._squares += (series - self._series / before) ** 2 * before / (before + 1)
        self._series += series
        for account, gain in score.accounts.items():
            self._accounts[account] += gain - baseline.accounts[account]
        for rival, gain in score.rivals.items():
            self._rivals[rival] += gain - baseline.rivals[rival]

    def outcome(self) -> Outcome:
        standings = self._standings
        return Outcome(
            reward=float(np.mean(self.rewards)),
            rewards=tuple(self.rewards),
            digests=tuple(self._digests),
            standings=tuple(standings) if standings else None,
            win_rate=sum(map(self._won, standings)) / len(standings) if standings and self._rivals else None,
        )

    def action_outcome(self, *, selection_trials: int, dropped: bool) -> ActionOutcome:
        trials = len(self.effects)
        return ActionOutcome(
            **vars(self.outcome()),
            effect=self.effect,
            interval=statistics.interval(np.array(self.effects)),
            breakdown={account: total / trials for account, total in self._accounts.items()},
            rivals={rival: total / trials for rival, total in self._rivals.items()},
            series=tuple((self._series / trials).tolist()),
            margins=statistics.margins(self._squares, trials),
            refused=tuple(self._refused),
            trials=trials,
            selection_trials=selection_trials,
            dropped=dropped,
        )

    def _won(self, cash: Mapping[str, float]) -> bool:
        return all(cash[self._broker] > amount for broker, amount in cash.items() if broker != self._broker)
