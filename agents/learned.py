"""A saved policy in a seat."""

from pathlib import Path
from typing import Literal

from gridfork.agents import saved
from gridfork.agents.learning.actor import Actor, outputs_for
from gridfork.agents.thesis import Thesis
from gridfork.branching_env.core.validation import Record, parse
from gridfork.branching_env.gym.pricing import TariffTask
from gridfork.branching_env.wholesale import relative
from gridfork.branching_env.wholesale.follower import Forecaster
from gridfork.branching_env.wholesale.task import Task
from gridfork.errors import InputError

_WINDOWS = {"history": relative.WINDOW, "raw": (9, 24), "normalised": (9, 24)}


class Framing(Record):
    """How a policy sees and acts. It is saved with the policy, by the names that the environments use."""

    task: Literal["wholesale", "tariff"] = "wholesale"
    observation: str = "relative"
    actions: str = "relative"

    @classmethod
    def of(cls, actor: Actor) -> Framing:
        """Raises InputError unless the actor can play a Power TAC seat."""
        if actor.about.get("task") not in ("wholesale", "tariff"):
            raise InputError("this policy was not trained on a task of Power TAC's")
        framing = parse(cls, {name: actor.about[name] for name in cls.model_fields if name in actor.about}, "about")
        task, network = framing.build(), actor.model.network
        if (network.outputs, actor.bounds) != outputs_for(task.action_space, actor.sized) or (
            (network.inputs,) != task.observation_space.shape
        ):
            raise InputError("this policy's network does not fit the observations and actions that it names")
        return framing

    @property
    def window(self) -> tuple[int, int] | None:
        """The rows and columns of its observation's beginning, where that is a series for an LSTM to read."""
        return _WINDOWS.get(self.observation)

    def build(self) -> Task | TariffTask:
        return Task(self.observation, self.actions) if self.task == "wholesale" else TariffTask(self.actions)


class Learned(Thesis):
    """The thesis's broker, with a trained network for its trading or for its tariff. It needs no TensorFlow."""

    reads_messages = False

    def __init__(self, policy: str | Path | Actor | None = None, forecaster: Forecaster | None = None) -> None:
        """`policy` is a saved file, a training run's folder, or an actor. By default it is the shipped trader."""
        actor = policy if isinstance(policy, Actor) else Actor.load(policy or saved.shipped("trader"))
        task = Framing.of(actor).build()
        self.actor = actor
        if isinstance(task, Task):
            super().__init__(task.trader(actor), forecaster)
        else:
            super().__init__(forecaster=forecaster, tariff=task.pricer(actor))
