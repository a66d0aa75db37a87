"""The single and the vector environment that run any `Task` on the simulator."""

import functools
import math
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from auv_envs.compiled.threads import parallel_range
from auv_envs.envs.episode_sets import EpisodeSet
from auv_envs.envs.rendering import METADATA, painters_for
from auv_envs.envs.task import Task
from auv_envs.envs.vector import Info, NativeVectorEnv, VectorStep, reseed
from auv_envs.errors import InputError

_LEAST_PER_THREAD = 256  # fewer environments are not worth waking a thread for


class Fleet:
    """The vehicles of one environment object, with their latest observations and infos."""

    def __init__(self, task: Task, count: int, render_mode: str | None) -> None:
        self.task = task
        self.episodes = np.zeros(count, task.episode_dtype)
        self.streams = self.episodes["sim"]["scenario_stream"]
        self.observations = np.zeros((count, len(task.observation_names)), np.float32)
        self.infos = np.zeros(count, task.info_dtype)
        self.painters = painters_for(task.vehicle, render_mode, count)

    def restart(self, mask: np.ndarray, options: dict[str, Any]) -> None:
        task = self.task.for_episode(options)

        def restart_range(settings: np.ndarray, first: int, end: int) -> None:
            task.rules.restart_many(
                self.episodes, settings, mask, self.observations, self.infos, first, end
            )

        if task.fault_function is None:
            # Restarts are usually too few to share out.
            least = len(mask) if np.count_nonzero(mask) < _LEAST_PER_THREAD else _LEAST_PER_THREAD
            parallel_range(functools.partial(restart_range, task.settings), len(mask), least)
            return
        for index in np.flatnonzero(mask).tolist():
            faults = task.fault_function(np.random.default_rng(self.streams[index]))
            restart_range(task.for_episode({"faults": faults}).settings, index, index + 1)

    def extend_paths(self) -> None:
        for painter, episode in zip(self.painters, self.episodes, strict=False):
            painter.follow(episode["sim"])

    def frames(self) -> tuple[np.ndarray, ...]:
        return tuple(
            painter.paint(episode["sim"], self.task.caption(episode))
            for painter, episode in zip(self.painters, self.episodes, strict=False)
        )


class SimulatorEnv(gym.Env):
    """One vehicle under a task.

    Args:
        render_mode: "rgb_array" for video frames, or None.
        **options: The task's options: `vehicle`, `sea`, `faults`, `costs` and any of its own.
    """

    metadata = METADATA
    task_type: ClassVar[type[Task]]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self.task = self.task_type(**options)
        self.vehicle = self.task.vehicle
        self.render_mode = render_mode
        self.observation_names = self.task.observation_names
        self.observation_space = self.task.observation_space()
        self.action_space = self.task.action_space()
        self._fleet = Fleet(self.task, 1, render_mode)
        # Every field of the info is a float, and slices of one array are the quickest to hand out.
        self._info_values = self._fleet.infos.view(np.float64)
        self._info_places = _places_in(self.task.info_dtype)
        self._is_discrete = isinstance(self.action_space, gym.spaces.Discrete)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        reseed(self, seed, self._fleet.streams)
        self._fleet.restart(np.ones(1, bool), options or {})
        return self._fleet.observations[0].copy(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        task, fleet = self.task, self._fleet
        observation = np.empty(len(self.observation_names), np.float32)
        reward, terminated = task.rules.step_one(
            fleet.episodes, task.settings, self._checked(action), observation, fleet.infos
        )
        return observation, reward, terminated, False, self._info()

    def render(self) -> Any:
        frames = self._fleet.frames()
        return frames[0] if frames else None

    def _checked(self, action: Any) -> Any:
        """An action that a kernel can use safely."""
        space: Any = self.action_space
        if self._is_discrete:
            if not 0 <= action < space.n:
                raise InputError(f"action {action!r} is not in {space}")
            return int(action)
        action = np.ascontiguousarray(action, np.float32)
        if action.shape != space.shape or not math.isfinite(sum(action.tolist())):
            raise InputError(f"an action is {space.shape[0]} finite numbers, not {action}")
        return action

    def _info(self) -> Info:
        if self.render_mode:
            self._fleet.extend_paths()
        values = self._info_values.copy()
        return {name: values[place] for name, place in self._info_places.items()}


def _places_in(info_dtype: np.dtype) -> dict[str, int | slice]:
    """Where each field of a record of floats lies among those floats."""
    places: dict[str, int | slice] = {}
    first = 0
    for name in info_dtype.names or ():
        shape = info_dtype[name].shape
        end = first + math.prod(shape)
        places[name] = slice(first, end) if shape else first
        first = end
    return places


class SimulatorVectorEnv(NativeVectorEnv):
    """Many vehicles under a task, stepped by one kernel.

    Args:
        num_envs: The number of vehicles.
        max_episode_steps: As for `NativeVectorEnv`.
        autoreset_mode: As for `NativeVectorEnv`.
        render_mode: "rgb_array" for video frames, or None.
        **options: The task's options, as for `SimulatorEnv`.
    """

    metadata = {**NativeVectorEnv.metadata, **METADATA}  # noqa: RUF012
    task_type: ClassVar[type[Task]]

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.task = self.task_type(**options)
        spaces = self.task.observation_space(), self.task.action_space()
        super().__init__(num_envs, max_episode_steps, autoreset_mode, *spaces)
        self.vehicle = self.task.vehicle
        self.render_mode = render_mode
        self.observation_names = self.task.observation_names
        self._fleet = Fleet(self.task, num_envs, render_mode)
        self._streams = self._fleet.streams
        self._mask_names = {name: f"_{name}" for name in self.task.info_dtype.names or ()}

    @classmethod
    def episode_set(cls) -> EpisodeSet:
        return cls.task_type.episode_set()

    def render(self) -> Any:
        return self._fleet.frames() or None

    def _restart(self, mask: np.ndarray, options: dict[str, Any]) -> tuple[np.ndarray, Info]:
        fleet = self._fleet
        fleet.infos = fleet.infos.copy()  # the caller holds views of the old ones
        fleet.restart(mask, options)
        return fleet.observations.copy(), self._info(mask)

    def _advance(self, actions: np.ndarray) -> VectorStep:
        fleet = self._fleet
        fleet.infos = np.empty_like(fleet.infos)
        if self._finished.any():
            fleet.restart(self._finished, {})
        rewards = np.empty(self.num_envs)
        terminated = np.empty(self.num_envs, bool)
        truncated = np.empty(self.num_envs, bool)
        step_range = functools.partial(
            self.task.rules.step_many,
            fleet.episodes,
            self.task.settings,
            self.max_episode_steps,
            self._finished,
            actions,
            fleet.observations,
            fleet.infos,
            rewards,
            terminated,
            truncated,
        )
        parallel_range(step_range, self.num_envs, _LEAST_PER_THREAD, self.task.head_start)
        info = self._info(np.ones(self.num_envs, bool))
        return fleet.observations.copy(), rewards, terminated, truncated, info

    def _info(self, mask: np.ndarray) -> Info:
        self._fleet.extend_paths()
        info = {}
        for name, mask_name in self._mask_names.items():
            info[name] = self._fleet.infos[name]
            info[mask_name] = mask
        return info
