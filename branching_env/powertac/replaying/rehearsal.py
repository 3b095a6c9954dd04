"""Settles what a log leaves open, by playing it: how the customers' lotteries fell, and where late messages came."""

from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.powertac.recorded import Script
from gridfork.branching_env.powertac.replaying.reading import Reading
from gridfork.branching_env.store import cache, disk
from gridfork.snapshot.engine import Engine, Plan
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import weather
from gridfork.spy_broker.client import Spy
from gridfork.spy_broker.messages import FIRST_TIMESLOT

RETRIES = {True: 60, False: 12}
"""For one mismatch, by whether the engine freezes. One that does not starts each retry from the game's start."""

_DAY = 24
_Changes = Mapping[tuple[int, int | str], int | tuple[int, ...]]
"""By timeslot: an arrival's number and its phase, or a group and the last tariffs of its lottery."""


@dataclass(frozen=True)
class _Take:
    """One run, up to its first mismatch."""

    changes: _Changes
    reached: int = FIRST_TIMESLOT - 1
    """The last timeslot that matched."""
    lotteries: tuple[pb.Lottery, ...] = ()
    rivals: tuple[tuple[int, pb.Findings.Rival], ...] = ()
    unexplained: tuple[tuple[int, str], ...] = ()
    """The timeslots and groups in which no lottery gave the logged switches."""

    @property
    def score(self) -> tuple[int, int]:
        return self.reached, -len(self.unexplained)

    def after(self, timeslot: int, findings: pb.Findings) -> _Take:
        return replace(
            self,
            lotteries=tuple(findings.lotteries),
            rivals=(*self.rivals, *((timeslot, each) for each in findings.rivals)),
            unexplained=(*self.unexplained, *((timeslot, each) for each in findings.unexplained)),
        )


class _Checkpoint(NamedTuple):
    take: _Take
    lease: cache.Lease


def rehearse(reading: Reading, engine: Engine, plan: Plan, progress: Progress) -> bool:
    """Writes the take that gets furthest into the reading's script. Returns whether that changed it."""
    with closing(_Studio(reading, engine, plan, progress)) as studio:
        best = studio.play({}, None)
        queue, retries = deque((best, each) for each in _alternatives(reading, best)), 0
        refuted: list[_Changes] = []
        while best.reached < reading.last_timeslot and queue and retries < RETRIES[engine.freezes]:
            base, change = queue.popleft()
            if change in refuted or change.items() <= base.changes.items():
                continue
            first = min(timeslot for timeslot, _ in change)
            take = studio.play({**base.changes, **change}, min(first - 1, best.reached - 2 * _DAY))
            retries += 1
            if take.reached < base.reached:
                refuted.append(change)
            elif take.score > best.score:
                best, retries = take, 0
                queue.extendleft((best, each) for each in reversed(_alternatives(reading, best)))
    scenes = reading.script.scenes
    for (timeslot, arrival), phase in best.changes.items():
        if isinstance(arrival, int):
            scenes[timeslot - FIRST_TIMESLOT].arrivals[arrival].phase = phase  # type: ignore[assignment]
    for lottery in best.lotteries:
        scenes[lottery.timeslot - FIRST_TIMESLOT].lotteries.append(lottery)
    return bool(best.changes or best.lotteries)


def _alternatives(reading: Reading, take: _Take) -> list[_Changes]:
    """The further changes that might get it on, the likeliest first."""
    mismatch = take.reached + 1
    # Groups can share a generator, so that one's wrong outcome shows in another of the same timeslot.
    suspect = {part for each in take.unexplained if each[0] > mismatch - _DAY for part in each}
    likely: list[_Changes] = []
    other: list[_Changes] = []
    for timeslot, rival in sorted(take.rivals, key=lambda each: each[1].extra_changes / 4 - each[0] / _DAY):
        if rival.lotteries:
            pins: _Changes = {(each.timeslot, each.group): tuple(each.last) for each in rival.lotteries}
            (likely if suspect & {timeslot, rival.lotteries[0].group} else other).append(pins)
    places: list[_Changes] = [{(each.timeslot, each.arrival): each.phase} for each in reading.doubts_before(mismatch)]
    return [*likely, *places, *other]


class _Studio:
    """Plays takes on a server that studies the log. It keeps one checkpoint, so that a retry starts nearby."""

    def __init__(self, reading: Reading, engine: Engine, plan: Plan, progress: Progress) -> None:
        self._reading, self._engine, self._progress = reading, engine, progress
        self._script = Script(reading.script)
        self._plan = self._script.plan(plan, study=reading.has_bonus)
        self._outlooks = self._script.weather().outlooks
        self._checkpoint: _Checkpoint | None = None

    def play(self, changes: _Changes, checkpoint_at: int | None) -> _Take:
        with ExitStack() as stack:
            if (start := self._checkpoint) and _same_until(start.take.reached, start.take.changes, changes):
                take = replace(start.take, changes=changes)
                spy = stack.enter_context(closing(Spy(self._engine.restore(start.lease.folder / "group"), ())))
            else:
                take = _Take(changes)
                spy = stack.enter_context(closing(Spy(self._engine.start(self._plan), ())))
                spy.await_start()
            if checkpoint_at is not None and take.reached == FIRST_TIMESLOT - 1:
                checkpoint_at = max(checkpoint_at, FIRST_TIMESLOT)
            for timeslot in range(take.reached + 1, self._reading.last_timeslot + 1):
                reply = spy.advance(self._step(timeslot, changes))
                take = take.after(timeslot, reply.findings)
                cash = {each.broker: each.cash.balance for each in reply.sent}
                if self._reading.departing(timeslot, cash):
                    break
                take = replace(take, reached=timeslot)
                if timeslot == checkpoint_at and self._engine.freezes:
                    self._freeze(spy, take)
                self._progress(timeslot - FIRST_TIMESLOT, self._reading.last_timeslot - FIRST_TIMESLOT)
        return take

    def close(self) -> None:
        checkpoint, self._checkpoint = self._checkpoint, None
        if checkpoint:
            checkpoint.lease.release()

    def _freeze(self, spy: Spy, take: _Take) -> None:
        self.close()
        self._checkpoint = _Checkpoint(take, cache.scratch())
        spy.disconnect()
        with disk.writing("make a snapshot"):
            spy.group.freeze(self._checkpoint.lease.folder / "group")

    def _step(self, timeslot: int, changes: _Changes) -> pb.Step:
        index = timeslot - FIRST_TIMESLOT
        scene = self._script.scene(timeslot)
        step = pb.Step(
            weather=weather.messages(timeslot, self._outlooks[index]),
            types=["cash"],
            arrivals=scene.arrivals,
            failure=scene.failure if scene.HasField("failure") else None,
            study=self._reading.studies[index] if self._reading.has_bonus else None,
        )
        for (when, what), value in changes.items():
            if when == timeslot and isinstance(what, int):
                step.arrivals[what].phase = value  # type: ignore[assignment]
            elif when == timeslot:
                step.lotteries.add(group=what, last=value)
        return step


def _same_until(timeslot: int, ours: _Changes, theirs: _Changes) -> bool:
    return all(when > timeslot for (when, _), _ in ours.items() ^ theirs.items())
