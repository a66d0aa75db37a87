"""Faults of the blades, the propeller, the buoyancy and the sensors, and their records.

A faulty blade's effective angle is alpha × servo angle + beta. Faults of the other parts are
called system faults.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import choice, uniform
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import CHANNELS_OF, DEPTH, MEASURED, ROLL, SENSOR_OF, SENSORS, P, U
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.labels import (
    BLADE_FAULTS,
    BUOYANCY_LOSS,
    NORMAL,
    THRUST_LOSS,
    blade_label,
    sensor_label,
)

KINDS = ("healthy", *BLADE_FAULTS)
HEALTHY, LOSS, OFFSET, JAM, DETACHMENT = range(len(KINDS))
SYSTEM_KINDS = ("healthy", THRUST_LOSS, BUOYANCY_LOSS, "frozen", "drift", "scale")
_, LOST_THRUST, LOST_BUOYANCY, FROZEN, DRIFT, SCALE = range(len(SYSTEM_KINDS))

# The nine classes of the data sets, the quiz and the probing task.
CLASSES = (
    NORMAL,
    *(blade_label(kind, blade) for kind in ("loss", "offset") for blade in range(1, BLADES + 1)),
)
SYSTEM_LABELS = (THRUST_LOSS, BUOYANCY_LOSS, *(sensor_label(sensor) for sensor in SENSORS))
_THRUST, _BUOYANCY, _DEPTH, _ATTITUDE, _VELOCITY, _RATES = range(len(SYSTEM_LABELS))

# The ranges of random severities.
MAX_LOSS_ALPHA = 0.7
MIN_OFFSET = math.radians(2)
MAX_OFFSET = math.radians(8)
_THRUST_LOST = (0.2, 0.6)  # share
_BUOYANCY_LOST = (0.01, 0.03)  # share of the weight
_DEPTH_DRIFT = (0.03, 0.1)  # m/s, either way
_SCALE_ERROR = (0.15, 0.4)  # either way

# One entry per blade; all zeros is a healthy tail.
TAIL = np.dtype(
    [("kind", "i8", BLADES)]
    + [(name, "f8", BLADES) for name in ("loss", "beta", "onset", "ramp")],  # loss = 1 - alpha
    align=True,
)
# One entry per measured channel, then the propeller and the buoyancy; all zeros is healthy.
PROPELLER = len(MEASURED)
BUOYANCY = PROPELLER + 1
_PARTS = BUOYANCY + 1
SYSTEMS = np.dtype(
    [("is_faulty", "i8"), ("kind", "i8", _PARTS)]
    + [(name, "f8", _PARTS) for name in ("amount", "onset", "ramp")],
    align=True,
)

_ARGUMENTS = {
    "loss": ("blade", "alpha"),
    "offset": ("blade", "beta"),
    "jam": ("blade", "beta"),
    "detachment": ("blade",),
    THRUST_LOSS: ("size",),
    BUOYANCY_LOSS: ("size",),
    "frozen": ("channel",),
    "drift": ("channel", "size"),
    "scale": ("channel", "size"),
}


@dataclass(frozen=True)
class Fault:
    """A fault of one part of the vehicle.

    Args:
        kind: For a blade `loss`, `offset`, `jam` or `detachment`; for a sensor `frozen`, `drift`
            or `scale`; or `thrust-loss` or `buoyancy-loss`.
        blade: The faulty blade, 1 to 4.
        alpha: For a `loss`, the share of the deflection that remains.
        beta: The radians that an `offset` adds, or at which a `jam` holds the blade.
        onset: When the fault starts, in seconds.
        ramp: The seconds over which it grows to its full size.
        size: The share of the thrust lost, the newtons of buoyancy lost, a `drift` in the
            channel's SI unit per second, or the factor of a wrong `scale`.
        channel: The faulty channel, such as `r`, or a whole sensor: `depth`, `attitude`,
            `velocity` or `rates`.

    >>> Fault("frozen", channel="r", onset=30).label
    'sensor-rates'
    """

    kind: str
    blade: int | None = None
    alpha: float | None = None
    beta: float | None = None
    onset: float = 0.0
    ramp: float = 0.0
    size: float | None = None
    channel: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in _ARGUMENTS:
            raise InputError(f"unknown fault kind {self.kind!r}; use {', '.join(_ARGUMENTS)}")
        needed = _ARGUMENTS[self.kind]
        if "blade" in needed and self.blade not in range(1, BLADES + 1):
            raise InputError(f"blade must be 1 to {BLADES}, not {self.blade!r}")
        for name in ("blade", "alpha", "beta", "size", "channel"):
            is_given = getattr(self, name) is not None
            if is_given != (name in needed):
                verb = "takes no" if is_given else "needs"
                raise InputError(f"a fault of kind {self.kind} {verb} {name}")
        self._check_ranges()

    def _check_ranges(self) -> None:
        if self.channel is not None and self.channel not in (*MEASURED, *SENSORS):
            names = ", ".join(dict.fromkeys(SENSORS + MEASURED))
            raise InputError(f"unknown channel {self.channel!r}; use {names}")
        if not 0 <= (self.alpha or 0) <= 1:
            raise InputError(f"alpha must be 0 to 1, not {self.alpha}")
        if not abs(self.beta or 0) <= math.pi / 2:
            raise InputError(f"beta is in radians, at most π/2 either way, not {self.beta}")
        if not math.isfinite(self.size or 0):
            raise InputError(f"size must be a finite number, not {self.size}")
        if self.kind == THRUST_LOSS and not 0 <= (self.size or 0) <= 1:
            raise InputError(f"the share of thrust lost must be 0 to 1, not {self.size}")
        if not (self.onset >= 0 and self.ramp >= 0):
            raise InputError("onset and ramp must be zero or more seconds")

    @property
    def label(self) -> str:
        """The verdict that names this fault."""
        if self.blade is not None:
            return blade_label(self.kind, int(self.blade))
        if self.channel is not None:
            return sensor_label(SENSOR_OF.get(self.channel, self.channel))
        return self.kind


def listed_faults(faults: Any) -> list[Fault]:
    """A list, from a fault or its keyword dictionary, or a list of them, or None."""
    given_faults: Any = [faults] if isinstance(faults, Fault | Mapping | str) else faults or []
    listed = []
    for given in given_faults:
        try:
            listed.append(given if isinstance(given, Fault) else Fault(**given))
        except TypeError as error:
            raise InputError(f"{given!r} is not a fault: {error}") from error
    return listed


def fault_records(faults: Any) -> tuple[Record, Record]:
    """The `TAIL` and `SYSTEMS` records that kernels read, from what `listed_faults` takes."""
    tail = np.zeros(1, TAIL)[0]
    systems = np.zeros(1, SYSTEMS)[0]
    for fault in listed_faults(faults):
        if fault.blade is None:
            _enter_system_fault(systems, fault)
        else:
            _enter_blade_fault(tail, int(fault.blade) - 1, fault)
    return tail, systems


def tail_with(faults: Any) -> Record:
    """The `TAIL` record, where only blades can fail."""
    tail, systems = fault_records(faults)
    if systems["is_faulty"]:
        raise InputError(f"only a blade can fail here; use {', '.join(BLADE_FAULTS)}")
    return tail


def _enter_blade_fault(tail: Record, index: int, fault: Fault) -> None:
    if tail["kind"][index] != HEALTHY:
        raise InputError(f"blade {fault.blade} has two faults; give it one")
    tail["kind"][index] = KINDS.index(fault.kind)
    tail["loss"][index] = 0 if fault.kind == "offset" else 1 - (fault.alpha or 0)
    tail["beta"][index] = fault.beta or 0
    tail["onset"][index] = fault.onset
    tail["ramp"][index] = fault.ramp


def _enter_system_fault(systems: Record, fault: Fault) -> None:
    if fault.channel is None:
        parts = [PROPELLER if fault.kind == THRUST_LOSS else BUOYANCY]
    else:
        parts = [MEASURED.index(name) for name in CHANNELS_OF.get(fault.channel, [fault.channel])]
    if systems["kind"][parts].any():
        raise InputError(f"{fault.channel or fault.kind} has two faults; give it one")
    systems["is_faulty"] = True
    systems["kind"][parts] = SYSTEM_KINDS.index(fault.kind)
    systems["amount"][parts] = fault.size or 0
    systems["onset"][parts] = fault.onset
    systems["ramp"][parts] = fault.ramp


@inlined
def growth(faults: Record, part: int, time: float) -> float:
    """How far the fault of one entry of a `TAIL` or `SYSTEMS` record has come, from 0 to 1."""
    elapsed = time - faults.onset[part]
    if elapsed < 0:
        return 0.0
    return 1.0 if elapsed >= faults.ramp[part] else elapsed / faults.ramp[part]


@inlined
def draw_fault(tail: Record, blade: int, kind: int, limit: float, stream: np.ndarray) -> None:
    """Give a blade a fault of random severity, present from the start."""
    share = uniform(stream, 0.0, 1.0)
    sign = 2 * choice(stream, 2) - 1
    loss = beta = 0.0
    if kind == LOSS:
        loss = 1 - MAX_LOSS_ALPHA * share
    elif kind == OFFSET:
        beta = sign * (MIN_OFFSET + share * (MAX_OFFSET - MIN_OFFSET))
    elif kind == JAM:
        loss = 1.0
        beta = sign * share * limit
    elif kind == DETACHMENT:
        loss = 1.0
    tail.kind[blade] = kind
    tail.loss[blade] = loss
    tail.beta[blade] = beta
    tail.onset[blade] = tail.ramp[blade] = 0.0


@inlined
def clear_systems(systems: Record) -> None:
    """Make a `SYSTEMS` record healthy."""
    systems.is_faulty = False
    for part in range(_PARTS):
        _set_part(systems, part, HEALTHY, 0.0, 0.0)


@inlined
def _set_part(systems: Record, part: int, kind: int, size: float, onset: float) -> None:
    systems.kind[part] = kind
    systems.amount[part] = size
    systems.onset[part] = onset
    systems.ramp[part] = 0.0


@inlined
def draw_system_fault(
    systems: Record, label: int, c: Record, onset: float, stream: np.ndarray
) -> None:
    """Add an abrupt fault of random severity, with that index in `SYSTEM_LABELS`.

    The depth drifts, the velocity has a wrong scale, and one angle or one gyro freezes.
    """
    systems.is_faulty = True
    sign = 2 * choice(stream, 2) - 1
    if label == _THRUST:
        _set_part(systems, PROPELLER, LOST_THRUST, uniform(stream, *_THRUST_LOST), onset)
    elif label == _BUOYANCY:
        newtons = c.weight * uniform(stream, *_BUOYANCY_LOST)
        _set_part(systems, BUOYANCY, LOST_BUOYANCY, newtons, onset)
    elif label == _DEPTH:
        _set_part(systems, DEPTH, DRIFT, sign * uniform(stream, *_DEPTH_DRIFT), onset)
    elif label == _VELOCITY:
        factor = 1 + sign * uniform(stream, *_SCALE_ERROR)
        for channel in range(U, U + 3):
            _set_part(systems, channel, SCALE, factor, onset)
    else:
        first = ROLL if label == _ATTITUDE else P
        _set_part(systems, first + choice(stream, 3), FROZEN, 0.0, onset)
