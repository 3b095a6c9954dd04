"""One game by the wall clock. The server never waits, so a policy may be late and may fail."""

import logging
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.powertac import moves, turn
from gridfork.branching_env.powertac.desk import Ticket
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.scenario import MANUAL, MAX_TIMESLOTS, Broker, Scenario
from gridfork.branching_env.powertac.state import State
from gridfork.branching_env.powertac.tournament.entry import Entry
from gridfork.errors import BrokerError, ServerError
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import weather
from gridfork.spy_broker.bridge import Bridge
from gridfork.spy_broker.messages import FIRST_TIMESLOT, OPEN_TIMESLOTS, TIMESLOT_MS, Letter

Progress = Callable[[int, float], None]
"""Takes a timeslot and the broker's cash."""

START_S = 720
"""How long the server may wait for the other brokers: as long as broker-core gives it."""

_LOGGED_FAILURES = 3

_log = logging.getLogger("gridfork")


@dataclass(frozen=True)
class Played:
    """A game as its broker knows it. The server tells nobody the others' cash."""

    problem: str | None = None
    """Why the game was not played to its end."""
    game: str | None = None
    """The server's name for it; None if it never began."""
    brokers: tuple[str, ...] = ()
    timeslot: int | None = None
    cash: float | None = None
    accounts: Mapping[str, float] = field(default_factory=dict)
    """They add up to the cash."""
    asked: int = 0
    """The timeslots in which the policy was asked."""
    late: int = 0
    """Those in which it answered after the next had begun."""
    failed: int = 0
    """Those in which it raised, or made a wrong move."""
    skipped: int = 0
    """The timeslots that passed while it thought."""
    slowest_s: float = 0.0


