"""How sure a comparison of paired trials is."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ERROR_RATE = 0.05


def interval(effects: Floats, among: int = 1) -> tuple[float, float] | None:
    """The 95% t interval of the mean of paired effects, or None for a single trial.

    With `among`, it is widened so that so many intervals all hold together 95% of the time (Bonferroni).
    """
    if len(effects) < 2:
        return None
    mean, margin = float(effects.mean()), _margin(effects, ERROR_RATE / 2 / among)
    return mean - margin, mean + margin


def margins(squares: Floats, trials: int) -> tuple[float, ...] | None:
    """Half the width of several means' 95% intervals, from each one's sum of squared deviations."""
    if trials < 2:
        return None
    return tuple((_t(trials, ERROR_RATE / 2) * np.sqrt(squares / (trials - 1) / trials)).tolist())


def beats(rewards: Floats, others: Floats) -> bool:
    """Whether the mean of `rewards` is the higher by more than rounding."""
    return float((rewards - others).mean()) > _rounding(rewards, others)


def decisive(leader: Floats, rest: Iterable[Floats]) -> bool:
    """Whether the leader's rewards exceed those of each of the rest, beyond chance.

    The leader may have been picked for its lead in these very trials. To be called decisive wrongly, a candidate has
    to pass a one-sided paired t test against one that is at least as good. Each test is therefore made at 5% divided
    by the number of candidates, which holds the chance of any wrong call to 5%, for roughly normal effects. With one
    action, it comes to asking whether the 95% interval excludes 0.

    A single trial is never decisive. That goes for the actual future too: its effect is exact as hindsight, but one
    draw cannot tell a good decision from a lucky one.
    """
    rest = list(rest)
    if len(leader) < 2 or not rest:
        return False
    tail = ERROR_RATE / (len(rest) + 1)
    return all(beats(leader - _margin(leader - other, tail), other) for other in rest)


def _margin(effects: Floats, tail: float) -> float:
    return float(_t(len(effects), tail) * effects.std(ddof=1) / np.sqrt(len(effects)))


def _t(trials: int, tail: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(trials - 1, 1 - tail))


def _rounding(rewards: Floats, others: Floats) -> float:
    return 1e-9 * float(max(np.abs(rewards).max(), np.abs(others).max()))
