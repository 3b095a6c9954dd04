"""Searching a game of any market for its costliest decisions."""

import itertools
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gridfork.branching_env.core import statistics
from gridfork.branching_env.core.evaluate import Progress, evaluate
from gridfork.branching_env.core.executor import usable_cores
from gridfork.branching_env.core.market import Market, Origin
from gridfork.branching_env.core.request import MAX_TRIALS, Request
from gridfork.branching_env.core.result import ActionOutcome, Result
from gridfork.branching_env.core.validation import Integer, Number, Record

type Seek[Move] = Callable[[int], AbstractContextManager[Origin[Move]]]
"""Gives the game as it stood at a timeslot."""

_SCREENING, _SHORTLISTING = 0.5, 0.15
"""Shares of the time. Confirming has the rest."""
_SHORTLIST_TRIALS = 2
_PROBE_TIMESLOTS = 12


class Effort(Record):
    """How hard a review looks."""

    seconds: Annotated[Number, Field(gt=0, le=7 * 86_400)]
    """The time to aim for. One decision is screened and confirmed however little this is."""
    top: Annotated[Integer, Field(ge=1, le=100)]
    """The most decisions to confirm."""
    trials: Annotated[Integer, Field(ge=2, le=MAX_TRIALS)]
    """How many futures each of those is confirmed on."""


@dataclass(frozen=True, eq=False)
class Decision[Move]:
    """Something that a broker did, and what it could have done instead."""

    timeslot: int
    horizon: int
    subject: str
    """Decisions on one subject would count the same loss twice, so only the costliest of them is confirmed."""
    did: str
    alternatives: Mapping[str, Sequence[Move]]
    played: Sequence[Move] = ()
    """The moves that make a branch go as the game went. An alternative stands in their place."""


@dataclass(frozen=True)
class Screening[Move]:
    """A first look. The highest of many noisy effects leans high, so these only choose what to confirm."""

    decision: Decision[Move]
    effects: Mapping[str, Sequence[float]]
    """By alternative, one a trial."""

    @property
    def best(self) -> str:
        return max(self.effects, key=lambda name: np.mean(self.effects[name]))

    @property
    def effect(self) -> float:
        return float(np.mean(self.effects[self.best]))


@dataclass(frozen=True)
class Finding[Move]:
    """A decision's leading alternative, measured on trials that played no part in choosing it."""

    decision: Decision[Move]
    alternative: str
    interval: tuple[float, float]
    """Wide enough that all of a review's intervals hold together 95% of the time."""
    decisive: bool
    """Whether that interval lies above zero."""
    request: Request[Move]
    result: Result = field(repr=False)
    """What the request gives."""

    @property
    def outcome(self) -> ActionOutcome:
        return self.result.actions[self.alternative]

    @property
    def effect(self) -> float:
        return self.outcome.effect


@dataclass(frozen=True)
class Search[Move]:
    findings: Sequence[Finding[Move]]
    """The decisive ones first, and then by effect."""
    screened: Sequence[Screening[Move]]
    decisions: int
    """How many there were, screened or not."""
    branches: int
    seconds: float


