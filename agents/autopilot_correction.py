"""Letting an agent on `XRudder-v0` correct the autopilot instead of replacing it.

The hull is unstable and its servos are slow, so exploration noise hides what fine steering is
worth. With the autopilot holding the vehicle, the agent's effort goes into the faults.
"""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from auv_envs.envs.scripted_policies import Autopilot


def corrected(
    autopilot: Autopilot, observations: np.ndarray, corrections: np.ndarray
) -> np.ndarray:
    return (autopilot(observations) + corrections).clip(-1, 1)


class Corrections(VectorWrapper):
    """Holds each correction for `steps` steps, or until any episode ends; the rewards add up."""

    def __init__(self, env: VectorEnv, autopilot: Autopilot, steps: int) -> None:
        super().__init__(env)
        self._autopilot, self._steps = autopilot, steps

    def reset(self, **arguments: Any) -> tuple[np.ndarray, dict[str, Any]]:
        self._observations, info = self.env.reset(**arguments)
        return self._observations, info

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        total = np.zeros(self.num_envs)
        for _ in range(self._steps):
            commands = corrected(self._autopilot, self._observations, actions)
            self._observations, rewards, terminated, truncated, info = self.env.step(commands)
            total += rewards
            if terminated.any() or truncated.any():
                break
        return self._observations, total, terminated, truncated, info
