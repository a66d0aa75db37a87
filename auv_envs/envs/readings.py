"""How a vehicle's readings become observations.

A physical value x is observed as x / (scale + |x|). That is bounded by ±1, nearly linear below the
scale, and invertible. The speed and the throttle are first taken relative to cruise.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.vehicle.autopilot import ERRORS
from auv_envs.vehicle.columns import COLUMNS, MEASURED, RESIDUALS, SENSORS, SERVOS
from auv_envs.vehicle.description import BLADES, Vehicle
from auv_envs.vehicle.dynamics import clip

COMMANDS = tuple(f"command{blade + 1}" for blade in range(BLADES))
_DROPOUTS = tuple(f"{sensor}_dropout" for sensor in SENSORS)
# The observations of `XRudder-v0`, and those of the hard tasks. Both begin alike.
EASY_OBSERVATIONS = (*ERRORS, *COLUMNS, *RESIDUALS, *_DROPOUTS)
HARD_OBSERVATIONS = (*ERRORS, *MEASURED, *COMMANDS, "throttle", *_DROPOUTS)
FIRST_READING = len(ERRORS)
FIRST_BLADE = FIRST_READING + len(MEASURED)
THROTTLE = HARD_OBSERVATIONS.index("throttle")
HARD_VALUES = THROTTLE + 1  # that are squashed; the flags follow

# In SI units and radians.
SCALES = {
    "depth_error": 2.0,
    "heading_error": 0.35,
    "depth_integral": 2.0,
    "heading_integral": 0.3,
    "depth": 10.0,
    "roll": 0.2,
    "pitch": 0.3,
    "yaw": 1.5,
    "u": 0.3,
    "v": 0.05,
    "w": 0.05,
    "p": 0.2,
    "q": 0.15,
    "r": 0.15,
    "throttle": 0.2,
    **dict.fromkeys(SERVOS + COMMANDS, 0.25),
    **dict(zip(RESIDUALS, [0.05, 0.05, 0.05, 0.3, 0.05, 0.05, 0.15, 0.025, 0.025], strict=True)),
}
_MOST_VALUES = len(EASY_OBSERVATIONS)
SCALING = np.dtype([("centres", "f8", _MOST_VALUES), ("scales", "f4", _MOST_VALUES)], align=True)


def scaling_of(
    names: tuple[str, ...], vehicle: Vehicle, scales: Mapping[str, float] = SCALES
) -> Record:
    """The centre and the scale of each named observation."""
    centres = {"u": vehicle.cruise_speed, "throttle": 1.0}
    scaling = np.zeros(1, SCALING)[0]
    for index, name in enumerate(names):
        scaling["centres"][index] = centres.get(name, 0.0)
        scaling["scales"][index] = scales.get(name, 1.0)
    return scaling


@inlined
def squash(value: Any, scale: float) -> Any:
    return value / (scale + abs(value))


@inlined
def physical(observation: np.ndarray, scaling: Record, index: int) -> float:
    """One value of an observation, back in SI units and radians."""
    observed = np.float64(observation[index])
    return scaling.centres[index] + scaling.scales[index] * observed / (1 - abs(observed))


@inlined
def read_hard(sim: Record, values: np.ndarray) -> None:
    """What a vehicle that knows only its commands can read, before squashing."""
    for i in range(len(ERRORS)):
        values[i] = sim.errors[i]
    for i in range(len(MEASURED)):
        values[FIRST_READING + i] = sim.row[i]
    for blade in range(BLADES):
        values[FIRST_BLADE + blade] = clip(sim.command[blade], sim.hull.limit)
    values[THROTTLE] = sim.throttle_command


@inlined
def squash_hard(sim: Record, scaling: Record, observation: np.ndarray) -> None:
    """Turn the values of `read_hard` into an observation, in place."""
    for i in range(HARD_VALUES):
        observation[i] = squash(observation[i] - np.float32(scaling.centres[i]), scaling.scales[i])
    for i in range(len(SENSORS)):
        observation[HARD_VALUES + i] = sim.dropped[i]
