"""Ways to depart from a policy's moves, for look-ahead to choose among."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gridfork.branching_env import retail
from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.moves import Buy, Order, Sell, Tariff, TariffChange
from gridfork.branching_env.powertac.observation import Observation
from gridfork.branching_env.wholesale.blotter import LEAST_MWH

Tactic = Callable[[Observation, Sequence[Move], int], Sequence[Move]]
"""Takes what the policy would do, and for how many timeslots the tactic has held. All branches share it."""

_CUSHION, _BARGAIN_SHARE, _BARGAIN_PRICE = 0.1, 0.5, 0.5


def wait(observation: Observation, moves: Sequence[Move], age: int) -> list[Move]:
    """Trades only at the last chance."""
    return [each for each in moves if not isinstance(each, Order) or each.delivery == observation.timeslot + 1]


def cushion(observation: Observation, moves: Sequence[Move], age: int) -> list[Move]:
    """At the last chance, sells nothing and buys a tenth of the demand more."""
    last = observation.timeslot + 1
    kept = [each for each in moves if not (isinstance(each, Sell) and each.delivery == last)]
    mwh = _CUSHION * abs(observation.demand[last])
    return [*kept, Buy(delivery=last, mwh=mwh)] if mwh >= LEAST_MWH else kept


def bargain(observation: Observation, moves: Sequence[Move], age: int) -> list[Move]:
    """Also bids half the price so far, for half the demand of every delivery."""
    bids = [
        Buy(delivery=delivery, mwh=mwh, limit=_BARGAIN_PRICE * price)
        for delivery, price in observation.prices.items()
        if price > 0 and (mwh := _BARGAIN_SHARE * abs(observation.demand[delivery])) >= LEAST_MWH
    ]
    return [*moves, *bids]


@dataclass(frozen=True)
class Reprice:
    """Offers consumers one flat tariff at a multiple of the present price, and holds back the policy's tariff moves."""

    factor: float

    def __call__(self, observation: Observation, moves: Sequence[Move], age: int) -> Sequence[Move]:
        if not (offers := retail.own_offers(observation)):
            return moves
        kept = [each for each in moves if not isinstance(each, Tariff | TariffChange)]
        return kept if age else [*kept, *retail.repriced(observation, self.factor * offers[-1].price)]


SETS: dict[str, dict[str, Tactic]] = {
    "wholesale": {"wait": wait, "cushion": cushion, "bargain": bargain},
    "tariff": {"cheaper": Reprice(0.85), "hold": Reprice(1), "dearer": Reprice(1.15)},
}
