"""Environments' hold on the live game: where their games begin, and a trader's place in one."""

import copy
import functools
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Self

import numpy as np

from gridfork.branching_env.gym.batch import Mask
from gridfork.branching_env.gym.wholesale import Venue, WholesaleEnv
from gridfork.branching_env.powertac.game import Game
from gridfork.branching_env.powertac.interventions import Drop, Intercept, Move
from gridfork.branching_env.powertac.scenario import MANUAL
from gridfork.branching_env.powertac.snapshot import Snapshot
from gridfork.branching_env.wholesale import rules
from gridfork.branching_env.wholesale.blotter import NO_LANES, NO_ORDERS, Blotter, Orders
from gridfork.branching_env.wholesale.follower import Follower, Forecaster, as_moves
from gridfork.branching_env.wholesale.rewards import Outcome
from gridfork.branching_env.wholesale.task import Task
from gridfork.spy_broker.gridfork_pb2 import Message

Opener = Callable[[], AbstractContextManager[Game]]
"""Starts a game, or a branch, that an environment may play."""

BASELINE_SEATS = (MANUAL, "thesis")
"""The policies in whose place the environment's own rule is the thesis's baseline."""

_DROP_ORDERS: Move = Drop(messages=("order",))


class Beginnings[State]:
    """The snapshots that `reset` serves. Each is made when it is first drawn, and the first at once."""

    def __init__(self, openers: Sequence[Opener], prepare: Callable[[Game], Callable[[int | None], State]]) -> None:
        self._openers, self._prepare = openers, prepare
        self._frozen: dict[int, Callable[[int | None], State]] = {}
        self._lock = threading.Lock()
        self._get(0)

    def __call__(self, rng: np.random.Generator) -> State:
        return self._get(int(rng.integers(len(self._openers))))(int(rng.integers(2**62)))

    def _get(self, number: int) -> Callable[[int | None], State]:
        with self._lock:
            if number not in self._frozen:
                with self._openers[number]() as game:
                    self._frozen[number] = self._prepare(game)
            return self._frozen[number]


class Place:
    """A broker's wholesale trading in a game, taken over. The broker's own program goes on with its tariffs.

    That program is also the rule for the lanes that the learner leaves alone.
    """

    def __init__(self, game: Game, broker: str, follower: Follower) -> None:
        self.game, self._broker, self._follower = game, broker, follower
        self._has_trader = game.scenario.brokers[broker].policy not in BASELINE_SEATS

    @classmethod
    def take(cls, game: Game, broker: str, forecaster: Forecaster | None) -> Self:
        follower = Follower(copy.deepcopy(forecaster))
        follower.read(game.observe(broker))
        return cls(game, broker, follower)

    @property
    def blotter(self) -> Blotter:
        return self._follower.blotter

    @property
    def last_timeslot(self) -> int:
        return self.game.last_timeslot

    def trade(self, orders: Orders, where: Mask | None) -> Outcome:
        before = self.blotter
        if where is None or not self._has_trader:
            orders, silence = rules.or_baseline(before, orders, where), [_DROP_ORDERS]
        else:
            orders = rules.chosen(where, orders, NO_ORDERS)
            keep = functools.partial(_unless, frozenset(before.deliveries[where].tolist()))
            silence = [Intercept(messages=("order",), function=keep)] if where.any() else []
        self.game.apply(self._broker, [*silence, *as_moves(before, orders)])
        self.game.run(1)
        settlement = self._follower.read(self.game.observe(self._broker))
        assert settlement
        return Outcome(before, orders, self._follower.paid, settlement, self.blotter)

    def freeze(self) -> Callable[[int | None], Venue]:
        return functools.partial(_thaw, self.game.snapshot(), self._broker, copy.deepcopy(self._follower))

    def close(self) -> None:
        self.game.close()


def _unless(deliveries: frozenset[int], message: Message) -> Message | None:
    return None if message.order.timeslot in deliveries else message


def _thaw(snapshot: Snapshot, broker: str, follower: Follower, trial: int | None) -> Place:
    follower = copy.deepcopy(follower)
    with ExitStack() as stack:
        game = stack.enter_context(snapshot.unobserved.branch(trial))
        follower.rekey(game.observe(broker))
        stack.pop_all()
    return Place(game, broker, follower)


class LiveWholesaleEnv(WholesaleEnv):
    threaded = True

    def __init__(
        self, task: Task, openers: Sequence[Opener], broker: str, timeslots: range, forecaster: Forecaster | None
    ) -> None:
        """Its own rule trades until the first of `timeslots`."""

        def prepare(game: Game) -> Callable[[int | None], Venue]:
            place = Place.take(game, broker, forecaster)
            while game.timeslot < timeslots.start:
                place.trade(NO_ORDERS, NO_LANES)
            return place.freeze()

        super().__init__(task, Beginnings(openers, prepare), timeslots)

    @property
    def game(self) -> Game:
        """The branch that it plays, to look at: only `step` may move it on."""
        place = self._state
        assert isinstance(place, Place)
        return place.game
