"""What a log's balances are weighed against besides one or two faulty blades.

Each explanation changes a few parameters, with a Gaussian prior on each. Some name a part. The
others are rivals that name none, and a blade is only named if it beats them too.
"""

import itertools
from dataclasses import dataclass

from auv_envs.estimation.parameters import BLADE_NUMBERS, CURRENT, DEGREE, OUTSIDE_MOMENTS
from auv_envs.vehicle.columns import CHANNELS_OF, SENSOR_OF, SENSORS
from auv_envs.vehicle.labels import BUOYANCY_LOSS, NORMAL, THRUST_LOSS, sensor_label

MANY_BLADES = "more than two blades"
OUTSIDE_FORCE = "an outside force"
OTHER_SERVOS = "other servo columns"
OVER_GROUND = "velocity over the ground"
RIVALS = (MANY_BLADES, OUTSIDE_FORCE, OTHER_SERVOS, OVER_GROUND)

# Prior odds against a healthy vehicle. One blade's loss or offset has odds of 1.
_PART_ODDS = 0.005
_SENSOR_ODDS = 0.01
_MANY_BLADES_ODDS = 0.01
_OUTSIDE_ODDS = 0.003


@dataclass(frozen=True, eq=False)
class Explanation:
    """One way in which a vehicle or its log can differ from a healthy one.

    Args:
        label: The verdict that it leads to, or one of `RIVALS`.
        odds: Its prior odds.
        priors: For each parameter that changes, the mean and the deviation of the change. The first
            is the fault's size.
        least: A smaller size is too small to matter. It counts as healthy if nothing else changes.
        kind: As a `Finding` has it.
        unit: Of the size.
        channels: Those of a faulty sensor.
    """

    label: str
    odds: float
    priors: dict[str, tuple[float, float]]
    least: float = 0.0
    kind: str = ""
    unit: str | None = None
    channels: tuple[str, ...] = ()


def _thrust_and_buoyancy() -> list[Explanation]:
    found = []
    for lost, deviation in ((0.2, 0.08), (0.45, 0.12), (0.8, 0.15)):
        # A damaged propeller may keep its torque, and a slower one does not.
        priors = {"Xprop": (-lost, deviation), "Kprop": (-lost / 2, lost / 2)}
        found.append(Explanation(THRUST_LOSS, _PART_ODDS, priors, 0.1, "loss"))
    for lost in (0.006, 0.02, 0.06):  # shares of the buoyancy
        # Water that comes in away from the centre also trims the vehicle.
        for trim in (0.1 * DEGREE, 5 * DEGREE):
            priors = {"buoyancy": (-lost, lost / 2.5), "xg": (0, trim)}
            found.append(Explanation(BUOYANCY_LOSS, _PART_ODDS / 2, priors, 0.003, "loss", "N"))
    return found


def _sensor_fault(
    subject: str, kind: str, deviation: float, least: float, unit: str | None, **others: float
) -> Explanation:
    """`subject` is a channel or a sensor. `others` are further errors of the same, by kind."""
    deviations = {kind: deviation, **others}
    priors = {f"{subject} {name}": (0.0, own) for name, own in deviations.items()}
    label = sensor_label(SENSOR_OF.get(subject, subject))
    channels = CHANNELS_OF.get(subject, (subject,))
    return Explanation(label, _SENSOR_ODDS, priors, least, kind, unit, channels)


def _sensor_faults() -> list[Explanation]:
    found = [
        _sensor_fault("depth", "drift", 0.08, 0.008, "m/s"),
        _sensor_fault("depth", "scale", 0.4, 0.2, None),
        _sensor_fault("yaw", "drift", DEGREE, 0.2 * DEGREE, "rad/s"),
        _sensor_fault("velocity", "scale", 0.3, 0.07, None),
    ]
    for angle in ("roll", "pitch"):
        found += [
            _sensor_fault(angle, "bias", 5 * DEGREE, 3 * DEGREE, "rad"),
            _sensor_fault(angle, "drift", 0.3 * DEGREE, 0.05 * DEGREE, "rad/s", bias=5 * DEGREE),
            _sensor_fault(angle, "scale", 0.5, 0.15, None),
        ]
    for gyro in CHANNELS_OF["rates"]:
        found += [
            _sensor_fault(gyro, "bias", 2 * DEGREE, 0.7 * DEGREE, "rad/s"),
            _sensor_fault(gyro, "scale", 0.5, 0.1, None),
        ]
    for speed in CHANNELS_OF["velocity"]:
        found.append(_sensor_fault(speed, "bias", 0.2, 0.1, "m/s"))
    return found


def _harmless() -> list[Explanation]:
    """A late sensor, one a few degrees out of line, and a slight change of trim are no faults."""
    found = [Explanation(NORMAL, _SENSOR_ODDS, {f"{name} delay": (0, 0.4)}) for name in SENSORS]
    found.append(Explanation(NORMAL, _PART_ODDS, {"Xprop": (0, 0.03), "Kprop": (0, 0.03)}))
    found.append(Explanation(NORMAL, _PART_ODDS, {"buoyancy": (0, 0.001)}))
    for sensor in ("velocity", "rates"):
        turns = {f"{sensor} turn {axis}": (0.0, 3 * DEGREE) for axis in "xyz"}
        found.append(Explanation(NORMAL, _SENSOR_ODDS, turns))
    return found


def _rivals() -> list[Explanation]:
    found = [Explanation(OVER_GROUND, _SENSOR_ODDS, dict.fromkeys(CURRENT, (0.0, 0.2)))]
    for count in (3, 4):
        for blades in itertools.combinations(BLADE_NUMBERS, count):
            losses = {f"blade {blade} loss": (0.55, 0.2) for blade in blades}
            found.append(Explanation(MANY_BLADES, _MANY_BLADES_ODDS / 5, losses, 0.15))
    found.append(Explanation(MANY_BLADES, _MANY_BLADES_ODDS, {"blade_lift": (-0.5, 0.15)}, 0.25))
    anything = {f"blade {blade} loss": (0.3, 0.4) for blade in BLADE_NUMBERS}
    anything |= {f"blade {blade} offset": (0.0, 5 * DEGREE) for blade in BLADE_NUMBERS}
    found.append(Explanation(MANY_BLADES, _MANY_BLADES_ODDS, anything))

    moments = dict.fromkeys(OUTSIDE_MOMENTS, (0.0, 8 * DEGREE))
    found.append(Explanation(OUTSIDE_FORCE, _OUTSIDE_ODDS, moments))
    for name, prior in moments.items():
        found.append(Explanation(OUTSIDE_FORCE, _OUTSIDE_ODDS, {name: prior}, 1.5 * DEGREE))
    found.append(Explanation(OUTSIDE_FORCE, _OUTSIDE_ODDS, {"buoyancy": (0.08, 0.02)}, 0.04))
    return found


EXPLANATIONS = (*_thrust_and_buoyancy(), *_sensor_faults(), *_harmless(), *_rivals())
