"""A vehicle's coefficients, blades, sensors and gains, read from TOML and checked."""

import functools
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from auv_envs.errors import InputError
from auv_envs.text import read_text
from auv_envs.vehicle.columns import MEASURED, SENSORS

REMUS_100 = Path(__file__).with_name("remus100.toml")
RATE = 20.0  # Hz, of the simulator and its logs
DT = 1 / RATE
BLADES = 4
GRAVITY = 9.81  # m/s²
MAX_DELAY = 0.5  # s, of a sensor
MAX_MISALIGNMENT_DEG = 10.0  # up to which a turn counts as small

_POSITIVE = (
    "mass weight buoyancy zg Ixx Iyy Izz Xprop limit_deg rate_limit_deg blade_lift arm radius "
    "pitch_limit_deg command_limit_deg velocity_gain attitude_gain boundary rpm min_throttle "
    "blind_seconds depth_noise tilt_noise_deg heading_noise_deg velocity_noise rates_noise_deg "
    "gust gust_seconds"
).split()
LINEAR_DRAG_OF = {"Xuu": "Xu", "Yvv": "Yv", "Zww": "Zw", "Kpp": "Kp", "Mqq": "Mq", "Nrr": "Nr"}
# The least and the most that a key may be, by the last word of its name.
_RANGES = {
    "hz": (0.01, RATE),
    "delay": (0.0, MAX_DELAY),
    "lag": (0.0, 30.0),
    "share": (0.0, 0.95),
    "misalignment": (-MAX_MISALIGNMENT_DEG, MAX_MISALIGNMENT_DEG),
}

# The keys of format 1. Any later key is optional, so that users' files and runs keep loading.
_REQUIRED = frozenset(
    "mass weight buoyancy zg Ixx Iyy Izz Xudot Yvdot Zwdot Yrdot Zqdot Kpdot Mqdot Nrdot Xuu "
    "Yvv Zww Yrr Zqq Mww Nvv Kpp Mqq Nrr Yuv Zuw Yur Zuq Muw Nuv Muq Nur Xwq Xvr Ywp Zvp Xqq "
    "Xrr Ypq Zrp Mvp Nwp Mrp Npq Xprop Kprop mounting_deg limit_deg rate_limit_deg blade_lift "
    "blade_drag arm radius depth_kp depth_ki depth_band pitch_limit_deg pitch_kp pitch_kd "
    "heading_kp heading_ki heading_kd heading_band_deg command_limit_deg velocity_gain "
    "attitude_gain boundary".split()
)


def _read(path: str | Path) -> dict[str, Any]:
    return tomllib.loads(read_text(Path(path)))


# The shipped example doubles as the list of keys, and gives the optional ones their defaults.
_DEFAULT_TABLES = _read(REMUS_100)
_TABLE_OF = {key: table for table, values in _DEFAULT_TABLES.items() for key in values}
_DEFAULTS = {key: _DEFAULT_TABLES[table][key] for key, table in _TABLE_OF.items()}

# What kernels read: every key, with angles in radians and no `_deg`, and what follows from them.
COEFFICIENTS = np.dtype(
    [(key.removesuffix("_deg"), "f8", np.shape(value)) for key, value in _DEFAULTS.items()]
    + [
        ("sin_mounting", "f8", BLADES),
        ("cos_mounting", "f8", BLADES),
        ("inverse_mass", "f8", (6, 6)),
        ("allocation", "f8", (BLADES, 2)),  # blade angles per unit of rudder and of stern plane
        ("noise", "f8", len(MEASURED)),
        ("hz", "f8", len(SENSORS)),
        ("delay", "f8", len(SENSORS)),
        ("has_ideal_sensors", "i8"),  # they differ from the truth by their noise alone
    ],
    align=True,
)


