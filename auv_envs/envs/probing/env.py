"""`XRudderProbe-v0` and `XRudderProbeHard-v0`, single and vectorised."""

import dataclasses
import math
from types import MappingProxyType
from typing import ClassVar

import gymnasium as gym
import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.envs.episode_sets import EpisodeSet
from auv_envs.envs.probing import hard_kernels, kernels, transit
from auv_envs.envs.probing.episodes import hard_probing_episodes, probing_episodes
from auv_envs.envs.random_faults import RandomFaults
from auv_envs.envs.readings import COMMANDS, HARD_OBSERVATIONS, SCALES, scaling_of
from auv_envs.envs.setpoints import SetPoints
from auv_envs.envs.simulator_env import SimulatorEnv, SimulatorVectorEnv
from auv_envs.envs.stepping import compile_rules
from auv_envs.envs.task import Task
from auv_envs.envs.variety import HARD_SEA, HARD_SETPOINTS, Variety, hard_faults
from auv_envs.errors import InputError
from auv_envs.estimation.balance_model import make_model
from auv_envs.estimation.signature_filter import blank_filter
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.faults import CLASSES, Fault
from auv_envs.vehicle.labels import BUOYANCY_LOSS
from auv_envs.vehicle.sea import AT_SEA

_FRAME_RATE = {"render_fps": round(1 / transit.DECISION_SECONDS)}
_KNOWN_NOISE = 20  # blocks of experience that the stated sensor noise counts for
_LEAST_AGE = 20.0  # s, of a fault in the hard task
_LARGEST_JAM = math.radians(15)  # in the hard task; the autopilot can hold no more in trim
_THROTTLE_PROBE = 0.2  # share of cruise rpm
# A transit's motions are small, so the hard task observes them at finer scales than tracking does.
_TRANSIT_SCALES = {
    **SCALES,
    "depth_error": 0.2,
    "heading_error": 0.05,
    "pitch": 0.03,
    "v": 0.2,
    **dict.fromkeys(("p", "q", "r"), 0.02),
    **dict.fromkeys(COMMANDS, transit.PROBE),
}


class Transit(Task):
    """What the probing tasks share. Their actions are the answers, and then the moves."""

    answers: ClassVar[tuple[str, ...]]
    action_names: ClassVar[tuple[str, ...]]
    speeds: ClassVar[SetPoints]  # only the throttles count: the transit is straight
    default_costs = transit.ProbingCosts()

    def fill_settings(self, settings: np.ndarray) -> None:
        straight = dataclasses.replace(self.speeds, depth_step=0, heading_step=0)
        settings["mission"] = straight.record["mission"]
        settings["probes"] = transit.probes_of(self.vehicle)
        settings["deadline_steps"] = round(transit.DEADLINE / DT)

    def action_space(self) -> gym.spaces.Discrete:
        return gym.spaces.Discrete(len(self.action_names))

    def caption(self, episode: Record) -> str:
        action = self.action_names[episode["last_action"]]
        return f"declares {action}" if action in self.answers else action


class ProbingTask(Transit):
    """`XRudderProbe-v0`: in a straight transit, find the fault soon and with little probing.

    Observation: 34 values in ±1, named by `observation_names`: each class's probability from the
        measurements so far, how well each blade has been tested, and the vehicle's motion.
    Action: one of `action_names`. 0 to 8 declare a class, 9 waits, and the others add ±5° to the
        autopilot's commands, on one blade or in the pattern that steers no healthy vehicle.
    Reward: -0.05 a second, -0.01 a degree-second of probing on each blade, -0.01 a degree-second
        off heading, -0.1 a metre-second off depth, and -20 for a wrong answer.
    Time step: 0.25 s.
    End: terminated by an answer. At 60 s any other action counts as a wrong answer.
    """

    rules = compile_rules(kernels.restart, kernels.step)
    settings_dtype = kernels.SETTINGS
    episode_dtype = kernels.EPISODE
    info_dtype = kernels.INFO
    observation_names = kernels.OBSERVATIONS
    head_start = 8
    answers = CLASSES
    action_names = kernels.ACTIONS
    speeds = SetPoints()
    episode_defaults = MappingProxyType({"sea": AT_SEA})
    default_faults = RandomFaults(
        kinds=("loss", "offset"),
        healthy_share=1 / len(CLASSES),
        pair_share=0,
        latest_onset=0,
        longest_ramp=0,
    )

    def fill_settings(self, settings: np.ndarray) -> None:
        super().fill_settings(settings)
        c = self.vehicle.record
        model = make_model(self.vehicle)
        settings["model"] = model
        settings["filter"] = blank_filter(model, noise=1.0, noise_blocks=_KNOWN_NOISE)
        settings["heel"] = math.asin(c.Kprop / (c.zg * c.weight))

    @staticmethod
    def episode_set() -> EpisodeSet:
        return probing_episodes()

    def check_faults(self, faults: RandomFaults | list[Fault]) -> None:
        if isinstance(faults, RandomFaults):
            is_single = faults.pair_share == 0
            has_answer = set(faults.kinds) <= {"loss", "offset"}
            is_late = faults.latest_onset > 0 or faults.longest_ramp > 0
        else:
            is_single = len(faults) <= 1
            has_answer = all(fault.label in CLASSES for fault in faults)
            is_late = any(fault.onset > 0 or fault.ramp > 0 for fault in faults)
        if is_late or not (is_single and has_answer):
            raise InputError("this task takes one loss or offset that is there from the start")

    def caption(self, episode: Record) -> str:
        chances = episode["chances"]
        best = chances.argmax()
        return f"{super().caption(episode)}; evidence: {CLASSES[best]} {chances[best]:.1%}"


