"""Finds the phase of its timeslot in which the stock server took in each message.

Messages are logged on another thread than the game, so a line's neighbours only bound its place. Where they leave it
open, the message's logged effect decides. Where there is none, the other place is kept as a doubt.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gridfork.spy_broker.gridfork_pb2 import Arrival, Failure
from gridfork.spy_broker.messages import OPEN_TIMESLOTS, Letter
from gridfork.spy_broker.statelog import Line, Timeslot

_TOLERANCE_MWH = 1e-5
_READ_BY = {
    "order": (Arrival.AUCTION,),
    "economic_control": (Arrival.CONTROL,),
    "balancing_order": (Arrival.BALANCING,),
    "tariff_spec": (Arrival.TARIFFS, Arrival.ACCOUNTING),
    "tariff_rev": (Arrival.TARIFFS,),
    "tariff_exp": (Arrival.TARIFFS,),
    "tariff_vru": (Arrival.TARIFFS,),
}
_AUCTIONED = frozenset({"MarketTransaction", "Orderbook"})
_BALANCED = frozenset({"BalancingControlEvent", "BalancingTransaction", "BalanceReport"})
_BOOKED = frozenset({"BankTransaction", "CashPosition"})


class Placed(NamedTuple):
    letter: Letter
    phase: int
    others: tuple[int, ...]
    """The phases that the log does not rule out."""


class Placer:
    """Must see every timeslot, in order."""

    def __init__(self, least_order_mwh: float) -> None:
        self._least_mwh = least_order_mwh
        self._waiting: list[tuple[int, float]] = []
        """The orders that came after the last auction, as delivery and MWh."""
        self._tariffs: dict[str, str] = {}
        """By subscription."""

    def play(self, timeslot: Timeslot) -> Play:
        return Play(timeslot, self._tariffs)

    def place(self, play: Play, received: Sequence[tuple[int, Letter]], unpaid: Collection[int]) -> list[Placed]:
        """`received` has each message's line. `unpaid` are the tariffs whose fee fell in the next timeslot."""
        phases = [sum(index > end for end in play.ends) for index, _ in received]
        others: list[list[int]] = [[] for _ in received]
        for phase in range(Arrival.AUCTION, Arrival.END):
            # Messages are handled one at a time, so only the last one before a phase can be held up into it.
            sure = sum(index < play.ends[phase] for index, _ in received)
            unsure = range(max(sure - 1, 0), sum(index < play.starts[phase] for index, _ in received))
            if phase == Arrival.AUCTION:
                verdicts = self._in_auction(play, received, unsure)
            else:
                verdicts = {each: play.took(phase, received[each][1], unpaid) for each in unsure}
            for each, took in verdicts.items():
                if phase not in _READ_BY[received[each][1].type]:
                    continue
                if took is not None:
                    phases[each] = min(phases[each], phase) if took else max(phases[each], phase + 1)
                elif phases[each] != Arrival.CLOCK or phase == Arrival.AUCTION:
                    others[each].append(phase if phases[each] > phase else phase + 1)
        placed = [Placed(each, phases[number], tuple(others[number])) for number, (_, each) in enumerate(received)]
        self._waiting = play.own_orders(after=True) + [
            (each.letter.body.timeslot, each.letter.body.mwh)
            for each in placed
            if each.letter.type == "order" and each.phase > Arrival.AUCTION
        ]
        return placed

    def _in_auction(self, play: Play, received: Sequence[tuple[int, Letter]], unsure: range) -> dict[int, bool | None]:
        """All that an auction took was traded or left in a book, so an order that it missed leaves no trace there."""
        orders = {number: each.body for number, (_, each) in enumerate(received[: unsure.stop]) if each.type == "order"}
        if not any(number in unsure for number in orders):
            return {}
        sure = [(each.timeslot, each.mwh) for number, each in orders.items() if number < unsure.start]
        unexplained = play.auctioned()
        for delivery, mwh in (*self._waiting, *play.own_orders(after=False), *sure):
            if abs(mwh) >= self._least_mwh:
                unexplained[delivery, mwh > 0] -= abs(mwh)
        verdicts: dict[int, bool | None] = {}
        for number in (each for each in unsure if each in orders):
            order = orders[number]
            key, lead = (order.timeslot, order.mwh > 0), order.timeslot - play.number
            if not (abs(order.mwh) >= self._least_mwh and 0 <= lead <= OPEN_TIMESLOTS):
                continue  # refused wherever it falls
            if lead == OPEN_TIMESLOTS:
                verdicts[number] = None  # only the next auction would show it
            elif unexplained[key] > _TOLERANCE_MWH:
                verdicts[number] = True
                unexplained[key] -= abs(order.mwh)
            else:
                # The position limit trims bids, down to nothing.
                trimmed = unexplained[key] < -_TOLERANCE_MWH or order.timeslot in play.emptied
                verdicts[number] = None if trimmed else False
        # The auction takes all that has come, so an order's neighbours can tell what it does not.
        taken = max((number for number, took in verdicts.items() if took), default=-1)
        missed = min((number for number, took in verdicts.items() if took is False), default=unsure.stop)
        for number in (each for each, took in verdicts.items() if took is None and not taken < each < missed):
            verdicts[number] = number < taken
        return verdicts


