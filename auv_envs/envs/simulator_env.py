"""What the environments on the simulator share. Each brings a module of rules."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.compiled.threads import parallel_range
from auv_envs.envs.rendering import METADATA, painters_for
from auv_envs.envs.vector import NativeVectorEnv, reseed
from auv_envs.errors import InputError
from auv_envs.vehicle.description import Vehicle
from auv_envs.vehicle.faults import tail_with
from auv_envs.vehicle.sea import AT_SEA, Sea

_LEAST_PER_THREAD = 256  # fewer environments are not worth waking a thread for


class SimulatedVehicles:
    """Some vehicles under one task.

    Kernels get the task as an array of one: Numba takes microseconds to unbox a bare record.
    """

    rules: ModuleType

    def _prepare(self, count: int, vehicle: Any, sea: Any, faults: Any, render_mode: Any) -> None:
        self.vehicle, self.render_mode = Vehicle.load(vehicle), render_mode
        self.observation_names = self.rules.OBSERVATIONS
        self._task = self.rules.make_task(self.vehicle)
        self._task = self._task_with({"sea": sea, "faults": faults})
        self._sims = np.zeros(count, self.rules.STATE)
        self._painters = painters_for(self.vehicle, render_mode, count)

    def _task_with(self, options: Mapping[str, Any]) -> np.ndarray:
        if unknown := set(options) - {"faults", "sea", "reset_mask"}:
            raise InputError(f"unknown option {min(unknown)!r}; the options are 'faults' and 'sea'")
        task = self._task.copy()
        if "sea" in options:
            task["sea"] = Sea.of(options["sea"]).record
        if "faults" in options:
            faults = options["faults"]
            task["random_faults"] = is_random = isinstance(faults, str) and faults == "random"
            task["tail"] = self._tail([] if is_random else faults)
        return task

    def _tail(self, faults: Any) -> Record:
        return tail_with(faults)

    def _caption(self, sim: Record) -> str:
        return ""

    def _follow(self) -> None:
        for painter, sim in zip(self._painters, self._sims, strict=False):
            painter.follow(sim)

    def _frames(self) -> tuple[np.ndarray, ...]:
        pairs = zip(self._painters, self._sims, strict=False)
        return tuple(painter.paint(sim, self._caption(sim)) for painter, sim in pairs)


class SimulatorEnv(SimulatedVehicles, gym.Env):
    metadata = METADATA

    def __init__(
        self,
        vehicle: Vehicle | str | Path | None = None,
        sea: Sea | Mapping[str, float] = AT_SEA,
        faults: Any = "random",
        render_mode: str | None = None,
    ) -> None:
        self._prepare(1, vehicle, sea, faults, render_mode)
        self.observation_space, self.action_space = self.rules.spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        task = self._task_with(options) if options else self._task
        reseed(self, seed, self._sims["scenario_stream"])
        observation, truth = self._blanks()
        self.rules.restart(self._sims, 0, task, observation, truth)
        return observation, self._info(truth)

    def _step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, truth = self._blanks()
        reward, ended = self.rules.step(self._sims, 0, self._task, action, observation, truth)
        return observation, reward, ended, False, self._info(truth)

    def _blanks(self) -> tuple[np.ndarray, np.ndarray]:
        return np.empty(len(self.observation_names), np.float32), np.empty(self.rules.TRUTH_SIZE)

    def _info(self, truth: np.ndarray) -> dict[str, Any]:
        if self._painters:
            self._follow()
        return {name: truth[place] for name, place in self.rules.TRUTH.items()}

    def render(self) -> Any:
        return next(iter(self._frames()), None)


class SimulatorVectorEnv(SimulatedVehicles, NativeVectorEnv):
    metadata = {**NativeVectorEnv.metadata, **METADATA}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = 1200,
        vehicle: Vehicle | str | Path | None = None,
        sea: Sea | Mapping[str, float] = AT_SEA,
        faults: Any = "random",
        render_mode: str | None = None,
    ) -> None:
        super().__init__(num_envs, max_episode_steps, *self.rules.spaces())
        self._prepare(num_envs, vehicle, sea, faults, render_mode)
        self._observations = np.zeros((num_envs, len(self.observation_names)), np.float32)
        self._truths = np.zeros((num_envs, self.rules.TRUTH_SIZE))
        self._mask_names = [f"_{name}" for name in self.rules.TRUTH]

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        task = self._task_with(options or {})
        mask = self._begin(seed, options or {}, self._sims["scenario_stream"])
        self._observations, self._truths = self._observations.copy(), self._truths.copy()
        self.rules.restart_many(self._sims, task, mask, self._observations, self._truths)
        return self._observations.copy(), self._info(mask)

    def _step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._truths, rewards = np.empty_like(self._truths), np.empty(self.num_envs)
        terminated, truncated = np.empty((2, self.num_envs), bool)
        work = functools.partial(
            self.rules.step_many,
            *(self._sims, self._task, self.max_episode_steps, actions, self._finished),
            *(self._observations, self._truths, rewards, terminated, truncated),
        )
        parallel_range(work, self.num_envs, _LEAST_PER_THREAD, self.rules.HEAD_START)
        info = self._info(np.ones(self.num_envs, bool))
        return self._observations.copy(), rewards, terminated, truncated, info

    def _info(self, mask: np.ndarray) -> dict[str, Any]:
        self._follow()
        info = {name: self._truths[:, place] for name, place in self.rules.TRUTH.items()}
        return info | dict.fromkeys(self._mask_names, mask)

    def render(self) -> Any:
        return self._frames() or None
