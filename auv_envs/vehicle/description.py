"""A vehicle's coefficients, blades and gains, read from TOML and checked."""

import copy
import functools
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.errors import InputError
from auv_envs.text import read_text

REMUS_100 = Path(__file__).with_name("remus100.toml")
RATE = 20.0  # Hz, of the simulator and its logs
DT = 1 / RATE
BLADES = 4

_POSITIVE = (
    "mass weight buoyancy zg Ixx Iyy Izz Xprop limit rate_limit blade_lift arm radius "
    "pitch_limit command_limit velocity_gain attitude_gain boundary"
).split()
_NEGATIVE = "Xuu Yvv Zww Kpp Mqq Nrr".split()


def _read(path: str | Path) -> dict[str, Any]:
    return tomllib.loads(read_text(Path(path)))


# The keys of format 1. Any later key is optional, so that users' files and runs keep loading.
_REQUIRED = (
    "mass weight buoyancy zg Ixx Iyy Izz Xudot Yvdot Zwdot Yrdot Zqdot Kpdot Mqdot Nrdot Xuu "
    "Yvv Zww Yrr Zqq Mww Nvv Kpp Mqq Nrr Yuv Zuw Yur Zuq Muw Nuv Muq Nur Xwq Xvr Ywp Zvp Xqq "
    "Xrr Ypq Zrp Mvp Nwp Mrp Npq Xprop Kprop mounting_deg limit_deg rate_limit_deg blade_lift "
    "blade_drag arm radius depth_kp depth_ki depth_band pitch_limit_deg pitch_kp pitch_kd "
    "heading_kp heading_ki heading_kd heading_band_deg command_limit_deg velocity_gain "
    "attitude_gain boundary "
).split()
# The shipped example doubles as the list of keys, and gives the optional ones their defaults.
_DEFAULTS = _read(REMUS_100)
_KEYS = {table: tuple(values) for table, values in _DEFAULTS.items()}
_SCALARS = [key for keys in _KEYS.values() for key in keys if key != "mounting_deg"]

COEFFICIENTS = np.dtype(
    [(key.removesuffix("_deg"), "f8") for key in _SCALARS]
    + [
        ("sin_mounting", "f8", BLADES),
        ("cos_mounting", "f8", BLADES),
        ("inverse_mass", "f8", (6, 6)),
        ("allocation", "f8", (BLADES, 2)),  # blade angles per unit of rudder and of stern plane
    ],
    align=True,
)


class Vehicle:
    """A checked, unchanging vehicle description.

    >>> round(Vehicle.load().cruise_speed, 3)
    1.544
    >>> Vehicle.load().replace(mass=-1)
    Traceback (most recent call last):
    auv_envs.errors.InputError: mass must be positive, not -1
    """

    def __init__(self, tables: Mapping[str, Any]) -> None:
        _check_keys(tables)
        whole = {name: {**table, **tables.get(name, {})} for name, table in _DEFAULTS.items()}
        self._tables = copy.deepcopy(whole)
        self.record = _coefficients(whole)

    @staticmethod
    def load(source: "Vehicle | str | Path | None" = None) -> "Vehicle":
        """Read a TOML file. None gives REMUS 100, and a vehicle gives itself."""
        if source is None:
            return _remus()
        if isinstance(source, Vehicle):
            return source
        try:
            return Vehicle(_read(source))
        except (OSError, ValueError) as error:
            raise InputError(f"{source}: {getattr(error, 'strerror', error)}") from error

    def replace(self, **values: float | list[float]) -> "Vehicle":
        """A copy with some keys changed."""
        tables = self.to_dict()
        for key, value in values.items():
            table = next((table for table, keys in _KEYS.items() if key in keys), "body")
            tables[table][key] = value
        return Vehicle(tables)

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._tables)

    @property
    def cruise_speed(self) -> float:
        return math.sqrt(self.record.Xprop / -self.record.Xuu)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vehicle) and self._tables == other._tables

    def __hash__(self) -> int:
        return hash(tuple(self.record[key.removesuffix("_deg")] for key in _SCALARS))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vehicle, (self._tables,)

    def __repr__(self) -> str:
        return f"<Vehicle of {self.record.mass:g} kg>"


