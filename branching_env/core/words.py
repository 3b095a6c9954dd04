"""A result in plain words, for the terminal and the page alike."""

from collections.abc import Iterator

from gridfork.branching_env.core.result import ActionOutcome, Result
from gridfork.branching_env.core.validation import quoted

NUMBERS = ("Effect", "95% interval", "Wins")
"""The columns that are set flush right."""

DECISIVE = "The gap to the rest is too large to be chance."


def amount(number: float) -> str:
    """Three digits or so."""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{float(f'{number:.3g}'):f}".rstrip("0").rstrip(".")


def signed(number: float) -> str:
    return f"{'+' * (number > 0)}{amount(number)}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def question(result: Result) -> str:
    futures = "the actual future" if result.futures == "actual" else count(result.trials, "possible future")
    horizon = count(result.horizon, "trading day" if result.engine == "stocks" else "hour")
    return f"What each action gains for {quoted(result.broker)} over {horizon}, in {futures}"


def columns(result: Result) -> dict[str, list[str]]:
    """The cells under each header that has any, in the order of the result's ranking."""
    ranked = [result.actions[name] for name in result.ranking]
    cells = {
        "Action": result.ranking,
        "Effect": [signed(action.effect) for action in ranked],
        "95% interval": [" to ".join(map(signed, action.interval or ())) for action in ranked],
        "Reading": [_reading(action) for action in ranked],
        "Mostly from": [_main_account(action) for action in ranked],
        "Wins": ["" if action.win_rate is None else f"{action.win_rate:.0%}" for action in ranked],
    }
    return {header: column for header, column in cells.items() if any(column)}


def verdict(result: Result) -> str:
    leader = "No action beats the baseline." if result.best is None else f"Best: {quoted(result.best)}."
    if result.decisive:
        return f"{leader} {DECISIVE}"
    if result.trials == 1:
        return f"{leader} One future cannot tell a good decision from a lucky one."
    if all(_reading(action) == "loses" for action in result.actions.values()):
        return f"{leader} Each loses by its own interval, but it takes more futures to be sure of them all at once."
    return f"{leader} These futures do not separate it from all the rest."


def baseline(result: Result) -> str:
    wins = "" if result.baseline.win_rate is None else f", and it wins {result.baseline.win_rate:.0%} of games"
    return f"Effects are over the baseline, whose reward is {signed(result.baseline.reward)}{wins}."


def refusals(result: Result) -> Iterator[str]:
    for name in result.ranking:
        if (action := result.actions[name]).refused:
            first, trials = action.refused[0], len({refusal.trial for refusal in action.refused})
            yield (
                f"{quoted(name)} was not carried out in full in {trials} of {count(action.trials, 'future')}. "
                f"Move [{first.move}], {first.outcome} at timeslot {first.timeslot}: {first.reason}"
            )


def _reading(action: ActionOutcome) -> str:
    low, high = action.interval or (action.effect, action.effect)
    if action.dropped:
        return f"dropped; {count(action.trials, 'future')}"
    if low == high == 0:
        return "no effect"
    return "gains" if low > 0 else "loses" if high < 0 else "could go either way"


def _main_account(action: ActionOutcome) -> str:
    """The account that does most to give the effect its sign."""
    if not action.effect:
        return ""
    return max(action.breakdown, key=lambda account: action.breakdown[account] * action.effect)
