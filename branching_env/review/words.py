"""A review in plain words, for the terminal and the report alike."""

from typing import TYPE_CHECKING, Any

from gridfork.branching_env.core.review import Finding
from gridfork.branching_env.core.words import amount, count, signed

if TYPE_CHECKING:
    from gridfork.branching_env.review.game import Review

_ACCOUNTS = {
    "wholesale": "wholesale trading",
    "retail": "customers' bills",
    "distribution": "distribution fees",
    "capacity": "capacity fees",
    "positions": "power still held",
}


def verdict(review: "Review") -> str:
    if not review.decisions:
        return "This game has no decision of the broker's to review yet."
    if not review.findings:
        return "No alternative that was tried did better than what the broker did."
    if not (sure := [each for each in review.findings if each.decisive]):
        return "No mistake was confirmed: the alternatives that led at first could not be told from chance."
    costliest = "The costliest" if len(sure) > 1 else "It"
    return (
        f"{count(len(sure), 'mistake')} confirmed. {costliest} cost about {amount(sure[0].effect)}, "
        f"at timeslot {sure[0].decision.timeslot}."
    )


def coverage(review: "Review") -> str:
    screened, total = len(review.screened), review.decisions
    work = f"with {review.branches:,} branches in {review.seconds:,.0f} s"
    if screened == total:
        return f"All {count(total, 'decision')} had their alternatives tried, {work}."
    return f"{screened:,} of {total:,} decisions had their alternatives tried, {work}. More time would reach the rest."


def advice(finding: Finding[Any]) -> str:
    return f"It {'should' if finding.decisive else 'could'} have {finding.alternative}."


def reading(finding: Finding[Any]) -> str:
    return "mistake" if finding.decisive else "no better" if finding.interval[1] <= 0 else "not confirmed"


def interval(finding: Finding[Any]) -> str:
    return " to ".join(map(signed, finding.interval))


def worth(finding: Finding[Any]) -> str:
    gains = "gained" if finding.effect >= 0 else "lost"
    doubt = "" if finding.interval[0] > 0 or finding.interval[1] < 0 else ", so it could go either way"
    return (
        f"Over {count(finding.result.horizon, 'hour')} that would have {gains} {amount(abs(finding.effect))}. "
        f"The interval is {interval(finding)}{doubt}."
    )


def causes(finding: Finding[Any]) -> str:
    """The accounts that moved most, and what the rivals would have felt."""
    accounts = sorted(finding.outcome.breakdown.items(), key=lambda item: -abs(item[1]))
    parts = [
        f"{signed(gain)} in {_ACCOUNTS.get(account, account)}"
        for account, gain in accounts[:3]
        if abs(gain) > abs(accounts[0][1]) / 20
    ]
    rivals = f"The other brokers' net worth changes by {signed(sum(finding.outcome.rivals.values()))}."
    return f"Mostly {', '.join(parts)}. {rivals}" if parts else rivals
