"""The set-points that a tracking task asks for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.envs.options import check_number
from auv_envs.errors import InputError
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.simulator import DEPTH_STEP, HEADING_STEP, LEG_STEPS, MISSION, START_DEPTH

MAX_LEGS = 32
MAX_DEPTH_STEP = 15.0  # m; a larger step would leave the envelope at once
_MAX_THROTTLE = 2.0

LEGS = np.dtype([("count", "i8"), ("setpoints", "f8", (MAX_LEGS, 2))], align=True)
SETPOINTS = np.dtype([("mission", MISSION), ("legs", LEGS)], align=True)


@dataclass(frozen=True)
class SetPoints:
    """How depth, heading and speed change in an episode. The defaults are those of `XRudder-v0`.

    Args:
        seconds: The length of a leg.
        depth_step: Each leg changes the depth by a uniform step of up to this, in metres.
        heading_step: The same for the heading, in radians.
        min_throttle: Each leg draws the propeller's speed from this share of cruise rpm...
        max_throttle: ...to this one.
        legs: A (depth, heading) for each leg, in place of the steps. The vehicle starts at 10 m
            heading north, and the last leg goes on to the end.
    """

    seconds: float = LEG_STEPS * DT
    depth_step: float = DEPTH_STEP
    heading_step: float = HEADING_STEP
    min_throttle: float = 1.0
    max_throttle: float = 1.0
    legs: Sequence[Sequence[float]] = ()

    def __post_init__(self) -> None:
        check_number("seconds", self.seconds)
        check_number("depth_step", self.depth_step, most=MAX_DEPTH_STEP)
        check_number("heading_step", self.heading_step, most=math.pi)
        check_number("max_throttle", self.max_throttle, most=_MAX_THROTTLE)
        check_number("min_throttle", self.min_throttle, most=self.max_throttle)
        if self.seconds < DT or self.min_throttle == 0:
            raise InputError(f"a leg needs at least {DT} seconds, and a throttle above 0")
        if len(self.legs):
            self._check_legs()

    def _check_legs(self) -> None:
        if (self.depth_step, self.heading_step) != (DEPTH_STEP, HEADING_STEP):
            raise InputError("legs replace depth_step and heading_step; give one or the other")
        if len(self.legs) > MAX_LEGS or any(np.shape(leg) != (2,) for leg in self.legs):
            raise InputError(f"legs must list at most {MAX_LEGS} pairs of depth and heading")
        previous_depth = START_DEPTH
        for depth, heading in self.legs:
            check_number("a leg's depth", depth)
            check_number("the change of depth", abs(depth - previous_depth), most=MAX_DEPTH_STEP)
            check_number("the size of a heading, in radians,", abs(heading), most=2 * math.pi)
            previous_depth = depth

    @property
    def record(self) -> Record:
        record = np.zeros(1, SETPOINTS)[0]
        mission = record["mission"]
        mission["leg_steps"] = round(self.seconds / DT)
        for name in ("depth_step", "heading_step", "min_throttle", "max_throttle"):
            mission[name] = getattr(self, name)
        record["legs"]["count"] = len(self.legs)
        record["legs"]["setpoints"][: len(self.legs)] = np.reshape(self.legs, (-1, 2))
        return record


@inlined
def follow_legs(sim: Record, legs: Record) -> None:
    """Put the given leg, if there are any, in place of the set-point that the simulator drew."""
    if legs.count > 0:
        leg = min(sim.steps // sim.mission.leg_steps, legs.count - 1)
        sim.setpoint[0] = legs.setpoints[leg, 0]
        sim.setpoint[1] = legs.setpoints[leg, 1]
