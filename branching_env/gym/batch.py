"""The one interface of environments that branch. Every adapter and training loop builds on it."""

import copy
import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from gridfork.branching_env.core.executor import usable_cores
from gridfork.branching_env.core.request import MAX_HORIZON, MAX_TRIALS
from gridfork.branching_env.core.validation import Integer, Number, Record
from gridfork.branching_env.gym.spaces import Observations, alternatives, checked
from gridfork.errors import InputError

Mask = NDArray[np.bool_]
Act = Callable[[Observations], ArrayLike]
"""Takes one observation a lane, and gives one action a lane."""


class Step(NamedTuple):
    observations: Observations
    """What to act on next. A lane whose episode has terminated shows its next episode's first."""
    rewards: NDArray[np.float64]
    terminated: Mask
    truncated: Mask
    """The game ended before the episode did."""
    info: Mapping[str, float]
    """About the episode that terminated, or where none did, about the step."""

    def info_of(self, lane: int) -> dict[str, Any]:
        return dict(self.info) if self.terminated[lane] or not self.terminated.any() else {}


class _Question(Record):
    trials: (
        Annotated[Integer, Field(ge=1, le=MAX_TRIALS)]
        | Annotated[tuple[Integer, ...], Field(min_length=1, max_length=MAX_TRIALS)]
    )
    horizon: Annotated[Integer, Field(ge=1, le=MAX_HORIZON)]
    discount: Annotated[Number, Field(gt=0, le=1)]


class _Meter:
    """Shared by an environment and all its branches."""

    def __init__(self) -> None:
        self.timeslots = 0
        self.lock = threading.Lock()