class Match:
    def __init__(self, entry: Entry, policy: Policy, seed: int, bridge: Bridge) -> None:
        self._entry, self._policy, self._bridge = entry, policy, bridge
        # The game's length is the server's secret.
        self._scenario = Scenario(seed=seed, timeslots=MAX_TIMESLOTS, brokers={entry.name: Broker(policy=MANUAL)})
        self._state: State | None = None
        self._competition = pb.Competition()
        self._letters: list[Letter] = []
        """Since the last whole timeslot."""
        self._orders: list[pb.Order] = []
        """Sent since then."""
        self._refusals: list[tuple[Ticket, Refusal]] = []
        """Since the policy was last asked."""
        self._in_timeslot = self._over = False
        self._timeslots = self._asked = self._late = self._failed = 0
        self._unseen = 0
        """The timeslots since the policy was last asked."""
        self._slowest_s = 0.0

    def play(self, progress: Progress | None) -> Played:
        """Raises only what the policy causes, and that only for a strict entry."""
        try:
            state = self._join()
            while not self._over:
                self._answer(state)
                if progress:
                    progress(state.timeslot, state.cash[self._entry.name])
                self._await_timeslot(self._entry.timeout_s)
        except ServerError as error:
            return self._played(str(error))
        return self._played(None)

    def _join(self) -> State:
        name, wait_s = self._entry.name, self._entry.wait_s
        if not self._take(wait_s):
            raise ServerError(
                f"the bridge was not let in within {wait_s:g} s. The server must be waiting for a broker named "
                f"{name!r}, since it takes none once play has begun{self._bridge.last_output()}"
            )
        _log.info("Logged in as %s; waiting for the game to begin", name)
        self._await_timeslot(max(wait_s, START_S))
        if self._state is None:
            raise ServerError("the server ended the game before its first timeslot")
        return self._state

    def _answer(self, state: State) -> None:
        name, asked_at, started = self._entry.name, state.timeslot, time.monotonic()
        state.refusals, self._refusals = self._refusals, []
        self._asked, self._unseen = self._asked + 1, 0
        try:
            chosen = turn.ask(self._scenario, state, name, self._policy, turn.future_key(self._scenario, None))
        except BrokerError as error:
            if self._entry.strict:
                raise
            chosen = ()
            self._note_failure(error)
        self._slowest_s = max(self._slowest_s, took_s := time.monotonic() - started)
        for number, move in enumerate(chosen):
            state.schedule(Ticket(name, number, by_policy=True), move)
        self._catch_up()
        if state.timeslot > asked_at:
            self._late += 1
            if self._late == 1:
                _log.warning("The policy took %.2f s at timeslot %d, and the server did not wait", took_s, asked_at)
        if not self._over:
            self._send(state)

    def _send(self, state: State) -> None:
        """Late moves go too, since a policy may offer a tariff only once. The server refuses a closed delivery."""
        due = [(ticket, move) for ticket, move in state.take_due(by_policy=True) if isinstance(move, moves.Sending)]
        letters = [letter for ticket, move in due if (letter := state.desk.send(ticket, move, state.timeslot))]
        self._orders = [each.body for each in letters if each.type == "order"]
        if letters:
            self._bridge.send(letters)

    def _await_timeslot(self, timeout_s: float) -> None:
        before = self._timeslots
        while self._timeslots == before and not self._over:
            self._expect(timeout_s)
        self._catch_up()

    def _catch_up(self) -> None:
        """Takes in all mail so far. What is sent in mid-timeslot may miss the auction, so it waits for the end."""
        while not self._over:
            if self._in_timeslot:
                self._expect(self._entry.timeout_s)
            elif not self._take(0):
                return

    def _expect(self, timeout_s: float) -> None:
        if not self._take(timeout_s):
            when = f"after timeslot {self._state.timeslot}" if self._state else "before the game began"
            raise ServerError(f"the bridge heard nothing for {timeout_s:g} s {when}{self._bridge.last_output()}")

    def _take(self, timeout_s: float) -> bool:
        letters = self._bridge.receive(timeout_s)
        if not letters:
            return False
        self._letters += letters
        kind, _, body, _ = letters[-1]
        self._in_timeslot, self._over = kind == "timeslot_update", kind == "sim_end"
        if kind == "ts_done":
            self._read(body.timeslot_index)
        return True

    def _read(self, timeslot: int) -> None:
        letters, self._letters = self._letters, []
        state = self._state = self._state or self._open(letters)
        self._refusals += state.desk.settle(state.timeslot, letters, fills(self._orders, letters))
        state.read(timeslot, letters, {})
        self._orders = []
        self._timeslots += 1
        self._unseen += 1

    def _open(self, letters: Sequence[Letter]) -> State:
        try:
            game = self._competition = {each.type: each.body for each in letters}["competition"]
            shape = (game.timeslot_length * 60_000, game.timeslots_open, game.deactivate_timeslots_ahead)
            days = (game.bootstrap_timeslot_count % 24, game.bootstrap_discarded_timeslots % 24)
            if shape != (TIMESLOT_MS, OPEN_TIMESLOTS, 1) or any(days):
                raise ServerError("a policy needs timeslots of an hour, the next 24 open, and whole bootstrap days")
            opening = Opening.read(letters)
            # The server's weather is in its mail, so this one is never asked.
            state = State(self._scenario, opening, weather.Generated.at(FIRST_TIMESLOT, opening.start_ms), {})
        except KeyError as error:
            raise ServerError(f"the server's set-up lacks {error}; is it Power TAC 1.9?") from None
        _log.info("Game %s has begun, with %s", game.name, ", ".join(game.brokers))
        return state

    def _note_failure(self, error: BrokerError) -> None:
        self._failed += 1
        if self._failed <= _LOGGED_FAILURES:
            where = traceback.format_tb(error.__cause__.__traceback__)[1:][-3:] if error.__cause__ else []
            more = "; further failures are only counted" * (self._failed == _LOGGED_FAILURES)
            _log.warning("%s", f"The {error}. It plays on{more}\n{''.join(where)}".rstrip())

    def _played(self, problem: str | None) -> Played:
        if self._state is None:
            return Played(problem)
        ledger = self._state.ledgers[self._entry.name]
        return Played(
            problem,
            game=self._competition.name,
            brokers=tuple(self._competition.brokers),
            timeslot=self._state.timeslot,
            cash=ledger.cash,
            accounts=dict(ledger.accounts),
            asked=self._asked,
            late=self._late,
            failed=self._failed,
            skipped=self._timeslots - self._asked - bool(self._unseen),  # the last needs no answer
            slowest_s=self._slowest_s,
        )


def fills(orders: Sequence[pb.Order], letters: Sequence[Letter]) -> list[pb.Fill]:
    """What the auction did with each order. A trade names none, so they are served in the auction's own order."""
    traded: dict[tuple[int, bool], float] = defaultdict(float)
    for body in (each.body for each in letters if each.type == "market_tx"):
        traded[body.timeslot, body.mwh > 0] += abs(body.mwh)
    closed = {each.body.order_id for each in letters if each.type == "order_status"}
    found = []
    # In Power TAC's signs the lowest limit is the best, to buy and to sell.
    for order in sorted(orders, key=lambda each: (each.HasField("limit_price"), each.limit_price, -abs(each.mwh))):
        if order.id not in closed:
            side = order.timeslot, order.mwh > 0
            traded[side] -= (filled := min(abs(order.mwh), traded[side]))
            found.append(pb.Fill(order_id=order.id, allowed_mwh=order.mwh, filled_mwh=filled))
    return found
