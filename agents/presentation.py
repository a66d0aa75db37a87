"""How a task is shown to a learner: what it observes, what its actions mean and what it earns.

Scores always come from the task itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from agents.baselines import PROBING_IDS, TRACKING_IDS
from agents.features import Features, WithFeatures
from auv_envs.envs.options import check_number
from auv_envs.envs.probing.transit import DECISION_SECONDS
from auv_envs.envs.scripted_policies import Autopilot
from auv_envs.errors import InputError
from auv_envs.evaluation.rollouts import vector_class_of
from auv_envs.training.estimator import Parameters
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.faults import JAM

# The environments on which each setting can act, where that is not all of them.
_ACTS_ON = {
    **dict.fromkeys(("correct_autopilot", "hold"), TRACKING_IDS),
    **dict.fromkeys(("heading_cost", "depth_cost", "jam_heading_cost"), TRACKING_IDS),
    **dict.fromkeys(("inputs", "memory", "flag_unchanged", "gate"), TRACKING_IDS + PROBING_IDS),
    "answer_bonus": PROBING_IDS,
}


@dataclass(kw_only=True, eq=False)
class Presentation(Parameters):
    """The settings of a training that are not the algorithm's own.

    Args:
        reward_scale: Multiplies the rewards.
        correct_autopilot: Add the actions to those of `tuned-pid`. The hull is unstable and its
            servos are slow, so a learner that starts from nothing spends its budget on staying up.
        hold: The steps for which training keeps each action. A trained policy acts at every step.
        inputs: The names of the observations that the learner sees. The default is all.
        memory: Time constants in seconds. The learner also sees a running mean of the
            observations for each.
        flag_unchanged: The learner also sees which values are exactly as they were a step ago.
        gate: The names of some inputs. The learner also sees every value and mean times the
            product of 2m², where m is the last running mean of each of these. With residuals as the
            gate, even a linear policy has one set of gains for a lasting fault and one for none.
        heading_cost: An extra charge per radian of error, where the task's reward has flattened.
        depth_cost: The same per metre.
        jam_heading_cost: As `heading_cost`, but only while a blade is jammed. A jam can force a
            choice between heading and depth, and this says which to keep.
        answer_bonus: Paid for any answer, so that discounting cannot make stalling pay.
    """

    reward_scale: float = 1.0
    correct_autopilot: bool = False
    hold: int = 1
    inputs: Sequence[str] = ()
    memory: Sequence[float] = ()
    flag_unchanged: bool = False
    gate: Sequence[str] = ()
    heading_cost: float = 0.0
    depth_cost: float = 0.0
    jam_heading_cost: float = 0.0
    answer_bonus: float = 0.0

    def check_on(self, env_id: str) -> None:
        """Refuse a value that is impossible, or that could not act on this environment."""
        self.check_params()
        if not isinstance(self.memory, list | tuple):
            raise InputError(f"memory must list seconds, as in [1, 4], not {self.memory!r}")
        for seconds in self.memory:
            check_number("memory", seconds)
        for name in ("correct_autopilot", "flag_unchanged"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}")
        for name, env_ids in _ACTS_ON.items():
            value = getattr(self, name)
            if value and value != getattr(Presentation, name) and env_id not in env_ids:
                raise InputError(f"{name} cannot act on {env_id}, only on {', '.join(env_ids)}")
        self.features(env_id)

    def features(self, env_id: str, steps_per_update: int = 1) -> Features:
        step_seconds = DT if env_id in TRACKING_IDS else DECISION_SECONDS
        features = Features(steps_per_update * step_seconds, None, self.memory, self.flag_unchanged)
        if self.inputs or self.gate:
            names = vector_class_of(env_id).task_type.observation_names
            features.columns = _places("inputs", self.inputs, names)
            features.gate = _places("gate", self.gate, self.inputs or names)
        if self.gate and not self.memory:
            raise InputError("gate cannot act without memory")
        return features

    def wrap(self, env: VectorEnv, env_id: str, autopilot: Autopilot | None) -> VectorEnv:
        if autopilot is not None or self.hold > 1:
            env = HeldActions(env, self.hold, autopilot)
        features = self.features(env_id, self.hold)
        return env if features.changes_nothing else WithFeatures(env, features)

    def shape(self, rewards: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        if self.heading_cost or self.depth_cost:
            charge = self.heading_cost * np.abs(info["heading_error"])
            charge += self.depth_cost * np.abs(info["depth_error"])
            # Paid as a shrinking bonus: a penalty would make leaving the envelope a relief.
            rewards = rewards + self.hold * np.maximum(1 - charge, 0)
        if self.jam_heading_cost:
            is_jammed = (info["fault"] == JAM).any(axis=1)
            bonus = self.jam_heading_cost * np.maximum(1 - np.abs(info["heading_error"]), 0)
            rewards = np.where(is_jammed, rewards + self.hold * bonus, rewards)
        if self.answer_bonus:
            has_answered = info["seconds"] == 0
            rewards = np.where(has_answered, rewards + self.answer_bonus, rewards)
        return self.reward_scale * rewards


def _places(setting: str, chosen: Sequence[str], names: Sequence[str]) -> list[int]:
    if not (isinstance(chosen, list | tuple) and all(name in names for name in chosen)):
        raise InputError(f"{setting} must list some of {', '.join(names)}")
    return [names.index(name) for name in chosen]


def corrected(autopilot: Autopilot, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The autopilot's actions plus a learner's. The servos keep the sum within their limits."""
    return autopilot(observations) + actions


class HeldActions(VectorWrapper):
    """Holds each action for `steps` steps, and adds it to the autopilot's if there is one.

    The rewards add up. The hold ends early when any episode does.
    """

    def __init__(self, env: VectorEnv, steps: int, autopilot: Autopilot | None = None) -> None:
        super().__init__(env)
        self._steps = steps
        self._autopilot = autopilot

    def reset(self, **arguments: Any) -> tuple[np.ndarray, dict[str, Any]]:
        self._observations, info = self.env.reset(**arguments)
        return self._observations, info

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        total = np.zeros(self.num_envs)
        commands = actions
        for _ in range(self._steps):
            if self._autopilot is not None:
                commands = corrected(self._autopilot, self._observations, actions)
            self._observations, rewards, terminated, truncated, info = self.env.step(commands)
            total += rewards
            if terminated.any() or truncated.any():
                break
        return self._observations, total, terminated, truncated, info
