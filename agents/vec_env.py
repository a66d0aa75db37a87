"""A Gymnasium vector environment as Stable-Baselines3's `VecEnv`."""

from typing import Any

import numpy as np
from gymnasium.vector import (
    AsyncVectorEnv,
    AutoresetMode,
    SyncVectorEnv,
    VectorEnv,
    VectorObservationWrapper,
    VectorWrapper,
)
from gymnasium.wrappers.vector import NormalizeObservation
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from agents.progress import Shape
from auv_envs.errors import InputError

Info = dict[str, Any]


class SB3VecEnv(VecEnv):
    """Acts as a `DummyVecEnv` of environments under `Monitor`, whatever the autoreset mode.

    Use it as `PPO("MlpPolicy", SB3VecEnv(gym.make_vec("XRudderQuiz-v0", num_envs=64)))`.

    Args:
        env: A Gymnasium vector environment, with any wrappers.
        shape: Gives the rewards that the learner gets, from a step's rewards and info. Episodes
            still report the true ones.
        with_info: Whether to split each step's info into a dictionary per environment. That takes
            longer than the step itself, so a learner that reads no info trains faster without.
    """

    def __init__(self, env: VectorEnv, shape: Shape | None = None, with_info: bool = True) -> None:
        self.env = env
        self.shape = shape
        self.with_info = with_info
        self.episodes = 0
        self._own_attributes: list[dict[str, Any]] = [{} for _ in range(env.num_envs)]
        self._returns = np.zeros(env.num_envs)
        self._lengths = np.zeros(env.num_envs, int)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = {**env.metadata, **self.metadata}

    def reset(self) -> np.ndarray:
        seeds: Any = self._seeds
        if all(options == self._options[0] for options in self._options):
            observations, info = self.env.reset(seed=seeds, options=self._options[0] or None)
            self.reset_infos = self._split(info)
        else:
            observations = self.env.reset(seed=seeds)[0]
            for index, options in enumerate(self._options):
                alone = np.arange(self.num_envs) == index
                observations = self._restart(alone, observations, seeds, options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        self._lengths[:] = 0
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
        has_restarted = self.env.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP

        infos = self._split(info)
        if self.with_info:
            for own in infos:
                own["TimeLimit.truncated"] = False
        for index in np.flatnonzero(done):
            last_observation = observations[index].copy()
            if has_restarted:
                last_observation = info["final_obs"][index]
                infos[index].pop("final_obs", None)
                self.reset_infos[index] = infos[index]
                infos[index] = infos[index].pop("final_info", {})
            infos[index] |= {
                "terminal_observation": last_observation,
                "TimeLimit.truncated": bool(truncated[index] and not terminated[index]),
                "episode": {"r": float(self._returns[index]), "l": int(self._lengths[index])},
            }
            self.episodes += 1
            self._returns[index] = 0
            self._lengths[index] = 0
        if done.any() and not has_restarted:
            observations = self._restart(done, observations)
        return observations, rewards.astype(np.float32), done, infos

    def _restart(
        self,
        mask: np.ndarray,
        observations: np.ndarray,
        seeds: Any = None,
        options: Info | None = None,
    ) -> np.ndarray:
        """`observations`, with those under `mask` replaced by the first of a new episode."""
        first, info = _reset_some(self.env, seeds, {**(options or {}), "reset_mask": mask})
        if self.with_info:
            infos = self._split(info)
            for index in np.flatnonzero(mask):
                self.reset_infos[index] = infos[index]
        observations = observations.copy()
        observations[mask] = first[mask]
        return observations

    def _split(self, info: Info) -> list[Info]:
        """Gymnasium's dictionary of arrays as a dictionary per environment."""
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        if not self.with_info:
            return infos
        for name, values in info.items():
            if name.startswith("_"):
                continue
            if isinstance(values, dict):
                values = self._split(values)
            has_value = info.get(f"_{name}", np.ones(self.num_envs, bool))
            for index in np.flatnonzero(has_value).tolist():
                infos[index][name] = values[index]
        return infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> list[np.ndarray | None]:
        frames: Any = self.env.render()
        return list(frames or [None] * self.num_envs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        base = self.env.unwrapped
        values = []
        for index in self._get_indices(indices):
            if attr_name in self._own_attributes[index]:
                values.append(self._own_attributes[index][attr_name])
            elif isinstance(base, SyncVectorEnv):
                values.append(base.envs[index].get_wrapper_attr(attr_name))
            else:
                values.append(getattr(base, attr_name))
        return values

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        base = self.env.unwrapped
        chosen = set(self._get_indices(indices))
        if isinstance(base, SyncVectorEnv):
            for index in chosen:
                base.envs[index].set_wrapper_attr(attr_name, value)
        elif not hasattr(base, attr_name):
            self._refuse_workers()
            for index in chosen:
                self._own_attributes[index][attr_name] = value
        else:
            self._refuse_a_part(attr_name, indices)
            setattr(base, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        base = self.env.unwrapped
        if isinstance(base, SyncVectorEnv):
            return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        self._refuse_a_part(method_name, indices)
        return [getattr(base, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # evaluate_policy asks this to learn whether infos carry whole episodes, which they do.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _refuse_a_part(self, name: str, indices: VecEnvIndices) -> None:
        self._refuse_workers()
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError(
                f"all of these environments share one {name}; for one each, "
                "make them with vectorization_mode='sync'"
            )

    def _refuse_workers(self) -> None:
        if isinstance(self.env.unwrapped, AsyncVectorEnv):
            raise InputError("to reach environments in other processes, use SubprocVecEnv")


def _reset_some(env: VectorEnv, seeds: Any, options: Info) -> tuple[np.ndarray, Info]:
    """A partial reset. `NormalizeObservation` refuses one, so it starts from below that wrapper."""
    if not (isinstance(env, VectorWrapper) and _normalises(env)):
        return env.reset(seed=seeds, options=options)
    observations, info = _reset_some(env.env, seeds, options)
    if isinstance(env, VectorObservationWrapper):
        observations = env.observations(observations)
    return observations, info


def _normalises(env: VectorEnv) -> bool:
    if isinstance(env, NormalizeObservation):
        return True
    return isinstance(env, VectorWrapper) and _normalises(env.env)
