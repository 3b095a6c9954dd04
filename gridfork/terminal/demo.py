"""A first game and a first what-if."""

import json
import os
import shlex
import sys

import typer

from gridfork import Game, Request, Scenario, terminal
from gridfork.branching_env.core.result import Result
from gridfork.files import folders
from gridfork.machine.setup import setup
from gridfork.snapshot.criu import install
from gridfork.terminal import tables

TIMESLOT = 408
BROKERS = {"me": {"policy": "simple"}, "north": {"builtin": "reference"}, "south": {"builtin": "reference"}}
ACTIONS = {
    "buy early": (
        "bid up to 60 a MWh for 20 MWh more, 13 hours ahead",
        [{"type": "buy", "delivery": TIMESLOT + 13, "mwh": 20, "limit": 60}],
    ),
    "cheap tariff": (
        "offer customers power at 0.09 a kWh",
        [{"type": "tariff", "power": "consumption", "price": 0.09}],
    ),
    "rival stays out": (
        'none of the wholesale orders of "north" arrive for a day',
        [{"type": "drop", "broker": "north", "messages": "order", "timeslots": 24}],
    ),
    "nothing": ("no move, as a check: its effect has to be exactly 0", []),
}


def offer_setup() -> None:
    """It installs system packages, so it takes a yes from somebody at the terminal."""
    if os.geteuid() == 0 and sys.stdin.isatty() and not install.installed():
        terminal.note("Without CRIU, each copy of the game is played again from its start, which takes minutes.", "")
        try:
            wanted = typer.confirm("Run `gridfork setup`, which installs CRIU and Docker?", err=True)
        except typer.Abort:  # It would exit 1, and Ctrl-C exits 130 everywhere else.
            raise KeyboardInterrupt from None
        if wanted:
            for step in setup().steps:
                if step.reason:
                    terminal.note(f"Skipped {step.name}: {step.reason}")


def run(engine: str) -> tuple[Request, Result]:
    terminal.note('Our broker, "me", buys power wholesale and sells it to customers, against "north" and "south".')
    with terminal.working() as stage, Game.start(Scenario(seed=7, brokers=BROKERS), engine=engine) as game:
        terminal.note(f"Game {game.id}, on the {game.engine} engine: {game.engine_reason}")
        game.run_to(TIMESLOT, progress=stage("Playing two days"))
        request = Request(
            timeslot=TIMESLOT,
            broker="me",
            horizon=24,
            trials=4 if game.freezes else 2,  # Without freezing, every branch plays the two days again.
            actions={name: moves for name, (_, moves) in ACTIONS.items()},
        )
        return request, game.snapshot().evaluate(request, progress=stage("Trying each action in copies of the game"))


def explain(request: Request, result: Result, port: int) -> None:
    """Print the answer, and save the request so that the reader can change it and ask again."""
    path = folders.home() / "demo-request.json"
    fields = request.model_dump(mode="json", include={"timeslot", "broker", "horizon", "trials"})
    fields["actions"] = {name: moves for name, (_, moves) in ACTIONS.items()}
    path.write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
    file = shlex.quote(str(path))

    terminal.say('\nAfter two days of play, what should "me" do next? Each action was tried in copies of the game:')
    terminal.print_table(["Action", "Meaning"], [(name, meaning) for name, (meaning, _) in ACTIONS.items()])
    tables.print_result(result)
    terminal.say("An effect is money: cash, plus what the broker's open deals are worth.")
    terminal.say("\nEdit the request and ask again (in a checkout, first `source .venv/bin/activate`):")
    terminal.say(f"  gridfork evaluate {result.game} {file}")
    terminal.say(f"Or run `gridfork serve`, and open http://127.0.0.1:{port}/#/games/{result.game} or use curl:")
    terminal.say(f"  curl --data-binary @{file} http://127.0.0.1:{port}/v1/games/{result.game}/evaluations")
