"""Results, comparisons and games as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from gridfork.branching_env.core import words
from gridfork.branching_env.core.comparison import Comparison, Summary
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.validation import quoted
from gridfork.terminal import print_table, say


def print_result(result: Result) -> None:
    say(f"Game {result.game} at timeslot {result.timeslot}, on the {result.engine} engine")
    say(f"{words.question(result)}:")
    shown = words.columns(result)
    numbers = [place for place, header in enumerate(shown) if header in words.NUMBERS]
    print_table(list(shown), zip(*shown.values(), strict=True), right=numbers)
    say(words.verdict(result), "bold")
    say(words.baseline(result))
    for line in (*words.refusals(result), *result.notes):
        say(line, "yellow")


def print_comparison(comparison: Comparison) -> None:
    say(f"{comparison.title}, in {words.count(len(comparison.seeds), 'game')} from seed {comparison.seeds[0]}")
    say(f"Effects are over {quoted(comparison.baseline)}, on the same seeds.")
    for measure in comparison.measures:
        say()
        say(measure.title + (f" ({measure.better} is better)" if measure.better else ""), "bold")
        rows = [(name, *_cells(summaries[measure.name])) for name, summaries in comparison.contestants.items()]
        print_table(["Contestant", "Mean", "Effect", "95% interval", "Change"], rows, right=range(1, 5))
        if verdict := comparison.verdicts.get(measure.name):
            doubt = "These games do not separate it from all the rest."
            say(f"Best: {quoted(verdict.best)}. {words.DECISIVE if verdict.decisive else doubt}")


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


def _cells(summary: Summary) -> tuple[str, ...]:
    return (
        "none" if summary.mean is None else words.amount(summary.mean),
        "" if summary.effect is None else words.signed(summary.effect),
        " to ".join(map(words.signed, summary.effect_interval or ())),
        "" if summary.relative is None else f"{summary.relative:+.1%}",
    )


def _size(game: Mapping[str, Any]) -> str:
    return f"{game['size_bytes'] / 1e6:,.1f} MB{', pinned' if game['pinned'] else ''}"