def search[Move](
    seek: Seek[Move],
    broker: str,
    decisions: Sequence[Decision[Move]],
    effort: Effort,
    *,
    screening: Progress | None = None,
    confirming: Progress | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Search[Move]:
    """Screens as many decisions as time allows, taking them in the order given, and confirms the leaders.

    Screening seeks in one pass forward, and makes another only if the first leaves it time.
    """
    work = _Work(seek, broker, effort, clock)
    screened = work.screen(decisions, screening)
    shortlist = _leaders(screened, 2 * effort.top)
    sharper = work.sharpen(shortlist)
    # A single lucky trial must not displace those that have had a second look.
    leaders = [*_leaders(sharper, effort.top), *shortlist[len(sharper) :]]
    findings = work.confirm(leaders[: effort.top], confirming)
    latest = {each.decision: each for each in (*screened, *sharper)}
    return Search(
        findings=sorted(findings, key=lambda each: (not each.decisive, -each.effect)),
        screened=list(latest.values()),
        decisions=len(decisions),
        branches=work.branches,
        seconds=work.elapsed,
    )


def _leaders[Move](screened: Sequence[Screening[Move]], count: int) -> list[Screening[Move]]:
    by_subject: dict[str, Screening[Move]] = {}
    for each in sorted(screened, key=lambda each: -each.effect):
        if each.effect > 0:
            by_subject.setdefault(each.decision.subject, each)
    return list(by_subject.values())[:count]


class _Work[Move]:
    """Plays the branches, and keeps the time."""

    def __init__(self, seek: Seek[Move], broker: str, effort: Effort, clock: Callable[[], float]) -> None:
        self._seek, self._broker, self._effort, self._clock = seek, broker, effort, clock
        self._start = clock()
        self._playing_s = 0.0
        self._stops_s: list[float] = []
        self._timeslots = self.branches = 0

    @property
    def elapsed(self) -> float:
        return self._clock() - self._start

    def screen(self, decisions: Sequence[Decision[Move]], progress: Progress | None) -> list[Screening[Move]]:
        """Plans anew after each decision, as the pace becomes better known."""
        if not decisions:
            return []
        done: dict[Decision[Move], Screening[Move]] = {}
        here = first = min(each.timeslot for each in decisions)
        with ExitStack() as held:
            probe = Request[Any](broker=self._broker, horizon=_PROBE_TIMESLOTS, trials=1, actions={"pace": ()})
            self._evaluate(held.enter_context(self._seek(here)), probe, None)
            while True:
                waiting = [each for each in decisions if each not in done]
                plan = self._plan([each for each in waiting if each.timeslot >= here], here, decisions[0])
                plan = plan or self._plan(waiting, first, decisions[0])
                if progress:
                    progress(len(done), len(done) + len(plan))
                if not plan:
                    return list(done.values())
                decision = min(plan, key=lambda each: each.timeslot)
                here, start = decision.timeslot, self._clock()
                with held.pop_all():  # the last stop stays until the next is reached, which starts from it
                    origin = held.enter_context(self._seek(here))
                self._stops_s.append(self._clock() - start)
                done[decision] = Screening(decision, self._look(origin, decision, list(decision.alternatives), 0, 1))

    def _plan(self, waiting: list[Decision[Move]], here: int, must: Decision[Move]) -> list[Decision[Move]]:
        # The walk is played on one core, and is paid for by the first decision that needs it.
        reach = itertools.accumulate((each.timeslot for each in waiting), max, initial=here)
        costs = [
            each.horizon * (len(each.alternatives) + 1) + (end - start) * usable_cores()
            for each, (start, end) in zip(waiting, itertools.pairwise(reach), strict=True)
        ]
        return waiting[: max(self._affordable(costs, _SCREENING), must in waiting)]

    def sharpen(self, shortlist: Sequence[Screening[Move]]) -> list[Screening[Move]]:
        """More trials for the two leading alternatives of as many of these as time allows."""
        costs = [each.decision.horizon * 3 * _SHORTLIST_TRIALS for each in shortlist]
        sharper = []
        for each in shortlist[: self._affordable(costs, _SCREENING + _SHORTLISTING)]:
            names = sorted(each.effects, key=lambda name: -each.effects[name][0])[:2]
            with self._seek(each.decision.timeslot) as origin:
                more = self._look(origin, each.decision, names, 1, _SHORTLIST_TRIALS)
            sharper.append(Screening(each.decision, {name: [*each.effects[name], *more[name]] for name in names}))
        return sharper

    def confirm(self, leaders: Sequence[Screening[Move]], progress: Progress | None) -> list[Finding[Move]]:
        """How many are tested is settled before any is, since each one's interval depends on that number."""
        trials = self._effort.trials
        costs = [each.decision.horizon * 2 * trials for each in leaders]
        leaders = leaders[: max(self._affordable(costs, 1), 1)]
        findings: list[Finding[Move]] = []

        def report(done: int, total: int) -> None:
            if progress:
                number = len(findings)
                progress(sum(costs[:number]) + costs[number] * done // total, sum(costs[: len(leaders)]))

        for each in leaders:
            request = self._request(each.decision, [each.best], trials)
            with self._seek(each.decision.timeslot) as origin:
                result = self._evaluate(origin, request, report)
            rewards, baseline = np.array(result.actions[each.best].rewards), np.array(result.baseline.rewards)
            interval = statistics.interval(rewards - baseline, among=len(leaders))
            assert interval
            decisive = interval[0] > 0 and statistics.beats(rewards, baseline)
            findings.append(Finding(each.decision, each.best, interval, decisive, request, result))
        return findings

    def _affordable(self, timeslots: Sequence[int], share: float) -> int:
        """How many of these pieces of work, from the first on, end within this share of the time."""
        pace = self._playing_s / max(self._timeslots, 1)
        left = share * self._effort.seconds - self.elapsed
        stop_s = min(self._stops_s[1:], default=0)  # the first may be where the pace was measured
        return sum(total < left for total in itertools.accumulate(each * pace + stop_s for each in timeslots))

    def _look(
        self, origin: Origin[Move], decision: Decision[Move], names: Sequence[str], first: int, trials: int
    ) -> dict[str, list[float]]:
        later = _Later(origin, self._effort.trials + first)
        result = self._evaluate(later, self._request(decision, names, trials), None)
        return {name: np.subtract(result.actions[name].rewards, result.baseline.rewards).tolist() for name in names}

    def _request(self, decision: Decision[Move], names: Sequence[str], trials: int) -> Request[Move]:
        return Request(
            timeslot=decision.timeslot,
            broker=self._broker,
            horizon=decision.horizon,
            trials=trials,
            baseline=tuple(decision.played),
            actions={name: tuple(decision.alternatives[name]) for name in names},
        )

    def _evaluate(self, origin: Origin[Move], request: Request[Move], progress: Progress | None) -> Result:
        start = self._clock()
        result = evaluate(origin, request, progress=progress)
        self._playing_s += self._clock() - start
        self._timeslots += result.branches * result.horizon
        self.branches += result.branches
        return result


class _Later[Move]:
    """An origin whose trials count from `first`. Screening leaves the first ones, a request's own, for confirming."""

    def __init__(self, origin: Origin[Move], first: int) -> None:
        self._origin, self._first = origin, first
        self.game, self.engine, self.brokers = origin.game, origin.engine, origin.brokers
        self.timeslot, self.last_timeslot, self.check = origin.timeslot, origin.last_timeslot, origin.check

    def branch(self, trial: int | None = None) -> AbstractContextManager[Market[Move]]:
        return self._origin.branch(self._first + (trial or 0))
