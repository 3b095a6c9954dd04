"""The command that starts the REST service."""

from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import DEFAULT_PORT, Engine, EngineOption, JsonOption, RayOption


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = DEFAULT_PORT,
    engine: EngineOption = Engine.auto,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer what-ifs over REST, on this machine only."""
    from gridfork import service

    def announce(url: str) -> None:
        terminal.note(f"Serving {url}/v1/games. Ctrl-C stops.")
        if as_json:
            terminal.print_json({"url": url})

    service.serve(port, engine.value, announce, ray)
