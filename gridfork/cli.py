"""The command line."""

import signal
import sys
import traceback
from types import FrameType
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands import compare, compete, export, games, importing, machine, play, review, serve, stocks, train
from gridfork.errors import BrokerError, GridforkError, InputError

_FRAMES = 3

# Plain help and usage errors: they quote the user's own words, and load faster.
app = typer.Typer(
    help="What-ifs for Power TAC: freeze a game, try actions in copies of it, and compare them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(machine.setup)
app.command()(machine.doctor)
app.command()(play.demo)
app.command()(play.play)
app.command("import")(importing.import_log)
app.command()(play.evaluate)
app.command()(review.review)
app.command()(compare.compare)
app.command()(compete.compete)
app.add_typer(games.games, name="games")
app.command()(export.export)
app.add_typer(train.train, name="train")
app.command()(stocks.backtest)
app.command()(stocks.signals)
app.command()(serve.serve)
app.command()(machine.bench)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        terminal.say(f"gridfork {version('gridfork')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the release.")] = False,
) -> None:
    pass


def main() -> None:
    terminal.show_log()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, _unwind)
    try:
        app(prog_name="gridfork")
    except (GridforkError, OSError) as error:
        terminal.note(f"error: {error}", "red")
        if isinstance(error, BrokerError) and error.__cause__:  # Where a user's policy raised.
            terminal.note("".join(traceback.format_tb(error.__cause__.__traceback__)[1:][-_FRAMES:]).rstrip())
        sys.exit(2 if isinstance(error, InputError) else 1)


def _unwind(number: int, frame: FrameType | None) -> None:
    """Leave as Ctrl-C does, through every `with` block, so that no game outlives the command."""
    sys.exit(128 + number)
