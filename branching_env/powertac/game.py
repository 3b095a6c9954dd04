"""A Power TAC game that can be played, snapshotted and branched."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gridfork.branching_env.core.evaluate import Progress, check_broker, check_request
from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.validation import parse, whole
from gridfork.branching_env.powertac import copying, rebuild, traffic, turn
from gridfork.branching_env.powertac.history import Entry, History, Inputs
from gridfork.branching_env.powertac.host import Host
from gridfork.branching_env.powertac.interventions import MOVES, Move
from gridfork.branching_env.powertac.observation import Observation, Policy
from gridfork.branching_env.powertac.planner import Planner
from gridfork.branching_env.powertac.scenario import Scenario
from gridfork.branching_env.powertac.session import Session
from gridfork.branching_env.powertac.snapshot import Request, Snapshot, check_action
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.powertac.state import State
from gridfork.branching_env.powertac.valuation import Books
from gridfork.branching_env.store.tape import Tape
from gridfork.errors import CapacityError, InputError
from gridfork.snapshot.engine import Engine

if TYPE_CHECKING:
    from gridfork.branching_env.data.frames import Data


class Game:
    """A game at a timeslot. It owns its processes: use it in a `with` block, or call `close`.

    One thread at a time may use it. After an error or an interrupt it stands at the last whole timeslot, and its
    processes are rebuilt from there when it is used again.
    """

    @staticmethod
    def load_policy(name: str, folder: Path) -> Policy:
        """Makes the policy that a scenario names. The front door supplies this, since it knows the built-in ones."""
        raise NotImplementedError

    def __init__(self, stage: Stage, history: History, session: Session | None, origin: Snapshot | None = None) -> None:
        self._stage, self._history, self._host = stage, history, Host(stage, history, session)
        self._origin = origin
        """A branch's snapshot. Branches are not recorded on disk."""
        self._inputs = Inputs()
        self._frugal = False
        self._refused: list[Refusal] = []
        self._first_move = session.state.moves_given if session else 0
        self._closed = False
        self._tape = Tape(stage.record)
        self._subscriptions = traffic.Subscriptions()

    @classmethod
    def start(
        cls,
        scenario: Scenario | str | Path,
        engine: str | Engine = "auto",
        policies: Mapping[str, Policy] | None = None,
        *,
        keep: bool = True,
    ) -> Self:
        """Starts and records a new game, which then stands at timeslot 360. `policies` play in place of seats' own.

        Without `keep` it is never listed in the store, and its record goes with the last of its snapshots and branches.
        """
        scenario = scenario if isinstance(scenario, Scenario) else Scenario.load(scenario)
        stage = Stage.create(scenario, engine, cls.load_policy, policies or {}, keep)
        with ExitStack() as stack:
            stack.callback(stage.record.delete)
            session, entry = Session.start(stage, stage.policies() | dict(policies or {}), None)
            stack.callback(session.close)
            game = cls(stage, History(), session)
            stack.callback(game._tape.close)
            game._commit(entry)
            stack.pop_all()
        return game

    @classmethod
    def open(cls, game: str, engine: str = "auto", policies: Mapping[str, Policy] | None = None) -> Self:
        """A recorded game, at its last timeslot. No process starts until one is needed."""
        stage = Stage.open(game, engine, cls.load_policy, policies or {})
        opened = cls(stage, History(stage.record.read()), None)
        opened._host.newcomers = dict(policies or {})
        return opened

    @classmethod
    def import_log(
        cls,
        log: str | Path,
        boot: str | Path,
        config: str | Path | None = None,
        engine: str | Engine = "auto",
        progress: Progress | None = None,
    ) -> Self:
        """Plays a stock server's state log again and records it. The game then stands at the log's last timeslot.

        `config` is the properties file that the server was given. `progress` starts over with each pass. Where some
        broker's cash departs from the log, MismatchError names the game that holds the timeslots before.
        """
        from gridfork.branching_env.powertac.replaying.importing import import_log

        report = progress or (lambda done, total: None)
        return import_log(
            cls, Path(log), Path(boot), None if config is None else Path(config), engine, lambda _: report
        )

    @property
    def truncated(self) -> bool:
        """Whether it comes from a log that lacks the game's end."""
        script = self._stage.script
        return script.content.truncated if script else bool(self._stage.record.header.get("truncated"))

    @property
    def id(self) -> str:
        """The record's id. A branch has that of the game that it comes from."""
        return self._stage.record.game

    @property
    def scenario(self) -> Scenario:
        return self._stage.scenario

    @property
    def engine(self) -> str:
        return self._stage.engine.name

    @property
    def engine_reason(self) -> str:
        return self._stage.choice.reason

    @property
    def freezes(self) -> bool:
        return self._stage.engine.freezes

    @property
    def brokers(self) -> tuple[str, ...]:
        return self.scenario.retailers

    @property
    def timeslot(self) -> int:
        return self._history.timeslot

    @property
    def last_timeslot(self) -> int:
        return self.scenario.last_timeslot

    @property
    def digest(self) -> str:
        return self._history[self.timeslot].digest

    @property
    def cash(self) -> dict[str, float]:
        return dict(self._history[self.timeslot].cash)

    @property
    def worth(self) -> dict[str, float]:
        """Cash, wholesale commitments, open positions and the capacity fee accrued."""
        books = self.books
        return {broker: sum(accounts.values()) for broker, accounts in books.worth(books).items()}

    @property
    def books(self) -> Books:
        return self._state.books

    @property
    def refused(self) -> tuple[Refusal, ...]:
        """The moves given to `apply` that were not carried out in full."""
        return tuple(self._refused)

    @property
    def private_bytes(self) -> int:
        """The memory that its processes share with no other game."""
        return self._live().spy.group.private_bytes()

    @property
    def is_running(self) -> bool:
        """Whether it has processes now. They start when they are needed."""
        return self._host.session is not None

    @property
    def data_only(self) -> bool:
        """Whether it is a log's messages alone, and cannot be played."""
        return self._stage.data_only

    @property
    def data(self) -> "Data":
        """Its messages, ledger, prices, customer use and weather so far, as pandas frames."""
        from gridfork.branching_env.data.frames import Data
        from gridfork.branching_env.data.source import Source

        return Data(Source(self._stage, self._history.until(self.timeslot)), self._history.first, self.timeslot)

    def subscribe(self, types: str | Iterable[str], listener: traffic.Listener) -> Callable[[], object]:
        """After each timeslot, calls `listener(timeslot, message)` for each message of these types, in both directions.

        Returns a function that ends the subscription.
        """
        return self._subscriptions.add(types, listener)

    def observe(self, broker: str) -> Observation:
        check_broker("broker", broker, self.brokers)
        return self._state.observe(broker, turn.future_key(self.scenario, self._inputs.trial))

    def apply(self, broker: str, moves: Sequence[Move | Mapping[str, Any]]) -> None:
        """Makes these moves, on top of what the brokers send anyway, when the game next plays."""
        self._stage.check_playable()
        check_broker("broker", broker, self.brokers)
        parsed = parse(MOVES, moves, "moves")
        try:
            check_action(self._stage, parsed, self.timeslot, self.last_timeslot)
        except InputError as error:
            raise InputError(f"moves{error}") from None
        self._inputs = Inputs(self._inputs.trial, (*self._inputs.moves, *((broker, move) for move in parsed)))

    def applied(self, timeslot: int) -> tuple[tuple[str, Move], ...]:
        """The moves that `apply` was given at a past timeslot, each with its broker."""
        _check_timeslot(timeslot, self._history.first, self.timeslot - 1)
        return self._history[timeslot + 1].inputs.moves

    def run(self, timeslots: int, progress: Progress | None = None) -> None:
        self.run_to(self.timeslot + whole("timeslots", timeslots), progress)

    def run_to(self, timeslot: int, progress: Progress | None = None) -> None:
        self._stage.check_playable()
        start = self.timeslot
        _check_timeslot(timeslot, start, self.last_timeslot)
        if timeslot > start and self._origin is None:
            self._check_open()
            self._stage.record.claim(start - self._history.first + 1)
        while self.timeslot < timeslot:
            session = self._live(progress)
            self._plan(session)
            self._host.play(self._inputs, self._commit, frugal=self._frugal)
            self._refused += [
                Refusal(each.timeslot, each.move - self._first_move, each.outcome, each.reason)
                for ticket, each in session.state.refusals
                if not ticket.by_policy and each.move >= self._first_move
            ]
            every = self.scenario.snapshot_every
            if every and self._origin is None and self.freezes and (self.timeslot - self._history.first) % every == 0:
                self.snapshot().close()
            self._subscriptions.tell(session.traffic)
            if progress:
                progress(self.timeslot - start, timeslot - start)

    def snapshot(self) -> Snapshot:
        """The game as it stands, with the moves applied since its last timeslot. The game can go on."""
        if self._origin is None and not self._is_live:
            return self._recall(self._history.until(self.timeslot), self._inputs, None)
        return self._capture(self._live(), self._inputs)

    def at(self, timeslot: int, progress: Progress | None = None) -> Snapshot:
        """The game as it stood at a timeslot, before any moves were applied there."""
        _check_timeslot(timeslot, self._history.first, self.timeslot)
        inputs = Inputs(self._inputs.trial if timeslot == self.timeslot else self._history[timeslot + 1].inputs.trial)
        if timeslot == self.timeslot and self._is_live:
            return self._capture(self._live(), inputs)
        return self._recall(self._history.until(timeslot), inputs, progress)

    def copy(self, timeslot: int | None = None) -> Self:
        """A new recorded game, which is this game or branch up to a timeslot: by default, where it stands."""
        timeslot = self.timeslot if timeslot is None else timeslot
        _check_timeslot(timeslot, self._history.first, self.timeslot)
        return self.open(copying.copy(self._stage, self._history.until(timeslot)), self.engine)

    def check(self, request: Request) -> None:
        """Raises the InputError that evaluating would, without first rebuilding the timeslot."""
        self._stage.check_playable()
        timeslot = self.timeslot if request.timeslot is None else request.timeslot
        _check_timeslot(timeslot, self._history.first, self.timeslot)
        check_request(Snapshot(type(self), self._stage, self._history.until(timeslot), Inputs()), request)

    def verify(self, progress: Progress | None = None) -> None:
        """Plays the game again from its start. Raises RecordError, naming the broker, where it departs."""
        rebuild.rebuild(self._stage, self._history, progress, policies={}).close()

    def release(self) -> None:
        """Saves the record, and lets other processes play on or delete it until this game next plays."""
        if self._origin is None:
            self._stage.record.release()

    def close(self) -> None:
        self._closed = True
        self._host.drop()
        self._tape.close()
        self.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{'branch of ' * (self._origin is not None)}game {self.id} at timeslot {self.timeslot}>"

    @classmethod
    def _branch(
        cls, origin: Snapshot, stage: Stage, history: History, session: Session, inputs: Inputs, frugal: bool
    ) -> Self:
        game = cls(stage, history, session, origin)
        game._inputs, game._frugal = inputs, frugal
        game._first_move += len(inputs.moves)
        return game

    def _capture(self, session: Session, inputs: Inputs, *, store: bool = True) -> Snapshot:
        history, store = self._history.until(self.timeslot), store and self._origin is None and not session.state.asked
        try:
            return Snapshot.of(type(self), self._stage, history, inputs, session, store=store)
        except CapacityError:
            raise
        except BaseException:  # a freeze that broke off may have left the processes in any state
            self._host.drop()
            raise

    def _recall(self, history: History, inputs: Inputs, progress: Progress | None) -> Snapshot:
        return Snapshot.recalled(type(self), self._stage, history, inputs, progress, store=self._origin is None)

    @property
    def _is_live(self) -> bool:
        return not self._closed and self._host.has_policies

    @property
    def _state(self) -> State:
        return self._live().state

    def _check_open(self) -> None:
        if self._closed:
            raise InputError(f"{self!r} is closed")

    def _live(self, progress: Progress | None = None) -> Session:
        self._check_open()
        if session := self._host.session:
            return session
        session = self._host.revive(progress)
        if self._origin is None and not self._refused:
            self._first_move = session.state.moves_given
        return session

    def _commit(self, entry: Entry) -> None:
        session = self._host.session
        assert session
        if self._origin is None:
            line = entry.to_line()
            traffic.keep(self._tape, session.page(), zlib.crc32(line))  # first, so that no reader misses it
            self._stage.record.append(line)
            self._history.append(line)  # far smaller than the moves themselves
        else:
            self._history.append(entry if self._frugal else replace(entry, page=session.page()))
        self._inputs = Inputs(self._inputs.trial)

    def _plan(self, session: Session) -> None:
        for broker, policy in session.state.policies.items():
            if isinstance(policy, Planner) and broker not in session.state.asked:
                # Not stored: it holds the policy in the midst of planning.
                policy.plan(broker, self.timeslot, lambda: self._capture(session, self._inputs, store=False))


def _check_timeslot(timeslot: int, first: int, last: int) -> None:
    if not first <= whole("timeslot", timeslot) <= last:
        raise InputError(f"timeslot: should be from {first} to {last}, not {timeslot}")
