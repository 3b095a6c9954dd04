"""Sends moves as messages, and finds out what became of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.powertac import moves, terms
from gridfork.branching_env.powertac.opening import Opening
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.messages import ID_RANGE, Letter

# Far above what a Java broker counts up to, and apart, so that an action shifts no id of a seat's.
_FIRST_ID = {True: 50_000_000, False: 90_000_000}
_TOLERANCE_MWH = 1e-6  # the auction's own


@dataclass(frozen=True)
class Ticket:
    """Where a move came from."""

    broker: str
    number: int
    by_policy: bool


class Desk:
    def __init__(self, opening: Opening, retailers: Sequence[str]) -> None:
        self._opening = opening
        self._ranges = {broker: place * ID_RANGE for place, broker in enumerate(retailers, 1)}
        self._counts: dict[tuple[str, bool], int] = {}
        self._tariffs: dict[int, bytes] = {}
        """Every tariff that can still be referred to, oldest first."""
        self._names: dict[tuple[str, str], int] = {}
        self._sent: dict[int, tuple[Ticket, float]] = {}
        """This timeslot's messages by id, with an order's MWh."""
        self._refusals: list[tuple[Ticket, Refusal]] = []

    def send(self, ticket: Ticket, move: moves.Sending, now: int) -> pb.Message | None:
        """The move's message, or None where it is refused here and now."""
        try:
            message = self._message(ticket, move, now)
        except terms.Refused as refusal:
            self._refuse(ticket, now, "refused", str(refusal))
            return None
        body = getattr(message, message.WhichOneof("body") or "")
        self._sent[body.id] = ticket, move.mwh if isinstance(move, moves.Order) else 0.0
        return message

    def settle(self, now: int, letters: Sequence[Letter], fills: Iterable[pb.Fill]) -> list[tuple[Ticket, Refusal]]:
        """Reads the server's replies to what was sent after timeslot `now`."""
        for fill in fills:
            if fill.order_id in self._sent:
                self._check_fill(now, abs(fill.allowed_mwh), abs(fill.filled_mwh), *self._sent[fill.order_id])
        for kind, _, body, _ in letters:
            if kind == "tariff_spec":
                self._tariffs[body.id] = body.SerializeToString()
            elif kind == "tariff_rev":
                self._tariffs.pop(body.tariff_id, None)
            elif kind == "order_status" and body.order_id in self._sent:
                self._refuse(self._sent[body.order_id][0], now, "refused", "its delivery was closed")
            elif kind == "tariff_status" and body.status != body.SUCCESS and body.update_id in self._sent:
                reason = body.message or body.Status.Name(body.status).lower().replace("_", " ")
                self._refuse(self._sent[body.update_id][0], now, "refused", f"the server says: {reason}")
                self._tariffs.pop(body.update_id, None)
        refusals, self._refusals, self._sent = self._refusals, [], {}
        return refusals

    def _message(self, ticket: Ticket, move: moves.Sending, now: int) -> pb.Message:
        broker, start_ms = ticket.broker, self._opening.start_ms

        def new_id() -> int:
            count = self._counts[broker, ticket.by_policy] = self._counts.get((broker, ticket.by_policy), 0) + 1
            return self._ranges[broker] + _FIRST_ID[ticket.by_policy] + count

        if isinstance(move, moves.Order):
            if move.mwh < self._opening.least_order_mwh:
                raise terms.Refused(f"the least order is {self._opening.least_order_mwh:g} MWh")
            return terms.order(move, broker, new_id())
        if isinstance(move, moves.TariffChange):
            return terms.change(move, self._find(broker, move.tariff), new_id, now, start_ms)
        superseded = [self._find(broker, each).id for each in move.supersedes]
        message = terms.tariff(move, broker, new_id, superseded, start_ms)
        self._tariffs[message.tariff_spec.id] = message.tariff_spec.SerializeToString()
        if move.name is not None:
            self._names[broker, move.name] = message.tariff_spec.id
        return message

    def _find(self, broker: str, name: int | str) -> pb.TariffSpecification:
        wanted = self._names.get((broker, name), name) if isinstance(name, str) else name
        for spec in map(pb.TariffSpecification.FromString, reversed(self._tariffs.values())):
            if spec.broker == broker and wanted in (spec.id, terms.power_name(spec.power_type)):
                return spec
        raise terms.Refused(f"{quoted(broker)} has no tariff {quoted(name)}")

    def _check_fill(self, now: int, allowed: float, filled: float, ticket: Ticket, asked: float) -> None:
        if allowed < asked - _TOLERANCE_MWH:
            self._refuse(ticket, now, "trimmed", f"the position limit allowed {allowed:.2f} of {asked:g} MWh")
        if filled < allowed - _TOLERANCE_MWH:
            outcome: Literal["partial", "unfilled"] = "partial" if filled else "unfilled"
            self._refuse(ticket, now, outcome, f"the auction filled {filled:.2f} of {allowed:.2f} MWh")

    def _refuse(
        self, ticket: Ticket, now: int, outcome: Literal["refused", "trimmed", "partial", "unfilled"], reason: str
    ) -> None:
        self._refusals.append((ticket, Refusal(now, ticket.number, outcome, reason)))
