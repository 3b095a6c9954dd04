"""A policy that tries its candidates in branches before it moves."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Self

from pydantic import Field

from gridfork.agents import tactics
from gridfork.agents.tactics import Tactic
from gridfork.branching_env.core.request import MAX_HORIZON, MAX_TRIALS
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.core.validation import Integer, Record, named
from gridfork.branching_env.powertac.interventions import Handover, Move
from gridfork.branching_env.powertac.observation import Observation, Policy
from gridfork.branching_env.powertac.planner import Planner
from gridfork.branching_env.powertac.snapshot import Snapshot
from gridfork.errors import InputError


class _Effort(Record):
    every: Annotated[Integer, Field(ge=1, le=MAX_HORIZON)]
    horizon: Annotated[Integer, Field(ge=1, le=MAX_HORIZON)]
    trials: Annotated[Integer, Field(ge=1, le=MAX_TRIALS)]


class _Guided(Policy):
    """A plain policy whose moves a tactic changes for some timeslots."""

    def __init__(self, policy: Policy, tactic: Tactic | None, timeslots: int) -> None:
        self.policy, self._tactic, self._timeslots, self._age = policy, tactic, timeslots, 0
        self.reads_messages = policy.reads_messages  # type: ignore[misc]

    def act(self, observation: Observation) -> Sequence[Move]:
        moves, age = self.policy.act(observation), self._age
        self._age += 1
        return self._tactic(observation, moves, age) if self._tactic and age < self._timeslots else moves

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.policy = self.policy.fork()
        return twin


class LookAhead(Planner):
    """Every `every` timeslots, evaluates each candidate on `trials` fresh futures, and follows the best until the next.

    In a branch the candidate holds for `every` timeslots, and the plain policy then plays on to the `horizon`. Where
    none beats the plain policy, that one plays. `candidates` is "wholesale", "tariff", or tactics by name.
    """

    def __init__(
        self,
        policy: Policy,
        candidates: str | Mapping[str, Tactic] = "wholesale",
        *,
        every: int = 1,
        horizon: int = 24,
        trials: int = 2,
    ) -> None:
        if not isinstance(policy, Policy) or isinstance(policy, Planner):
            raise InputError(f"policy: should be an instance of gridfork.Policy that does not plan, not {policy!r}")
        found = named("candidates", candidates, tactics.SETS) if isinstance(candidates, str) else candidates
        if not (isinstance(found, Mapping) and found and all(map(callable, found.values()))):
            raise InputError("candidates: should be a name, or one or more functions by name")
        self._candidates, self._effort = dict(found), _Effort(every=every, horizon=horizon, trials=trials)
        self._playing = _Guided(policy.fork(), None, 0)
        self._next = 0
        self._looking = False
        self.reads_messages = policy.reads_messages  # type: ignore[misc]
        self.result: Result | None = None
        """Of its latest evaluation."""

    def plan(self, broker: str, timeslot: int, snapshot: Callable[[], Snapshot]) -> None:
        if self._looking or timeslot < self._next:
            return
        plain, effort = self._playing.policy, self._effort
        options = {name: _Guided(plain, tactic, effort.every) for name, tactic in self._candidates.items()}
        self._playing, self._looking = _Guided(plain, None, 0), True  # So its copy in the snapshot is the plain policy.
        try:
            frozen = snapshot()
        finally:
            self._looking = False
        with frozen:
            actions = {name: [Handover(policy=each)] for name, each in options.items()}
            self.result = frozen.evaluate(broker=broker, actions=actions, horizon=effort.horizon, trials=effort.trials)
        self._next = timeslot + effort.every
        if self.result.best is not None:
            self._playing = options[self.result.best]

    def act(self, observation: Observation) -> Sequence[Move]:
        return self._playing.act(observation)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._playing = self._playing.fork()
        return twin
