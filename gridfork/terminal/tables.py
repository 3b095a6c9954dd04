"""Results and games in words, for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gridfork.branching_env.core.comparison import Comparison, Summary
from gridfork.branching_env.core.result import ActionOutcome, Result
from gridfork.branching_env.core.validation import quoted
from gridfork.terminal import print_table, say

NUMBERS = ("Effect", "95% interval", "Wins")
"""The columns that are set flush right."""

_DECISIVE = "The gap to the rest is too large to be chance."


def print_result(result: Result) -> None:
    say(f"Game {result.game} at timeslot {result.timeslot}, on the {result.engine} engine")
    say(f"{question(result)}:")
    shown = columns(result)
    numbers = [place for place, header in enumerate(shown) if header in NUMBERS]
    print_table(list(shown), zip(*shown.values(), strict=True), right=numbers)
    say(verdict(result), "bold")
    say(baseline(result))
    for line in (*refusals(result), *result.notes):
        say(line, "yellow")


def question(result: Result) -> str:
    futures = "the actual future" if result.futures == "actual" else _count(result.trials, "possible future")
    horizon = _count(result.horizon, "trading day" if result.engine == "stocks" else "hour")
    return f"What each action gains for {quoted(result.broker)} over {horizon}, in {futures}"


def columns(result: Result) -> dict[str, list[str]]:
    """The cells under each header that has any, in the order of the result's ranking."""
    ranked = [result.actions[name] for name in result.ranking]
    cells = {
        "Action": result.ranking,
        "Effect": [_signed(action.effect) for action in ranked],
        "95% interval": [" to ".join(map(_signed, action.interval or ())) for action in ranked],
        "Reading": [_reading(action) for action in ranked],
        "Mostly from": [_main_account(action) for action in ranked],
        "Wins": ["" if action.win_rate is None else f"{action.win_rate:.0%}" for action in ranked],
    }
    return {header: column for header, column in cells.items() if any(column)}


def baseline(result: Result) -> str:
    wins = "" if result.baseline.win_rate is None else f", and it wins {result.baseline.win_rate:.0%} of games"
    return f"Effects are over the baseline, whose reward is {_signed(result.baseline.reward)}{wins}."


def refusals(result: Result) -> Iterator[str]:
    for name in result.ranking:
        if (action := result.actions[name]).refused:
            first, trials = action.refused[0], len({refusal.trial for refusal in action.refused})
            yield (
                f"{quoted(name)} was not carried out in full in {trials} of {_count(action.trials, 'future')}. "
                f"Move [{first.move}], {first.outcome} at timeslot {first.timeslot}: {first.reason}"
            )


def print_comparison(comparison: Comparison) -> None:
    say(f"{comparison.title}, in {_count(len(comparison.seeds), 'game')} from seed {comparison.seeds[0]}")
    say(f"Effects are over {quoted(comparison.baseline)}, on the same seeds.")
    for measure in comparison.measures:
        say()
        say(measure.title + (f" ({measure.better} is better)" if measure.better else ""), "bold")
        rows = [(name, *_cells(summaries[measure.name])) for name, summaries in comparison.contestants.items()]
        print_table(["Contestant", "Mean", "Effect", "95% interval", "Change"], rows, right=range(1, 5))
        if verdict := comparison.verdicts.get(measure.name):
            doubt = "These games do not separate it from all the rest."
            say(f"Best: {quoted(verdict.best)}. {_DECISIVE if verdict.decisive else doubt}")


def print_game(fields: Mapping[str, Any]) -> None:
    """What `play` or `games show` gives."""
    say(f"Game {fields['game']} at timeslot {fields['timeslot']} of {fields['last_timeslot']}", "bold")
    say(f"Digest: {fields['digest']}")
    if fields.get("data_only"):
        say("It has a log's data only: it can be exported, but not played or evaluated.")
    if "snapshots" in fields:
        say(f"Created: {fields['created']}")
        say(f"Snapshots: {', '.join(map(str, fields['snapshots'])) or 'none'}")
        if fields["spared"]:
            say(f"Not evicted: {', '.join(map(str, fields['spared']))}")
        if fields["unrepeatable"]:
            say("It does not repeat, and is served from its snapshots.", "yellow")
        say(f"Size: {_size(fields)}")
    richest = sorted(fields["cash"].items(), key=lambda item: -item[1])
    print_table(["Broker", "Cash"], [(broker, f"{cash:,.2f}") for broker, cash in richest], right=[1])


def print_games(games: Sequence[Mapping[str, Any]]) -> None:
    if not games:
        say("No games yet. `gridfork demo` or `gridfork play SCENARIO` makes one.")
        return
    rows = [
        (
            game["game"],
            str(game["created"])[:16].replace("T", " "),
            f"{game['timeslot']}, data only" if game["data_only"] else f"{game['timeslot']} of {game['last_timeslot']}",
            ", ".join(game["brokers"]),
            _size(game),
        )
        for game in games
    ]
    print_table(["Game", "Created", "Timeslot", "Brokers", "Size"], rows, right=[4])


def verdict(result: Result) -> str:
    leader = "No action beats the baseline." if result.best is None else f"Best: {quoted(result.best)}."
    if result.decisive:
        return f"{leader} {_DECISIVE}"
    if result.trials == 1:
        return f"{leader} One future cannot tell a good decision from a lucky one."
    return f"{leader} These futures do not separate it from all the rest."


def _cells(summary: Summary) -> tuple[str, ...]:
    return (
        "none" if summary.mean is None else _signed(summary.mean).removeprefix("+"),
        "" if summary.effect is None else _signed(summary.effect),
        " to ".join(map(_signed, summary.effect_interval or ())),
        "" if summary.relative is None else f"{summary.relative:+.1%}",
    )


def _reading(action: ActionOutcome) -> str:
    low, high = action.interval or (action.effect, action.effect)
    if action.dropped:
        return f"dropped; {_count(action.trials, 'future')}"
    if low == high == 0:
        return "no effect"
    return "gains" if low > 0 else "loses" if high < 0 else "could go either way"


def _main_account(action: ActionOutcome) -> str:
    """The account that does most to give the effect its sign."""
    if not action.effect:
        return ""
    return max(action.breakdown, key=lambda account: action.breakdown[account] * action.effect)


def _signed(amount: float) -> str:
    if amount == 0:
        return "0"
    return f"{amount:+,.0f}" if abs(amount) >= 100 else f"{amount:+.3g}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _size(game: Mapping[str, Any]) -> str:
    return f"{game['size_bytes'] / 1e6:,.1f} MB{', pinned' if game['pinned'] else ''}"
