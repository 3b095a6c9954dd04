"""The public names, which the package loads on first use."""

import importlib
from typing import TYPE_CHECKING

from gridfork.agents import loader
from gridfork.agents.lookahead import LookAhead
from gridfork.agents.thesis import Thesis
from gridfork.branching_env.core.comparison import Comparison
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.request import Balances
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.review import Effort
from gridfork.branching_env.powertac import game
from gridfork.branching_env.powertac.interventions import Alter, Delay, Drop, Handover, Intercept, Move, Reveal
from gridfork.branching_env.powertac.moves import (
    BalancingOrder,
    Buy,
    Control,
    Expire,
    Rate,
    RateUpdate,
    Regulation,
    Revoke,
    Sell,
    Tariff,
    Variable,
)
from gridfork.branching_env.powertac.observation import Observation, Policy
from gridfork.branching_env.powertac.scenario import Scenario
from gridfork.branching_env.powertac.snapshot import Request, Snapshot
from gridfork.branching_env.review.game import Review, review
from gridfork.branching_env.wholesale.blotter import Blotter, Orders
from gridfork.envs import make_env
from gridfork.errors import BrokerError, GridforkError, InputError, MismatchError
from gridfork.spy_broker.gridfork_pb2 import Message
from gridfork.workflows.comparing import compare

if TYPE_CHECKING:
    from gridfork.agents.learned import Learned
    from gridfork.branching_env.wholesale.actions import Actions
    from gridfork.branching_env.wholesale.task import Task
    from gridfork.workflows.cloning import clone
    from gridfork.workflows.tournaments import compete
    from gridfork.workflows.training import train
else:
    # Playing a game needs none of these, and they bring in Gymnasium and an HTTP client.
    _LATER = {
        "Actions": "gridfork.branching_env.wholesale.actions",
        "Learned": "gridfork.agents.learned",
        "Task": "gridfork.branching_env.wholesale.task",
        "clone": "gridfork.workflows.cloning",
        "compete": "gridfork.workflows.tournaments",
        "train": "gridfork.workflows.training",
    }

    def __getattr__(name):
        if name in _LATER:
            return getattr(importlib.import_module(_LATER[name]), name)
        raise AttributeError(f"module 'gridfork' has no attribute {name!r}")


__all__ = [
    "Actions",
    "Alter",
    "Balances",
    "BalancingOrder",
    "Blotter",
    "BrokerError",
    "Buy",
    "Comparison",
    "Control",
    "Delay",
    "Drop",
    "Expire",
    "Game",
    "GridforkError",
    "Handover",
    "InputError",
    "Intercept",
    "Learned",
    "LookAhead",
    "Message",
    "MismatchError",
    "Move",
    "Observation",
    "Orders",
    "Policy",
    "Rate",
    "RateUpdate",
    "Refusal",
    "Regulation",
    "Request",
    "Result",
    "Reveal",
    "Review",
    "Revoke",
    "Scenario",
    "Sell",
    "Snapshot",
    "Tariff",
    "Task",
    "Thesis",
    "Variable",
    "clone",
    "compare",
    "compete",
    "make_env",
    "train",
]


class Game(game.Game):
    __doc__ = game.Game.__doc__
    load_policy = staticmethod(loader.load)

    def review(
        self,
        broker: str,
        *,
        seconds: float = 300,
        top: int = 5,
        trials: int = 8,
        screening: Progress | None = None,
        confirming: Progress | None = None,
    ) -> Review:
        """Tries standard alternatives for about `seconds`, and confirms the `top` leaders on `trials` new futures."""
        return review(self, broker, Effort(seconds=seconds, top=top, trials=trials), screening, confirming)
