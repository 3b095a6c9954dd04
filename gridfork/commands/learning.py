"""The commands that train policies."""

import json
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gridfork import terminal
from gridfork.commands.options import Engine, EngineOption, JsonOption, RayOption
from gridfork.errors import InputError

if TYPE_CHECKING:
    from gridfork.agents.learning.loop import Trained

Task = StrEnum("Task", ["wholesale", "offline", "tariff"])
Method = StrEnum("Method", ["ddpg", "ppo", "pg", "dqn"])
Network = StrEnum("Network", ["dense", "batchnorm", "lstm"])

FolderArgument = Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the policy goes, with its logs.")]
SeedOption = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same weights.")]
BranchesOption = Annotated[
    int | None, typer.Option(metavar="N", help="Actions tried from one state, on one future. 1 is linear training.")
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other setting. May be repeated.")
]
ResumeOption = Annotated[bool, typer.Option("--resume", help="Go on from FOLDER's checkpoint, with the same options.")]

_NO_SETTINGS = ("folder", "start", "teacher", "resume", "keep_every", "engine", "ray", "progress")
"""Arguments that a command passes on beside the settings."""


def policy(
    folder: FolderArgument,
    task: Annotated[Task | None, typer.Option(help="By default, wholesale trading in the live game.")] = None,
    method: Annotated[
        Method | None, typer.Option(help="By default ddpg for trading, and ppo for discrete actions and tariffs.")
    ] = None,
    network: Annotated[Network | None, typer.Option(help="By default dense.")] = None,
    branches: BranchesOption = None,
    timeslots: Annotated[int | None, typer.Option(metavar="N", help="To simulate, over all branches.")] = None,
    seed: SeedOption = 0,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, a duel with one reference broker.")
    ] = None,
    broker: Annotated[str | None, typer.Option(metavar="NAME", help="Whose place the student takes.")] = None,
    recorded: Annotated[
        list[str] | None, typer.Option(metavar="GAME", help="For the offline market. May be repeated.")
    ] = None,
    start: Annotated[Path | None, typer.Option(metavar="POLICY", help="Begin with this policy's weights.")] = None,
    teacher: Annotated[Path | None, typer.Option(metavar="POLICY", help="Be pulled toward this one at first.")] = None,
    effect: Annotated[
        bool, typer.Option("--effect", help="Reward the effect against the broker's own play on the same future.")
    ] = False,
    others: SetOption = None,
    keep_every: Annotated[int | None, typer.Option(metavar="N", help="Keep a copy every N timeslots.")] = None,
    resume: ResumeOption = False,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Environments side by side.")] = None,
    engine: EngineOption = Engine.auto,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a policy by reinforcement learning."""
    from gridfork.workflows import training

    options = settings(
        others,
        **{"task": task, "method": method, "network": network, "branches": branches, "timeslots": timeslots},
        **{"scenario": scenario, "broker": broker, "recorded": recorded, "effect": effect or None, "workers": workers},
        seed=seed,
    )
    began = time.monotonic()
    with terminal.working() as stage:
        trained = training.train(
            folder,
            start=start,
            teacher=teacher,
            resume=resume,
            keep_every=keep_every,
            engine=engine.value,
            ray=ray,
            progress=stage("Training"),
            **options,
        )
    report(folder, trained, time.monotonic() - began, as_json)


def clone(
    folder: FolderArgument,
    games: Annotated[list[str], typer.Argument(metavar="GAME...", help="Recorded or imported games.")],
    broker: Annotated[str, typer.Option(metavar="NAME", help="Whose trading to learn.")],
    network: Annotated[Network, typer.Option(help="The student's.")] = Network.dense,
    discrete: Annotated[bool, typer.Option("--discrete", help="With the actions that DQN needs.")] = False,
    epochs: Annotated[int, typer.Option(metavar="N", help="Passes over the record.")] = 100,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a policy to trade as a recorded broker did."""
    from gridfork.agents.learning.actor import FILE
    from gridfork.workflows import cloning

    with terminal.working() as stage:
        cloned = cloning.clone(
            games,
            broker,
            folder,
            network=network.value,  # type: ignore[arg-type]
            discrete=discrete,
            epochs=epochs,
            seed=seed,
            reading=stage("Reading"),
            progress=stage("Training"),
        )
    if as_json:
        errors = {"error": cloned.error, "untrained_error": cloned.untrained_error}
        terminal.print_json({"policy": str(folder / FILE), "examples": cloned.examples, **errors})
    else:
        terminal.say(f"Saved {folder / FILE}, from {cloned.examples:,} decisions.")
        terminal.say(f"Its error on a fifth held back: {cloned.error:.3f}; untrained, {cloned.untrained_error:.3f}.")


def settings(pairs: list[str] | None, **options: Any) -> dict[str, Any]:
    """The options that were given, and those of `--set`, whose values are JSON or else text."""
    given = {name: str(each) if isinstance(each, StrEnum) else each for name, each in options.items()}
    given = {name: each for name, each in given.items() if each is not None}
    for name, equals, text in (each.partition("=") for each in pairs or ()):
        name = name.strip().replace("-", "_")
        if not (name and equals):
            raise InputError(f"--set: should be NAME=VALUE, not {name + equals + text!r}")
        if name in _NO_SETTINGS:
            raise InputError(f"--set: {name} is not a setting; --help lists the options")
        if name in given:
            raise InputError(f"--set: {name} is given already, by --{name} or by another --set")
        try:
            given[name] = json.loads(text)
        except ValueError, RecursionError:
            given[name] = text
    return given


def report(folder: Path, trained: "Trained", seconds: float, as_json: bool) -> None:
    from gridfork.agents.learning.actor import FILE

    if as_json:
        fields = {"policy": str(folder / FILE), "logs": str(folder / "logs"), "timeslots": trained.timeslots}
        terminal.print_json(fields | {"seconds": seconds, "history": list(trained.history)})
    else:
        terminal.say(f"Saved {folder / FILE}, after {trained.timeslots:,} timeslots in {seconds:,.0f} s.")
        terminal.say(f"Its curves: tensorboard --logdir {folder / 'logs'}")
