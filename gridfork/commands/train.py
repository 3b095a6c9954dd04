"""The commands that train models."""

import typer

from gridfork.commands import forecaster

train = typer.Typer(help="Train a policy or a forecaster.", no_args_is_help=True, rich_markup_mode=None)
train.command("forecaster")(forecaster.train)
