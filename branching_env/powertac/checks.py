"""What is wrong with a move: by itself, or on the tariff that it names."""

from collections.abc import Sequence

from gridfork.branching_env.core.evaluate import check_broker
from gridfork.branching_env.powertac import moves, terms
from gridfork.branching_env.powertac.interventions import Move
from gridfork.errors import InputError
from gridfork.spy_broker.gridfork_pb2 import TariffSpecification
from gridfork.spy_broker.messages import ID_RANGE, OPEN_TIMESLOTS


def check_moves(given: Sequence[Move], brokers: Sequence[str], now: int, until: int) -> None:
    """Raises InputError, as `[2].delivery: …`, unless every move can be made from `now` and before `until`."""
    for index, move in enumerate(given):
        if move.broker is not None:
            check_broker(f"[{index}].broker", move.broker, brokers)
        at = now if move.at is None else move.at
        if not now <= at < until:
            problem = f"should be from {now} to {until - 1}, not {at}" if now < until else "the game is over"
            raise InputError(f"[{index}].at: {problem}")
        if isinstance(move, moves.Order) and not at < move.delivery <= at + OPEN_TIMESLOTS:
            raise InputError(
                f"[{index}].delivery: {move.delivery} is closed at timeslot {at}, "
                f"when {at + 1} to {at + OPEN_TIMESLOTS} can be traded"
            )
        # The server files these after the next timeslot's use.
        if isinstance(move, moves.RateUpdate | moves.Control) and move.delivery < at + 2:
            raise InputError(f"[{index}].delivery: should be {at + 2} or later, the first that this move can reach")
        if isinstance(move, moves.Tariff | moves.Expire) and move.expires is not None and move.expires < at:
            raise InputError(f"[{index}].expires: should be {at} or later, not {move.expires}")


def obstacle(move: moves.Tariff | moves.TariffChange, spec: TariffSpecification, now: int) -> str | None:
    """Why the move cannot change or supersede this tariff. The server would say little or nothing."""
    power, regulated = terms.power_name(spec.power_type), terms.is_regulated(spec)
    match move:
        case moves.Tariff() if power not in moves.FAMILIES.get(move.power, (move.power,)):
            return f"a {move.power} tariff cannot supersede one for {power}"
        # Customers would still choose it, and then drop out of the game.
        case moves.Revoke() | moves.Expire() if spec.id < ID_RANGE:
            return "a default tariff must stay open, since customers fall back on it"
        case moves.RateUpdate():
            return _rate_obstacle(move, spec, now)
        case moves.BalancingOrder() if regulated:
            return "a tariff with regulation is offered for balancing already"
        case moves.Control() | moves.BalancingOrder() if not regulated and not terms.curtailment(spec):
            return "the tariff allows no curtailment"
        case moves.Control() if not regulated and not 0 <= move.ratio <= 1:
            return "a ratio outside 0 to 1 needs a tariff with regulation"
    return None


def _rate_obstacle(move: moves.RateUpdate, spec: TariffSpecification, now: int) -> str | None:
    rate = terms.variable_rate(spec)
    if rate is None:
        return "the tariff has no variable rate"
    low, high = abs(rate.min_value), abs(rate.max_value)
    if not low <= move.price <= high:
        return f"the tariff's price must be from {low:g} to {high:g}"
    # The server counts the notice from the timeslot in which it files the update.
    if move.delivery < (first := now + 1 + rate.notice_interval):
        return f"with the tariff's notice, the first delivery that can be priced is {first}"
    return None
