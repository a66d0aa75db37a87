"""Blade faults: the effective angle is alpha × servo angle + beta."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import choice, uniform
from auv_envs.errors import InputError
from auv_envs.vehicle.description import BLADES

KINDS = ("healthy", "loss", "offset", "jam", "detachment")
HEALTHY, LOSS, OFFSET, JAM, DETACHMENT = range(len(KINDS))
# The nine classes of the data sets, the quiz and the probing task.
CLASSES = ("normal", *(f"{kind}-{blade + 1}" for kind in KINDS[1:3] for blade in range(BLADES)))
MAX_LOSS_ALPHA = 0.7
MIN_OFFSET, MAX_OFFSET = math.radians(2), math.radians(8)

# One entry per blade; all zeros is a healthy tail.
TAIL = np.dtype(
    [("kind", "i8", BLADES)]
    + [(name, "f8", BLADES) for name in ("loss", "beta", "onset", "ramp")],  # loss = 1 - alpha
    align=True,
)


@dataclass(frozen=True)
class Fault:
    """A fault of blade 1 to 4 that starts at `onset` and grows to full over `ramp` seconds.

    A `loss` needs `alpha`, the share of the deflection that remains. An `offset` adds `beta`
    radians, and a `jam` holds the blade at `beta`. A `detachment` needs neither.
    """

    kind: str
    blade: int
    alpha: float | None = None
    beta: float | None = None
    onset: float = 0.0
    ramp: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in KINDS[1:]:
            raise InputError(f"unknown fault kind {self.kind!r}; use {', '.join(KINDS[1:])}")
        if self.blade not in range(1, BLADES + 1):
            raise InputError(f"blade must be 1 to {BLADES}, not {self.blade!r}")
        for name, kinds in (("alpha", ["loss"]), ("beta", ["offset", "jam"])):
            if (getattr(self, name) is None) == (self.kind in kinds):
                verb = "needs" if self.kind in kinds else "takes no"
                raise InputError(f"a fault of kind {self.kind} {verb} {name}")
        if not 0 <= (self.alpha or 0) <= 1:
            raise InputError(f"alpha must be 0 to 1, not {self.alpha}")
        if not abs(self.beta or 0) <= math.pi / 2:
            raise InputError(f"beta is in radians, at most π/2 either way, not {self.beta}")
        if not (self.onset >= 0 and self.ramp >= 0):
            raise InputError("onset and ramp must be zero or more seconds")


def tail_with(faults: Any) -> Record:
    """The record that kernels read, from a fault or its keyword dictionary, or a list of them."""
    tail = np.zeros(1, TAIL)[0]
    listed: Any = [faults] if isinstance(faults, Fault | Mapping | str) else faults or []
    for given in listed:
        try:
            fault = given if isinstance(given, Fault) else Fault(**given)
        except TypeError as error:
            raise InputError(f"{given!r} is not a fault: {error}") from error
        blade = int(fault.blade) - 1
        if tail["kind"][blade] != HEALTHY:
            raise InputError(f"blade {fault.blade} has two faults; give it one")
        tail["kind"][blade] = KINDS.index(fault.kind)
        tail["loss"][blade] = 0 if fault.kind == "offset" else 1 - (fault.alpha or 0)
        tail["beta"][blade] = fault.beta or 0
        tail["onset"][blade], tail["ramp"][blade] = fault.onset, fault.ramp
    return tail


@inlined
def growth(tail: Record, blade: int, time: float) -> float:
    """How far a blade's fault has come, from 0 to 1."""
    elapsed = time - tail.onset[blade]
    if elapsed < 0:
        return 0.0
    return 1.0 if elapsed >= tail.ramp[blade] else elapsed / tail.ramp[blade]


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
        loss, beta = 1.0, sign * share * limit
    elif kind == DETACHMENT:
        loss = 1.0
    tail.kind[blade], tail.loss[blade], tail.beta[blade] = kind, loss, beta
    tail.onset[blade] = tail.ramp[blade] = 0.0
