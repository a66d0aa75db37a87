"""`XRudder-v0` and `XRudderHard-v0`, single and vectorised."""

from types import MappingProxyType

import gymnasium as gym
import numpy as np

from auv_envs.envs.episode_sets import EpisodeSet
from auv_envs.envs.random_faults import RandomFaults
from auv_envs.envs.readings import EASY_OBSERVATIONS, HARD_OBSERVATIONS, scaling_of
from auv_envs.envs.setpoints import SetPoints
from auv_envs.envs.simulator_env import SimulatorEnv, SimulatorVectorEnv
from auv_envs.envs.stepping import compile_rules
from auv_envs.envs.task import Task
from auv_envs.envs.tracking import hard_kernels, kernels
from auv_envs.envs.tracking.episodes import (
    MAX_DEPTH_ERROR,
    MAX_TILT,
    hard_tracking_episodes,
    tracking_episodes,
)
from auv_envs.envs.variety import HARD_SEA, HARD_SETPOINTS, Variety, hard_faults
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.sea import AT_SEA


class TrackingTask(Task):
    """`XRudder-v0`: follow depth and heading set-points while a hidden blade fault may strike.

    Observation: 31 values in ±1, named by `observation_names`: set-point errors and their
        integrals, sensor readings, servo angles, observer residuals and dropout flags.
    Action: four blade commands, as shares of the blade limit.
    Reward: the mean of 1 / (1 + |heading error| / 30°) and 1 / (1 + |depth error| / 2 m), less up
        to 5% for deflection. It is always positive, so leaving the envelope never pays.
    Time step: 0.05 s. The set-points change every 20 s.
    End: terminated on surfacing, 20 m off depth, or 60° of roll or pitch; truncated after 60 s.
    """

    rules = compile_rules(kernels.restart, kernels.step)
    settings_dtype = kernels.SETTINGS
    episode_dtype = kernels.EPISODE
    info_dtype = kernels.INFO
    observation_names = EASY_OBSERVATIONS
    head_start = 64
    default_costs = kernels.TrackingCosts()
    default_faults = RandomFaults()
    episode_defaults = MappingProxyType({"sea": AT_SEA, "setpoints": SetPoints()})

    def fill_settings(self, settings: np.ndarray) -> None:
        settings["vehicle"] = self.vehicle.record
        settings["scaling"] = scaling_of(self.observation_names, self.vehicle)
        settings["max_depth_error"] = MAX_DEPTH_ERROR
        settings["max_tilt"] = MAX_TILT

    def action_space(self) -> gym.spaces.Box:
        return gym.spaces.Box(-1, 1, (BLADES,), np.float32)

    @staticmethod
    def episode_set() -> EpisodeSet:
        return tracking_episodes()


class HardTrackingTask(TrackingTask):
    """`XRudderHard-v0`: the same on a new vehicle each episode, where any part may fail.

    The set-points and the speed change every 15 s, the servos lag, and the slow DVL reads over the
    ground. Blades, the propeller and the sensors fail at any time up to 45 s, at once or slowly.

    Observation: 23 values in ±1, named by `observation_names`: set-point errors and their
        integrals, sensor readings, the last blade commands, the throttle and dropout flags.
    Action, reward and end: as for `TrackingTask`. The reward counts true errors, not read ones.
    """

    rules = compile_rules(hard_kernels.restart, hard_kernels.step)
    settings_dtype = hard_kernels.SETTINGS
    episode_dtype = hard_kernels.EPISODE
    info_dtype = hard_kernels.INFO
    observation_names = HARD_OBSERVATIONS
    default_faults = hard_faults(latest_onset=45, longest_ramp=15)
    episode_defaults = MappingProxyType(
        {"sea": HARD_SEA, "setpoints": HARD_SETPOINTS, "variety": Variety()}
    )

    @staticmethod
    def episode_set() -> EpisodeSet:
        return hard_tracking_episodes()


class TrackingEnv(SimulatorEnv):
    """One environment of `TrackingTask`."""

    task_type = TrackingTask


class TrackingVectorEnv(SimulatorVectorEnv):
    """Many environments of `TrackingTask`."""

    task_type = TrackingTask


class HardTrackingEnv(SimulatorEnv):
    """One environment of `HardTrackingTask`."""

    task_type = HardTrackingTask


class HardTrackingVectorEnv(SimulatorVectorEnv):
    """Many environments of `HardTrackingTask`."""

    task_type = HardTrackingTask
