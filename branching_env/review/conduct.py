"""How a branch is made to go as the game went, but for one decision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gridfork.branching_env.core.review import Decision
from gridfork.branching_env.powertac.game import Game
from gridfork.branching_env.powertac.interventions import Move


@dataclass(frozen=True)
class Change:
    """An alternative. Rules reach only a broker's own messages, so the moves that were applied for it are edited."""

    added: Sequence[Move] = ()
    edit: Callable[[Move], Move | None] = lambda move: move


class Suspect(NamedTuple):
    stake: float
    """How much rode on it, beside the others of its kind."""
    decision: Decision[Move]


class Conduct:
    """One broker's part in a game."""

    def __init__(self, game: Game, broker: str) -> None:
        self.broker, self.data, self.last_timeslot = broker, game.data, game.last_timeslot
        self._applied = [
            (given, move.model_copy(update={"broker": move.broker or whose, "at": move.at or given}))
            for given in range(self.data.first, self.data.last)
            for whose, move in game.applied(given)
        ]

    def applied(self, span: range) -> list[Move]:
        """The moves that were applied for this broker, and made in these timeslots."""
        return [move for _, move in self._applied if self._is_own(move, span)]

    def decision(
        self, span: range, horizon: int, subject: str, did: str, changes: Mapping[str, Change]
    ) -> Decision[Move]:
        """What the broker did in these timeslots, judged `horizon` after the first."""
        edited = (
            given
            for given, move in self._applied
            if self._is_own(move, span) and any(change.edit(move) is not move for change in changes.values())
        )
        # A move that was applied ahead of its time is in every later snapshot, where no edit reaches it.
        start, end = min([span.start, *edited]), min(span.start + horizon, self.last_timeslot)
        played = [move for given, move in self._applied if given >= start and (move.at or given) < end]

        def moves(change: Change) -> list[Move]:
            kept = (change.edit(move) if self._is_own(move, span) else move for move in played)
            added = (move.model_copy(update={"at": move.at or span.start}) for move in change.added)
            return [*filter(None, kept), *added]

        alternatives = {name: moves(change) for name, change in changes.items()}
        return Decision(start, end - start, subject, did, alternatives, played)

    def _is_own(self, move: Move, span: range) -> bool:
        return move.broker == self.broker and move.at in span