class BatchEnv[State](ABC):
    """Several episodes at once, one a lane, in one market. Close it, or use `with`.

    A market's subclass keeps all that a step changes in `_state`. Branches share everything else.
    """

    threaded: ClassVar[bool] = False
    """Whether steps wait on other processes, so that branches gain from threads."""

    def __init__(
        self, lanes: int, observation_space: spaces.Space[Any], action_space: spaces.Space[Any], horizon: int
    ) -> None:
        self.lanes = lanes
        self.observation_space, self.action_space = observation_space, action_space
        """Of one lane."""
        self.horizon = horizon
        """How many steps `evaluate` plays by default."""
        self._meter = _Meter()
        self._rng = np.random.default_rng()
        self._current: State | None = None
        self._frozen: Callable[[int | None], State] | None = None
        self._lock = threading.Lock()
        self._closed = False

    @property
    @abstractmethod
    def over(self) -> bool:
        """Whether the game has ended, so that only `reset` can go on."""

    @abstractmethod
    def _restart(self, rng: np.random.Generator) -> State:
        """The state in which a game begins."""

    @abstractmethod
    def _observe(self) -> Observations: ...

    @abstractmethod
    def _play(self, actions: NDArray[Any] | None, where: Mask | None) -> Step:
        """`actions` are within the space. `where` is None for all lanes. It calls `_count`."""

    @abstractmethod
    def _freeze(self) -> Callable[[int | None], State]:
        """Gives copies of the present state, on the actual future or on a trial's, from any thread."""

    def _release(self, state: State) -> None:  # noqa: B027  # most states own nothing
        """Lets go of what a state owns."""

    @property
    def timeslots(self) -> int:
        """Simulated so far, by this environment and every branch of it."""
        return self._meter.timeslots

    @property
    def observations(self) -> Observations:
        return self._observe()

    @property
    def episodes(self) -> Sequence[str]:
        """A name for each lane's present episode."""
        return [f"lane_{lane}" for lane in range(self.lanes)]

    @property
    def possible_episodes(self) -> Sequence[str]:
        return self.episodes

    @property
    def newest(self) -> int:
        """The lane whose episode began last."""
        return 0

    def reset(self, seed: int | None = None) -> Observations:
        """Begins a game. The same seed gives the same game, and the same ones after it."""
        self._check_open()
        if seed is not None:
            if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
                raise InputError(f"seed: should be a whole number from 0, not {seed!r}")
            self._rng = np.random.default_rng(seed)
        self._drop()
        self._state = self._restart(self._rng)
        return self._observe()

    def step(self, actions: ArrayLike | None, where: ArrayLike | None = None) -> Step:
        """The environment's own rule plays the lanes outside the mask `where`, and all of them without `actions`."""
        self._check_running()
        given = None if actions is None else checked(self.action_space, actions, self.lanes)
        mask, self._frozen = self._mask(where), None
        try:
            return self._play(given, mask)
        except BaseException:  # half a step may have been played, so only a reset can go on
            self._drop()
            raise

    def branch(self, trial: int | None = None) -> Self:
        """A copy on the same future, or on fresh future number `trial`. One freeze serves all until the next step."""
        with self._lock:
            frozen = self._frozen = self._frozen or self._freeze()
        twin = copy.copy(self)
        twin._rng, twin._lock, twin._frozen = copy.deepcopy(self._rng), threading.Lock(), None
        twin._state = frozen(trial)
        return twin

    def evaluate(
        self,
        actions: ArrayLike,
        *,
        policy: Act | None = None,
        trials: int | Sequence[int] = 1,
        horizon: int | None = None,
        discount: float = 1.0,
        where: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """One reward for each action and lane, as the mean over paired fresh futures. The environment stays as it is.

        Branch j plays `actions[j]`, one a lane. Then `policy` plays on, or else the environment's rule. A lane's
        rewards add up until its episode ends, or for `horizon` steps.
        """
        self._check_running()
        asked = _Question(trials=trials, horizon=self.horizon if horizon is None else horizon, discount=discount)
        futures = range(asked.trials) if isinstance(asked.trials, int) else asked.trials
        mask = self._mask(where)
        candidates = [checked(self.action_space, each, self.lanes) for each in alternatives(actions)]
        stopped = threading.Event()

        def play(run: tuple[NDArray[Any], int]) -> NDArray[np.float64]:
            total, going = np.zeros(self.lanes), np.ones(self.lanes, bool) if mask is None else mask.copy()
            with self.branch(run[1]) as branch:
                following: ArrayLike | None = run[0]
                for count in range(asked.horizon):
                    step = branch.step(following, mask)
                    total += asked.discount**count * step.rewards * going
                    going &= ~(step.terminated | step.truncated)
                    if branch.over or not going.any() or stopped.is_set() or count + 1 == asked.horizon:
                        break
                    following = None if policy is None else policy(step.observations)
            return total

        runs = itertools.product(candidates, futures)
        with ThreadPoolExecutor(usable_cores()) as pool:
            try:
                totals = list(pool.map(play, runs) if self.threaded else map(play, runs))
            finally:
                stopped.set()
        means: NDArray[np.float64] = np.reshape(totals, (len(candidates), len(futures), self.lanes)).mean(axis=1)
        return means

    def close(self) -> None:
        self._closed = True
        self._drop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _state(self) -> State:
        if self._current is None:
            self._check_open()
            raise InputError("the environment has no game, or its last step failed: call reset()")
        return self._current

    @_state.setter
    def _state(self, state: State) -> None:
        self._current = state

    def _count(self, timeslots: int) -> None:
        with self._meter.lock:
            self._meter.timeslots += timeslots

    def _drop(self) -> None:
        state, self._current, self._frozen = self._current, None, None
        if state is not None:
            self._release(state)

    def _mask(self, where: ArrayLike | None) -> Mask | None:
        if where is None:
            return None
        mask = np.asarray(where)
        if mask.dtype != bool or mask.shape != (self.lanes,):
            raise InputError(f"where: should be {self.lanes} booleans, one a lane")
        return mask

    def _check_open(self) -> None:
        if self._closed:
            raise InputError("the environment is closed")

    def _check_running(self) -> None:
        if self.over:
            raise InputError("the game is over: call reset()")
