"""Setting tariffs as an environment: a lane for each broker, a step for each day, and an episode for each game."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env import retail
from gridfork.branching_env.gym.batch import BatchEnv, Mask, Step
from gridfork.branching_env.gym.live import Beginnings, Opener
from gridfork.branching_env.gym.pricing import TariffTask
from gridfork.branching_env.gym.spaces import Observations
from gridfork.branching_env.powertac.game import Game
from gridfork.branching_env.powertac.interventions import Drop
from gridfork.branching_env.powertac.scenario import MAX_TIMESLOTS

_HORIZON_DAYS = 3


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
