"""A game frozen at a timeslot, and the branches that start from it."""

import threading
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from gridfork.branching_env.core import request as core
from gridfork.branching_env.core.evaluate import Progress, evaluate
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.validation import parse, quoted, whole
from gridfork.branching_env.powertac import checks, rebuild, session, turn
from gridfork.branching_env.powertac.history import History, Inputs
from gridfork.branching_env.powertac.interventions import Handover, Move
from gridfork.branching_env.powertac.scenario import MANUAL, RECORDED
from gridfork.branching_env.powertac.session import Session
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.powertac.state import State
from gridfork.branching_env.store import cache, disk
from gridfork.errors import CapacityError, EngineError, InputError, ServerError
from gridfork.spy_broker import keys

if TYPE_CHECKING:
    from gridfork.branching_env.powertac.game import Game

Request = core.Request[Move]


def check_action(stage: Stage, moves: Sequence[Move], now: int, until: int) -> None:
    checks.check_moves(moves, stage.scenario.retailers, now, until)
    for index, move in enumerate(moves):
        if isinstance(move, Handover) and isinstance(move.policy, str) and move.policy != MANUAL:
            try:
                stage.load(move.policy)
            except InputError as error:
                raise InputError(f"[{index}].policy: {error}") from None


class Snapshot:
    """It never changes, outlives its game, and may be branched from several threads.

    Its files are let go by `close`, or when nothing refers to it. Being only a cache, they come back when needed.
    """

    def __init__(
        self, kind: "type[Game]", stage: Stage, history: History, inputs: Inputs, *, store: bool = False
    ) -> None:
        self._kind, self._stage, self._history, self._inputs, self._store = kind, stage, history, inputs, store
        self._lock = threading.Lock()
        self._lease: cache.Lease | None = None
        self._state: State | None = None
        self._pool: deque[Session] = deque()
        weakref.finalize(self, _drain, self._pool)

    @classmethod
    def of(
        cls, kind: "type[Game]", stage: Stage, history: History, inputs: Inputs, live: Session, *, store: bool
    ) -> Self:
        snapshot = cls(kind, stage, history, inputs, store=store)
        snapshot._capture(live, proven=not stage.scenario.has_foreign_brokers)
        return snapshot

    @classmethod
    def recalled(
        cls,
        kind: "type[Game]",
        stage: Stage,
        history: History,
        inputs: Inputs,
        progress: Progress | None,
        *,
        store: bool,
    ) -> Self:
        snapshot = cls(kind, stage, history, inputs, store=store)
        if stage.engine.freezes:
            snapshot._recall(progress)
        return snapshot

    @property
    def game(self) -> str:
        return self._stage.record.game

    @property
    def engine(self) -> str:
        return self._stage.engine.name

    @property
    def timeslot(self) -> int:
        return self._history.timeslot

    @property
    def last_timeslot(self) -> int:
        return self._stage.scenario.last_timeslot

    @property
    def digest(self) -> str:
        return self._history[self.timeslot].digest

    @property
    def brokers(self) -> tuple[str, ...]:
        return self._stage.scenario.retailers

    @property
    def unobserved(self) -> _Frugal:
        """The same as an origin for evaluations, whose branches are quicker."""
        return _Frugal(self)

    def check(self, broker: str, moves: Sequence[Move], until: int) -> None:
        check_action(self._stage, moves, self.timeslot, until)

    def branch(self, trial: int | None = None) -> "Game":
        """A copy on the game's actual future, or on fresh future number `trial`. Close it, or use `with`."""
        return self._branch(trial, frugal=False)

    def evaluate(
        self, request: Request | None = None, *, progress: Progress | None = None, ray: str | None = None, **fields: Any
    ) -> Result:
        """Compares actions with the baseline. Takes a Request, or its fields as keywords.

        `ray` is the address of a Ray cluster, which then plays the branches.
        """
        if request is not None and fields:
            raise InputError("evaluate: takes a request or its fields, not both")
        request = parse(Request, fields if request is None else request, "request")
        if ray is not None:
            from gridfork.branching_env.powertac import shipping

            result = shipping.evaluate_on(ray, self, request, progress)
        else:
            result = evaluate(self.unobserved, request, progress=progress)
        return replace(result, notes=self.notes)

    @property
    def notes(self) -> tuple[str, ...]:
        """What to bear in mind about any answer from here."""
        names = [quoted(name) for name, each in self._stage.scenario.brokers.items() if each.policy == RECORDED]
        note = (
            f"Recorded brokers ({', '.join(names)}) repeat their logged messages, and trade only the difference "
            "between their customers' use and the record. Unless handed to a policy, they could not otherwise react."
        )
        return (note,) if names else ()

    def warm(self, count: int) -> None:
        """Restores branches ahead of need, until `count` wait. `branch` and `evaluate` take those first."""
        while len(self._pool) < whole("count", count):
            self._pool.append(self._new_session())

    def close(self) -> None:
        _drain(self._pool)
        with self._lock:
            lease, self._lease = self._lease, None
        if lease:
            lease.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<snapshot of game {self.game} at timeslot {self.timeslot}>"

    def _branch(self, trial: int | None, *, frugal: bool) -> "Game":
        inputs = self._inputs
        if trial is not None:
            # From the present future's key, so that no trial is the future that the game is on.
            present = turn.future_key(self._stage.scenario, inputs.trial)
            inputs = Inputs(keys.key(present, "trial", self.timeslot, whole("trial", trial)), inputs.moves)
        history = self._history.until(self.timeslot)
        try:
            live = self._pool.popleft()
        except IndexError:
            live = self._new_session()
        return self._kind._branch(self, self._stage, history, live, inputs, frugal)

    def _new_session(self) -> Session:
        return self._restore() if self._stage.engine.freezes else self._replay()

    def _restore(self) -> Session:
        lease, state = self._files()
        try:
            return Session.restore(self._stage, lease.folder, state.fork())
        except EngineError, ServerError:
            lease, state = self._files(damaged=lease)
            return Session.restore(self._stage, lease.folder, state.fork())

    def _files(self, damaged: cache.Lease | None = None) -> tuple[cache.Lease, State]:
        with self._lock:
            if self._lease is None:
                self._recall(None)
            elif self._lease is damaged:
                self._replay_into_files(None, damaged)
            assert self._lease and self._state
            return self._lease, self._state

    def _replay(self) -> Session:
        if self._state is None:
            return rebuild.rebuild(self._stage, self._history)
        with ExitStack() as stack:
            live = stack.enter_context(closing(rebuild.rebuild(self._stage, self._history, policies={})))
            live.state = self._state.fork()
            stack.pop_all()
        return live

    def _recall(self, progress: Progress | None) -> None:
        """Gets the files from the store or by replaying. Policies that were captured alive stay as they were."""
        if found := rebuild.stored(self._stage, self._history, self.timeslot) if self._store else None:
            self._lease, self._state = found[0], self._state or found[1]
        else:
            self._replay_into_files(progress, None)

    def _replay_into_files(self, progress: Progress | None, damaged: cache.Lease | None) -> None:
        """A damaged snapshot goes only once its timeslot lives again: the fault may pass, and the game not repeat."""
        known = self._state
        with closing(rebuild.rebuild(self._stage, self._history, progress)) as live:
            if damaged:
                self._lease = None
                damaged.discard()
            try:
                self._capture(live, proven=damaged is None or not self._stage.scenario.has_foreign_brokers)
            finally:
                self._state = known or self._state

    def _capture(self, live: Session, *, proven: bool) -> None:
        stage = self._stage
        self._state = live.state.fork()
        if not stage.engine.freezes:
            return
        if self._store and not stage.substituted:
            if found := rebuild.stored(stage, self._history, self.timeslot):
                self._lease = found[0]
                return
            if unusable := cache.find(stage.record, stage.stamp, self.timeslot):
                unusable.discard()
        try:
            self._lease = self._freeze(live, self._state, proven)
        except CapacityError:
            if not cache.evict():
                raise
            self._lease = self._freeze(live, self._state, proven)

    def _freeze(self, live: Session, state: State, proven: bool) -> cache.Lease:
        stage = self._stage
        with disk.writing("make a snapshot"), ExitStack() as stack:
            lease = cache.scratch()
            stack.callback(lease.release)
            live.freeze(lease.folder)
            if self._store and not stage.substituted and session.save_state(state, lease.folder):
                lease = cache.keep(lease, stage.record, stage.stamp, self.timeslot, proven=proven)
            stack.pop_all()
        return lease


def _drain(pool: deque[Session]) -> None:
    with suppress(IndexError):
        while True:
            pool.pop().close()


class _Frugal:
    """A snapshot whose branches nobody observes, so that they skip the messages that no policy reads."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.game, self.engine, self.brokers = snapshot.game, snapshot.engine, snapshot.brokers
        self.timeslot, self.last_timeslot, self.check = snapshot.timeslot, snapshot.last_timeslot, snapshot.check

    def branch(self, trial: int | None = None) -> "Game":
        return self._snapshot._branch(trial, frugal=True)
