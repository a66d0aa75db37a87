"""Other conventions in which a healthy vehicle's log may have been written.

Servo columns that are renumbered or reversed are linear in the parameters, so all 383 arrangements
are weighed at once. Other axes and units are tried one by one, on a log that does not fit.
"""

import itertools
import math

import numpy as np

from auv_envs.estimation.parameters import BLADE_NUMBERS, vector_of
from auv_envs.vehicle.columns import LOGGED, SERVOS

_ODDS_PER_COLUMN = 0.05  # of each servo column that is reversed or out of place
_LEAST_ODDS = 1e-4  # as one mistake can change all four
_TURNED_ODDS = 1e-3

# For each blade, the servo column that it follows, negative if reversed.
_ARRANGEMENTS = [
    tuple(sign * servo for sign, servo in zip(signs, order, strict=True))
    for order in itertools.permutations(BLADE_NUMBERS)
    for signs in itertools.product((1, -1), repeat=len(order))
][1:]


def _servo_change(arrangement: tuple[int, ...]) -> np.ndarray:
    values = {}
    for blade, servo in zip(BLADE_NUMBERS, arrangement, strict=True):
        sign = math.copysign(1, servo)
        if abs(servo) == blade:
            values[f"blade {blade} loss"] = 1 - sign
        else:
            values[f"blade {blade} loss"] = 1.0
            values[f"blade {blade} follows servo {abs(servo)}"] = sign
    return vector_of(values)


def _turned_tail(step: int) -> np.ndarray:
    """Blades that sit halfway to their neighbours, as a cross tail's do against an X tail's."""
    share = math.sqrt(0.5)
    values = {}
    for servo in BLADE_NUMBERS:
        neighbour = (servo + step - 1) % len(BLADE_NUMBERS) + 1
        values[f"blade {servo} loss"] = 1 - share
        values[f"blade {neighbour} follows servo {servo}"] = share
    return vector_of(values)


SERVO_CHANGES = np.array([*map(_servo_change, _ARRANGEMENTS), _turned_tail(1), _turned_tail(-1)])
_changed = (np.array(_ARRANGEMENTS) != BLADE_NUMBERS).sum(axis=1)
# The last term settles ties, as between blades that move in exact pairs, for the simpler story.
_odds = np.maximum(_ODDS_PER_COLUMN**_changed, _LEAST_ODDS) / _changed**3 / 4
SERVO_LOG_ODDS = np.log([*_odds, _TURNED_ODDS, _TURNED_ODDS])


def servo_reason(index: int) -> str:
    """Say how the blades are arranged in that row of `SERVO_CHANGES`, and what mends it."""
    if index >= len(_ARRANGEMENTS):
        return (
            "the motion is a healthy vehicle's if its tail is turned by 45° against the run's; "
            "train with the vehicle's own `mounting_deg`"
        )
    arrangement = _ARRANGEMENTS[index]
    reversed_columns = []
    moves = []
    for blade, servo in zip(BLADE_NUMBERS, arrangement, strict=True):
        if servo < 0:
            reversed_columns.append(SERVOS[-servo - 1])
        if abs(servo) != blade:
            moves.append(f"blade {blade} follows {SERVOS[abs(servo) - 1]}")
    findings = []
    settings = []
    if moves:
        findings.append(f"the blades are numbered otherwise ({', '.join(moves)})")
        settings.append("give each blade its own column with `from`")
    if reversed_columns:
        findings.append(f"the sign of {' and '.join(reversed_columns)} is reversed")
        settings.append("set `sign = -1` for that column")
    return (
        f"the motion is a healthy vehicle's if {' and '.join(findings)}; unless a servo is wired "
        f"wrongly, {' and '.join(settings)} in a sensors file"
    )


def _factors(names: str, factor: float) -> np.ndarray:
    return np.where(np.isin(LOGGED, names.split()), factor, 1.0)


_DEGREE = math.radians(1)
_FLU = 'set `axes = "FLU"`'
_UPWARDS = "`sign = -1` for depth"
# What the log seems to have, the setting that mends it, and the factors that undo it.
_SCALINGS = [
    ("forward-left-up axes, with z up", _FLU, _factors("pitch yaw v w q r", -1)),
    (
        "forward-left-up axes, with z up and height for depth",
        f"{_FLU}, and {_UPWARDS},",
        _factors("depth pitch yaw v w q r", -1),
    ),
    ("its velocity in axes with z up", f"{_FLU} for u, v and w", _factors("v w", -1)),
    ("its rates in axes with z up", f"{_FLU} for p, q and r", _factors("q r", -1)),
    ("its attitude in axes with z up", f"{_FLU} for the angles", _factors("pitch yaw", -1)),
    ("its velocity and rates in axes with z up", f"{_FLU} for them", _factors("v w q r", -1)),
    ("z up in depth and w", "set `sign = -1` for both", _factors("depth w", -1)),
    ("its rates in degrees", 'set `unit = "deg/s"` for p, q and r', _factors("p q r", _DEGREE)),
    ("its servo angles in degrees", 'set `unit = "deg"`', _factors(" ".join(SERVOS), _DEGREE)),
    *(
        (f"the sign of {name} reversed", f"set `sign = -1` for {name}", _factors(name, -1))
        for name in "depth roll pitch yaw u v w p q r".split()
    ),
]
AXES_CONVENTIONS = {
    f"the motion is a healthy vehicle's if the log has {seen}; {setting} in a sensors file": factors
    for seen, setting, factors in _SCALINGS
}
