"""`XRudder-v0`, single and vectorised."""

import gymnasium as gym
import numpy as np

from auv_envs.envs.episode_sets import EpisodeSet
from auv_envs.envs.random_faults import RandomFaults
from auv_envs.envs.simulator_env import SimulatorEnv, SimulatorVectorEnv
from auv_envs.envs.stepping import compile_rules
from auv_envs.envs.task import Task
from auv_envs.envs.tracking import kernels
from auv_envs.envs.tracking.episodes import MAX_DEPTH_ERROR, MAX_TILT, tracking_episodes
from auv_envs.vehicle.description import BLADES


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
    episode_dtype = kernels.EPISODE
    info_dtype = kernels.INFO
    observation_names = kernels.OBSERVATIONS
    head_start = 64
    default_costs = kernels.TrackingCosts()
    default_faults = RandomFaults()

    def make_settings(self) -> np.ndarray:
        settings = np.zeros(1, kernels.SETTINGS)
        settings["vehicle"] = self.vehicle.record
        settings["centres"][0, kernels.OBSERVATIONS.index("u")] = self.vehicle.cruise_speed
        settings["scales"] = list(kernels.SCALES.values())
        settings["max_depth_error"] = MAX_DEPTH_ERROR
        settings["max_tilt"] = MAX_TILT
        return settings

    def action_space(self) -> gym.spaces.Box:
        return gym.spaces.Box(-1, 1, (BLADES,), np.float32)

    @staticmethod
    def episode_set() -> EpisodeSet:
        return tracking_episodes()


class TrackingEnv(SimulatorEnv):
    """One environment of `TrackingTask`."""

    task_type = TrackingTask


class TrackingVectorEnv(SimulatorVectorEnv):
    """Many environments of `TrackingTask`."""

    task_type = TrackingTask
