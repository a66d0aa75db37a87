"""`XRudder-v0`, single and vectorised."""

import functools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from auv_envs.data.exam import Exam
from auv_envs.envs import tracking_task as rules
from auv_envs.envs.rendering import METADATA, Painter, painters_for
from auv_envs.envs.tracking_exam import tracking_exam
from auv_envs.envs.vector import NativeVectorEnv, reseed
from auv_envs.errors import InputError
from auv_envs.vehicle.description import BLADES, Vehicle
from auv_envs.vehicle.jit import in_shares
from auv_envs.vehicle.sea import AT_SEA, Sea
from auv_envs.vehicle.simulator import SIMULATION

_SIZE = len(rules.OBSERVATIONS)
_LEAST_PER_THREAD = 256  # fewer environments are not worth waking a thread for


def _spaces() -> tuple[gym.spaces.Box, gym.spaces.Box]:
    return gym.spaces.Box(-1, 1, (_SIZE,), np.float32), gym.spaces.Box(-1, 1, (BLADES,), np.float32)


class TrackingEnv(gym.Env):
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

    metadata = METADATA
    observation_names = rules.OBSERVATIONS

    def __init__(
        self,
        vehicle: Vehicle | str | Path | None = None,
        sea: Sea | Mapping[str, float] = AT_SEA,
        faults: Any = "random",
        render_mode: str | None = None,
    ) -> None:
        self.vehicle, self.render_mode = Vehicle.load(vehicle), render_mode
        self.observation_space, self.action_space = _spaces()
        self._task = rules.make_task(self.vehicle, sea, faults)
        self._sims = np.zeros(1, SIMULATION)
        self._painters = painters_for(self.vehicle, render_mode, 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        task = rules.with_options(self._task, options) if options else self._task
        reseed(self, seed, self._sims["scenario_stream"])
        observation, truth = np.empty(_SIZE, np.float32), np.empty(rules.TRUTH_SIZE)
        rules.restart(self._sims[0], task[0], observation, truth)
        return observation, self._info(truth)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = np.ascontiguousarray(action, np.float32)
        if action.shape != (BLADES,) or not math.isfinite(sum(action.tolist())):
            raise InputError(f"an action is {BLADES} finite numbers, not {action}")
        observation, truth = np.empty(_SIZE, np.float32), np.empty(rules.TRUTH_SIZE)
        reward, terminated = rules.step(self._sims[0], self._task[0], action, observation, truth)
        return observation, reward, terminated, False, self._info(truth)

    def _info(self, truth: np.ndarray) -> dict[str, Any]:
        for painter in self._painters:
            painter.follow(self._sims[0])
        return {name: truth[place] for name, place in rules.TRUTH.items()}

    def render(self) -> Any:
        return self._painters[0].paint(self._sims[0]) if self._painters else None


class TrackingVectorEnv(NativeVectorEnv):
    """`TrackingEnv`, many at a time."""

    metadata = {**NativeVectorEnv.metadata, **METADATA}  # noqa: RUF012
    observation_names = rules.OBSERVATIONS

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = 1200,
        vehicle: Vehicle | str | Path | None = None,
        sea: Sea | Mapping[str, float] = AT_SEA,
        faults: Any = "random",
        render_mode: str | None = None,
    ) -> None:
        super().__init__(num_envs, max_episode_steps, *_spaces())
        self.vehicle, self.render_mode = Vehicle.load(vehicle), render_mode
        self._task = rules.make_task(self.vehicle, sea, faults)
        self._sims = np.zeros(num_envs, SIMULATION)
        self._painters: list[Painter] = painters_for(self.vehicle, render_mode, num_envs)
        self._observations = np.zeros((num_envs, _SIZE), np.float32)
        self._truths = np.zeros((num_envs, rules.TRUTH_SIZE))

    @staticmethod
    def exam() -> Exam:
        return tracking_exam()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        task = rules.with_options(self._task, options or {})
        mask = self._begin(seed, options or {}, self._sims["scenario_stream"])
        self._observations, self._truths = self._observations.copy(), self._truths.copy()
        rules.restart_many(self._sims, task[0], mask, self._observations, self._truths)
        return self._observations.copy(), self._info(mask)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        actions = self._checked(actions, np.float32)
        if not np.isfinite(actions).all():
            raise InputError("actions must be finite numbers")
        self._truths, rewards = np.empty_like(self._truths), np.empty(self.num_envs)
        terminated, truncated = np.empty((2, self.num_envs), bool)
        work = functools.partial(
            rules.step_many,
            *(self._sims, self._task[0], self.max_episode_steps, actions, self._finished),
            *(self._observations, self._truths, rewards, terminated, truncated),
        )
        in_shares(work, self.num_envs, _LEAST_PER_THREAD)
        info = self._info(np.ones(self.num_envs, bool))
        return self._observations.copy(), rewards, terminated, truncated, info

    def _info(self, mask: np.ndarray) -> dict[str, Any]:
        for painter, sim in zip(self._painters, self._sims, strict=False):
            painter.follow(sim)
        info = {name: self._truths[:, place] for name, place in rules.TRUTH.items()}
        return info | {f"_{name}": mask for name in rules.TRUTH}

    def render(self) -> Any:
        return (
            tuple(p.paint(sim) for p, sim in zip(self._painters, self._sims, strict=False)) or None
        )
