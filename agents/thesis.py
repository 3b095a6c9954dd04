"""The thesis's broker: a tariff, a forecast of its customers' use, and a trader for the wholesale market."""

from gridfork.branching_env import retail
from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.observation import Observation, Policy
from gridfork.branching_env.wholesale import rules
from gridfork.branching_env.wholesale.blotter import LANES, Blotter, Orders, Trader, place
from gridfork.branching_env.wholesale.follower import Follower, Forecaster, as_moves
from gridfork.errors import InputError


class Thesis(Policy):
    """Undercuts the cheapest rival's tariff down to a floor, and trades toward its forecast.

    It can take over in mid-game. `fork` copies the trader and the forecaster: `__deepcopy__` lets them share weights.
    """

    reads_messages = False

    def __init__(
        self,
        trader: Trader | None = rules.baseline,
        forecaster: Forecaster | None = None,
        tariff: retail.Pricer | bool = True,
    ) -> None:
        """Without a trader it places no orders. `tariff` prices once a day; False leaves the tariffs as they are."""
        if trader is not None and not callable(trader):
            raise InputError(f"trader: should be a function of a blotter, not {trader!r}")
        if not (isinstance(tariff, bool) or callable(tariff)):
            raise InputError(f"tariff: should be True, False or a function of an observation, not {tariff!r}")
        self.trader, self.follower = trader, Follower(forecaster)
        self.pricer = tariff if callable(tariff) else retail.undercut if tariff else None
        self._next_review = 0

    def act(self, observation: Observation) -> list[Move]:
        moves: list[Move] = []
        if self.pricer is not None and observation.timeslot >= self._next_review:
            self._next_review = observation.timeslot + retail.REVIEW_TIMESLOTS
            moves += retail.repriced(observation, self.pricer(observation))
        if self.trader is not None:
            self.follower.read(observation)
            moves += as_moves(self.follower.blotter, place(self.trader, self.follower.blotter))
        return moves


class Random(Thesis):
    """The same tariff, and orders at any size up to twice the need and any price up to twice the last."""

    reads_messages = False

    def __init__(self) -> None:
        super().__init__(_any_action)


def _any_action(blotter: Blotter) -> Orders:
    return rules.scaled(blotter, *blotter.rng("random policy").uniform(0, 2, (2, LANES)))
