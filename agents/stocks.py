"""The stock traders: their settings, and a trained one as a player."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from gridfork.agents.learning.actor import Actor, outputs_for
from gridfork.agents.networks import Network, Stream
from gridfork.branching_env.core.validation import Record, parse, quoted
from gridfork.branching_env.markets.stocks.account import Account, Orders, Terms
from gridfork.branching_env.markets.stocks.prices import Date
from gridfork.branching_env.markets.stocks.task import Task
from gridfork.errors import InputError

Agent = Literal["tdqn", "dueling", "multi"]

_SHARED = {"method": "dqn", "timeslots": 20_000, "steps": 4, "updates": 4, "horizon": 1, "batch": 32}
_TDQN = _SHARED | {"rate": 1e-4, "discount": 0.5, "episode": 400, "target_every": 1000, "least_epsilon": 0.01}
_TDQN |= {"double": True, "priority": 0.6, "rewards": "sign", "loss": "huber"}
_MULTI = _SHARED | {"rate": 1e-3, "discount": 0.95, "capacity": 500, "decay": 0.995, "least_epsilon": 0.01}
_MULTI |= {"double": False, "target_every": 1, "rewards": "raw", "loss": "mse"}
_INDICATORS = {"observation": "indicators", "reward": "return", "augment": ("shift", "filter", "noise")}

# It is always partly invested, so a reward's sign would be the market's, whatever it chose.
_DUELING = _TDQN | {"sized": True, "rewards": "raw"}

SETTINGS: Mapping[Agent, Mapping[str, Any]] = {"tdqn": _TDQN, "dueling": _DUELING, "multi": _MULTI}
"""Of the learner. There is one update for each step."""
OPTIONS: Mapping[Agent, Mapping[str, Any]] = {
    "tdqn": _INDICATORS | {"actions": "position"},
    "dueling": _INDICATORS | {"actions": "fraction"},
    "multi": {"observation": "holdings", "reward": "percent", "actions": "each"},
}
"""Of the environment."""


def network(agent: Agent, task: Task) -> Network:
    outputs = outputs_for(task.action_space, sized=agent == "dueling")[0]
    if agent == "multi":
        return Network(streams=(Stream(inputs=sum(task.streams)),), layers=(32,), outputs=outputs)
    streams = (Stream(inputs=n, layers=(units,)) for n, units in zip(task.streams, (200, 100), strict=True) if n)
    return Network(streams=tuple(streams), layers=(200,), outputs=outputs, batch_norm=True, dueling=agent == "dueling")


class Schooling(Record):
    """What a model's file says of its training."""

    task: Literal["stocks"] = "stocks"
    agent: Agent
    stocks: tuple[str, ...]
    until: Date
    """The last day that it saw."""
    prices: str
    """A digest of those that it saw, so that a run is only resumed on the same."""
    framing: Task
    terms: Terms
    options: dict[str, Any]


@dataclass(frozen=True)
class Trader:
    """A trained model as a player. It needs numpy alone."""

    actor: Actor
    schooling: Schooling

    @classmethod
    def load(cls, model: str | Path | Actor) -> Self:
        actor, what = (model, "the model") if isinstance(model, Actor) else (Actor.load(model), model)
        if actor.about.get("task") != "stocks":
            raise InputError(f"{what} was not trained on stocks; `gridfork train stocks` makes such a model")
        schooling, layout = parse(Schooling, actor.about, "model"), actor.model.network
        task = schooling.framing
        outputs = outputs_for(task.action_space, actor.sized)[0]
        if (layout.inputs, layout.outputs, len(schooling.stocks)) != (sum(task.streams), outputs, task.stocks):
            raise InputError(f"{what} has a network that does not fit its observations and actions")
        return cls(actor, schooling)

    @property
    def fingerprint(self) -> str:
        return self.actor.model.fingerprint

    def choose(self, names: Sequence[str]) -> Sequence[str]:
        """The stocks that it was trained on, by name. Failing that, as many others, in their order."""
        own = self.schooling.stocks
        if set(own) <= set(names):
            return own
        if len(own) != len(names):
            raise InputError(
                f"it trades {', '.join(map(quoted, own))}, and the prices hold {', '.join(map(quoted, names))}; "
                "give as many stocks, or name them as NAME=FILE"
            )
        others = (each for each in names if each not in own)
        return [each if each in names else next(others) for each in own]

    def __call__(self, account: Account) -> Orders:
        task = self.schooling.framing
        return task.decode(self.actor(task.observe(account)[None])[0])

    def __deepcopy__(self, memo: object) -> Self:
        return self
