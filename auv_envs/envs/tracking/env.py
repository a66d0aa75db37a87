"""`XRudder-v0`, single and vectorised."""

import math
from typing import Any

import numpy as np

from auv_envs.envs.simulator_env import SimulatorEnv, SimulatorVectorEnv
from auv_envs.envs.tracking import kernels
from auv_envs.envs.tracking.episodes import tracking_episodes
from auv_envs.errors import InputError
from auv_envs.vehicle.description import BLADES


class TrackingEnv(SimulatorEnv):
    """`XRudder-v0`: follow depth and heading set-points while a hidden blade fault may strike.

    Observation: 31 values in ±1, named by `observation_names`: set-point errors and their
        integrals, sensor readings, servo angles, observer residuals and dropout flags.
    Action: four blade commands, as shares of the blade limit.
    Reward: the mean of 1 / (1 + |heading error| / 30°) and 1 / (1 + |depth error| / 2 m), less up
        to 5% for deflection. It is always positive, so leaving the envelope never pays.
    Time step: 0.05 s. The set-points change every 20 s.
    End: terminated on surfacing, 20 m off depth, or 60° of roll or pitch; truncated after 60 s.

    `faults` is "random" or a list of `Fault`. It and `sea` can be changed for one episode
    through `reset(options=...)`.
    """

    rules = kernels

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = np.ascontiguousarray(action, np.float32)
        if action.shape != (BLADES,) or not math.isfinite(sum(action.tolist())):
            raise InputError(f"an action is {BLADES} finite numbers, not {action}")
        return self._step(action)


class TrackingVectorEnv(SimulatorVectorEnv):
    """`TrackingEnv`, many at a time."""

    rules = kernels
    episode_set = staticmethod(tracking_episodes)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        actions = self._checked(actions, np.float32)
        if not np.isfinite(actions).all():
            raise InputError("actions must be finite numbers")
        return self._step(actions)
