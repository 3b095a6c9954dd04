"""The offline market behind the market protocol, so that `evaluate` serves it."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, TypeAdapter

from gridfork.branching_env.core import request as core
from gridfork.branching_env.core.evaluate import Progress, check_broker, evaluate
from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.validation import parse, whole
from gridfork.branching_env.markets.offline.floor import Floor
from gridfork.branching_env.powertac.checks import check_moves
from gridfork.branching_env.powertac.moves import Buy, Sell
from gridfork.branching_env.powertac.valuation import Books, Standing
from gridfork.branching_env.wholesale import rules
from gridfork.branching_env.wholesale.blotter import LANES, NO_ORDERS, Blotter, Orders, Trader, place
from gridfork.errors import InputError

BROKER = "me"

Move = Annotated[Buy | Sell, Field(discriminator="type")]
Request = core.Request[Move]

_MOVES: TypeAdapter[tuple[Move, ...]] = TypeAdapter(tuple[Move, ...])


class OfflineMarket:
    """One broker, "me", whose trader plays a recording. Moves come on top of the trader's orders."""

    brokers = (BROKER,)

    def __init__(self, floor: Floor, trader: Trader = rules.baseline) -> None:
        self._floor, self._trader = floor, trader
        self.digest = ""
        self.refused: tuple[Refusal, ...] = ()
        self._scheduled: tuple[tuple[int, int, Move], ...] = ()
        """Each move's timeslot and number."""
        self._given = 0
        self._withheld: frozenset[int] = frozenset()
        self._wholesale = self._balancing = 0.0

    @property
    def blotter(self) -> Blotter:
        return self._floor.blotter

    @property
    def game(self) -> str:
        return self._floor.recording.name

    @property
    def timeslot(self) -> int:
        return self.blotter.timeslot

    @property
    def last_timeslot(self) -> int:
        return self._floor.last_timeslot

    @property
    def cash(self) -> dict[str, float]:
        return {BROKER: self._wholesale + self._balancing}

    @property
    def books(self) -> Books:
        blotter, model = self.blotter, self._floor.model
        settling = np.argsort(blotter.leads)[: self.last_timeslot - self.timeslot]
        held = blotter.held[settling]
        needed = np.minimum(held, np.maximum(blotter.demand[settling], 0))
        accounts = {"wholesale": self._wholesale, "balancing": self._balancing, "capacity": 0.0}
        committed, price = -float(blotter.spent[settling].sum()), float(blotter.past_prices[-LANES:].mean())
        standing = Standing(accounts, committed, 0.0, needed, float((held - needed).sum()), trades=True)
        return Books({BROKER: standing}, blotter.last_price[settling], model.surplus * price, model.shortfall * price)

    def apply(self, broker: str, moves: Sequence[Move | Mapping[str, Any]]) -> None:
        check_broker("broker", broker, self.brokers)
        parsed = parse(_MOVES, moves, "moves")
        try:
            check_moves(parsed, self.brokers, self.timeslot, self.last_timeslot)
        except InputError as error:
            raise InputError(f"moves{error}") from None
        numbered = enumerate(parsed, self._given)
        self._scheduled += tuple((self.timeslot if each.at is None else each.at, n, each) for n, each in numbered)
        self._given += len(parsed)

    def run(self, timeslots: int) -> None:
        if not 0 <= whole("timeslots", timeslots) <= (left := self.last_timeslot - self.timeslot):
            raise InputError(f"timeslots: should be from 0 to {left}, not {timeslots}")
        for _ in range(timeslots):
            self._play()

    def snapshot(self) -> OfflineSnapshot:
        return OfflineSnapshot(self._fork(None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """It owns nothing."""

    def _fork(self, trial: int | None) -> Self:
        twin = copy.copy(self)
        twin._floor, twin._trader = self._floor.branch(trial), copy.deepcopy(self._trader)
        # A branch numbers its own moves from 0, and reports on no others.
        twin._scheduled = tuple((at, -1, move) for at, _, move in self._scheduled)
        twin._given, twin.refused = 0, ()
        return twin

    def _play(self) -> None:
        now, blotter = self.timeslot, self.blotter
        own = place(self._trader, blotter)
        due = [(number, move) for at, number, move in self._scheduled if at == now]
        self._scheduled = tuple(each for each in self._scheduled if each[0] > now)
        self._withheld |= {move.delivery for _, move in due if move.replace}
        if self._withheld:
            own = rules.chosen(np.isin(blotter.deliveries, list(self._withheld)), NO_ORDERS, own)
        outcome, fills = self._floor.play([own, *(_layer(move) for _, move in due)])
        for (number, move), filled in zip(due, fills[1:], strict=True):
            if number >= 0 and not filled.any():
                self.refused += (Refusal(now, number, "unfilled", f"the auction filled none of {move.mwh:g} MWh"),)
        self._withheld -= {now + 1}
        self._wholesale -= outcome.settlement.wholesale
        self._balancing -= outcome.settlement.balancing
        facts = np.concatenate([*fills, self.blotter.demand]) + 0.0  # which makes zeros of one sign
        self.digest = hashlib.sha256(self.digest.encode() + facts.tobytes()).hexdigest()


class OfflineSnapshot:
    """A fresh future redraws fills and forecasts. Prices and use stay as they were recorded."""

    engine = "offline"
    brokers = OfflineMarket.brokers

    def __init__(self, market: OfflineMarket) -> None:
        self._market = market
        self.game, self.timeslot, self.last_timeslot = market.game, market.timeslot, market.last_timeslot

    def check(self, broker: str, moves: Sequence[Move], until: int) -> None:
        check_moves(moves, self.brokers, self.timeslot, until)

    def branch(self, trial: int | None = None) -> OfflineMarket:
        return self._market._fork(trial)

    def evaluate(self, *, progress: Progress | None = None, **fields: Any) -> Result:
        """Takes a request's fields as keywords."""
        return evaluate(self, parse(Request, {"broker": BROKER, **fields}, "request"), progress=progress, workers=1)


def _layer(move: Move) -> Orders:
    mwh, limit = np.zeros(LANES), np.full(LANES, np.nan if move.limit is None else move.limit)
    mwh[move.delivery % LANES] = move.mwh if isinstance(move, Buy) else -move.mwh
    return Orders(mwh, limit)
