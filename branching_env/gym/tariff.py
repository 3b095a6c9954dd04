"""Setting tariffs as an environment: a lane for each broker, a step for each day, and an episode for each game."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from gridfork.branching_env import retail
from gridfork.branching_env.core.validation import named
from gridfork.branching_env.gym.batch import BatchEnv, Mask, Step
from gridfork.branching_env.gym.live import Beginnings, Opener
from gridfork.branching_env.gym.spaces import Observations, checked, unbounded
from gridfork.branching_env.powertac.game import Game
from gridfork.branching_env.powertac.interventions import Drop
from gridfork.branching_env.powertac.moves import FAMILIES
from gridfork.branching_env.powertac.observation import Observation
from gridfork.branching_env.powertac.scenario import MAX_TIMESLOTS

PRICES = (0.06, 0.08, 0.10, 0.12, 0.14, 0.16, 0.18, 0.20, 0.25, 0.30)

_HORIZON_DAYS = 3
_SPACES: dict[str, spaces.Space[Any]] = {
    "discrete": spaces.Discrete(len(PRICES) + 1),
    "continuous": spaces.Box(-1, 1, (1,)),
}


class TariffTask:
    def __init__(self, actions: str = "discrete") -> None:
        self.action_space = named("actions", actions, _SPACES)
        self.observation_space = unbounded(10)

    def observe(self, observation: Observation) -> Observations:
        own = retail.own_offers(observation)
        consumers = {
            name: each for name, each in observation.customers.items() if each.power in FAMILIES["consumption"]
        }
        served = sum(observation.subscribers.get(name, 0) for name in consumers)
        day, week = observation.hour / 24, (observation.weekday - 1) / 7
        return np.array(
            [
                (own[-1].price if own else retail.DEFAULT_PRICE) / retail.DEFAULT_PRICE,
                retail.cheapest_rival(observation) / retail.DEFAULT_PRICE,
                served / max(sum(each.population for each in consumers.values()), 1),
                np.mean(list(observation.demand.values())) / 100,
                max(observation.demand.values()) / 100,
                np.mean(observation.past_prices[-24:]) / 200,
                *(wave(2 * math.pi * phase) for phase in (day, week) for wave in (math.sin, math.cos)),
            ],
            np.float32,
        )

    def decode(self, action: NDArray[Any]) -> float | None:
        """The price of one action within the space."""
        if isinstance(self.action_space, spaces.Discrete):
            return PRICES[int(action) - 1] if action else None
        return float(np.interp(action[0], (-1, 1), (PRICES[0], PRICES[-1])))

    def pricer(self, act: Callable[[Observations], ArrayLike]) -> retail.Pricer:
        """What was trained on this task, ready for a seat. `act` takes and gives a batch of one row."""
        return _Trained(self, act)


@dataclass(frozen=True)
class _Trained:
    task: TariffTask
    act: Callable[[Observations], ArrayLike]

    def __call__(self, observation: Observation) -> float | None:
        actions = self.act(self.task.observe(observation)[None])
        return self.task.decode(checked(self.task.action_space, actions, 1)[0])


class TariffEnv(BatchEnv[Game]):
    """The reward is the change in net worth. Its own rule leaves the tariffs as they are."""

    threaded = True

    def __init__(self, task: TariffTask, openers: Sequence[Opener], brokers: Sequence[str], start: int) -> None:
        """The brokers' own programs set their tariffs until `start`, and trade throughout."""
        super().__init__(len(brokers), task.observation_space, task.action_space, _HORIZON_DAYS)
        self.task, self.brokers = task, tuple(brokers)

        def prepare(game: Game) -> Callable[[int | None], Game]:
            game.run_to(start)
            for broker in brokers:
                game.apply(
                    broker, [Drop(messages=("tariff_spec", "tariff_rev", "tariff_exp"), timeslots=MAX_TIMESLOTS)]
                )
            return game.snapshot().unobserved.branch

        self._begin = Beginnings(openers, prepare)

    @property
    def game(self) -> Game:
        """The branch that it plays, to look at."""
        return self._state

    @property
    def over(self) -> bool:
        return self.game.timeslot >= self.game.last_timeslot

    @property
    def episodes(self) -> Sequence[str]:
        return self.brokers

    def _restart(self, rng: np.random.Generator) -> Game:
        return self._begin(rng)

    def _observe(self) -> Observations:
        return np.array([self.task.observe(self.game.observe(broker)) for broker in self.brokers])

    def _play(self, actions: NDArray[Any] | None, where: Mask | None) -> Step:
        game = self.game
        for lane, broker in enumerate(self.brokers):
            if actions is not None and (where is None or where[lane]):
                game.apply(broker, retail.repriced(game.observe(broker), self.task.decode(actions[lane])))
        before, timeslots = game.worth, min(retail.REVIEW_TIMESLOTS, game.last_timeslot - game.timeslot)
        game.run(timeslots)
        self._count(timeslots)
        after = game.worth
        rewards = np.array([after[broker] - before[broker] for broker in self.brokers])
        # The observation does not tell when the game ends, so to a learner its end is a time limit.
        never, ended = np.zeros(self.lanes, bool), np.full(self.lanes, self.over)
        return Step(self._observe(), rewards, never, ended, {"timeslot": game.timeslot})

    def _freeze(self) -> Callable[[int | None], Game]:
        return self.game.snapshot().unobserved.branch

    def _release(self, state: Game) -> None:
        state.close()
