"""Comparing actions with the baseline, on paired futures of any market."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

import numpy as np

from gridfork.branching_env.core import halving, statistics
from gridfork.branching_env.core.executor import Executor, Run, Threads
from gridfork.branching_env.core.market import Origin
from gridfork.branching_env.core.request import Request
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.rewards import score
from gridfork.branching_env.core.tally import Tally
from gridfork.branching_env.core.validation import quoted, suggestion
from gridfork.errors import InputError

Progress = Callable[[int, int], None]
"""Takes the timeslots played so far, over all branches, and their total."""


def evaluate[Move](
    origin: Origin[Move],
    request: Request[Move],
    *,
    progress: Progress | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Result:
    """Play every action and the baseline on the same futures, and compare their rewards.

    Bad input raises InputError before any branch starts. The first failure, Ctrl-C, or an exception from `progress`
    stops the other branches after the timeslot that they are playing, closes them, and is raised. `progress` and a
    reward function are called in the caller's thread. `workers` limits the default executor, which uses this machine.

    The result's trial k is `origin.branch(k)`, counted from 0. A budget chooses its winner on the trials after those.
    """
    horizon = check_request(origin, request)
    names = list(request.actions)
    rounds = halving.rounds(len(names), request.trials, request.budget) if request.budget else []
    planned = sum((each.actions + 1) * each.trials for each in rounds)
    planned += ((halving.FINALISTS if rounds else len(names)) + 1) * request.trials
    contest = _Contest(origin, request, horizon, executor or Threads(workers), progress, planned)

    selection = {name: contest.tally() for name in names}
    played = request.trials
    for each in rounds:
        names = names[: each.actions]
        contest.play({name: selection[name] for name in names}, range(played, played + each.trials))
        played += each.trials
        names.sort(key=lambda name: -selection[name].effect)

    final = {name: contest.tally() for name in names}
    baseline = contest.play(final, range(request.trials))
    leader = names[0] if rounds else max(names, key=lambda name: final[name].effect)
    best, decisive = _verdict(leader, final, baseline, request)
    return Result(
        game=origin.game,
        timeslot=origin.timeslot,
        horizon=horizon,
        engine=origin.engine,
        broker=request.broker,
        futures=request.futures,
        trials=request.trials,
        branches=contest.branches,
        best=best,
        decisive=decisive,
        baseline=baseline.outcome(),
        actions={
            name: final.get(name, early).action_outcome(
                selection_trials=len(early.effects), dropped=bool(rounds) and name != (best or leader)
            )
            for name, early in selection.items()
        },
    )


def check_broker(field: str, broker: str, brokers: Sequence[str]) -> None:
    if broker not in brokers:
        raise InputError(f"{field}: {quoted(broker)} is not in this game; {suggestion(broker, list(brokers))}")


def check_request[Move](origin: Origin[Move], request: Request[Move]) -> int:
    """Check the request against the market, and give the timeslots that each branch will play."""
    if request.timeslot not in (None, origin.timeslot):
        raise InputError(f"timeslot: is {request.timeslot}, but this snapshot is at {origin.timeslot}")
    left = origin.last_timeslot - origin.timeslot
    if left < 1:
        raise InputError(f"timeslot: the game ends at {origin.last_timeslot}; choose an earlier timeslot")
    check_broker("broker", request.broker, origin.brokers)
    if request.reward == "margin" and len(origin.brokers) < 2:
        raise InputError('reward: "margin" needs a rival, and this game has none')
    horizon = left if request.horizon == "end" else min(request.horizon, left)
    actions = {f"actions[{quoted(name)}]": moves for name, moves in request.actions.items()}
    for field, moves in {"baseline": request.baseline, **actions}.items():
        try:
            origin.check(request.broker, moves, origin.timeslot + horizon)
        except InputError as error:
            gap = "" if str(error).startswith("[") else ": "
            raise InputError(f"{field}{gap}{error}") from None
    return horizon


def _verdict[Move](
    leader: str, tallies: Mapping[str, Tally], baseline: Tally, request: Request[Move]
) -> tuple[str | None, bool]:
    base = np.array(baseline.rewards)
    # An action with the baseline's moves is the baseline under another name, so it is no further candidate.
    rest = {name: np.array(each.rewards) for name, each in tallies.items() if request.actions[name] != request.baseline}
    # A budget's winner comes first; its runner-up counts only where the baseline beats the winner.
    for name in sorted(rest, key=lambda name: name != leader):
        if statistics.beats(rest[name], base):
            return name, statistics.decisive(rest.pop(name), [base, *rest.values()])
    return None, statistics.decisive(base, rest.values())


def _by_moves[Move](actions: Mapping[str, Sequence[Move]]) -> list[list[str]]:
    """The names of equal actions, grouped. Not every move has a hash, so only those that read alike are compared."""
    groups: dict[str, list[str]] = {}
    alike: dict[str, list[str]] = {}
    for name, moves in actions.items():
        firsts = alike.setdefault(repr(moves), [])
        first = next((each for each in firsts if actions[each] == moves), name)
        if first == name:
            firsts.append(name)
        groups.setdefault(first, []).append(name)
    return list(groups.values())


class _Contest[Move]:
    """Plays a request's actions on trials, and counts the work."""

    def __init__(
        self,
        origin: Origin[Move],
        request: Request[Move],
        horizon: int,
        executor: Executor,
        progress: Progress | None,
        planned_branches: int,
    ) -> None:
        self.branches = 0
        self._origin = origin
        self._request = request
        self._horizon = horizon
        self._executor = executor
        self._progress = progress
        self._done = 0
        self._total = planned_branches * horizon

    def tally(self) -> Tally:
        to_end = self._origin.timeslot + self._horizon == self._origin.last_timeslot
        return Tally(self._request.broker, self._horizon, to_end=to_end)

    def play(self, tallies: Mapping[str, Tally], trials: range) -> Tally:
        """Add these trials to each named action's tally, and give the baseline's."""
        origin, request = self._origin, self._request
        # Actions with equal moves share a branch. An empty one still has its own, as a check on the market.
        groups = _by_moves({name: request.actions[name] for name in tallies})
        distinct = [request.actions[names[0]] for names in groups]
        self.branches += (len(distinct) + 1) * len(trials)
        self._total -= (len(tallies) - len(distinct)) * len(trials) * self._horizon
        self._advance(0)

        runs = (
            Run(trial if request.futures == "fresh" else None, request.broker, moves, self._horizon)
            for trial in trials
            for moves in [request.baseline, *distinct]
        )
        baseline = self.tally()
        with closing(self._executor.play(origin, runs, self._advance)) as traces:
            for trial in trials:
                marks = next(traces)
                base = score(marks, marks, request, origin.brokers, origin.timeslot)
                baseline.add(trial, base, base)
                for names in groups:
                    scored = score(next(traces), marks, request, origin.brokers, origin.timeslot)
                    for name in names:
                        tallies[name].add(trial, scored, base)
        return baseline

    def _advance(self, timeslots: int = 1) -> None:
        self._done += timeslots
        if self._progress:
            self._progress(self._done, self._total)
