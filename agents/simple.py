"""The simplest whole broker."""

from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.moves import Buy, Sell, Tariff
from gridfork.branching_env.powertac.observation import Observation, Policy

_LEAST_MWH = 0.05
_USUAL_PRICE = 45.0


class Simple(Policy):
    """Offers one flat tariff, and trades toward what its customers are expected to use."""

    reads_messages = False

    def __init__(self, price: float = 0.15) -> None:
        self.price = price
        self._offered = False

    def act(self, observation: Observation) -> list[Move]:
        moves: list[Move] = [] if self._offered else [Tariff(power="consumption", price=self.price)]
        self._offered = True
        for delivery in observation.deliveries:
            short = observation.demand[delivery] - observation.positions[delivery]
            price = max(observation.prices.get(delivery, _USUAL_PRICE), 0)
            last_chance = delivery == observation.timeslot + 1
            if short >= _LEAST_MWH:
                moves.append(Buy(delivery=delivery, mwh=short, limit=None if last_chance else 1.2 * price))
            elif short <= -_LEAST_MWH:
                moves.append(Sell(delivery=delivery, mwh=-short, limit=(0.1 if last_chance else 0.8) * price))
        return moves
