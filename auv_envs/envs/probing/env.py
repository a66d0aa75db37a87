"""`XRudderProbe-v0`, single and vectorised, and the 900 episodes that it is scored on."""

from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.envs.episode_sets import LEVELS, Columns, Episode, EpisodeSet, graded_faults
from auv_envs.envs.probing import kernels
from auv_envs.envs.probing.kernels import ACTIONS, ANSWERS
from auv_envs.envs.rendering import METADATA
from auv_envs.envs.simulator_env import SimulatedVehicles, SimulatorEnv, SimulatorVectorEnv
from auv_envs.errors import InputError
from auv_envs.estimation.momentum_regression import BLOCK_SECONDS
from auv_envs.vehicle.faults import CLASSES, OFFSET, tail_with

_FPS = {"render_fps": round(1 / BLOCK_SECONDS)}
_EPISODES_PER_CLASS = 100


class _Probing(SimulatedVehicles):
    rules = kernels
    action_names = ACTIONS

    def _tail(self, faults: Any) -> Record:
        tail = tail_with(faults)
        is_late = tail["onset"].any() or tail["ramp"].any()
        if np.count_nonzero(tail["kind"]) > 1 or tail["kind"].max() > OFFSET or is_late:
            raise InputError("this task takes one loss or offset that is there from the start")
        return tail

    def _caption(self, sim: Record) -> str:
        action, best = sim["action"], sim["chances"].argmax()
        doing = f"declares {ACTIONS[action]}" if action < ANSWERS else ACTIONS[action]
        return f"{doing}; evidence: {CLASSES[best]} {sim['chances'][best]:.1%}"


class ProbingEnv(_Probing, SimulatorEnv):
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

    metadata = METADATA | _FPS

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(ACTIONS):
            raise InputError(f"action {action!r} is not in {self.action_space}")
        return self._step(int(action))


class ProbingVectorEnv(_Probing, SimulatorVectorEnv):
    """`ProbingEnv`, many at a time."""

    metadata = SimulatorVectorEnv.metadata | _FPS

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        return self._step(self._chosen(actions))

    @staticmethod
    def episode_set() -> EpisodeSet:
        episodes = [
            Episode(kind, {"faults": graded_faults(kind, int(blade), index % LEVELS)})
            for kind, blade in (name.split("-") for name in ("healthy-1", *CLASSES[1:]))
            for index in range(_EPISODES_PER_CLASS)
        ]
        formats = dict.fromkeys(["time (s)", "probing (°·s)", "off heading (°·s)"], ".2f")
        formats |= {"return": ".3f", "off depth (m·s)": ".3f"}
        return EpisodeSet(episodes, tally=_tally, measures=_measures, formats=formats)


def _tally(info: dict[str, Any]) -> Columns:
    return {
        "accuracy": info["right"],
        "time (s)": info["seconds"],
        "probing (°·s)": info["effort"],
        "off heading (°·s)": np.degrees(np.abs(info["heading_error"])) * info["seconds"],
        "off depth (m·s)": np.abs(info["depth_error"]) * info["seconds"],
    }


def _measures(totals: Columns) -> Columns:
    return {name: total for name, total in totals.items() if name not in ("steps", "terminated")}
