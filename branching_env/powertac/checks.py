"""The mistakes in moves that show without playing them."""

from collections.abc import Sequence

from gridfork.branching_env.core.evaluate import check_broker
from gridfork.branching_env.powertac import moves
from gridfork.branching_env.powertac.interventions import Move
from gridfork.errors import InputError
from gridfork.spy_broker.messages import OPEN_TIMESLOTS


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
