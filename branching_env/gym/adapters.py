"""A BatchEnv as Gymnasium's environment and as its vector environment."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from gridfork.branching_env.gym.batch import BatchEnv, Step
from gridfork.branching_env.gym.spaces import Observations, alternatives, numbers
from gridfork.errors import InputError


class Adapter:
    """What all adapters share."""

    batch: BatchEnv[Any]

    @property
    def task(self) -> Any:
        """Turns what was trained here into part of a broker."""
        return self.batch.task  # type: ignore[attr-defined]

    def branch(self, trial: int | None = None) -> Self:
        """A copy on the same future, or on fresh future number `trial`. Close it, or use `with`."""
        twin = copy.copy(self)
        twin.batch = self.batch.branch(trial)
        return twin

    def evaluate(self, actions: Any, **options: Any) -> Any:
        """One reward for each action and lane: see `BatchEnv.evaluate`."""
        return self.batch.evaluate(actions, **options)

    def close(self, **_: Any) -> None:
        self.batch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Env(Adapter, gymnasium.Env[Observations, Any]):  # type: ignore[misc]
    """One lane's episodes. The environment's own rule plays the other lanes."""

    def __init__(self, batch: BatchEnv[Any]) -> None:
        self.batch = batch
        self.observation_space = copy.deepcopy(batch.observation_space)
        self.action_space = copy.deepcopy(batch.action_space)
        self._lane = 0
        self._ended = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Without a seed, a finished episode is followed by the same game's next."""
        goes_on = seed is None and self._ended and not self.batch.over
        observations = self.batch.observations if goes_on else self.batch.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._lane, self._ended = self.batch.newest, False
        return observations[self._lane], {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        self._check_running()
        lane, step = self._lane, self.batch.step(self._spread(action), self._mine)
        terminated, truncated = bool(step.terminated[lane]), bool(step.truncated[lane])
        self._ended = terminated or truncated
        return step.observations[lane], float(step.rewards[lane]), terminated, truncated, step.info_of(lane)

    def evaluate(
        self, actions: Sequence[Any], *, policy: Callable[[Observations], Any] | None = None, **options: Any
    ) -> NDArray[np.float64]:
        """One reward for each action. `policy` takes one observation, and plays the rest of the episode."""
        self._check_running()
        act = policy and (lambda observations: self._spread(policy(observations[self._lane])))
        spread = [self._spread(each) for each in alternatives(actions)]
        return self.batch.evaluate(spread, policy=act, where=self._mine, **options)[:, self._lane]

    @property
    def _mine(self) -> NDArray[np.bool_]:
        mine: NDArray[np.bool_] = np.arange(self.batch.lanes) == self._lane
        return mine

    def _spread(self, action: ArrayLike) -> NDArray[np.float64]:
        given = numbers(action)
        if given.shape != self.action_space.shape:
            raise InputError(f"action: should have the shape {self.action_space.shape}, not {given.shape}")
        return np.broadcast_to(given, (self.batch.lanes, *given.shape))

    def _check_running(self) -> None:
        if self._ended:
            raise InputError("the episode is over: call reset()")


def step_on(batch: BatchEnv[Any], actions: ArrayLike) -> tuple[Observations, Step]:
    """Steps, and begins another game after the last timeslot. Gives what to act on next, and the step."""
    step = batch.step(actions)
    return batch.reset() if batch.over else step.observations, step


class Vector(Adapter, VectorEnv[Observations, Any, NDArray[Any]]):
    """Every lane. An episode that ends is followed by the next in the same step."""

    def __init__(self, batch: BatchEnv[Any]) -> None:
        self.batch, self.num_envs = batch, batch.lanes
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = copy.deepcopy(batch.observation_space)
        self.single_action_space = copy.deepcopy(batch.action_space)
        self.observation_space = batch_space(self.single_observation_space, batch.lanes)
        self.action_space = batch_space(self.single_action_space, batch.lanes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        return self.batch.reset(seed), {}

    def step(self, actions: Any) -> tuple[Observations, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        observations, step = step_on(self.batch, actions)
        infos: dict[str, Any] = {}
        for lane in np.flatnonzero(step.terminated | step.truncated).tolist():
            final = {"final_obs": step.observations[lane], "final_info": step.info_of(lane)}
            infos = self._add_info(infos, final, lane)
        return observations, step.rewards, step.terminated, step.truncated, infos
