"""Stepping one environment or many, written once for every task on the simulator.

A task brings two functions for one episode, and `compile_rules` builds the kernels around them:

    restart(episode, settings, observation, info)
    step(episode, settings, action, observation, info) -> (reward, terminated)

`episode` is a record with the fields of `episode_dtype`, `settings` holds every tunable value, and
both functions fill `observation` and `info`. Kernels take records in arrays of one, because Numba
needs microseconds to unbox a bare record.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.compiled.jit import kernel
from auv_envs.vehicle.simulator import SIMULATION

Restart = Callable[..., None]
Step = Callable[..., tuple[float, bool]]


@dataclass(frozen=True)
class Rules:
    """The kernels of one task."""

    restart_many: Callable[..., None]
    step_many: Callable[..., None]
    step_one: Step


def episode_dtype(own_fields: list[tuple[Any, ...]]) -> np.dtype:
    """The simulated vehicle, the number of actions taken, and a task's own fields."""
    return np.dtype([("sim", SIMULATION), ("actions_taken", "i8"), *own_fields], align=True)


def compile_rules(restart: Restart, step: Step) -> Rules:
    def restart_many(
        episodes: np.ndarray,
        settings: np.ndarray,
        mask: np.ndarray,
        observations: np.ndarray,
        infos: np.ndarray,
        first: int,
        end: int,
    ) -> None:
        for i in range(first, end):
            if mask[i]:
                episodes[i].actions_taken = 0
                restart(episodes[i], settings[0], observations[i], infos[i])

    def step_many(
        episodes: np.ndarray,
        settings: np.ndarray,
        max_steps: int,
        resting: np.ndarray,
        actions: np.ndarray,
        observations: np.ndarray,
        infos: np.ndarray,
        rewards: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        first: int,
        end: int,
    ) -> None:
        for i in range(first, end):
            episode = episodes[i]
            if resting[i]:
                rewards[i] = 0.0
                terminated[i] = False
            else:
                episode.actions_taken += 1
                rewards[i], terminated[i] = step(
                    episode, settings[0], actions[i], observations[i], infos[i]
                )
            truncated[i] = episode.actions_taken >= max_steps

    def step_one(
        episodes: np.ndarray,
        settings: np.ndarray,
        action: Any,
        observation: np.ndarray,
        infos: np.ndarray,
    ) -> tuple[float, bool]:
        return step(episodes[0], settings[0], action, observation, infos[0])

    # Numba names its cache files after the function, so each task needs names of its own.
    for function in (restart_many, step_many, step_one):
        function.__qualname__ = f"{step.__module__}.{function.__name__}"
    return Rules(kernel(restart_many), kernel(step_many), kernel(step_one))
