"""One broker's place in a scenario, for comparing those who could take it."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from gridfork.branching_env.core.comparison import Figures, Measure, Play
from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.powertac.game import Game
from gridfork.branching_env.powertac.interventions import Drop, Handover
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.scenario import MANUAL, Broker, Scenario
from gridfork.branching_env.powertac.snapshot import Snapshot
from gridfork.errors import BrokerError
from gridfork.snapshot import engines
from gridfork.spy_broker.messages import FROM_BROKERS

_EMPTY_SEAT = Broker(policy=MANUAL)
_RETAIL = tuple(sorted(FROM_BROKERS - {"order"}))


@dataclass(frozen=True)
class Place:
    """A seed's game starts once with the seat empty, and each policy takes it in a branch.

    Any other entry starts a game of its own, which draws the same random numbers.
    """

    kind: type[Game]
    scenario: Scenario
    broker: str
    entries: Mapping[str, Policy | Broker]
    engine: str
    retailer: Policy | None = None
    """Sets the tariffs of entries that are programs, so that only their trading is compared."""

    measures = (
        Measure("reward", "Reward: the gain in net worth", "higher"),
        Measure("energy_cost", "Cost of energy: wholesale plus balancing, per MWh sold", "lower"),
        Measure("sold_mwh", "MWh sold to customers", None),
    )

    @property
    def title(self) -> str:
        return f"In the place of {quoted(self.broker)}, over {self.scenario.timeslots:,} timeslots"

    @property
    def contestants(self) -> list[str]:
        return list(self.entries)

    @property
    def steps(self) -> int:
        return self.scenario.timeslots - 1

    @contextmanager
    def open(self, seed: int) -> Iterator[Play]:
        with ExitStack() as stack:
            origin = None
            if self._worth_branching():
                with self._start(seed, _EMPTY_SEAT) as game:
                    origin = stack.enter_context(game.snapshot())
            yield functools.partial(self._play, seed, origin)

    def _worth_branching(self) -> bool:
        policies = sum(isinstance(each, Policy) for each in self.entries.values())
        return policies > 1 and engines.choose(self.engine, images=self.scenario.has_images).engine.freezes

    def _start(self, seed: int, entry: Broker) -> Game:
        changes = {"seed": seed, "brokers": {**self.scenario.brokers, self.broker: entry}, "snapshot_every": None}
        return self.kind.start(self.scenario.model_copy(update=changes), self.engine, keep=False)

    def _enter(self, seed: int, origin: Snapshot | None, entry: Policy | Broker) -> Game:
        if isinstance(entry, Broker):
            return self._start(seed, entry)
        return origin.unobserved.branch() if origin else self._start(seed, _EMPTY_SEAT)

    def _play(self, seed: int, origin: Snapshot | None, name: str, tick: Callable[[], None]) -> Figures:
        entry = self.entries[name]
        try:
            with self._enter(seed, origin, entry) as game:
                if isinstance(entry, Policy):
                    game.apply(self.broker, [Handover(policy=entry)])
                elif self.retailer and entry.policy is None:
                    game.apply(self.broker, [Drop(messages=_RETAIL, timeslots=self.scenario.timeslots)])
                    return self._measure(game, tick, self.retailer.fork())
                return self._measure(game, tick, None)
        except BrokerError as error:
            problem = f"{error.args[1]} (in the game of {quoted(name)} on seed {seed})"
            raise type(error)(error.broker, problem) from error.__cause__

    def _measure(self, game: Game, tick: Callable[[], None], retailer: Policy | None) -> Figures:
        worth, sold_mwh = game.worth[self.broker], 0.0
        while game.timeslot < game.last_timeslot:
            if retailer:
                game.apply(self.broker, retailer.act(game.observe(self.broker)))
            game.run(1)
            sold_mwh += sum(kwh for kwh in game.observe(self.broker).usage_kwh.values() if kwh > 0) / 1000
            tick()
        cash = game.books.cash[self.broker]  # settled deliveries only, which are those of the power sold
        return {
            "reward": game.worth[self.broker] - worth,
            "energy_cost": -(cash["wholesale"] + cash["balancing"]) / sold_mwh if sold_mwh else None,
            "sold_mwh": sold_mwh,
        }
