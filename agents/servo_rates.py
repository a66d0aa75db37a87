"""Letting an agent on `XRudder-v0` choose servo rates instead of angles.

A servo moves at most half a degree a step, so exploration noise on an angle command saturates
it whichever way. An agent then learns to steer through that noise, and oscillates without it.
"""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from auv_envs.envs.baselines import physical
from auv_envs.envs.tracking_task import OBSERVATIONS
from auv_envs.vehicle.description import BLADES, DT, Vehicle

_SERVOS = slice(OBSERVATIONS.index("delta1"), OBSERVATIONS.index("delta1") + BLADES)


def angle_commands(observations: np.ndarray, rates: np.ndarray, vehicle: Vehicle) -> np.ndarray:
    """The actions that move the servos at `rates`, given as shares of their limit."""
    c = vehicle.record
    angles = physical(observations)[..., _SERVOS] + rates * (c.rate_limit * DT)
    return (angles / c.limit).clip(-1, 1).astype(np.float32)


class ServoRates(VectorWrapper):
    """Holds each rate for `steps` steps, or until any episode ends, and adds up the rewards."""

    def __init__(self, env: VectorEnv, vehicle: Vehicle, steps: int) -> None:
        super().__init__(env)
        self._vehicle, self._steps = vehicle, steps

    def reset(self, **arguments: Any) -> tuple[np.ndarray, dict[str, Any]]:
        self._observations, info = self.env.reset(**arguments)
        return self._observations, info

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        total = np.zeros(self.num_envs)
        for _ in range(self._steps):
            commands = angle_commands(self._observations, actions, self._vehicle)
            self._observations, rewards, terminated, truncated, info = self.env.step(commands)
            total += rewards
            if terminated.any() or truncated.any():
                break
        return self._observations, total, terminated, truncated, info
