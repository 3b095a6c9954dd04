"""The commands that train models."""

import typer

from gridfork.commands import forecaster, learning, stocks

train = typer.Typer(help="Train a policy, a forecaster or a stock trader.", no_args_is_help=True, rich_markup_mode=None)
train.command()(learning.policy)
train.command()(learning.clone)
train.command("forecaster")(forecaster.train)
train.command("stocks")(stocks.train)
