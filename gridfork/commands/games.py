"""Commands about recorded games."""

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, GameArgument, JsonOption

games = typer.Typer(rich_markup_mode=None)


@games.callback(invoke_without_command=True)
def list_games(context: typer.Context, as_json: JsonOption = False) -> None:
    """List recorded games, or show, check, pin, unpin or delete one."""
    context.obj = as_json  # `games --json show GAME` means the same as `games show GAME --json`.
    if context.invoked_subcommand is None:
        from gridfork.terminal import tables
        from gridfork.workflows import operations

        listing = operations.list_games()
        if as_json:
            terminal.print_json(listing)
        else:
            tables.print_games(listing["games"])


@games.command()
def show(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Show a game's timeslot, digest, cash and snapshots."""
    from gridfork.terminal import tables
    from gridfork.workflows import operations

    (terminal.print_json if as_json or context.obj else tables.print_game)(operations.show_game(game))


@games.command()
def check(
    context: typer.Context, game: GameArgument, engine: EngineOption = Engine.auto, as_json: JsonOption = False
) -> None:
    """Play a game again from its start, and fail where it departs from its record."""
    from gridfork import Game

    with terminal.working() as stage, Game.open(game, engine=engine.value) as recorded:
        recorded.verify(stage("Replaying"))
    _confirm(game, "repeatable", True, as_json or context.obj)


@games.command()
def pin(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Keep a game's snapshots, however full the cache gets."""
    from gridfork.branching_env.store import catalog

    catalog.pin(game)
    _confirm(game, "pinned", True, as_json or context.obj)


@games.command()
def unpin(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Let a game's snapshots be evicted again."""
    from gridfork.branching_env.store import catalog

    catalog.pin(game, pinned=False)
    _confirm(game, "pinned", False, as_json or context.obj)


@games.command()
def delete(context: typer.Context, game: GameArgument, as_json: JsonOption = False) -> None:
    """Delete a game's record and snapshots."""
    from gridfork.branching_env.store import catalog

    catalog.delete(game)
    _confirm(game, "deleted", True, as_json or context.obj)


def _confirm(game: str, state: str, holds: bool, as_json: bool) -> None:
    if as_json:
        terminal.print_json({"game": game, state: holds})
    else:
        terminal.say(f"Game {game} is {'' if holds else 'not '}{state}.")
