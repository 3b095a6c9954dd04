"""A BatchEnv as Stable-Baselines3's vector environment, which differs from Gymnasium's."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.gym.adapters import Adapter, step_on
from gridfork.branching_env.gym.batch import BatchEnv
from gridfork.branching_env.gym.spaces import Observations
from gridfork.errors import SetupError

try:
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn
except ImportError as error:
    raise SetupError('api="sb3" needs Stable-Baselines3: pip install stable-baselines3') from error


class Sb3(Adapter, VecEnv):
    """Every lane is one of its environments, and all of them share one game."""

    render_mode = None

    def __init__(self, batch: BatchEnv[Any]) -> None:
        self.batch = batch
        VecEnv.__init__(self, batch.lanes, copy.deepcopy(batch.observation_space), copy.deepcopy(batch.action_space))

    def reset(self) -> Observations:
        seed = self._seeds[0]
        self._reset_seeds()
        return self.batch.reset(seed)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, step = step_on(self.batch, self._actions)
        done = step.terminated | step.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for lane in np.flatnonzero(done).tolist():
            ending = {"terminal_observation": step.observations[lane], "TimeLimit.truncated": step.truncated[lane]}
            infos[lane] = step.info_of(lane) | ending
        return observations, step.rewards.astype(np.float32), done, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Called once, since there is one game."""
        result = getattr(self.batch, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
