"""The commands for stocks."""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands import learning
from gridfork.commands.options import JsonOption, PricesOption, RayOption
from gridfork.errors import InputError

Agent = StrEnum("Agent", ["tdqn", "dueling", "multi"])

ModelsArgument = Annotated[list[str], typer.Argument(metavar="MODEL...", help="What `gridfork train stocks` saved.")]
CashOption = Annotated[
    float | None, typer.Option(metavar="AMOUNT", help="A stock account's at the start: 10000, or the model's.")
]
CostOption = Annotated[
    float | None, typer.Option(metavar="PART", help="Of each stock trade's value: 0.001, or the model's.")
]


def train(
    folder: learning.FolderArgument,
    agent: Annotated[Agent, typer.Option(help="multi trades several stocks, the others one.")] = Agent.tdqn,
    prices: PricesOption = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day to learn from. By default, a fifth is held back.")
    ] = None,
    cash: CashOption = None,
    cost: CostOption = None,
    branches: learning.BranchesOption = None,
    timeslots: Annotated[int | None, typer.Option(metavar="N", help="Days to play, over all branches.")] = None,
    seed: learning.SeedOption = 0,
    start: Annotated[Path | None, typer.Option(metavar="MODEL", help="Begin with this model's weights.")] = None,
    others: learning.SetOption = None,
    resume: learning.ResumeOption = False,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a stock trader: TDQN or the multi-stock DQN."""
    from gridfork import stocks

    options = learning.settings(
        others,
        **{"agent": agent, "prices": prices or None, "until": until, "cash": cash, "cost": cost, "start": start},
        **{"branches": branches, "timeslots": timeslots, "seed": seed, "resume": resume, "ray": ray},
    )
    for name in options.keys() & {"folder", "progress"}:
        raise InputError(f"--set: {name} is no setting")
    began = time.monotonic()
    with terminal.working() as stage:
        trained = stocks.train(folder, progress=stage("Training"), **options)
    terminal.note(f"It has seen prices up to {trained.actor.about['until']}.")
    learning.report(folder, trained, time.monotonic() - began, as_json)


def backtest(
    models: ModelsArgument,
    prices: PricesOption = None,
    periods: Annotated[
        list[str] | None,
        typer.Option("--period", metavar="NAME=FIRST:LAST", help="By default a rising, a falling and a volatile one."),
    ] = None,
    cash: CashOption = None,
    cost: CostOption = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report, with equity curves.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Play stock traders beside buy-and-hold, on later dates than training saw."""
    from gridfork import stocks
    from gridfork.branching_env.markets.stocks.report import HEADERS

    spans = {}
    for each in periods or ():
        name, _, dates = each.rpartition("=")
        if dates.count(":") != 1 or (name or dates) in spans:
            raise InputError(
                f"--period: should be as crash=2008-01-01:2008-12-31, with a name of its own, not {each!r}"
            )
        spans[name or dates] = [date or None for date in dates.split(":")]
    with terminal.working() as stage:
        result = stocks.backtest(models, prices or None, periods=spans, cash=cash, cost=cost, progress=stage("Playing"))
    if html:
        result.save(html)
        terminal.note(f"Wrote {html}")
    if as_json:
        terminal.print_json(result.to_dict())
        return
    for period in result.periods:
        terminal.say(period.title, "bold")
        terminal.print_table(HEADERS, period.rows, right=range(1, len(HEADERS)))


def signals(models: ModelsArgument, prices: PricesOption = None, as_json: JsonOption = False) -> None:
    """Give each stock trader's action for the next day, and keep it. No trade is placed."""
    from gridfork import stocks

    given = stocks.signals(models, prices or None)
    if as_json:
        fields = [each.signal.model_dump(mode="json") | {"status": each.status} for each in given]
        terminal.print_json({"signals": fields})
        return
    terminal.say(f"For the open after {given[0].signal.date}:", "bold")
    rows = [
        (
            each.signal.model,
            advice.stock,
            f"{advice.action} {advice.shares:,}" if advice.shares else advice.action,
            f"{advice.held:,}",
            f"{each.signal.worth:,.2f}",
            each.status,
        )
        for each in given
        for advice in each.signal.stocks
    ]
    terminal.print_table(["Model", "Stock", "Action", "Held", "Paper account", "Signal"], rows, right=[3, 4])
