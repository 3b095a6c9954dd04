"""Cloning: supervised learning of the choices that someone else made."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.learner import distance
from gridfork.agents.networks import Array
from gridfork.agents.trainable import fit
from gridfork.branching_env.core.evaluate import Progress


def imitate(
    student: Actor,
    observations: Array,
    choices: NDArray[Any],
    rng: np.random.Generator,
    epochs: int,
    progress: Progress | None = None,
) -> Actor:
    """Continuous choices are learned by their median, as a mean of two opposite habits would be neither."""
    loss: Any = distance if student.bounds is None else "mae"
    model = fit(student.model, observations, choices, rng, epochs=epochs, rate=0.01, loss=loss, progress=progress)
    return replace(student, model=model)


def disagreement(actor: Actor, observations: Array, choices: NDArray[Any]) -> float:
    """The mean size of its errors, or where actions are discrete, the share of them that are wrong."""
    own = actor.choices(observations)
    return float((own != choices if actor.bounds is None else np.abs(own.clip(-1, 1) - choices)).mean())
