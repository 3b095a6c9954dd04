"""A snapshot as it travels to another machine, which rebuilds its processes from the record and keeps them."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from gridfork.branching_env.powertac import rebuild, session
from gridfork.branching_env.powertac.history import History, Inputs, Lost
from gridfork.branching_env.powertac.session import Session
from gridfork.branching_env.powertac.snapshot import Snapshot, _Frugal
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.powertac.state import State
from gridfork.branching_env.store import cache, disk
from gridfork.branching_env.store.record import Record
from gridfork.errors import EngineError, RecordError, ServerError, SetupError, UnknownGameError

if TYPE_CHECKING:
    from gridfork.branching_env.powertac.game import Game


class _Copy(Record):
    def mark_unrepeatable(self) -> None:
        """A copy is only a cache, and the mark would keep its snapshots for good."""


@dataclass(frozen=True)
class Recipe:
    """A node's copy of a game is named GAME.ray. It holds the files, and the snapshots of the game and its branches."""

    release: str
    kind: "type[Game]"
    game: str
    engine: str
    header: Mapping[str, Any]
    lines: tuple[bytes, ...]
    """The history, with a branch's own timeslots."""
    inputs: Inputs
    """The pending moves, and the trial's key."""
    state: State
    """The Python half travels whole: a policy may have learned, or drawn numbers, in ways that no replay repeats."""

    def is_kept(self) -> bool:
        if (here := version("gridfork")) != self.release:
            raise SetupError(f"it has Gridfork {here}, and the caller has {self.release}")
        try:
            stage = self._stage()
        except UnknownGameError:
            return False
        return not stage.engine.freezes or self._find(stage, self._timeslot) is not None

    def open(self, files: Callable[[], Mapping[str, bytes]], go_on: Callable[[], None]) -> _Frugal:
        try:
            stage = self._stage()
        except UnknownGameError:
            self._copy(files())
            stage = self._stage()
        snapshot = Snapshot(self.kind, stage, History(self.lines), self.inputs)
        snapshot._state = self.state
        if stage.engine.freezes:
            snapshot._lease = self._find(stage, self._timeslot) or self._make(stage, go_on)
        return _Frugal(snapshot)

    @property
    def _name(self) -> str:
        return f"{self.game}.ray"

    @property
    def _timeslot(self) -> int:
        return History.first + len(self.lines) - 1

    def _stage(self) -> Stage:
        """Its seats only make their recorded moves, so a rebuild needs none of the scenario's policies."""
        stage = Stage.open(self._name, self.engine, self.kind.load_policy, {})
        seats = [name for name, broker in stage.scenario.brokers.items() if broker.policy is not None]
        record = _Copy(stage.record.folder, stage.record.header)
        return replace(stage, record=record, given=dict.fromkeys(seats, Lost("its policies")), substituted=True)

    def _copy(self, files: Mapping[str, bytes]) -> None:
        record = Record.create(self.header, files)
        record.append(self.lines[0])  # the one line that all its branches share
        record.release()
        try:
            record.folder.rename(record.folder.with_name(self._name))
        except OSError:  # another process was quicker
            record.delete()

    def _stamp(self, stage: Stage, timeslot: int) -> str:
        """Names the whole history, since moves that are not yet due leave the digest as it was."""
        lines = self.lines[: timeslot - History.first + 1]
        return hashlib.sha256(b"\n".join((stage.stamp.encode(), *lines))).hexdigest()[:24]

    def _find(self, stage: Stage, timeslot: int) -> cache.Lease | None:
        return cache.find(stage.record, self._stamp(stage, timeslot), timeslot)

    def _make(self, stage: Stage, go_on: Callable[[], None]) -> cache.Lease:
        try:
            with FileLock(stage.record.folder / "rebuild.lock"):
                return self._find(stage, self._timeslot) or self._freeze(stage, go_on)
        except RecordError as error:
            cause = str(error).partition(". Its snapshots")[0]  # which a copy does not keep
            raise RecordError(f"a Ray node cannot rebuild timeslot {self._timeslot}: {cause}") from None

    def _freeze(self, stage: Stage, go_on: Callable[[], None]) -> cache.Lease:
        history = History(self.lines)
        live = self._nearest(stage) or rebuild.rebuild(stage, history.until(history.first))
        with closing(live), disk.writing("make a snapshot"), ExitStack() as stack:
            for timeslot in range(live.state.timeslot + 1, history.timeslot + 1):
                go_on()
                live.replay(history[timeslot])
            lease = cache.scratch()
            stack.callback(lease.release)
            live.freeze(lease.folder)
            session.save_state(live.state, lease.folder)
            kept = cache.keep(lease, stage.record, self._stamp(stage, self._timeslot), self._timeslot, proven=True)
            stack.pop_all()
        return kept

    def _nearest(self, stage: Stage) -> Session | None:
        """The latest snapshot that this node has of an earlier timeslot of this history."""
        for timeslot in reversed(cache.timeslots(stage.record)):
            if timeslot < self._timeslot and (lease := self._find(stage, timeslot)):
                with ExitStack() as stack, suppress(EngineError, ServerError):
                    stack.callback(lease.release)
                    if state := session.load_state(lease.folder):
                        return Session.restore(stage, lease.folder, state)
        return None
