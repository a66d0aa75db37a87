"""What the channels of an array mean."""

import functools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS, RESIDUALS, SERVOS
from auv_envs.vehicle.description import RATE, Vehicle

_NORMAL_WORDS = "normal healthy nominal ok good baseline none nofault faultfree".split()
_TILT_WORDS = {"roll", "pitch", "phi", "theta", "heel"}
_ANGLE_WORDS = {"deg", "rad", "°", "angle", "degrees"}
ATTITUDE = ("roll", "pitch", "yaw")
MAX_CHANNELS = 300  # that a model is trained on; the cost of some grows with the square


def is_normal(label: Any) -> bool:
    return "".join(filter(str.isalnum, str(label).lower())) in _NORMAL_WORDS


def check_channel_count(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(
            f"{count} channels are past the limit of {MAX_CHANNELS}; "
            "choose among them with --channels or a sensors file"
        )


def is_tilt(name: str) -> bool:
    """Whether an angle is taken against gravity, so that its level means something."""
    column = name.lower().rpartition(".")[2]
    words = set(re.findall(r"[^\s_()\[\]]+", column))
    return bool(words & _TILT_WORDS) and words <= _TILT_WORDS | _ANGLE_WORDS


@dataclass(frozen=True)
class Channel:
    """What is known of one channel, and how to get it from a log.

    Args:
        role: What it is to the vehicle, such as "roll", "u", "rpm" or "delta1".
        unit: The unit of its values in an array, which is after `scale` and `offset`.
        source: Its name in the logs, if that is not the channel's own.
        command: Whether it was sent to an actuator or a controller, rather than measured.
        over: For a velocity, "water" or "ground".
        mounting_deg: For a blade, its angle around the hull, from starboard towards the keel.
        rate: How often the sensor gives a new value, in Hz. None is the schema's rate.
        scale: The array holds `scale * logged + offset`.
        offset: See `scale`.
        delay: The seconds by which its stamps lag the moment of measuring.
        fill: Logged values that mean "no reading", besides the well-known ones.
    """

    role: str | None = None
    unit: str | None = None
    source: str | None = None
    command: bool = False
    over: str | None = None
    mounting_deg: float | None = None
    rate: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    delay: float = 0.0
    fill: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "fill", tuple(self.fill))


_UNDESCRIBED = Channel()
_XRUDDER_CHANNELS = {
    "depth": Channel("depth", "m"),
    **{name: Channel(name, "rad") for name in (*ATTITUDE, *SERVOS)},
    **{name: Channel(name, "m/s", over="water") for name in ("u", "v", "w")},
    **{name: Channel(name, "rad/s") for name in ("p", "q", "r")},
}


@dataclass(frozen=True)
class Dialect:
    """How a user's logs differ: `columns` pairs our names with theirs, and the channels in
    `degrees` are converted to radians."""

    columns: tuple[tuple[str, str], ...] = ()
    degrees: tuple[str, ...] = ()

    @staticmethod
    def of(
        columns: Mapping[str, str] | Iterable[Any] | None = None,
        degrees: str | Iterable[str] | None = None,
    ) -> "Dialect":
        names = (degrees,) if isinstance(degrees, str) else tuple(degrees or ())
        return Dialect(tuple(dict(columns or {}).items()), names)


PLAIN = Dialect()


