"""Scripted policies, which read the same observations as any agent."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined, kernel
from auv_envs.envs.probing.kernels import ACTIONS
from auv_envs.envs.probing.transit import DECISION_SECONDS, decisions_taken
from auv_envs.envs.readings import EASY_OBSERVATIONS, FIRST_READING, physical, scaling_of
from auv_envs.errors import InputError
from auv_envs.vehicle.autopilot import steer
from auv_envs.vehicle.columns import PITCH, Q, R
from auv_envs.vehicle.description import BLADES, Vehicle
from auv_envs.vehicle.dynamics import clip
from auv_envs.vehicle.faults import CLASSES


@inlined
def steer_by_observation(c: Record, observation: np.ndarray, scaling: Record) -> Vector:
    """The autopilot's four commands, from an observation of either tracking task."""
    errors = (
        physical(observation, scaling, 0),
        physical(observation, scaling, 1),
        physical(observation, scaling, 2),
        physical(observation, scaling, 3),
    )
    pitch = physical(observation, scaling, FIRST_READING + PITCH)
    q = physical(observation, scaling, FIRST_READING + Q)
    r = physical(observation, scaling, FIRST_READING + R)
    return steer(c, errors, pitch, q, r)


@kernel
def _steer_many(
    vehicles: np.ndarray, scalings: np.ndarray, observations: np.ndarray, actions: np.ndarray
) -> None:
    c = vehicles[0]
    for i in range(len(observations)):
        command = steer_by_observation(c, observations[i], scalings[0])
        for blade in range(BLADES):
            actions[i, blade] = clip(command[blade] / c.limit, 1.0)


def observation_rows(observations: np.ndarray) -> np.ndarray:
    """One tracking observation or many, as rows that a kernel can index safely."""
    rows = np.ascontiguousarray(observations, np.float32)
    if rows.ndim == 0 or rows.shape[-1] <= FIRST_READING + R:
        raise InputError(f"an array of shape {rows.shape} is no observation of a tracking task")
    return rows.reshape(-1, rows.shape[-1])


class Autopilot:
    """A vehicle's PID autopilot as a policy for the tracking tasks, for one observation or many.

    Args:
        vehicle: A `Vehicle` or its file, which holds the gains. The default is REMUS 100.
    """

    def __init__(self, vehicle: Vehicle | str | Path | None = None) -> None:
        self.vehicle = Vehicle.load(vehicle)
        self._vehicles = np.array([self.vehicle.record])
        self._scalings = np.array([scaling_of(EASY_OBSERVATIONS, self.vehicle)])

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = observation_rows(observations)
        actions = np.empty((len(rows), BLADES), np.float32)
        _steer_many(self._vehicles, self._scalings, rows, actions)
        return actions.reshape(*np.shape(observations)[:-1], BLADES)


@dataclass(frozen=True)
class Listening:
    """For `XRudderProbe-v0`: wait, and declare the likeliest class once it is sure enough.

    Args:
        threshold: The probability at which it declares.
        patience: The seconds after which it declares anyway, as small offsets can stay in doubt.
        meanwhile: The name of the move that it makes until then.
    """

    threshold: float = 0.97
    patience: float = 60.0
    meanwhile: str = "wait"

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        chances = observations[..., : len(CLASSES)]
        is_sure = chances.max(axis=-1) >= self.threshold
        is_late = decisions_taken(observations) * DECISION_SECONDS >= self.patience
        return np.where(is_sure | is_late, chances.argmax(axis=-1), ACTIONS.index(self.meanwhile))


@dataclass(frozen=True)
class Schedule(Listening):
    """`Listening`, with its arguments, while it holds the pattern that steers no sound vehicle."""

    threshold: float = 0.95
    patience: float = 2.5
    meanwhile: str = "pattern+"
