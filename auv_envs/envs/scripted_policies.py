"""Scripted policies: baselines that read the same observations as any agent."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record, kernel
from auv_envs.envs.probing import kernels
from auv_envs.envs.probing.rules import DEADLINE
from auv_envs.envs.scaling import unsquash
from auv_envs.envs.tracking.kernels import OBSERVATIONS, SCALES
from auv_envs.vehicle.autopilot import steer
from auv_envs.vehicle.description import BLADES, DT, Vehicle
from auv_envs.vehicle.faults import CLASSES

SCALE = np.array(list(SCALES.values()))
_PITCH, _Q, _R = (OBSERVATIONS.index(name) for name in ("pitch", "q", "r"))


def physical(observations: np.ndarray) -> np.ndarray:
    """`XRudder-v0` observations in SI units, without the flags; `u` is relative to cruise."""
    squashed = np.asarray(observations, np.float64)[..., : len(SCALE)]
    return unsquash(squashed, SCALE)


@kernel
def _steer_many(c: Record, values: np.ndarray, actions: np.ndarray) -> None:
    for i in range(len(values)):
        command = steer(c, values[i], values[i, _PITCH], values[i, _Q], values[i, _R])
        for blade in range(BLADES):
            actions[i, blade] = command[blade] / c.limit


class Autopilot:
    """The vehicle's PID autopilot as a policy for `XRudder-v0`, for one observation or many."""

    def __init__(self, vehicle: Vehicle | str | Path | None = None) -> None:
        self.vehicle = Vehicle.load(vehicle)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        values = physical(observations).reshape(-1, len(SCALE))
        actions = np.empty((len(values), BLADES), np.float32)
        _steer_many(self.vehicle.record, values, actions)
        return actions.clip(-1, 1).reshape(*np.shape(observations)[:-1], BLADES)


@dataclass(frozen=True)
class Listening:
    """For `XRudderProbe-v0`: wait, and declare the likeliest class once it is this sure.

    Some small offsets stay in doubt for good, so it also declares after `patience` seconds.
    """

    threshold: float = 0.97
    patience: float = 60.0
    meanwhile: str = "wait"

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        chances = observations[..., : len(CLASSES)]
        seconds = DEADLINE * observations[..., -1] ** 2 + DT
        is_due = (chances.max(axis=-1) >= self.threshold) | (seconds > self.patience)
        return np.where(is_due, chances.argmax(axis=-1), kernels.ACTIONS.index(self.meanwhile))


@dataclass(frozen=True)
class Schedule(Listening):
    """The same, while it holds the pattern that does not steer a healthy vehicle."""

    threshold: float = 0.95
    patience: float = 2.5
    meanwhile: str = "pattern+"


SCRIPTS: dict[str, dict[str, Callable[[Vehicle], Any]]] = {
    "XRudder-v0": {"autopilot": Autopilot},
    "XRudderProbe-v0": {"listening": lambda _: Listening(), "schedule": lambda _: Schedule()},
}
