"""The values that sensors and loggers write in place of a reading."""

from collections.abc import Sequence

import numpy as np

_NINES = (99, 99.9, 99.99, 99.999, 999, 999.25, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99)
_LONG_NINES = (99_999, 99_999.9, 999_999, 9_999_999)
_INTEGER_LIMITS = (32.767, 32.768, 327.67, 327.68, 3276.7, 3276.8, 32_767, 32_768, 65_535)
_WELL_KNOWN = np.array([*_NINES, *_LONG_NINES, *_INTEGER_LIMITS, 2**31, 2**32])  # of either sign
_LEAST_FILL = 32.0
_BEYOND_ANY_READING = 1e30  # NetCDF writes 9.97e36, and others the largest float
_PRECISION = 2e-7  # of a value that was stored in 32 bits


def fill_values_in(values: np.ndarray) -> list[float]:
    """The well-known fill values that stand far from every other value of a channel.

    >>> fill_values_in(np.array([1.5, -32.768, 1.4])), fill_values_in(np.array([-30, -32.768]))
    ([-32.768], [])
    """
    suspects: list[float] = []
    others = values
    while len(others):
        least, most = float(np.fmin.reduce(others)), float(np.fmax.reduce(others))
        ends = {end for end in (least, most) if _is_well_known(end)}
        if not ends:
            return [fill for fill in suspects if max(least - fill, fill - most) > abs(fill) / 2]
        suspects += sorted(ends)
        others = others[~np.isin(others, list(ends)) & ~np.isnan(others)]
        others = others[np.abs(others) < _BEYOND_ANY_READING]
    # With nothing else to go by, a percentage may well stand at 99.
    return [fill for fill in suspects if not 0 < fill < 1000]


def is_fill(values: np.ndarray, fills: Sequence[float]) -> np.ndarray:
    found = np.abs(values) >= _BEYOND_ANY_READING
    for fill in fills:
        if abs(fill) < _BEYOND_ANY_READING:
            found |= np.abs(values - fill) <= _PRECISION * abs(fill)
    return found


def may_be_fill(values: np.ndarray) -> np.ndarray:
    """A quick test that no well-known fill value fails."""
    return np.abs(values) >= _LEAST_FILL


def _is_well_known(value: float) -> bool:
    size = abs(value)
    return size >= _BEYOND_ANY_READING or np.abs(size / _WELL_KNOWN - 1).min() <= _PRECISION
