"""How a task is shown to a learner: what it observes, what its actions mean and what it earns.

Scores always come from the task itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from agents.baselines import PROBING_IDS, TRACKING_IDS
from auv_envs.envs.options import check_number
from auv_envs.envs.probing.transit import DECISION_SECONDS
from auv_envs.envs.scripted_policies import Autopilot
from auv_envs.errors import InputError
from auv_envs.evaluation.rollouts import vector_class_of
from auv_envs.training.estimator import Parameters
from auv_envs.vehicle.description import DT

# The environments on which each setting can act, where that is not all of them.
_ACTS_ON = {
    **dict.fromkeys(("correct_autopilot", "hold", "heading_cost", "depth_cost"), TRACKING_IDS),
    **dict.fromkeys(("inputs", "memory", "flag_unchanged"), TRACKING_IDS + PROBING_IDS),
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
        heading_cost: An extra charge per radian of error, where the task's reward has flattened.
        depth_cost: The same per metre.
        answer_bonus: Paid for any answer, so that discounting cannot make stalling pay.
    """

    reward_scale: float = 1.0
    correct_autopilot: bool = False
    hold: int = 1
    inputs: Sequence[str] = ()
    memory: Sequence[float] = ()
    flag_unchanged: bool = False
    heading_cost: float = 0.0
    depth_cost: float = 0.0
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
        self._columns(env_id)

    def history(self, env_id: str, steps_per_update: int = 1) -> "History":
        step_seconds = DT if env_id in TRACKING_IDS else DECISION_SECONDS
        return History(
            self.memory, self.flag_unchanged, steps_per_update * step_seconds, self._columns(env_id)
        )

    def _columns(self, env_id: str) -> list[int] | slice:
        if not self.inputs:
            return slice(None)
        names = vector_class_of(env_id).task_type.observation_names
        if not (isinstance(self.inputs, list | tuple) and all(x in names for x in self.inputs)):
            raise InputError(f"inputs must list some of {', '.join(names)}")
        return [names.index(name) for name in self.inputs]

    def wrap(self, env: VectorEnv, env_id: str, autopilot: Autopilot | None) -> VectorEnv:
        if autopilot is not None or self.hold > 1:
            env = HeldActions(env, self.hold, autopilot)
        if self.inputs or self.memory or self.flag_unchanged:
            env = WithHistory(env, self.history(env_id, self.hold))
        return env

    def shape(self, rewards: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        if self.heading_cost or self.depth_cost:
            charge = self.heading_cost * np.abs(info["heading_error"])
            charge += self.depth_cost * np.abs(info["depth_error"])
            # Paid as a shrinking bonus: a penalty would make leaving the envelope a relief.
            rewards = rewards + self.hold * np.maximum(1 - charge, 0)
        if self.answer_bonus:
            has_answered = info["seconds"] == 0
            rewards = np.where(has_answered, rewards + self.answer_bonus, rewards)
        return self.reward_scale * rewards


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


class History:
    """Extends observations with their running means, and with flags of unchanged values.

    Args:
        time_constants: Of the running means, in seconds.
        flag_unchanged: Whether to add the flags.
        step_seconds: The time between two updates.
        columns: The values of an observation that are kept.
    """

    def __init__(
        self,
        time_constants: Sequence[float],
        flag_unchanged: bool,
        step_seconds: float,
        columns: list[int] | slice = slice(None),
    ) -> None:
        self._shares = [step_seconds / (seconds + step_seconds) for seconds in time_constants]
        self._flag_unchanged = flag_unchanged
        self._columns = columns
        self._blocks = 1 + len(time_constants) + flag_unchanged
        self._latest: np.ndarray | None = None  # (..., blocks, values)

    def forget(self) -> None:
        self._latest = None

    def begin(self, observations: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """The extended observations, as new episodes begin everywhere or under `mask`."""
        first = np.repeat(observations[..., None, self._columns], self._blocks, axis=-2)
        if self._flag_unchanged:
            first[..., -1, :] = 0
        if mask is not None and self._latest is not None:
            first[~mask] = self._latest[~mask]
        return self._keep(first)

    def update(self, observations: np.ndarray) -> np.ndarray:
        """The extended observations, one step later."""
        before = self._latest
        if before is None or before.shape[:-2] != observations.shape[:-1]:
            return self.begin(observations)
        observations = observations[..., self._columns]
        latest = np.empty_like(before)
        latest[..., 0, :] = observations
        for block, share in enumerate(self._shares, 1):
            mean = before[..., block, :]
            latest[..., block, :] = mean + share * (observations - mean)
        if self._flag_unchanged:
            latest[..., -1, :] = observations == before[..., 0, :]
        return self._keep(latest)

    def _keep(self, latest: np.ndarray) -> np.ndarray:
        self._latest = latest
        return latest.reshape(*latest.shape[:-2], -1)


class WithHistory(VectorWrapper):
    """Observes through a `History`. Finished environments must be restarted through `reset`."""

    def __init__(self, env: VectorEnv, history: History) -> None:
        super().__init__(env)
        self._history = history
        size = len(history.begin(np.zeros(gym.spaces.flatdim(env.single_observation_space))))
        self.single_observation_space = gym.spaces.Box(-1, 1, (size,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._history.begin(observations, (options or {}).get("reset_mask")), info

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        return self._history.update(observations), rewards, terminated, truncated, info
