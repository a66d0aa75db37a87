"""The units that logs are written in, and their sizes in the units that models use."""

import math
from typing import NamedTuple

DEGREE = math.pi / 180  # rad
REVOLUTION = 2 * math.pi  # rad

# For each unit that models use, the size of other units in it. A key lists the spellings of one
# unit, and its first is the one that messages show.
_SIZES = {
    "rad": {
        "rad radian radians": 1.0,
        "deg ° degree degrees degheading": DEGREE,
        "cdeg": DEGREE / 100,
        "mrad": 1e-3,
    },
    "rad/s": {
        "rad/s rad/sec rads-1": 1.0,
        "deg/s °/s dps deg/sec degree/s degrees/s degrees/second": DEGREE,
        "cdeg/s": DEGREE / 100,
        "mrad/s": 1e-3,
    },
    "m": {
        "m meter meters metre metres": 1.0,
        "cm": 0.01,
        "mm": 0.001,
        "ft foot feet": 0.3048,
    },
    "m/s": {
        "m/s m/sec mps ms-1": 1.0,
        "cm/s cms-1": 0.01,
        "mm/s mms-1": 0.001,
        "kn kt kts knot knots": 1852 / 3600,
        "km/h": 1 / 3.6,
        "ft/s": 0.3048,
    },
    "rpm": {
        "rpm rev/min 1/min": 1.0,
        "rev/s rps hz": 60.0,
        "rad/s rad/sec": 60 / REVOLUTION,
    },
    "Pa": {
        "Pa": 1.0,
        "hPa mbar": 100.0,
        "kPa": 1e3,
        "dbar decibar": 1e4,
        "bar": 1e5,
        "MPa": 1e6,
        "psi": 6894.757,
    },
}


class Conversion(NamedTuple):
    """A logged value times `factor` is in the unit `to`."""

    to: str
    factor: float


def conversion_of(unit: str, *targets: str) -> Conversion | None:
    """The way from `unit` to the first of `targets` that measures the same, if one does.

    >>> conversion_of("mm s-1", "m", "m/s")
    Conversion(to='m/s', factor=0.001)
    """
    spelling = unit.replace(" ", "").lower()
    for target in targets:
        for spellings, factor in _SIZES[target].items():
            if spelling in spellings.lower().split():
                return Conversion(target, factor)
    return None


def units_for(*targets: str) -> list[str]:
    """The usual spelling of every unit that converts to one of `targets`."""
    return [spellings.split()[0] for target in targets for spellings in _SIZES[target]]
