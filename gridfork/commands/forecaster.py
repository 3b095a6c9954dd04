"""The command that trains demand forecasters."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, JsonOption


class Model(StrEnum):
    weather = "weather"
    dense = "dense"
    lstm = "lstm"


_VIEWS = {"market": "Every customer's whole population", "brokers": "Each broker's own subscribers"}


def train(
    recorded: Annotated[
        list[str] | None,
        typer.Argument(metavar="GAME", help="Recorded or imported games to learn from. Without any, it plays some."),
    ] = None,
    model: Annotated[
        list[Model] | None, typer.Option(help="By default weather; the others are the thesis's. May be repeated.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where each MODEL.npz goes.")] = Path("forecasters"),
    test: Annotated[
        list[str] | None, typer.Option(metavar="GAME", help="A recorded game to score on. May be repeated.")
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", help="How many to play for training, without GAME.")] = 4,
    test_games: Annotated[int, typer.Option(metavar="N", help="How many to play for scoring, without --test.")] = 3,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help='What it plays. By default "simple" against a reference broker.')
    ] = None,
    timeslots: Annotated[int | None, typer.Option(metavar="N", help="A game's length, if not the scenario's.")] = None,
    epochs: Annotated[int, typer.Option(metavar="N", help="Passes over the examples.")] = 8,
    seed: Annotated[int, typer.Option(metavar="N", help="For the first weights and the choice of examples.")] = 0,
    engine: EngineOption = Engine.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a demand forecaster, and score it on games that it never saw."""
    from gridfork.workflows import forecasters

    plan = forecasters.Plan.of(
        models=[each.value for each in dict.fromkeys(model or [Model.weather])],
        out=out,
        recorded=recorded or [],
        test=test or [],
        games=games,
        test_games=test_games,
        scenario=scenario,
        timeslots=timeslots,
        epochs=epochs,
        seed=seed,
    )
    with terminal.working() as stage:
        fields = forecasters.carry_out(plan, engine.value, stage)
    (terminal.print_json if as_json else _print)(fields)


def _print(fields: dict[str, Any]) -> None:
    for view, scores in fields["scores"].items():
        terminal.say(f"{_VIEWS[view]}: mean absolute error on unseen games, and the gain over yesterday", "bold")
        rows = [
            (
                *(name, f"{each['customer_kwh']:,.1f}", _share(each["customer_gain"]), _share(each["equal_gain"])),
                *(f"{each['total_kwh']:,.0f}", _share(each["total_gain"])),
            )
            for name, each in scores.items()
        ]
        headers = ["Model", "kWh a customer", "Gain", "Mean of customers' gains", "kWh of their sum", "Gain"]
        terminal.print_table(headers, rows, right=range(1, len(headers)))
    for path in fields["files"].values():
        terminal.say(f"Saved {path}")


def _share(gain: float | None) -> str:
    return "" if gain is None else f"{gain:.1%}"
