"""A broker's one flat consumption tariff, as policies and the tariff environment set it."""

from collections.abc import Callable

from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.moves import Revoke, Tariff
from gridfork.branching_env.powertac.observation import Observation, Offer

Pricer = Callable[[Observation], float | None]
"""Gives a price per kWh, or None to leave the tariffs as they are."""

REVIEW_TIMESLOTS = 24
DEFAULT_PRICE = 0.5

_LEAST_CHANGE = 0.005  # Publishing costs thousands, which a smaller change would not repay.
_DEAREST, _CHEAPEST, _UNDERCUT = 0.15, 0.09, 0.95


def undercut(observation: Observation) -> float:
    """A little below the cheapest rival, within bounds that its own trading cannot move."""
    return min(max(_UNDERCUT * cheapest_rival(observation), _CHEAPEST), _DEAREST)


def repriced(observation: Observation, price: float | None) -> list[Move]:
    """Replaces its consumption tariffs by one at this price, unless the newest is near it already."""
    old = own_offers(observation)
    if price is None or (old and abs(old[-1].price - price) < _LEAST_CHANGE):
        return []
    return [Tariff(price=price, supersedes=tuple(each.id for each in old)), *(Revoke(tariff=each.id) for each in old)]


def own_offers(observation: Observation) -> list[Offer]:
    return [each for each in observation.tariffs if each.power == "consumption" and each.broker == observation.broker]


def cheapest_rival(observation: Observation) -> float:
    rivals = (each for each in observation.tariffs if each.power == "consumption" and each.broker != observation.broker)
    return min((each.price for each in rivals), default=DEFAULT_PRICE)
