"""Dives of any length, logged as a vehicle logs them: each sensor on its own clock."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.compiled.randomness import draw_seed
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import CHANNELS_OF, LOGGED, MEASURED, SERVOS
from auv_envs.vehicle.description import BLADES, DT, RATE, Vehicle
from auv_envs.vehicle.faults import (
    KINDS,
    SYSTEM_KINDS,
    SYSTEM_LABELS,
    SYSTEMS,
    TAIL,
    Fault,
    draw_fault,
    draw_system_fault,
    fault_records,
    listed_faults,
)
from auv_envs.vehicle.labels import parse_blade_label
from auv_envs.vehicle.missions import DIVERGED, fly_plan
from auv_envs.vehicle.sea import Sea
from auv_envs.vehicle.simulator import SIMULATION, START_DEPTH

MAX_SECONDS = 7 * 24 * 3600.0  # a week, which takes 1 GB
STREAMS = {**CHANNELS_OF, "fins": SERVOS, "motor": ("rpm",)}
# One vehicle is the same from dive to dive, so only the water varies.
OPEN_WATER = Sea(gust=0.01, mismatch=0)

_LEG_SECONDS = (20.0, 45.0)
_DEPTHS = (4.0, 30.0)  # m
_DEPTH_STEP = 6.0  # m
_HEADING_STEP = math.radians(100)
_THROTTLE_CHANGE_SHARE = 0.5  # of the legs
_LARGEST_JAM = math.radians(10)


@dataclass(frozen=True)
class DiveLog:
    """What one simulated dive logged.

    Attributes:
        values: The channels of `LOGGED` by steps of 0.05 s, NaN where a channel has no reading.
        faults: The faults that the dive had.
        current: The true steady current, north and east in m/s.
    """

    values: np.ndarray
    faults: tuple[Fault, ...]
    current: np.ndarray

    def streams(self) -> dict[str, tuple[np.ndarray, dict[str, np.ndarray]]]:
        """For each of `STREAMS`, the times of its readings and each channel's values."""
        streams = {}
        for stream, channels in STREAMS.items():
            rows = self.values[[LOGGED.index(channel) for channel in channels]]
            steps = np.flatnonzero(~np.isnan(rows[0]))
            streams[stream] = steps * DT, dict(zip(channels, rows[:, steps], strict=True))
        return streams


def check_seconds(seconds: float) -> None:
    """Refuse a length that no simulated dive can have."""
    if not 1 <= seconds <= MAX_SECONDS:
        raise InputError(f"a dive lasts 1 to {MAX_SECONDS:,.0f} seconds, not {seconds:g}")


def fly_dive(
    vehicle: Vehicle, seconds: float, faults: Any = (), sea: Sea = OPEN_WATER, seed: int = 0
) -> DiveLog:
    """Fly a random mission, with a new depth and heading every 20 to 45 s, and often a new rpm.

    Args:
        vehicle: Its `[sensors]` and `[logging]` tables decide what the log holds.
        seconds: The length of the dive.
        faults: A `Fault`, or a list of them.
        sea: The conditions, from which the dive draws its current.
        seed: The same seed gives the same mission, current and noise, whatever the faults.
    """
    check_seconds(seconds)
    generator = np.random.default_rng(seed)
    sims = np.zeros(1, SIMULATION)
    sims["scenario_stream"] = draw_seed(generator)
    sims["tail"], sims["systems"] = fault_records(faults)
    plan = _random_plan(vehicle, round(seconds * RATE), generator)
    values = fly_plan(sims, np.array([vehicle.record]), sea, plan)[0]
    if not np.isfinite(sims["state"]).all():
        raise InputError(DIVERGED)
    return DiveLog(values, tuple(listed_faults(faults)), sims["current"][0])


def _random_plan(vehicle: Vehicle, steps: int, generator: np.random.Generator) -> np.ndarray:
    throttles = vehicle.record.min_throttle, vehicle.record.max_throttle
    depth = START_DEPTH
    heading = generator.uniform(-math.pi, math.pi)
    throttle = generator.uniform(*throttles)
    plan = np.empty((steps, 3))
    first = 0
    end = round(generator.uniform(1, _LEG_SECONDS[0]) * RATE)
    while first < steps:
        plan[first:end] = depth, heading, throttle
        depth = generator.uniform(*np.clip([depth - _DEPTH_STEP, depth + _DEPTH_STEP], *_DEPTHS))
        heading += generator.uniform(-_HEADING_STEP, _HEADING_STEP)
        if generator.random() < _THROTTLE_CHANGE_SHARE:
            throttle = generator.uniform(*throttles)
        first = end
        end += round(generator.uniform(*_LEG_SECONDS) * RATE)
    return plan


def random_fault(label: str, vehicle: Vehicle, onset: float = 0.0, seed: int = 0) -> Fault:
    """An abrupt fault of random severity, as the environments draw them.

    Args:
        label: Its label, such as `jam-2`, `thrust-loss` or `sensor-depth`.
        vehicle: Its weight scales a loss of buoyancy.
        onset: When it starts, in seconds.
        seed: The same seed gives the same severity.
    """
    stream = np.array([draw_seed(np.random.default_rng(seed))])
    kind, blade = parse_blade_label(label) or (label, 0)
    with np.errstate(over="ignore"):  # a random stream wraps around by design
        if 1 <= blade <= BLADES:
            return _random_blade_fault(kind, blade, onset, stream)
        if label in SYSTEM_LABELS:
            return _random_system_fault(label, vehicle, onset, stream)
    raise InputError(
        f"cannot simulate {label!r}; use loss-N, offset-N, jam-N, detachment-N with a blade from "
        f"1 to {BLADES}, or {', '.join(SYSTEM_LABELS)}"
    )


def _random_blade_fault(kind: str, blade: int, onset: float, stream: np.ndarray) -> Fault:
    tail = np.zeros(1, TAIL).view(np.recarray)[0]
    draw_fault(tail, 0, KINDS.index(kind), _LARGEST_JAM, stream)
    alpha = float(1 - tail.loss[0]) if kind == "loss" else None
    beta = float(tail.beta[0]) if kind in ("offset", "jam") else None
    return Fault(kind, blade, alpha, beta, onset)


def _random_system_fault(label: str, vehicle: Vehicle, onset: float, stream: np.ndarray) -> Fault:
    systems: Any = np.zeros(1, SYSTEMS).view(np.recarray)[0]
    draw_system_fault(systems, SYSTEM_LABELS.index(label), vehicle.record, onset, stream)
    parts = np.flatnonzero(systems.kind)
    kind = SYSTEM_KINDS[systems.kind[parts[0]]]
    size = None if kind == "frozen" else float(systems["amount"][parts[0]])
    channels = tuple(MEASURED[part] for part in parts if part < len(MEASURED))
    whole_sensors = {members: sensor for sensor, members in CHANNELS_OF.items()}
    channel = whole_sensors.get(channels, channels[0]) if channels else None
    return Fault(kind, onset=onset, size=size, channel=channel)
