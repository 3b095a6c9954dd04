"""The simplest whole broker."""

from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.moves import Tariff, orders_to_cover
from gridfork.branching_env.powertac.observation import Observation, Policy


class Simple(Policy):
    """Offers one flat tariff, and trades toward what its customers are expected to use."""

    reads_messages = False

    def __init__(self, price: float = 0.15) -> None:
        self.price = price
        self._offered = False

    def act(self, observation: Observation) -> list[Move]:
        moves: list[Move] = [] if self._offered else [Tariff(power="consumption", price=self.price)]
        self._offered = True
        short = {each: observation.demand[each] - observation.positions[each] for each in observation.deliveries}
        return [*moves, *orders_to_cover(short, observation.prices, observation.timeslot)]