class HardProbingTask(Transit):
    """`XRudderProbeHard-v0`: name the faulty part of a vehicle that is drawn anew each episode.

    The vehicles and their faults are those of `XRudderHard-v0`. A fault is 20 to 50 s old and the
    autopilot has trimmed it out, so no jolt shows it. No filter sums up the past either.

    Observation: the 23 values of `XRudderHard-v0`, with each reading's mean over the last
        decision, and the time.
    Action: one of `action_names`. 0 to 9 declare no fault, a blade, the thrust or a sensor. The
        moves of `ProbingTask` follow, and last two that change the rpm by ±20% of cruise.
    Reward, time step and end: as for `ProbingTask`. Of two faulty parts, either is right. A probe
        of the rpm costs as much as one of a blade.
    """

    rules = compile_rules(hard_kernels.restart, hard_kernels.step)
    settings_dtype = hard_kernels.SETTINGS
    episode_dtype = hard_kernels.EPISODE
    info_dtype = hard_kernels.INFO
    observation_names = hard_kernels.OBSERVATIONS
    head_start = 16
    answers = hard_kernels.PARTS
    action_names = hard_kernels.ACTIONS
    speeds = HARD_SETPOINTS
    episode_defaults = MappingProxyType({"sea": HARD_SEA, "variety": Variety()})
    default_faults = hard_faults(latest_onset=30, longest_ramp=60)

    def fill_settings(self, settings: np.ndarray) -> None:
        super().fill_settings(settings)
        settings["vehicle"] = self.vehicle.record
        settings["scaling"] = scaling_of(HARD_OBSERVATIONS, self.vehicle, _TRANSIT_SCALES)
        settings["least_age"] = _LEAST_AGE
        settings["largest_jam"] = _LARGEST_JAM
        settings["throttle_probe"] = _THROTTLE_PROBE
        settings["throttle_effort"] = math.degrees(transit.PROBE) * transit.DECISION_SECONDS

    @staticmethod
    def episode_set() -> EpisodeSet:
        return hard_probing_episodes()

    def check_faults(self, faults: RandomFaults | list[Fault]) -> None:
        if isinstance(faults, RandomFaults):
            kinds = list(faults.kinds)
        else:
            kinds = [fault.kind for fault in faults]
            if any(fault.onset > 0 for fault in faults):
                raise InputError("this task's faults are older than the episode; give no onset")
        if BUOYANCY_LOSS in kinds:
            raise InputError(f"this task has no answer for a {BUOYANCY_LOSS}")


class ProbingEnv(SimulatorEnv):
    """One environment of `ProbingTask`."""

    metadata = SimulatorEnv.metadata | _FRAME_RATE
    task_type = ProbingTask
    action_names = ProbingTask.action_names


class ProbingVectorEnv(SimulatorVectorEnv):
    """Many environments of `ProbingTask`."""

    metadata = SimulatorVectorEnv.metadata | _FRAME_RATE
    task_type = ProbingTask
    action_names = ProbingTask.action_names


class HardProbingEnv(SimulatorEnv):
    """One environment of `HardProbingTask`."""

    metadata = ProbingEnv.metadata
    task_type = HardProbingTask
    action_names = HardProbingTask.action_names


class HardProbingVectorEnv(SimulatorVectorEnv):
    """Many environments of `HardProbingTask`."""

    metadata = ProbingVectorEnv.metadata
    task_type = HardProbingTask
    action_names = HardProbingTask.action_names
