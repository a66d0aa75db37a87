"""What the channels of an array mean."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS, RESIDUALS
from auv_envs.vehicle.description import RATE, Vehicle


@dataclass(frozen=True)
class Schema:
    channels: tuple[str, ...]
    rate: float | None = None  # Hz; None takes rows as they come
    angles: tuple[str, ...] = ()  # the channels that wrap
    degrees: bool = False
    vehicle: Vehicle | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", tuple(self.channels))
        object.__setattr__(self, "angles", tuple(self.angles))
        self.indices(self.angles)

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
        return xrudder_schema(self.vehicle) if self.vehicle and self.is_residuals else self

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "vehicle": self.vehicle and self.vehicle.to_dict()}

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Schema":
        return Schema(**{**fields, "vehicle": fields["vehicle"] and Vehicle(fields["vehicle"])})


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
