"""The command that starts the REST service and the web page."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, JsonOption, RayOption
from gridfork.service import DEFAULT_PORT, DEFAULT_QUEUE, DEFAULT_WARM


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token in GRIDFORK_TOKEN.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name that clients use. It needs a token too.")
    ] = None,
    registry: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Brokers and scenarios that requests may name, in TOML.")
    ] = None,
    warm: Annotated[int, typer.Option(min=0, help="How many games stay running between requests.")] = DEFAULT_WARM,
    queue: Annotated[int, typer.Option(min=1, help="How many requests of a kind may run or wait.")] = DEFAULT_QUEUE,
    engine: EngineOption = Engine.auto,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve the web page and REST."""
    from gridfork.service import app
    from gridfork.service.access import TOKEN_VARIABLE, Access
    from gridfork.service.registry import Registry

    def announce(url: str) -> None:
        terminal.note(f"Open {url} in a browser. REST is at {url}/v1/games. Ctrl-C stops.")
        if as_json:
            terminal.print_json({"url": url})

    access = Access(host, tuple(allow_host or ()), os.environ.get(TOKEN_VARIABLE) or None)
    offered = Registry.load(registry) if registry else None
    app.serve(port, announce, access, engine=engine.value, ray=ray, registry=offered, warm=warm, queue=queue)
