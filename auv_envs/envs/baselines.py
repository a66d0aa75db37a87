"""Scripted policies: baselines that read the same observations as any agent."""

from pathlib import Path

import numpy as np

from auv_envs.envs.tracking_task import OBSERVATIONS, SCALE
from auv_envs.vehicle.autopilot import steer
from auv_envs.vehicle.description import BLADES, Vehicle
from auv_envs.vehicle.jit import Record, kernel

_PITCH, _Q, _R = (OBSERVATIONS.index(name) for name in ("pitch", "q", "r"))


def physical(observations: np.ndarray) -> np.ndarray:
    """`XRudder-v0` observations in SI units, without the flags; `u` is relative to cruise."""
    squashed = np.asarray(observations, np.float64)[..., : len(SCALE)]
    return SCALE * squashed / (1 - np.abs(squashed))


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


SCRIPTS = {"XRudder-v0": {"autopilot": Autopilot}}
