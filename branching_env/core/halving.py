"""How a budget of branches is shared between choosing a winner and measuring it."""

from dataclasses import dataclass

FINALISTS = 2
"""The runner-up is measured beside the winner, or nothing could show that they differ."""


@dataclass(frozen=True)
class Round:
    """One round of successive halving."""

    actions: int
    trials: int


def least_budget(actions: int, trials: int) -> int:
    """One trial a round, then `trials` for the finalists. The baseline runs in every trial."""
    return sum(size + 1 for size in _sizes(actions)) + trials * (min(actions, FINALISTS) + 1)


def final_trials(actions: int, budget: int) -> int:
    """The trials that the finalists get by default: a third of the budget, or all of it where there is no choice."""
    if actions == 1:
        return max(2, budget // 2)
    return max(2, min(budget // 3, budget - least_budget(actions, 0)) // (FINALISTS + 1))


def rounds(actions: int, trials: int, budget: int) -> list[Round]:
    """Share evenly among the rounds what the finalists' `trials` leave of the budget."""
    sizes = _sizes(actions)
    spare = budget - least_budget(actions, trials)
    plan = []
    for played, size in enumerate(sizes):
        extra = spare // (len(sizes) - played) // (size + 1)
        spare -= extra * (size + 1)
        plan.append(Round(size, 1 + extra))
    return plan


def _sizes(actions: int) -> list[int]:
    return [actions, *_sizes((actions + 1) // 2)] if actions > 1 else []
