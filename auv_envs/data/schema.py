"""What the channels of an array mean."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS, RESIDUALS, SERVOS
from auv_envs.vehicle.description import RATE, Vehicle


def is_normal(label: Any) -> bool:
    words = "normal healthy nominal ok good baseline none nofault faultfree"
    return "".join(filter(str.isalnum, str(label).lower())) in words.split()


def is_tilt(name: str) -> bool:
    """Whether an angle is taken against gravity, so that its level means something."""
    words = name.lower().replace("(", " ").replace("[", " ").replace("_", " ").split()
    tilts, units = (
        {"roll", "pitch", "phi", "theta", "heel"},
        {"deg", "rad", "°", "angle", "degrees"},
    )
    return any(word in tilts for word in words) and {w.strip(")]") for w in words} <= tilts | units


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

    def name_of(self, channel: str) -> str:
        return dict(self.columns).get(channel, channel)


PLAIN = Dialect()


@dataclass(frozen=True)
class Schema:
    channels: tuple[str, ...]
    rate: float | None = None  # Hz; None takes rows as they come
    angles: tuple[str, ...] = ()  # the channels that wrap
    degrees: bool = False
    vehicle: Vehicle | None = None
    dialect: Dialect = field(default=PLAIN, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", tuple(self.channels))
        object.__setattr__(self, "angles", tuple(self.angles))
        if len(set(self.channels)) < len(self.channels):
            raise InputError(f"a channel is named twice among {', '.join(self.channels)}")
        self.indices(self.angles)

    def with_dialect(self, dialect: Dialect) -> "Schema":
        """The same schema, for logs in that dialect. Degrees may be `all` or `none`."""
        logged, degrees = self.logged, dialect.degrees
        if degrees == ("all",):
            degrees = logged.angles + ("p", "q", "r", *SERVOS) * logged.is_xrudder_log
        degrees = () if self.degrees or degrees == ("none",) else degrees
        ours = {theirs: name for name, theirs in dialect.columns}
        degrees = tuple(
            name if name in logged.channels else ours.get(name, name) for name in degrees
        )
        logged.indices([*degrees, *(name for name in ours.values() if name != "time")])
        return replace(self, dialect=Dialect(dialect.columns, degrees))

    @functools.cached_property
    def factors(self) -> np.ndarray:
        """Per channel, from the dialect's unit to the schema's."""
        return np.where(np.isin(self.channels, self.dialect.degrees), math.pi / 180, 1.0)

    def indices(self, names: Iterable[str]) -> list[int]:
        try:
            position = {name: index for index, name in enumerate(self.channels)}
            return [position[name] for name in names]
        except KeyError as error:
            raise InputError(f"no channel {error}; there are {', '.join(self.channels)}") from None

    @property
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
            return replace(xrudder_schema(self.vehicle), dialect=self.dialect)
        return self

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("channels", "rate", "angles", "degrees")}
        vehicle = self.vehicle and self.vehicle.to_dict()
        return {**plain, "vehicle": vehicle, "dialect": asdict(self.dialect)}

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Schema":
        vehicle = fields["vehicle"] and Vehicle(fields["vehicle"])
        return Schema(**{**fields, "vehicle": vehicle, "dialect": Dialect.of(**fields["dialect"])})


def xrudder_schema(vehicle: Vehicle) -> Schema:
    return Schema(COLUMNS, RATE, ("roll", "pitch", "yaw"), vehicle=vehicle)


def residual_schema(vehicle: Vehicle) -> Schema:
    return Schema(RESIDUALS, RATE, vehicle=vehicle)


# Haizhe's time, pwm and voltage columns are left out: they give the label or the day away.
HAIZHE = Schema(
    channels=tuple("depth press roll pitch yaw a_x a_y a_z w_row w_pitch w_yaw".split()),
    rate=20.0,
    angles=("roll", "pitch", "yaw"),
    degrees=True,
)
