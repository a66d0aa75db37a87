"""What the vehicle meets that its observer does not know about."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.errors import InputError
from auv_envs.vehicle.description import DT


@dataclass(frozen=True)
class Sea:
    """Sensor and water conditions. The defaults are those of `xrudder-sea`.

    Args:
        noise: Multiplies every sensor's standard deviation.
        current: The most that the steady current reaches, in m/s.
        gust: The standard deviation of each horizontal component of the gusts, in m/s.
        gust_seconds: Their correlation time.
        mismatch: The largest relative error of each uncertain coefficient.
        buoyancy: The true buoyancy over the vehicle's nominal one.
        dropout: The share of the time in which each sensor holds its last value.
        dropout_seconds: The mean length of a dropout.
    """

    noise: float = 1.0
    current: float = 0.3
    gust: float = 0.03
    gust_seconds: float = 30.0
    mismatch: float = 0.1
    buoyancy: float = 1.0
    dropout: float = 0.0
    dropout_seconds: float = 1.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = DT if name.endswith("_seconds") else 0
            below = 1 if name in ("mismatch", "dropout") else math.inf
            if not least <= value < below:
                raise InputError(f"{name} must be at least {least} and below {below}, not {value}")

    @staticmethod
    def of(sea: "Sea | Mapping[str, float]") -> "Sea":
        """A sea from itself or from a dictionary of its arguments."""
        try:
            return sea if isinstance(sea, Sea) else Sea(**sea)
        except TypeError as error:
            raise InputError(f"{sea!r} is not a sea: {error}") from error

    @property
    def record(self) -> Record:
        return np.array([astuple(self)], CONDITIONS)[0]


CONDITIONS = np.dtype([(field.name, "f8") for field in fields(Sea)], align=True)
AT_SEA = Sea()
CALM = Sea(noise=0, current=0, gust=0, mismatch=0)
SHIFTED = Sea(noise=2, mismatch=0.2, buoyancy=306 / 299)