class Play:
    """What the game's own thread logged in one timeslot."""

    def __init__(self, timeslot: Timeslot, tariffs: dict[str, str]) -> None:
        self.number, self._lines = timeslot.number, timeslot.lines
        self.emptied: set[int] = set()
        self._effects: set[tuple[str, ...]] = set()
        self._publishes = False
        clock = max((index for index, line in enumerate(self._lines) if line.kind == "TimeService"), default=0)
        auctioned, used, balanced, metered, booked = [list[int]() for _ in range(5)]
        for index, line in enumerate(self._lines):
            kind, _, _, args = line
            if kind in _AUCTIONED:
                auctioned.append(index)
            elif kind == "TariffTransaction":
                if args[2] in ("CONSUME", "PRODUCE") and args[-1] == "false":
                    used.append(index)
            elif kind in _BALANCED:
                balanced.append(index)
            elif kind == "DistributionTransaction":
                metered.append(index)
            elif kind in _BOOKED:
                booked.append(index)
            elif kind in ("Tariff", "TariffSubscription"):
                self._note(line, tariffs)
        self.reached_customers = bool(used)
        left_out = {Failure.BALANCING: balanced, Failure.UTILITY: metered, Failure.ACCOUNTING: booked}
        self.failed_before = None if booked else next(service for service, lines in left_out.items() if not lines)
        end = len(self._lines)
        used, booked = used or [end], booked or [end]
        # Within a phase, the order of the server's services follows its class path, so these bounds do not rest on it.
        self.starts = (clock, (auctioned or used)[0], booked[0], (balanced or booked)[0], booked[0], booked[0])
        """By phase, the first line that is surely after it took its messages."""
        self.ends = (clock, clock, used[-1], used[-1], (balanced or used)[-1], (metered or balanced or used)[-1])
        """The last line that is surely before."""

    def _note(self, line: Line, tariffs: dict[str, str]) -> None:
        if line.kind == "TariffSubscription" and line.method == "new":
            tariffs[line.id] = line.args[1]
        elif line.method == "postRatioControl":
            self._effects.add((line.method, tariffs.get(line.id, ""), repr(float(line.args[0]))))
        elif line.kind == "Tariff" and line.method in ("setState", "addHourlyCharge"):
            self._effects.add((line.method, line.id, line.args[0]))
        self._publishes |= line.method in ("setState", "subscribe")

    def took(self, phase: int, letter: Letter, unpaid: Collection[int]) -> bool | None:
        """Whether the phase acted on the message. None where the log does not show it."""
        kind, _, body, _ = letter
        if phase == Arrival.ACCOUNTING:
            return body.id not in unpaid
        if kind == "economic_control":
            effect = ("postRatioControl", str(body.tariff_id), repr(body.curtailment_ratio))
            return self._shows(effect) if body.timeslot_index == self.number else self._shows(None)
        if kind == "tariff_vru":
            return self._shows(("addHourlyCharge", str(body.tariff_id), str(body.payload.id)))
        if kind in ("tariff_spec", "tariff_rev") and self._publishes:
            number, state = (body.id, "OFFERED") if kind == "tariff_spec" else (body.tariff_id, "KILLED")
            return self._shows(("setState", str(number), state))
        return None

    def _shows(self, effect: tuple[str, ...] | None) -> bool:
        return effect is None or effect in self._effects

    def own_orders(self, *, after: bool) -> list[tuple[int, float]]:
        """Those of the server's own brokers, before the auction or after it."""
        split = self.starts[Arrival.AUCTION]
        lines = self._lines[split:] if after else self._lines[:split]
        return [(int(args[1]), float(args[2])) for kind, _, how, args in lines if kind == "Order" and how == "new"]

    def auctioned(self) -> dict[tuple[int, bool], float]:
        """The MWh traded or left in the book, by delivery and by whether they were bid."""
        found: dict[tuple[int, bool], float] = defaultdict(float)
        book = 0
        for kind, _, method, args in self._lines[self.starts[Arrival.AUCTION] : self.ends[Arrival.CONTROL]]:
            if kind == "OrderbookOrder":
                mwh = float(args[0])
                found[book, mwh > 0] += abs(mwh)
                if not mwh:
                    self.emptied.add(book)
            elif kind == "Orderbook" and method == "new":
                book = int(args[0])
            elif kind == "MarketTransaction":
                mwh = float(args[3])
                found[int(args[2]), mwh > 0] += abs(mwh)
        return found
