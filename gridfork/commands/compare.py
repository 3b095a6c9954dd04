"""The command that compares whole policies."""

from pathlib import Path
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, JsonOption, PricesOption
from gridfork.commands.stocks import CashOption, CostOption
from gridfork.errors import InputError


def compare(
    contestants: Annotated[
        list[str],
        typer.Argument(
            metavar="CONTESTANT...",
            help='A policy as a scenario names it, "reference", or a jar. The first is the baseline.',
        ),
    ],
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, two weeks against one reference broker.")
    ] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose place they take. By default the scenario's first.")
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", help="How many seeds each plays.")] = 8,
    first_seed: Annotated[
        int | None, typer.Option(metavar="SEED", help="By default 1000000, which training stays below.")
    ] = None,
    timeslots: Annotated[int | None, typer.Option(metavar="N", help="A game's length, if not the scenario's.")] = None,
    thesis_tariff: Annotated[
        bool, typer.Option("--thesis-tariff", help='Java brokers only trade, and "thesis" sets their tariffs.')
    ] = False,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Games at once. By default one a core.")] = None,
    engine: EngineOption = Engine.auto,
    prices: PricesOption = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="With --prices. By default, the day after training's last.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="With --prices. By default their last.")] = None,
    cash: CashOption = None,
    cost: CostOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play policies on the same unseen seeds, and say which is better.

    With --prices, they are stock traders, buy-and-hold or cash, and each game is a stretch of days of its own.
    """
    stock_options = {"since": since, "until": until, "cash": cash, "cost": cost}
    game_options = {"scenario": scenario, "broker": broker, "first-seed": first_seed, "timeslots": timeslots}
    game_options |= {"thesis-tariff": thesis_tariff or None, "workers": workers}
    game_options |= {"engine": None if engine == Engine.auto else engine}
    for name in (name for name, each in (game_options if prices else stock_options).items() if each is not None):
        raise InputError(f"--{name}: {'does not go with' if prices else 'needs'} --prices")
    from gridfork import stocks
    from gridfork.branching_env.core.comparison import FIRST_UNSEEN_SEED
    from gridfork.terminal import tables
    from gridfork.workflows import comparing

    with terminal.working() as stage:
        if prices:
            result = stocks.compare(
                contestants,
                prices,
                games=games,
                since=since,
                until=until,
                cash=cash,
                cost=cost,
                progress=stage("Playing"),
            )
        else:
            result = comparing.compare(
                contestants,
                scenario,
                broker=broker,
                games=games,
                first_seed=FIRST_UNSEEN_SEED if first_seed is None else first_seed,
                timeslots=timeslots,
                thesis_tariff=thesis_tariff,
                engine=engine.value,
                workers=workers,
                progress=stage("Playing"),
            )
    if as_json:
        terminal.print_json(result.to_dict())
    else:
        tables.print_comparison(result)
