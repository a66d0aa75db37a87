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
    """Sensor and water conditions. The defaults are those of `xrudder-sea`."""

    noise: float = 1.0  # multiplies every sensor's standard deviation
    current: float = 0.3  # m/s, the most that the steady current reaches
    gust: float = 0.03  # m/s, standard deviation of each horizontal component
    gust_seconds: float = 30.0  # correlation time
    mismatch: float = 0.1  # largest relative error of each uncertain coefficient
    buoyancy: float = 1.0  # true buoyancy over the vehicle's nominal one
    dropout: float = 0.0  # share of the time that each sensor holds its last value
    dropout_seconds: float = 1.0  # mean length of a dropout

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = DT if name.endswith("_seconds") else 0
            below = 1 if name in ("mismatch", "dropout") else math.inf
            if not least <= value < below:
                raise InputError(f"{name} must be at least {least} and below {below}, not {value}")

    @staticmethod
    def of(sea: "Sea | Mapping[str, float]") -> "Sea":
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
