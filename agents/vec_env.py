"""A Gymnasium vector environment as Stable-Baselines3's `VecEnv`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

Shape = Callable[[np.ndarray, dict[str, Any]], np.ndarray]


class SB3VecEnv(VecEnv):
    """Restarts a finished environment within the step, and reports its episode as `Monitor` does.

    Use it as `PPO("MlpPolicy", SB3VecEnv(gym.make_vec("XRudderQuiz-v0", num_envs=64)))`.
    """

    def __init__(self, env: VectorEnv, shape: Shape | None = None) -> None:
        self.env = env
        self.shape = shape  # of the rewards that the learner gets; episodes report the true ones
        self.episodes = 0
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self._returns = np.zeros(env.num_envs)
        self._lengths = np.zeros(env.num_envs, int)

    def reset(self) -> np.ndarray:
        seeds: Any = self._seeds
        observations, _ = self.env.reset(seed=seeds, options=self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        if self.shape:
            rewards = self.shape(rewards, info)
        done = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if done.any():
            for index in np.flatnonzero(done):
                infos[index] = {
                    "terminal_observation": observations[index].copy(),
                    "TimeLimit.truncated": bool(truncated[index] and not terminated[index]),
                    "episode": {"r": float(self._returns[index]), "l": int(self._lengths[index])},
                }
            self.episodes += int(done.sum())
            self._returns[done] = self._lengths[done] = 0
            observations, _ = self.env.reset(options={"reset_mask": done})
        return observations, rewards.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> list[np.ndarray | None]:
        frames: Any = self.env.render()
        return list(frames or [])

    # The environments are one object, so each of them answers with that object's attribute.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.env.unwrapped, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        result = getattr(self.env.unwrapped, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # evaluate_policy asks this to learn whether infos carry whole episodes, which they do.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
