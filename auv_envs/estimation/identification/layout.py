"""What the arrays that a vehicle is fitted to hold, and whether that is enough."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from auv_envs.vehicle.columns import SERVOS

LEAST_RATE = 1.0  # Hz
_LEAST_BLADE_SPREAD = 0.1  # the sine of the angle between two blades that steer differently


@dataclass(frozen=True)
class Blade:
    """One of the four blades of a vehicle file.

    Args:
        channel: The channel that moves it, or None if the vehicle has no such blade.
        mounting_deg: Its angle around the hull, from starboard towards the keel.
    """

    channel: str | None
    mounting_deg: float


@dataclass(frozen=True)
class LogLayout:
    """The meaning of (channels, steps) arrays in SI units, radians and FRD axes.

    Args:
        channels: The role of each row: `depth`, `roll`, `pitch`, `yaw`, `u`, `v`, `w`, `p`, `q`,
            `r`, `rpm` or `delta1` to `delta4`. Rows with other names are not used.
        rate: Steps a second.
        mounting_deg: Each blade channel's angle around the hull, from starboard towards the keel.
        sensor_hz: How often a channel has a new reading, if less often than `rate`.
        commands: The channels that are commands, not measured angles or speeds.
        over_ground: Whether `u`, `v` and `w` are over the ground, not through the water.
    """

    channels: tuple[str, ...]
    rate: float
    mounting_deg: Mapping[str, float]
    sensor_hz: Mapping[str, float] = field(default_factory=dict)
    commands: tuple[str, ...] = ()
    over_ground: bool = True

    def hz(self, channel: str) -> float:
        """How often the arrays hold a new reading of `channel`."""
        return min(self.sensor_hz.get(channel, self.rate), self.rate)

    def obstacle(self) -> str | None:
        """Why no vehicle can be fitted to such arrays, whatever their values; None if one can."""
        blade_channels = [name for name in self.channels if name.startswith("delta")]
        if not blade_channels:
            return "no channel is a blade; give the roles delta1 to delta4 in a sensors file"
        for name in blade_channels:
            if name not in SERVOS:
                return f"a vehicle has at most four blades, delta1 to delta4, so no {name}"
            if name not in self.mounting_deg:
                return f"{name} has no mounting_deg in the sensors file"
        angles = np.radians([self.mounting_deg[name] for name in blade_channels])
        if np.abs(np.sin(angles - angles[0])).max() < _LEAST_BLADE_SPREAD:
            return "the blades' mounting_deg lie on one line, so they steer only pitch or only yaw"
        if "pitch" not in self.channels:
            return "no channel has the role pitch"
        if "yaw" not in self.channels and "r" not in self.channels:
            return "no channel has the role yaw or r"
        if self.rate < LEAST_RATE:
            return (
                f"the logs have {self.rate:g} rows a second, and at least {LEAST_RATE:g} is needed"
            )
        return None

    @property
    def blades(self) -> list[Blade]:
        """The four blades. Of only two channels, each moves a pair of opposite blades."""
        given = [Blade(name, self.mounting_deg[name]) for name in SERVOS if name in self.channels]
        partners = iter(given)
        blades = []
        for name in SERVOS:
            if name in self.channels:
                blades.append(Blade(name, self.mounting_deg[name]))
            elif len(given) == 2:
                partner = next(partners)
                blades.append(Blade(partner.channel, (partner.mounting_deg + 180) % 360))
            else:
                blades.append(Blade(None, 0.0))
        return blades