class Vehicle:
    """A checked, unchanging vehicle description.

    Args:
        tables: The contents of a vehicle file, as `tomllib` or `to_dict` gives them.

    Attributes:
        record: The `COEFFICIENTS` record that kernels read.

    >>> round(Vehicle.load().cruise_speed, 3)
    1.544
    >>> Vehicle.load().replace(mass=-1)
    Traceback (most recent call last):
    auv_envs.errors.InputError: mass must be positive, not -1
    """

    def __init__(self, tables: Mapping[str, Any]) -> None:
        _check_keys(tables)
        self._values = {}
        for key, table in _TABLE_OF.items():
            self._values[key] = _checked(key, tables.get(table, {}).get(key, _DEFAULTS[key]))
        self.record = unchecked_record(self._values)
        _check_whole(self.record)

    @staticmethod
    def load(source: "Vehicle | str | Path | None" = None) -> "Vehicle":
        """Read a vehicle.

        Args:
            source: A TOML file. None gives REMUS 100, and a vehicle gives itself.
        """
        if source is None:
            return _remus()
        if isinstance(source, Vehicle):
            return source
        try:
            return Vehicle(_read(source))
        except (OSError, ValueError) as error:
            raise InputError(f"{source}: {getattr(error, 'strerror', error)}") from error

    def replace(self, **values: Any) -> "Vehicle":
        """A copy with some keys changed.

        Args:
            **values: The new values, under the keys of the vehicle file.
        """
        tables = self.to_dict()
        for key, value in values.items():
            tables[_TABLE_OF.get(key, "body")][key] = value
        return Vehicle(tables)

    def rounded(self, digits: int = 5) -> "Vehicle":
        """A copy whose numbers have so many significant `digits`, for a file that people read."""
        to_digits = np.vectorize(lambda number: float(f"{number:.{digits}g}"))
        numbers = {key: value for key, value in self._values.items() if not isinstance(value, bool)}
        return self.replace(**{key: to_digits(value).tolist() for key, value in numbers.items()})

    def to_dict(self) -> dict[str, Any]:
        """The tables of the vehicle's file."""
        tables: dict[str, Any] = {table: {} for table in _DEFAULT_TABLES}
        for key, value in self._values.items():
            tables[_TABLE_OF[key]][key] = list(value) if isinstance(value, tuple) else value
        return tables

    def save(self, path: str | Path, comment: str = "", overwrite: bool = False) -> None:
        """Write the vehicle's file.

        Args:
            path: The TOML file to write.
            comment: Text for the top of the file.
            overwrite: Whether to replace a file that is already there.
        """
        heading = "".join(f"# {line}".rstrip() + "\n" for line in comment.splitlines())
        try:
            with Path(path).open("w" if overwrite else "x", encoding="utf-8") as file:
                file.write(f"{heading}\n{tomli_w.dumps(self.to_dict())}".lstrip())
        except FileExistsError:
            raise InputError(f"{path} already exists; name another file, or overwrite it") from None

    @property
    def values(self) -> dict[str, Any]:
        """Every key of the file with its value, whatever its table."""
        return dict(self._values)

    @property
    def cruise_speed(self) -> float:
        """The speed through the water at the file's rpm, in m/s."""
        from auv_envs.vehicle.dynamics import steady_speed  # reading a vehicle needs no Numba

        return float(steady_speed(self.record, 1.0))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vehicle) and self._values == other._values

    def __hash__(self) -> int:
        return hash(tuple(self._values.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vehicle, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"<Vehicle of {self.record.mass:g} kg>"


@functools.cache
def _remus() -> Vehicle:
    return Vehicle(_DEFAULT_TABLES)


def _check_keys(tables: Mapping[str, Any]) -> None:
    for table, values in tables.items():
        if table not in _DEFAULT_TABLES or not isinstance(values, Mapping):
            raise InputError(f"unknown key {table}; keys go under [{'], ['.join(_DEFAULT_TABLES)}]")
        for key in values:
            if _TABLE_OF.get(key) != table:
                raise InputError(f"unknown key {key} in [{table}]")
    for key, table in _TABLE_OF.items():
        if key in _REQUIRED and key not in tables.get(table, {}):
            raise InputError(f"missing key {key} in [{table}]")


def _checked(key: str, value: Any) -> bool | float | tuple[float, ...]:
    """The value, if it has the type of the key's default and lies in the key's range."""
    default = _DEFAULTS[key]
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise InputError(f"{key} must be true or false, not {value!r}")
        return value
    if isinstance(default, list):
        if not isinstance(value, list | tuple) or len(value) != len(default):
            raise InputError(f"{key} must list {len(default)} numbers")
        return tuple(_number(key, item) for item in value)
    return _number(key, value)


def _number(key: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{key} must be a finite number, not {value!r}")
    if key in _POSITIVE and value <= 0:
        raise InputError(f"{key} must be positive, not {value}")
    last_word = key.removesuffix("_deg").rpartition("_")[2]
    least, most = _RANGES.get(last_word, (-math.inf, math.inf))
    if not least <= value <= most:
        raise InputError(f"{key} must be {least:g} to {most:g}, not {value}")
    return float(value)


def _check_whole(c: Any) -> None:
    """Refuse values that cannot hold together."""
    for quadratic, linear in LINEAR_DRAG_OF.items():
        if c[linear] > 0:
            raise InputError(f"{linear} is a drag and must not be positive, not {c[linear]:g}")
        if c[quadratic] > 0 or c[quadratic] == c[linear] == 0:
            raise InputError(f"{quadratic} is a drag and must be negative, not {c[quadratic]:g}")
    if c.Xun > 0:
        raise InputError(f"thrust falls with speed, so Xun must not be positive, not {c.Xun:g}")
    if c.max_throttle < c.min_throttle:
        raise InputError("max_throttle must be at least min_throttle")
    if abs(c.weight / c.mass - GRAVITY) > 0.2:
        raise InputError(f"mass {c.mass:g} kg cannot have weight {c.weight:g} N; change both")
    if abs(c.Kprop) >= c.zg * c.weight:
        raise InputError("Kprop would roll the vehicle over; it must be below zg × weight")
    if max(c.velocity_gain, c.attitude_gain) * DT >= c.boundary:
        raise InputError(f"velocity_gain and attitude_gain must be below {RATE:g} × boundary")
    if np.linalg.matrix_rank(_blade_effects(c), tol=1e-6) < 3:
        raise InputError("with these gains, mounting_deg cannot steer yaw, pitch and roll apart")
    values, vectors = np.linalg.eigh(_mass_matrix(c))
    if values[0] <= 0:
        worst = "Xudot Yvdot Zwdot Kpdot Mqdot Nrdot".split()[np.abs(vectors[:, 0]).argmax()]
        raise InputError(
            f"the mass matrix is not positive definite; check {worst}, Yrdot, Zqdot and zg"
        )


def unchecked_record(values: Mapping[str, Any]) -> Any:
    """The `COEFFICIENTS` record of `Vehicle.values`, for a search that may leave the ranges."""
    record = np.zeros(1, COEFFICIENTS)
    for key, value in values.items():
        record[key.removesuffix("_deg")] = np.radians(value) if key.endswith("_deg") else value
    c: Any = record.view(np.recarray)[0]
    c.sin_mounting = np.sin(c.mounting)
    c.cos_mounting = np.cos(c.mounting)
    c.inverse_mass = np.linalg.pinv(_mass_matrix(c), hermitian=True)
    c.allocation = np.linalg.pinv(_blade_effects(c))[:, :2]

    attitude_noise = [c.tilt_noise, c.tilt_noise, c.heading_noise]
    c.noise = [c.depth_noise, *attitude_noise, *[c.velocity_noise] * 3, *[c.rates_noise] * 3]
    c.hz = [values[f"{sensor}_hz"] for sensor in SENSORS]
    c.delay = [values[f"{sensor}_delay"] for sensor in SENSORS]
    flaws = [key for key in _DEFAULT_TABLES["sensors"] if "noise" not in key]
    c.has_ideal_sensors = all(np.array_equal(values[key], _DEFAULTS[key]) for key in flaws)
    return c


def _blade_effects(c: Any) -> np.ndarray:
    """The equivalent rudder, stern plane and roll of each blade; a pair of fins is one unit."""
    return np.stack([-c.sin_mounting / 2, -c.cos_mounting / 2, np.ones(BLADES)]) * c.gain


def _mass_matrix(c: Any) -> np.ndarray:
    rigid = np.array([c.mass, c.mass, c.mass, c.Ixx, c.Iyy, c.Izz])
    mass = np.diag(rigid - [c.Xudot, c.Yvdot, c.Zwdot, c.Kpdot, c.Mqdot, c.Nrdot])
    mass[0, 4] = mass[4, 0] = c.mass * c.zg
    mass[1, 3] = mass[3, 1] = -c.mass * c.zg
    mass[1, 5] = mass[5, 1] = -c.Yrdot
    mass[2, 4] = mass[4, 2] = -c.Zqdot
    return mass
