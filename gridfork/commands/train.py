"""The commands that train models."""

import typer

from gridfork.commands import forecaster, learning

train = typer.Typer(help="Train a policy or a forecaster.", no_args_is_help=True, rich_markup_mode=None)
train.command()(learning.policy)
train.command()(learning.clone)
train.command("forecaster")(forecaster.train)
