"""Sends moves as messages, and finds out what became of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.powertac import checks, moves, terms
from gridfork.branching_env.powertac.opening import Opening
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import messages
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


class _Pending(NamedTuple):
    """A revocation, rate update or control that the server has yet to carry out."""

    type: str
    tariff: int
    delivery: int | None
    ticket: Ticket | None

    @property
    def subject(self) -> tuple[str, int, int | None]:
        return self.type, self.tariff, self.delivery


class Desk:
    def __init__(self, opening: Opening, retailers: Sequence[str]) -> None:
        self._opening = opening
        self._ranges = {broker: place * ID_RANGE for place, broker in enumerate(retailers, 1)}
        self._counts: dict[tuple[str, bool], int] = {}
        self._tariffs: dict[int, bytes] = {}
        """Every tariff that can still be referred to, oldest first."""
        self._published: dict[int, int] = {}
        """The timeslot at whose end each of them got its first customers."""
        self._names: dict[tuple[str, str], int] = {}
        self._pending: dict[int, _Pending] = {}
        self._subjects: Counter[tuple[str, int, int | None]] = Counter()
        """Those of `_pending`."""
        self._sent: dict[int, Ticket] = {}
        """This timeslot's moves, by their message's id."""
        self._asked_mwh: dict[int, float] = {}
        self._refusals: list[tuple[Ticket, Refusal]] = []

    def send(self, ticket: Ticket, move: moves.Sending, now: int) -> Letter | None:
        """The move's message, or None where it is refused here and now."""
        names = move.supersedes if isinstance(move, moves.Tariff) else ()
        names = (move.tariff,) if isinstance(move, moves.TariffChange) else names
        found = {name: self._find(ticket.broker, name) for name in names}
        if reason := self._obstacle(ticket.broker, move, found, now):
            self._refuse(ticket, now, "refused", reason)
            return None
        specs = [spec for spec in found.values() if spec]
        if isinstance(move, moves.Control) and not terms.is_regulated(specs[0]):
            most = terms.curtailment(specs[0])
            if move.ratio > most:
                self._refuse(ticket, now, "trimmed", f"the tariff allows a ratio of {most:g}, not {move.ratio:g}")
        message = self._message(ticket, move, specs, now)
        message.broker = ticket.broker
        [letter] = messages.read([message])
        self._sent[letter.body.id] = ticket
        self._file(letter)
        return letter

    def follow(self, written: Sequence[Letter], posted: Sequence[Letter]) -> None:
        """Takes note of a broker's own messages, as the rules left them, since moves may build on those."""
        if posted is not written:
            for number in {each.body.id for each in written} - {each.body.id for each in posted}:
                if number in self._sent:
                    self._forget(number)
        for letter in posted:
            self._file(letter)

    def settle(self, now: int, letters: Sequence[Letter], fills: Iterable[pb.Fill]) -> list[tuple[Ticket, Refusal]]:
        """Reads the server's replies to what was sent after timeslot `now`."""
        for fill in fills:
            if fill.order_id in self._sent:
                self._check_fill(now, fill)
        for kind, broker, body, _ in letters:
            if kind == "broker_accept":  # somebody else's server has its own order of places
                self._ranges[broker] = body.prefix * ID_RANGE
            elif kind == "tariff_spec":
                self._tariffs[body.id], self._published[body.id] = body.SerializeToString(), now + 1
            elif kind == "tariff_rev":
                self._end(body.tariff_id, now)
            elif kind == "order_status" and body.order_id in self._sent:
                self._refuse(self._sent[body.order_id], now, "refused", "its delivery was closed")
            elif kind == "tariff_status" and body.status != body.SUCCESS:
                self._check_status(now, body)
        self._retire(now)
        refusals, self._refusals, self._sent, self._asked_mwh = self._refusals, [], {}, {}
        return refusals

    def _obstacle(
        self, broker: str, move: moves.Sending, found: dict[int | str, pb.TariffSpecification | None], now: int
    ) -> str | None:
        if isinstance(move, moves.Order):
            least = self._opening.least_order_mwh
            return f"the least order is {least:g} MWh" if move.mwh < least else None
        for name, spec in found.items():
            if spec is None:
                return f"{quoted(broker)} has no tariff {quoted(name)}, or it is revoked"
            if reason := checks.obstacle(move, spec, now):
                return reason
            # The server would charge its fee twice.
            if isinstance(move, moves.Revoke) and ("tariff_rev", spec.id, None) in self._subjects:
                return "the tariff is being revoked already"
            # The server would report success, and keep the first price.
            if isinstance(move, moves.RateUpdate) and ("tariff_vru", spec.id, move.delivery) in self._subjects:
                return f"the price for {move.delivery} is announced already"
        return None

    def _message(
        self, ticket: Ticket, move: moves.Sending, specs: Sequence[pb.TariffSpecification], now: int
    ) -> pb.Message:
        broker, start_ms = ticket.broker, self._opening.start_ms

        def new_id() -> int:
            count = self._counts[broker, ticket.by_policy] = self._counts.get((broker, ticket.by_policy), 0) + 1
            return self._ranges[broker] + _FIRST_ID[ticket.by_policy] + count

        if isinstance(move, moves.Order):
            return terms.order(move, broker, new_id())
        if isinstance(move, moves.TariffChange):
            return terms.change(move, specs[0], new_id, now, start_ms)
        message = terms.tariff(move, broker, new_id, [spec.id for spec in specs], start_ms)
        if move.name is not None:
            self._names[broker, move.name] = message.tariff_spec.id
        return message

    def _find(self, broker: str, name: int | str) -> pb.TariffSpecification | None:
        wanted = self._names.get((broker, name), name) if isinstance(name, str) else name
        for spec in map(pb.TariffSpecification.FromString, reversed(self._tariffs.values())):
            if spec.broker == broker and wanted in (spec.id, terms.power_name(spec.power_type)):
                return spec
        return None

    def _file(self, letter: Letter) -> None:
        kind, _, body, _ = letter
        if kind == "order":
            self._asked_mwh[body.id] = abs(body.mwh)
        elif kind == "tariff_spec":
            self._tariffs[body.id] = body.SerializeToString()
        elif kind in ("tariff_rev", "tariff_vru", "economic_control"):
            delivery = None if kind == "tariff_rev" else terms.delivery(body, self._opening.start_ms)
            self._set_pending(body.id, _Pending(kind, body.tariff_id, delivery, self._sent.get(body.id)))

    def _set_pending(self, number: int, new: _Pending | None) -> None:
        if old := self._pending.get(number):
            self._subjects[old.subject] -= 1
            if not self._subjects[old.subject]:
                del self._subjects[old.subject]
        if new:
            self._pending[number] = new
            self._subjects[new.subject] += 1
        elif old:
            del self._pending[number]

    def _forget(self, number: int) -> None:
        self._tariffs.pop(number, None)
        self._set_pending(number, None)

    def _end(self, tariff: int, now: int) -> None:
        """Its customers leave at the end of timeslot `now + 1`."""
        self._tariffs.pop(tariff, None)
        self._published.pop(tariff, None)
        for number in [number for number, each in self._pending.items() if each.tariff == tariff]:
            _, _, delivery, ticket = self._pending[number]
            self._set_pending(number, None)
            if ticket and delivery and delivery > now + 1:
                self._refuse(ticket, now, "refused", f"the tariff was revoked before {delivery}")

    def _retire(self, now: int) -> None:
        for number, (kind, tariff, delivery, ticket) in list(self._pending.items()):
            if delivery is not None and delivery <= now + 1:
                self._set_pending(number, None)
                # A control goes to those who are subscribed throughout the timeslot before its delivery.
                needed = delivery - (2 if kind == "economic_control" else 1)
                if ticket and self._published.get(tariff, delivery) > needed:
                    self._refuse(ticket, now, "refused", f"the tariff was not published by {needed}")

    def _check_status(self, now: int, status: pb.TariffStatus) -> None:
        if status.message.startswith("duplicate"):
            return  # the first copy stands
        self._forget(status.update_id)
        if status.update_id in self._sent:
            reason = status.message or status.Status.Name(status.status).lower().replace("_", " ")
            self._refuse(self._sent[status.update_id], now, "refused", f"the server says: {reason}")

    def _check_fill(self, now: int, fill: pb.Fill) -> None:
        ticket, asked = self._sent[fill.order_id], self._asked_mwh[fill.order_id]
        allowed, filled = abs(fill.allowed_mwh), abs(fill.filled_mwh)
        if allowed < asked - _TOLERANCE_MWH:
            self._refuse(ticket, now, "trimmed", f"the position limit allowed {allowed:.2f} of {asked:g} MWh")
        if filled < allowed - _TOLERANCE_MWH:
            outcome: Literal["partial", "unfilled"] = "partial" if filled else "unfilled"
            self._refuse(ticket, now, outcome, f"the auction filled {filled:.2f} of {allowed:.2f} MWh")

    def _refuse(
        self, ticket: Ticket, now: int, outcome: Literal["refused", "trimmed", "partial", "unfilled"], reason: str
    ) -> None:
        self._refusals.append((ticket, Refusal(now, ticket.number, outcome, reason)))
