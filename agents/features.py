"""What a learner sees of a task's observations and of their past."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space


@dataclass(eq=False)
class Features:
    """Turns one observation, or an array of them, into a network's inputs.

    The blocks are the kept values, their running mean for each time constant, and then any flags
    and any gated copy. `Presentation` explains the options.

    Args:
        step_seconds: The time between two updates.
        columns: The values of an observation that are kept.
        gate: The places of the gate's values among those.
    """

    step_seconds: float
    columns: list[int] | None = None
    memory: Sequence[float] = ()
    flag_unchanged: bool = False
    gate: Sequence[int] = ()

    def __post_init__(self) -> None:
        self.forget()

    @property
    def changes_nothing(self) -> bool:
        return not (self.columns or self.memory or self.flag_unchanged)

    def forget(self) -> None:
        self._blocks: np.ndarray | None = None  # (..., 1 + time constants, values)

    def begin(self, observations: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """The inputs, as new episodes begin everywhere or under `mask`."""
        values = self._kept(observations)
        blocks = np.repeat(values[..., None, :], 1 + len(self.memory), axis=-2)
        unchanged = np.zeros(values.shape, bool)
        if mask is not None and self._blocks is not None:
            blocks[~mask] = self._blocks[~mask]
            unchanged[~mask] = self._unchanged[~mask]
        return self._inputs(blocks, unchanged)

    def update(self, observations: np.ndarray) -> np.ndarray:
        """The inputs, one step later."""
        before = self._blocks
        if before is None or before.shape[:-2] != observations.shape[:-1]:
            return self.begin(observations)
        values = self._kept(observations)
        blocks = np.empty_like(before)
        blocks[..., 0, :] = values
        for block, seconds in enumerate(self.memory, 1):
            share = self.step_seconds / (seconds + self.step_seconds)
            mean = before[..., block, :]
            blocks[..., block, :] = mean + share * (values - mean)
        return self._inputs(blocks, values == before[..., 0, :])

    def _kept(self, observations: np.ndarray) -> np.ndarray:
        return observations[..., self.columns] if self.columns else observations

    def _inputs(self, blocks: np.ndarray, unchanged: np.ndarray) -> np.ndarray:
        self._blocks = blocks
        self._unchanged: np.ndarray = unchanged
        flat = blocks.reshape(*blocks.shape[:-2], -1)
        parts = [flat]
        if self.flag_unchanged:
            parts.append(unchanged)
        if self.gate:
            means = blocks[..., -1, list(self.gate)]
            parts.append(flat * np.prod(2 * means**2, axis=-1, keepdims=True))
        return np.concatenate(parts, axis=-1)


class WithFeatures(VectorWrapper):
    """Observes through `Features`. Finished environments must be restarted through `reset`."""

    def __init__(self, env: VectorEnv, features: Features) -> None:
        super().__init__(env)
        self._features = features
        size = len(features.begin(np.zeros(gym.spaces.flatdim(env.single_observation_space))))
        self.single_observation_space = gym.spaces.Box(-1, 1, (size,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._features.begin(observations, (options or {}).get("reset_mask")), info

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        return self._features.update(observations), rewards, terminated, truncated, info
