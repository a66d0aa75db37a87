"""Everything that can upset a log's balances, as one vector of parameters.

A healthy vehicle has small, steady values of many of them. A fault is a large change of a few, from
some moment on. A sensor's parameters are errors: the reading less the truth.
"""

import itertools
import math

import numpy as np

from auv_envs.estimation.momentum_regression import UNCERTAIN
from auv_envs.vehicle.columns import SENSORS
from auv_envs.vehicle.description import BLADES

DEGREE = math.radians(1)
BLADE_NUMBERS = range(1, BLADES + 1)

BLADE_PARAMETERS = tuple(
    f"blade {blade} {name}" for blade in BLADE_NUMBERS for name in ("loss", "offset", "detached")
)
# Logs in which the blades move in exact pairs do not show how much one blade rolls the vehicle.
# So each fault has a second parameter, for roll beyond what the vehicle file predicts.
EXTRA_ROLL = tuple(f"{name} roll" for name in BLADE_PARAMETERS)
OUTSIDE_MOMENTS = ("roll moment", "pitch moment", "yaw moment")  # in radians of one blade
FIRST_FLOW = ("first u", "first v", "first w")  # m/s, the errors with which a modelled flow starts
# A modelled speed strays from the true one, as a thrust does that varies between these moments.
THRUST_KNOTS = tuple(f"thrust knot {number}" for number in range(10))
HEADING_THRUST = ("thrust north", "thrust east")  # or with the heading, as under a tether's pull
BIASES = tuple(f"{channel} bias" for channel in "roll pitch u v w p q r".split())
SCALES = tuple(f"{name} scale" for name in "depth roll pitch velocity p q r".split())
TURNS = ("attitude turn z", *(f"{s} turn {axis}" for s in ("velocity", "rates") for axis in "xyz"))
AFFINE = BIASES + SCALES + TURNS
DELAYS = tuple(f"{sensor} delay" for sensor in SENSORS)
CURRENT = ("current north", "current east")
DRIFTS = tuple(f"{channel} drift" for channel in ("depth", "roll", "pitch", "yaw"))
# A blade that follows another blade's servo column, as in a log that numbers them otherwise.
CROSSINGS = tuple(itertools.permutations(BLADE_NUMBERS, 2))
CROSSED = tuple(f"blade {blade} follows servo {servo}" for blade, servo in CROSSINGS)

NAMES = (
    *(BLADE_PARAMETERS + UNCERTAIN + EXTRA_ROLL + OUTSIDE_MOMENTS + FIRST_FLOW + THRUST_KNOTS),
    *HEADING_THRUST,
    *(AFFINE + DELAYS + CURRENT + DRIFTS + CROSSED),
)
INDEX = {name: index for index, name in enumerate(NAMES)}
PARAMETERS = len(NAMES)

# Standard deviations between the healthy dives of a vehicle that its file describes roughly.
SPREADS = {
    **dict.fromkeys(UNCERTAIN, 0.1),  # relative to the term
    "buoyancy": 0.02,
    "zg": 0.05,
    "mass": 0.05,
    "servo lag": 0.2,  # blocks
    "Xprop": 0.02,  # drag stands for most of it
    "xg": 0.2 * DEGREE,
    "yg": 0.2 * DEGREE,
    **{f"blade {blade} loss": 0.02 for blade in BLADE_NUMBERS},
    **{f"blade {blade} offset": 0.08 * DEGREE for blade in BLADE_NUMBERS},
    **dict.fromkeys(FIRST_FLOW, 0.1),
    **dict.fromkeys(("roll bias", "pitch bias", *TURNS), 0.05 * DEGREE),
    **dict.fromkeys(("p bias", "q bias", "r bias"), 0.01 * DEGREE),
    **dict.fromkeys(DELAYS, 0.05),  # s
    **dict.fromkeys(CURRENT, 0.3),  # m/s
}
# And of sensors that have moved, or whose mounting was never learned. Other scales are not among
# them, as a smaller one would always fit better, by shrinking the noise.
MISMOUNTED = {
    **dict.fromkeys(("roll bias", "pitch bias", *TURNS), 0.8 * DEGREE),
    **dict.fromkeys(("p bias", "q bias", "r bias"), 0.2 * DEGREE),
    "velocity scale": 0.01,
}


def span(names: tuple[str, ...]) -> slice:
    """Where a group of parameters, such as `BIASES`, lies in the vector."""
    return slice(INDEX[names[0]], INDEX[names[-1]] + 1)


def vector_of(values: dict[str, float]) -> np.ndarray:
    """A parameter vector that is zero but for these values."""
    vector = np.zeros(PARAMETERS)
    for name, value in values.items():
        vector[INDEX[name]] = value
    return vector
