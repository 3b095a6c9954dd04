"""The one training loop: gather a round of experience, learn from it, and keep what is needed to go on."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pydantic import JsonValue

from gridfork.agents import extra
from gridfork.agents.learning import crew
from gridfork.agents.learning.actor import Actor, Bounds, outputs_for
from gridfork.agents.learning.journal import Journal, Position
from gridfork.agents.learning.rollout import MakeEnv, join
from gridfork.agents.learning.settings import DDPG, DQN, Method, Settings, network_for
from gridfork.agents.networks import Model
from gridfork.branching_env.core.evaluate import Progress
from gridfork.errors import InputError

if TYPE_CHECKING:
    from gridfork.agents.learning.learner import Learner

_POINTS = 200
_CHECKPOINT_EVERY_S = 5


@dataclass(frozen=True)
class Trained:
    actor: Actor
    timeslots: int
    """Simulated, in all branches."""
    history: tuple[Mapping[str, float], ...]
    """What TensorBoard shows: `timeslots`, the mean `reward` of a decision, and the method's own figures."""


def train(
    make_env: MakeEnv,
    settings: Method,
    folder: str | Path | None = None,
    *,
    start: Model | None = None,
    teacher: Actor | None = None,
    window: tuple[int, int] | None = None,
    about: Mapping[str, JsonValue] | None = None,
    resume: bool = False,
    keep_every: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Trained:
    """Trains an actor on the batched environments that `make_env` makes. The same arguments give the same weights.

    `folder` gets the policy, a checkpoint, TensorBoard's logs, and every `keep_every` timeslots a copy of the policy.
    `start` gives the first weights, and `teacher` pulls the student toward its actions. `window` is what an LSTM
    reads, as in `network_for`. `about` is saved with the policy. A resumed run ends as if it had never stopped,
    and may be given more timeslots.
    """
    extra.require()
    if keep_every is not None and not (isinstance(keep_every, int) and keep_every > 0):
        raise InputError("keep_every: should be a whole number from 1")
    if folder is None and (resume or keep_every):
        raise InputError("folder: is needed to resume a run, or to keep its policies")
    given = settings.model_dump(mode="json", exclude={"timeslots"}) | dict(about or {})
    given |= {"start": _fingerprint(start), "teacher": _fingerprint(teacher.model if teacher else None)}
    with ExitStack() as stack:
        journal = None if folder is None else stack.enter_context(Journal(Path(folder), resume))
        position, arrays = journal.recall(given) if journal else (Position(given=given), {})
        workers = stack.enter_context(
            crew.local(make_env, settings) if ray is None else crew.on_ray(ray, make_env, settings)
        )
        first = replace(_first_actor(settings, workers, start, teacher, window), about=dict(about or {}))
        learner = _learner(settings, first, teacher)
        if arrays:
            try:
                learner.load(arrays)
            except (KeyError, ValueError, TypeError, IndexError) as error:
                raise InputError(f"resume: the checkpoint does not fit its settings: {error}") from None
        position = _run(settings, workers, learner, position, journal, keep_every, progress)
    return Trained(learner.actor(), position.timeslots, position.history)


def outputs_needed(settings: Settings, space: spaces.Space[Any]) -> tuple[int, Bounds | None]:
    """As `outputs_for`. Raises InputError where the method cannot learn such actions."""
    outputs, bounds = outputs_for(space, isinstance(settings, DQN) and settings.sized)
    if isinstance(settings, DQN) and bounds is not None:
        raise InputError("method: DQN needs discrete actions, and this run's are continuous")
    if isinstance(settings, DDPG) and bounds is None:
        raise InputError("method: DDPG needs continuous actions, and this run's are discrete")
    return outputs, bounds


def _run(
    settings: Settings,
    workers: crew.Crew,
    learner: "Learner[Any]",
    position: Position,
    journal: Journal | None,
    keep_every: int | None,
    progress: Progress | None,
) -> Position:
    from gridfork.agents.learning.learner import Stretch

    rounds, timeslots, history, total = position.rounds, position.timeslots, list(position.history), settings.timeslots
    per_episode, saved_at = math.ceil(settings.episode / settings.steps), -math.inf
    figures: dict[str, list[float]] = defaultdict(list)

    def checkpoint() -> Position:
        reached = Position(given=position.given, rounds=rounds, timeslots=timeslots, history=tuple(history))
        if journal:
            journal.checkpoint(reached, learner.arrays(), learner.actor())
        return reached

    while timeslots < total:
        if progress:
            progress(timeslots, total)
        before, reset = timeslots, rounds % per_episode == 0 or rounds == position.rounds
        parts, counts = zip(*workers("gather", learner.explorer(before / total), rounds, reset), strict=True)
        experience, stretch = join(parts, 1), Stretch(before, sum(counts), total)
        learned = learner.learn(experience, np.random.default_rng([settings.seed, 2**32, rounds]), stretch)
        for name, value in {"reward": float(experience.rewards.mean()), **learned}.items():
            if not math.isfinite(value):
                raise InputError(f"training broke down after {before:,} timeslots: its {name} is {value}")
            figures[name].append(value)
        rounds, timeslots = rounds + 1, timeslots + stretch.timeslots

        if timeslots * _POINTS // total > before * _POINTS // total:
            means = {name: float(np.mean(values)) for name, values in figures.items()}
            history.append({"timeslots": timeslots, **means})
            figures.clear()
            if journal:
                journal.log(timeslots, means)
        if journal and keep_every and timeslots // keep_every > before // keep_every:
            journal.keep(timeslots, learner.actor())
        # Only at a reset is there no game whose state a checkpoint would have to hold.
        if timeslots < total and rounds % per_episode == 0 and time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
            checkpoint()
            saved_at = time.monotonic()
    end = checkpoint()  # Even after no round: a run may have stopped between its last checkpoint and its policy.
    if progress:
        progress(total, total)
    return end


def _first_actor(
    settings: Settings, workers: crew.Crew, start: Model | None, teacher: Actor | None, window: tuple[int, int] | None
) -> Actor:
    observation_space, action_space = workers("spaces")[0]
    (inputs,), (outputs, bounds) = observation_space.shape, outputs_needed(settings, action_space)
    network = network_for(settings.network, inputs, outputs, window)
    model = start or Model.new(network, np.random.default_rng(settings.seed), output_gain=0.01)
    for name, each in {"start" if start else "network": model, "teacher": teacher.model if teacher else model}.items():
        if (each.network.inputs, each.network.outputs) != (inputs, outputs):
            raise InputError(
                f"{name}: has {each.network.inputs} inputs and {each.network.outputs} outputs, "
                f"but this task needs {inputs} and {outputs}"
            )
    if teacher and teacher.bounds != bounds:
        raise InputError("teacher: was trained with other actions")
    return Actor(model, bounds, sized=isinstance(settings, DQN) and settings.sized)


def _learner(settings: Method, start: Actor, teacher: Actor | None) -> "Learner[Any]":
    from gridfork.agents.learning.gradient import Gradient
    from gridfork.agents.learning.slopes import Slopes
    from gridfork.agents.learning.values import Values

    if isinstance(settings, DDPG):
        return Slopes(settings, start, teacher)
    return Values(settings, start, teacher) if isinstance(settings, DQN) else Gradient(settings, start, teacher)


def _fingerprint(model: Model | None) -> str | None:
    return None if model is None else f"weights {model.fingerprint[:12]}"