@dataclass(frozen=True)
class Schema:
    """The channels of a dive's array, and how they are read from a log.

    Args:
        channels: The name of each row of the array.
        rate: Steps a second. None takes a log's rows as they come.
        angles: The channels that wrap at a full turn.
        degrees: Whether those angles are in degrees, rather than radians.
        vehicle: The vehicle whose physics explains the channels, if one is known.
        dialect: The column names and degrees that the user declared.
        details: What else is known of a channel, by its name. Read it with `channel`.
        clocks: The columns that hold the time, where their names do not tell.
    """

    channels: tuple[str, ...]
    rate: float | None = None
    angles: tuple[str, ...] = ()
    degrees: bool = False
    vehicle: Vehicle | None = None
    dialect: Dialect = field(default=PLAIN, compare=False)
    details: Mapping[str, Channel] = field(default_factory=dict, compare=False, repr=False)
    clocks: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", tuple(self.channels))
        object.__setattr__(self, "angles", tuple(self.angles))
        if len(set(self.channels)) < len(self.channels):
            raise InputError(f"a channel is named twice among {', '.join(self.channels)}")
        self.indices(self.angles)

    def channel(self, name: str) -> Channel:
        """What is known of a channel. Those of an X-rudder log have their names as roles."""
        if name in self.details:
            return self.details[name]
        if self.vehicle is not None:
            return _XRUDDER_CHANNELS.get(name, _UNDESCRIBED)
        return _UNDESCRIBED

    def source_of(self, name: str) -> str:
        """The name that a channel has in the logs."""
        return dict(self.dialect.columns).get(name) or self.channel(name).source or name

    @property
    def clock_names(self) -> tuple[str, ...]:
        """The columns that the user named as clocks."""
        named = dict(self.dialect.columns).get("time")
        return (named,) if named else self.clocks

    def with_sensors(self, sensors: Mapping[str, Channel], clocks: Iterable[str] = ()) -> "Schema":
        """The same schema, for logs that a sensors file describes.

        Channels that the file does not list are read as before.
        """
        logged = self.logged.channels
        if not any(name in logged for name in sensors):
            raise InputError(f"the sensors file lists none of the channels {', '.join(logged)}")
        details = dict(self.details)
        for name, channel in sensors.items():
            if name not in logged:
                continue
            if self.degrees and channel.unit in ("rad", "rad/s"):
                raise InputError(
                    f"this run keeps {name} in degrees; train it again with the sensors file"
                )
            details[name] = replace(channel, rate=channel.rate or self.channel(name).rate)
        columns = tuple(pair for pair in self.dialect.columns if pair[0] not in sensors)
        degrees = tuple(name for name in self.dialect.degrees if name not in sensors)
        return replace(
            self, details=details, dialect=Dialect(columns, degrees), clocks=tuple(clocks)
        )

    def with_dialect(self, dialect: Dialect) -> "Schema":
        """The same schema, for logs in that dialect. Degrees may be `all` or `none`."""
        logged, degrees = self.logged, dialect.degrees
        if degrees == ("all",):
            degrees = logged.angles
            if logged.is_xrudder_log:
                degrees += ("p", "q", "r", *SERVOS)
        if self.degrees or degrees == ("none",):
            degrees = ()
        ours = {theirs: name for name, theirs in dialect.columns}
        degrees = tuple(
            name if name in logged.channels else ours.get(name, name) for name in degrees
        )
        logged.indices([*degrees, *(name for name in ours.values() if name != "time")])
        return replace(self, dialect=Dialect(dialect.columns, degrees))

    @functools.cached_property
    def factors(self) -> np.ndarray:
        """Per channel, from the logs' unit to the schema's."""
        scales = [self.channel(name).scale for name in self.channels]
        return np.where(np.isin(self.channels, self.dialect.degrees), math.pi / 180, scales)

    def indices(self, names: Iterable[str]) -> list[int]:
        try:
            position = {name: index for index, name in enumerate(self.channels)}
            return [position[name] for name in names]
        except KeyError as error:
            raise InputError(f"no channel {error}; there are {', '.join(self.channels)}") from None

    @functools.cached_property
    def periods(self) -> list[float | None]:
        """Per channel: the full turn of an angle, or None."""
        turn = 360.0 if self.degrees else 2 * math.pi
        return [turn if name in self.angles else None for name in self.channels]

    @property
    def is_xrudder_log(self) -> bool:
        """Whether the observer can run on these channels."""
        return self.vehicle is not None and set(COLUMNS) <= set(self.channels)

    @property
    def is_residuals(self) -> bool:
        return self.vehicle is not None and self.channels == RESIDUALS

    @property
    def logged(self) -> "Schema":
        """The schema of the log files behind these channels."""
        if self.vehicle and self.is_residuals:
            return replace(self, channels=COLUMNS, rate=RATE, angles=ATTITUDE)
        return self

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("channels", "rate", "angles", "degrees")}
        return {
            **plain,
            "vehicle": self.vehicle and self.vehicle.to_dict(),
            "dialect": asdict(self.dialect),
            "details": {name: asdict(channel) for name, channel in self.details.items()},
            "clocks": self.clocks,
        }

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Schema":
        details = fields.get("details", {})  # format 1 has none
        return Schema(
            fields["channels"],
            fields["rate"],
            fields["angles"],
            fields["degrees"],
            fields["vehicle"] and Vehicle(fields["vehicle"]),
            Dialect.of(**fields["dialect"]),
            {name: Channel(**channel) for name, channel in details.items()},
            tuple(fields.get("clocks", ())),
        )


def xrudder_schema(vehicle: Vehicle) -> Schema:
    return Schema(COLUMNS, RATE, ATTITUDE, vehicle=vehicle)


def residual_schema(vehicle: Vehicle) -> Schema:
    return Schema(RESIDUALS, RATE, vehicle=vehicle)


# Haizhe's time, pwm and voltage columns are left out: they give the label or the day away.
HAIZHE = Schema(
    channels=tuple("depth press roll pitch yaw a_x a_y a_z w_row w_pitch w_yaw".split()),
    rate=20.0,
    angles=ATTITUDE,
    degrees=True,
)
