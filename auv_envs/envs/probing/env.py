"""`XRudderProbe-v0`, single and vectorised."""

import math

import gymnasium as gym
import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.envs.episode_sets import EpisodeSet
from auv_envs.envs.probing import kernels
from auv_envs.envs.probing.episodes import probing_episodes
from auv_envs.envs.probing.rules import DEADLINE, DECISION_SECONDS, ProbingCosts, probes_of
from auv_envs.envs.random_faults import RandomFaults
from auv_envs.envs.simulator_env import SimulatorEnv, SimulatorVectorEnv
from auv_envs.envs.stepping import compile_rules
from auv_envs.envs.task import Task
from auv_envs.errors import InputError
from auv_envs.estimation.momentum_regression import make_model
from auv_envs.estimation.signature_filter import blank_evidence
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.faults import CLASSES, OFFSET

FRAME_RATE = {"render_fps": round(1 / DECISION_SECONDS)}
_KNOWN_NOISE = 20  # blocks of experience that the stated sensor noise counts for


class ProbingTask(Task):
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
    episode_dtype = kernels.EPISODE
    info_dtype = kernels.INFO
    observation_names = kernels.OBSERVATIONS
    head_start = 8
    default_costs = ProbingCosts()
    default_faults = RandomFaults(
        kinds=("loss", "offset"),
        healthy_share=1 / len(CLASSES),
        pair_share=0,
        latest_onset=0,
        longest_ramp=0,
    )

    def make_settings(self) -> np.ndarray:
        c = self.vehicle.record
        model = make_model(self.vehicle)
        evidence = blank_evidence(model)
        evidence.changes = model.noise
        evidence.changes_weight = _KNOWN_NOISE

        settings = np.zeros(1, kernels.SETTINGS)
        settings["model"] = model
        settings["evidence"] = evidence
        settings["heel"] = math.asin(c.Kprop / (c.zg * c.weight))
        settings["probes"] = probes_of(self.vehicle)
        settings["deadline_steps"] = round(DEADLINE / DT)
        return settings

    def action_space(self) -> gym.spaces.Discrete:
        return gym.spaces.Discrete(len(kernels.ACTIONS))

    @staticmethod
    def episode_set() -> EpisodeSet:
        return probing_episodes()

    def check_faults(self, faults: RandomFaults | Record) -> None:
        if isinstance(faults, RandomFaults):
            is_single = faults.pair_share == 0
            has_answer = set(faults.kinds) <= {"loss", "offset"}
            is_late = faults.latest_onset > 0 or faults.longest_ramp > 0
        else:
            is_single = bool(np.count_nonzero(faults["kind"]) <= 1)
            has_answer = faults["kind"].max() <= OFFSET
            is_late = faults["onset"].any() or faults["ramp"].any()
        if is_late or not (is_single and has_answer):
            raise InputError("this task takes one loss or offset that is there from the start")

    def caption(self, episode: Record) -> str:
        doing = kernels.ACTIONS[episode["last_action"]]
        if doing in CLASSES:
            doing = f"declares {doing}"
        best = episode["chances"].argmax()
        return f"{doing}; evidence: {CLASSES[best]} {episode['chances'][best]:.1%}"


class ProbingEnv(SimulatorEnv):
    """One environment of `ProbingTask`."""

    metadata = SimulatorEnv.metadata | FRAME_RATE
    task_type = ProbingTask
    action_names = kernels.ACTIONS


class ProbingVectorEnv(SimulatorVectorEnv):
    """Many environments of `ProbingTask`."""

    metadata = SimulatorVectorEnv.metadata | FRAME_RATE
    task_type = ProbingTask
    action_names = kernels.ACTIONS
