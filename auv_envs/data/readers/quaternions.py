"""Roll, pitch and yaw from the channels that hold a quaternion."""

import re
from dataclasses import replace

import numpy as np

from auv_envs.data.readers.recording import Signal

# The role that a reader gives a quaternion's components when they are the vehicle's attitude.
ATTITUDE = "attitude"
ANGLES = ("roll", "pitch", "yaw")
LENGTH_TOLERANCE = 0.05  # of a unit quaternion, which text exports round

# The endings of the components' names, scalar part first.
_LETTERS = (("w", "x", "y", "z"), ("W", "X", "Y", "Z"), ("[w]", "[x]", "[y]", "[z]"))
_NUMBERS = (("[0]", "[1]", "[2]", "[3]"), ("0", "1", "2", "3"), ("1", "2", "3", "4"))
# Any four numbered channels may have unit length, so that their name must say quaternion too.
_QUATERNION_NAME = re.compile(r"((?<![a-z])q(_d)?|quat|quaternion)[._/]?$", re.IGNORECASE)


def with_euler_angles(signals: dict[str, Signal]) -> dict[str, Signal]:
    """The same signals, with each quaternion replaced by its three angles, in radians.

    `imu.orientation.w` and its fellows become `imu.orientation.roll` and so on, and
    `attitude.q[0]` or `qw` become `attitude.q_roll` or `q_roll`.
    """
    converted = {}
    quaternions = _quaternions(signals)
    components = {name for names in quaternions.values() for name in names}
    prefixes = {names[0]: prefix for prefix, names in quaternions.items()}
    for name, signal in signals.items():
        if name not in components:
            converted[name] = replace(signal, role=None) if signal.role == ATTITUDE else signal
        elif name in prefixes:
            prefix = prefixes[name]
            separator = "_" if prefix[-1:].isalnum() else ""
            angles = euler_angles(*(signals[part].values for part in quaternions[prefix]))
            for angle, values in zip(ANGLES, angles, strict=True):
                role = angle if signal.role == ATTITUDE else None
                new_name = f"{prefix}{separator}{angle}"
                if new_name not in signals:
                    converted[new_name] = Signal(signal.times, values, "rad", role)
    return converted


def euler_angles(
    w: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The angles of the rotation Rz(yaw) Ry(pitch) Rx(roll). NaN where it is no unit quaternion.

    With n = w² + x² + y² + z²:

        roll  = atan2(2(wx + yz), n − 2(x² + y²))
        pitch = asin(2(wy − zx) / n)
        yaw   = atan2(2(wz + xy), n − 2(y² + z²))
    """
    n = w**2 + x**2 + y**2 + z**2
    n = np.where(np.abs(np.sqrt(n) - 1) < LENGTH_TOLERANCE, n, np.nan)
    roll = np.arctan2(2 * (w * x + y * z), n - 2 * (x**2 + y**2))
    pitch = np.arcsin(np.clip(2 * (w * y - z * x) / n, -1, 1))
    yaw = np.arctan2(2 * (w * z + x * y), n - 2 * (y**2 + z**2))
    return roll, pitch, yaw


def _quaternions(signals: dict[str, Signal]) -> dict[str, list[str]]:
    """By the prefix that they share, the names of each quaternion's components."""
    found: dict[str, list[str]] = {}
    for endings in (*_LETTERS, *_NUMBERS):
        for name in signals:
            prefix = name.removesuffix(endings[0])
            if prefix == name or prefix in found:
                continue
            if endings in _NUMBERS and not _QUATERNION_NAME.search(prefix):
                continue
            names = [prefix + ending for ending in endings]
            if all(part in signals for part in names) and _is_unit([signals[n] for n in names]):
                found[prefix] = names
    return found


def _is_unit(components: list[Signal]) -> bool:
    """This tells a quaternion from a position x, y, z that is logged beside a heave speed w."""
    if not all(np.array_equal(part.times, components[0].times) for part in components):
        return False
    lengths = np.sqrt(sum(part.values**2 for part in components))
    lengths = lengths[lengths > 0]  # a sensor that is not ready writes zeros
    return len(lengths) > 0 and bool(abs(np.median(lengths) - 1) < LENGTH_TOLERANCE)
