"""What our vector environments share: spaces, seeding, partial resets and autoreset."""

import abc
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from auv_envs.compiled.randomness import draw_seed
from auv_envs.errors import InputError

Info = dict[str, Any]
VectorStep = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]
_NO_LIMIT = 2**62  # steps


def reseed(env: gym.Env, seed: int | None, stream: np.ndarray) -> None:
    """Seed a single environment's stream as `NativeVectorEnv` seeds each of its own."""
    if seed is not None or not stream.any():
        stream[:] = draw_seed(env.np_random)


class NativeVectorEnv(VectorEnv, abc.ABC):
    """Many environments in one object.

    Environment `i` under `reset(seed=s)` repeats a single one under `reset(seed=s + i)`.

    Args:
        num_envs: The number of environments.
        max_episode_steps: The step at which an episode is truncated. None or -1 lifts the limit.
        autoreset_mode: When a finished environment restarts, as a `gymnasium.vector.AutoresetMode`
            or its value: on its next step, within the same step, or only through
            `reset(options={"reset_mask": ...})`.
        observation_space: The observation space of one environment.
        action_space: The action space of one environment.
    """

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    _streams: np.ndarray  # each environment's random stream, of shape (num_envs, 1)

    def __init__(
        self,
        num_envs: int,
        max_episode_steps: int | None,
        autoreset_mode: AutoresetMode | str,
        observation_space: gym.Space,
        action_space: gym.Space,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}")
        if max_episode_steps is None or max_episode_steps == -1:
            max_episode_steps = _NO_LIMIT
        if max_episode_steps < 1:
            raise InputError(f"max_episode_steps must be at least 1, not {max_episode_steps}")
        self.num_envs = num_envs
        self.max_episode_steps = max_episode_steps
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = observation_space
        self.single_action_space = action_space
        self.observation_space = batch_space(observation_space, num_envs)
        self.action_space = batch_space(action_space, num_envs)
        self._finished = np.zeros(num_envs, bool)
        self._started = False

    @abc.abstractmethod
    def _restart(self, mask: np.ndarray, options: dict[str, Any]) -> tuple[np.ndarray, Info]:
        """Start new episodes under `mask`, and give every environment's observation."""

    @abc.abstractmethod
    def _advance(self, actions: np.ndarray) -> VectorStep:
        """Restart the environments in `_finished`, and step the others."""

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, Info]:
        options = dict(options or {})
        mask = np.array(options.pop("reset_mask", np.ones(self.num_envs)), bool)
        if mask.shape != (self.num_envs,) or not (self._started or mask.all()):
            raise InputError("reset_mask needs one flag per environment, and a full reset first")
        self._seed_streams(seed, mask)
        observations, info = self._restart(mask, options)
        self._started = True
        self._finished = self._finished & ~mask
        return observations, info

    def step(self, actions: Any) -> VectorStep:
        actions = self._checked(actions)
        if self.autoreset_mode is AutoresetMode.DISABLED and self._finished.any():
            raise gym.error.ResetNeeded("autoreset is disabled, so reset finished environments")
        observations, rewards, terminated, truncated, info = self._advance(actions)
        self._finished = terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._finished.any():
            observations, info = self._restart_within_step(observations, info)
        return observations, rewards, terminated, truncated, info

    def _restart_within_step(self, last: np.ndarray, last_info: Info) -> tuple[np.ndarray, Info]:
        """The last observation and info of an episode go under `final_obs` and `final_info`."""
        finished = self._finished
        final_observations = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(finished):
            final_observations[index] = last[index]
        observations, info = self.reset(options={"reset_mask": finished})

        final_info = {}
        for name in [name for name in last_info if not name.startswith("_")]:
            final_info[name] = last_info[name]
            final_info[f"_{name}"] = finished
            if name in info:
                info[f"_{name}"] = np.ones(self.num_envs, bool)
            else:
                info[name] = last_info[name]
                info[f"_{name}"] = ~finished
        info.update(final_obs=final_observations, _final_obs=finished)
        info.update(final_info=final_info, _final_info=finished)
        return observations, info

    def _seed_streams(self, seed: Any, mask: np.ndarray) -> None:
        if seed is None and self._started:
            return
        seeds: Sequence[int | None]
        if seed is None:
            seeds = [None] * self.num_envs
        elif np.ndim(seed) == 0:
            super().reset(seed=int(seed))
            seeds = range(int(seed), int(seed) + self.num_envs)
        elif len(seed) == self.num_envs:
            seeds = seed
        else:
            raise InputError(f"got {len(seed)} seeds for {self.num_envs} environments")
        for index in np.flatnonzero(mask):
            own_seed = seeds[index]
            if own_seed is not None:
                self._streams[index] = draw_seed(seeding.np_random(int(own_seed))[0])
            elif not self._started:
                self._streams[index] = draw_seed(self.np_random)

    def _checked(self, actions: Any) -> np.ndarray:
        """Actions that a kernel can use safely."""
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        space = self.single_action_space
        array = np.ascontiguousarray(actions, space.dtype)
        if array.shape != self.action_space.shape:
            raise InputError(
                f"actions must have shape {self.action_space.shape}, not {array.shape}"
            )
        if isinstance(space, gym.spaces.Discrete):
            # Read as unsigned, a negative action is a huge one, so one comparison covers both ends.
            if array.view(np.uint64).max() >= space.n:
                raise InputError(f"an action is not in {space}")
        elif not np.isfinite(array).all():
            raise InputError("actions must be finite numbers")
        return array


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        known = ", ".join(mode.value for mode in AutoresetMode)
        raise InputError(f"autoreset_mode must be one of {known}, not {mode!r}") from None