@functools.cache
def _remus() -> Vehicle:
    return Vehicle(_read(REMUS_100))


def _check_keys(tables: Mapping[str, Any]) -> None:
    for table, values in tables.items():
        if table not in _KEYS or not isinstance(values, Mapping):
            raise InputError(f"unknown key {table}; keys go under [{'], ['.join(_KEYS)}]")
        for key in values:
            if key not in _KEYS[table]:
                raise InputError(f"unknown key {key} in [{table}]")
    for table, keys in _KEYS.items():
        for key in keys:
            if key in _REQUIRED and key not in tables.get(table, {}):
                raise InputError(f"missing key {key} in [{table}]")


def _number(key: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{key} must be a finite number, not {value!r}")
    name = key.removesuffix("_deg")
    if name in _POSITIVE and value <= 0:
        raise InputError(f"{key} must be positive, not {value}")
    if name in _NEGATIVE and value >= 0:
        raise InputError(f"{key} is a drag and must be negative, not {value}")
    return math.radians(value) if key != name else float(value)


def _coefficients(tables: Mapping[str, Any]) -> Any:
    values = {key: value for table in tables.values() for key, value in table.items()}
    c: Any = np.zeros(1, COEFFICIENTS).view(np.recarray)[0]
    for key in _SCALARS:
        c[key.removesuffix("_deg")] = _number(key, values[key])
    if abs(c.weight / c.mass - 9.81) > 0.2:
        raise InputError(f"mass {c.mass:g} kg cannot have weight {c.weight:g} N; change both")
    if abs(c.Kprop) >= c.zg * c.weight:
        raise InputError("Kprop would roll the vehicle over; it must be below zg × weight")
    if max(c.velocity_gain, c.attitude_gain) * DT >= c.boundary:
        raise InputError(f"velocity_gain and attitude_gain must be below {RATE:g} × boundary")
    c.inverse_mass = np.linalg.inv(_mass_matrix(c))

    mounting = values["mounting_deg"]
    if not isinstance(mounting, list | tuple) or len(mounting) != BLADES:
        raise InputError(f"mounting_deg must list {BLADES} angles")
    gamma = [_number("mounting_deg", angle) for angle in mounting]
    c.sin_mounting, c.cos_mounting = np.sin(gamma), np.cos(gamma)
    # Equivalent rudder, stern plane and roll that each blade gives; a pair of fins is one unit.
    effect = np.stack([-c.sin_mounting / 2, -c.cos_mounting / 2, np.ones(BLADES)])
    if np.linalg.matrix_rank(effect, tol=1e-6) < 3:
        raise InputError("mounting_deg cannot steer yaw, pitch and roll apart")
    c.allocation = np.linalg.pinv(effect)[:, :2]
    return c


def _mass_matrix(c: Any) -> np.ndarray:
    rigid = np.array([c.mass, c.mass, c.mass, c.Ixx, c.Iyy, c.Izz])
    mass = np.diag(rigid - [c.Xudot, c.Yvdot, c.Zwdot, c.Kpdot, c.Mqdot, c.Nrdot])
    mass[0, 4] = mass[4, 0] = c.mass * c.zg
    mass[1, 3] = mass[3, 1] = -c.mass * c.zg
    mass[1, 5] = mass[5, 1] = -c.Yrdot
    mass[2, 4] = mass[4, 2] = -c.Zqdot
    values, vectors = np.linalg.eigh(mass)
    if values[0] <= 0:
        worst = "Xudot Yvdot Zwdot Kpdot Mqdot Nrdot".split()[np.abs(vectors[:, 0]).argmax()]
        raise InputError(
            f"the mass matrix is not positive definite; check {worst}, Yrdot, Zqdot and zg"
        )
    return mass
