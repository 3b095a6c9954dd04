"""A small market whose actions have known effects."""

import random
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from gridfork.branching_env.core.evaluate import evaluate
from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.request import Request
from gridfork.branching_env.core.validation import Number, Record
from gridfork.errors import BrokerError, InputError


class Earn(Record):
    """Earns `mean` a timeslot, give or take `spread`, and costs the rival half as much."""

    type: Literal["earn"] = "earn"
    mean: Number = 0
    spread: Annotated[Number, Field(ge=0)] = 0
    luck: int = 0


class Buy(Record):
    """Buys at 10 a unit, gets 50 units at most, and drives the branch's own price up."""

    type: Literal["buy"] = "buy"
    units: Number


class Crash(Record):
    type: Literal["crash"] = "crash"


ToyRequest = Request[Annotated[Earn | Buy | Crash, Field(discriminator="type")]]


@dataclass(frozen=True)
class Books:
    cash: dict
    units: float
    price: float

    def worth(self, marks):
        stock = {"me": self.units * marks.price, "rival": 0.0}
        return {broker: {**accounts, "stock": stock[broker]} for broker, accounts in self.cash.items()}


class Market:
    def __init__(self, origin, trial):
        self.timeslot = origin.timeslot
        self.refused = []
        self._origin, self._trial, self._moves = origin, trial, []
        self._sales = self._earned = self._units = 0.0

    @property
    def digest(self):
        return f"{self._trial}/{self._sales}/{self._earned}/{self._units}"

    @property
    def books(self):
        me = {"sales": 500 + self._sales, "trade": self._earned - 10 * self._units}
        rival = {"sales": 520 + self._sales, "trade": -self._earned / 2}
        return Books({"me": me, "rival": rival}, self._units, 12 + self._units)

    def apply(self, broker, moves):
        self._moves = moves
        for index, move in enumerate(moves):
            if move.type == "buy":
                self._units += min(move.units, 50)
                if move.units > 50:
                    self.refused.append(Refusal(self.timeslot, index, "partial", "only 50 on offer"))

    def run(self, timeslots):
        for _ in range(timeslots):
            self.timeslot += 1
            self._origin.on_timeslot(self._moves)
            self._sales += 100 * self._draw("weather")
            for move in self._moves:
                if move.type == "crash":
                    raise BrokerError("rival", "crashed")
                if move.type == "earn":
                    self._earned += move.mean + move.spread * self._draw(move.luck)

    def _draw(self, stream):
        return random.Random(f"{self._origin.seed}/{self._trial}/{self.timeslot}/{stream}").gauss()


class Origin:
    game, engine, timeslot, brokers = "toy", "memory", 10, ("me", "rival")

    def __init__(self, seed=0, last_timeslot=1000, on_timeslot=lambda moves: None):
        self.seed, self.last_timeslot, self.on_timeslot = seed, last_timeslot, on_timeslot
        self.trials = []
        self.open = self.most_open = 0
        self._lock = threading.Lock()

    def check(self, broker, moves, until):
        for index, move in enumerate(moves):
            if move.type == "buy" and move.units < 0:
                raise InputError(f"[{index}].units: nothing can be sold by timeslot {until}")

    @contextmanager
    def branch(self, trial=None):
        with self._lock:
            self.trials.append(trial)
            self.open += 1
            self.most_open = max(self.most_open, self.open)
        try:
            yield Market(self, trial)
        finally:
            with self._lock:
                self.open -= 1


def ask(actions, origin=None, *, progress=None, workers=None, **fields):
    request = ToyRequest(**{"broker": "me", "horizon": 1, "actions": actions} | fields)
    return evaluate(origin or Origin(), request, progress=progress, workers=workers)
