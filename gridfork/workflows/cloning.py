"""From recorded games to a policy that trades as one of their brokers did."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from gridfork.agents import cloning, extra
from gridfork.agents.learning import journal
from gridfork.agents.learning.actor import FILE, Actor, outputs_for
from gridfork.agents.learning.settings import Preset, network_for
from gridfork.agents.networks import Model
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.validation import Integer, Record, quoted
from gridfork.branching_env.wholesale.task import Task
from gridfork.errors import InputError
from gridfork.workflows.training import MAX_GAMES, Course


class _Copying(Record):
    games: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_GAMES)]
    broker: str
    network: Preset
    discrete: bool
    epochs: Annotated[Integer, Field(ge=1, le=100_000)]
    seed: Annotated[Integer, Field(ge=0)]


@dataclass(frozen=True)
class Cloned:
    actor: Actor
    examples: int
    error: float
    """On the last fifth of the examples, which it did not learn from: as `imitation.disagreement` measures."""
    untrained_error: float


def clone(
    games: str | Sequence[str],
    broker: str,
    folder: str | Path | None = None,
    *,
    network: Preset = "dense",
    discrete: bool = False,
    epochs: int = 100,
    seed: int = 0,
    reading: Progress | None = None,
    progress: Progress | None = None,
) -> Cloned:
    """Learns to trade as a broker did in recorded or imported games. DQN needs a `discrete` clone."""
    from gridfork import Game

    listed = [games] if isinstance(games, str) else games
    asked = _Copying(games=listed, broker=broker, network=network, discrete=discrete, epochs=epochs, seed=seed)
    extra.require()
    framing = Course(actions="grid" if discrete else "relative").framing("ppo", network)
    task = Task(framing.observation, framing.actions)
    records = [Game.open(each).data for each in asked.games]
    parts = [cloning.examples(each, broker, task, discrete, reading) for each in records]
    if not any(each.orders for each in parts):
        raise InputError(f"broker: {quoted(broker)} placed no orders to learn from")
    if folder is not None:
        journal.claim(Path(folder))
    from gridfork.agents.learning.imitation import disagreement, imitate

    observations = np.concatenate([each.observations for each in parts])
    choices, split = np.concatenate([each.choices for each in parts]), len(observations) * 4 // 5
    rng, (outputs, bounds) = np.random.default_rng(seed), outputs_for(task.action_space)
    layout = network_for(network, observations.shape[1], outputs, framing.window)
    blank = Actor(Model.new(layout, rng, output_gain=0.01), bounds, framing.model_dump())
    actor = imitate(blank, observations[:split], choices[:split], rng, epochs, progress)
    if folder is not None:
        actor.save(Path(folder) / FILE)
    errors = (disagreement(each, observations[split:], choices[split:]) for each in (actor, blank))
    return Cloned(actor, len(choices), *errors)
