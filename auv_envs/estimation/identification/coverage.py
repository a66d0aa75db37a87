"""In words: what the logs pin down, what stays assumed, and which manoeuvre would help."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

_PINNED = 0.6  # the most that is left of the prior standard deviation


@dataclass(frozen=True)
class Coverage:
    """How far the logs determine the vehicle.

    Attributes:
        pinned: The properties that they determine.
        assumed: Those that rest, wholly or in part, on a typical torpedo shape.
        advice: What to fly or log next, a sentence each.
    """

    pinned: tuple[str, ...]
    assumed: tuple[str, ...]
    advice: tuple[str, ...]


class _Property(NamedTuple):
    name: str
    keys: str
    manoeuvre: str
    needs: str | None = None  # a channel, without which no manoeuvre helps


_STEPS = "Fly steps of depth and heading."
_TURNS = "Turn both ways with small and large rudder angles, at two speeds."
_DIVES = "Dive and climb both gently and steeply, at two speeds."
_SPEEDS = "Hold three or more speeds, with sudden changes of rpm between them."
_SLOWING = "Drop the rpm from its highest to its lowest, and back."
_ROLLS = "Roll the vehicle, by turning all blades the same way about their shafts for some seconds."
_REVERSALS = "Command sudden, large reversals of the blades."
_PROPERTIES = (
    _Property("the blades' signs and lift", "blade_lift arm", _STEPS),
    _Property("damping in yaw", "Nr Nrr Nur", _TURNS),
    _Property("damping in pitch", "Mq Mqq Muq", _DIVES),
    _Property("sideslip and its moment", "Yvv Yuv Nuv", _TURNS, "v"),
    _Property("heave and its moment", "Zww Zuw Muw", _DIVES, "depth"),
    _Property("the righting moment", "zg", _DIVES),
    _Property("net buoyancy", "buoyancy", _SPEEDS, "depth"),
    _Property("thrust against rpm and speed", "Xprop Xun", _SPEEDS, "rpm"),
    _Property("the hull's drag apart from the propeller's", "Xuu", _SLOWING, "rpm"),
    _Property("the propeller's torque", "Kprop", _SPEEDS, "roll"),
    _Property("inertia and damping in roll", "Ixx Kp", _ROLLS, "roll"),
    _Property("each blade's roll moment", "radius", _ROLLS, "roll"),
    _Property("the servos' lag", "servo_lag", _REVERSALS),
    _Property("the servos' top speed", "rate_limit_deg", _REVERSALS),
    _Property("the motor's lag", "motor_lag", _SPEEDS, "u"),
    _Property("the sensors' delays", "rates_delay attitude_delay", _STEPS),
    _Property("the attitude sensor's tilt", "attitude_misalignment_deg[2]", _TURNS),
    _Property("the velocity sensor's tilt", "velocity_misalignment_deg[2]", _TURNS),
    _Property("the gyros' biases", "rates_bias_deg[2] rates_bias_deg[3]", _TURNS),
)
_WHAT_TO_LOG = {
    "u": "Log the velocity.",
    "v": "Log the velocity.",
    "depth": "Log the depth.",
    "rpm": "Log the propeller's rpm; the twin now has one speed.",
    "roll": "Log the roll angle, which alone tells opposite blades apart.",
}


def coverage_of(
    shares_left: Mapping[str, float], channels: Collection[str], mass: float, is_mass_given: bool
) -> Coverage:
    """Sort the properties.

    Args:
        shares_left: For each fitted parameter, its standard deviation over that of its prior.
        channels: The channels that have readings.
        mass: The twin's mass in kg.
        is_mass_given: Whether the user stated it.
    """
    pinned, advice = [], []
    assumed = ["added mass and inertia in pitch, as of a torpedo shape", "the blades' end stops"]
    if not is_mass_given:
        assumed.insert(0, f"a mass of {mass:g} kg, which scales every force (logs give no mass)")
    for name, keys, manoeuvre, needs in _PROPERTIES:
        shares = [shares_left[key] for key in keys.split() if key in shares_left]
        if not shares:  # the logs measure it directly, or the vehicle has no such sensor
            continue
        if needs is not None and needs not in channels:
            assumed.append(name)
            advice.append(_WHAT_TO_LOG[needs])
        elif max(shares) > _PINNED:
            assumed.append(name)
            advice.append(manoeuvre)
        else:
            pinned.append(name)
    return Coverage(tuple(pinned), tuple(assumed), tuple(dict.fromkeys(advice)))
