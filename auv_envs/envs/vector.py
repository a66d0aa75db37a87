"""What our vector environments share: spaces, seeding and partial resets."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from auv_envs.compiled.randomness import draw_seed
from auv_envs.errors import InputError


def reseed(env: gym.Env, seed: int | None, stream: np.ndarray) -> None:
    """Seed a single environment's stream as `NativeVectorEnv` seeds each of its own."""
    if seed is not None or not stream.any():
        stream[:] = draw_seed(env.np_random)


class NativeVectorEnv(VectorEnv):
    """Environment `i` under `reset(seed=s)` repeats a single one under `reset(seed=s + i)`.

    A finished environment restarts on its next step, or at once through
    `reset(options={"reset_mask": ...})`.
    """

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int,
        max_episode_steps: int | None,
        observation_space: gym.Space,
        action_space: gym.Space,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}")
        self.num_envs = num_envs
        # As in gymnasium.make, -1 lifts the limit.
        self.max_episode_steps = 2**62 if max_episode_steps in (None, -1) else max_episode_steps
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space = batch_space(observation_space, num_envs)
        self.action_space = batch_space(action_space, num_envs)
        self._finished = np.zeros(num_envs, bool)
        self._started = False

    def _begin(
        self, seed: int | Sequence[int | None] | None, options: dict[str, Any], streams: np.ndarray
    ) -> np.ndarray:
        """Seed `streams`, and return the mask of environments to restart."""
        mask = np.array(options.get("reset_mask", np.ones(self.num_envs)), bool)
        if mask.shape != (self.num_envs,) or not (self._started or mask.all()):
            raise InputError("reset_mask needs one flag per environment, and a full reset first")
        seeds: Any = seed
        if seed is None:
            seeds = [None] * self.num_envs
        elif np.ndim(seeds) == 0:
            super().reset(seed=int(seeds))
            seeds = range(int(seeds), int(seeds) + self.num_envs)
        elif len(seeds) != self.num_envs:
            raise InputError(f"got {len(seeds)} seeds for {self.num_envs} environments")
        for index in np.flatnonzero(mask):
            if seeds[index] is not None:
                streams[index] = draw_seed(seeding.np_random(int(seeds[index]))[0])
            elif not self._started:
                streams[index] = draw_seed(self.np_random)
        self._started = True
        self._finished &= ~mask
        return mask

    def _checked(self, actions: Any, dtype: type) -> np.ndarray:
        """Actions that a kernel can index safely."""
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        array: np.ndarray = np.ascontiguousarray(actions, dtype)
        if array.shape != self.action_space.shape:
            raise InputError(
                f"actions must have shape {self.action_space.shape}, not {array.shape}"
            )
        return array

    def _chosen(self, actions: Any) -> np.ndarray:
        """The same, for a discrete space."""
        array, space = self._checked(actions, np.int64), self.single_action_space
        if array.view(np.uint64).max() >= cast(gym.spaces.Discrete, space).n:
            raise InputError(f"an action is not in {space}")
        return array
