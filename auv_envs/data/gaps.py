"""Making gaps, and bridging them in time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from auv_envs.data.cases import Collection, as_collection, same_form
from auv_envs.errors import InputError


def remove_at_random(
    X: Any, rate: float, channels: Sequence[int] | None = None, seed: int = 0
) -> Collection:
    """A copy in which each case has lost `rate` of its cells in `channels` (default: all)."""
    if not 0 <= rate < 1:
        raise InputError(f"the missing rate must be at least 0 and below 1, not {rate}")
    cases, generator = as_collection(X), np.random.default_rng(seed)
    chosen = list(range(len(cases[0])) if channels is None else channels)

    def with_gaps(case: np.ndarray) -> np.ndarray:
        case, cells = case.copy(), case[chosen].ravel()
        # Rounded at random, so that the rate holds on average for cases of a few cells too.
        count = int(rate * cells.size + generator.random())
        cells[generator.choice(cells.size, count, replace=False)] = np.nan
        case[chosen] = cells.reshape(len(chosen), -1)
        return case

    return same_form(map(with_gaps, cases), cases)


def interpolate(case: np.ndarray, periods: Sequence[float | None] | None = None) -> np.ndarray:
    """Fill a (channels, steps) case linearly, angles the short way round. Empty channels stay so.

    >>> interpolate(np.array([[170.0, np.nan, np.nan, -160.0]]), periods=[360.0])
    array([[ 170., -180., -170., -160.]])
    """
    missing = np.isnan(case)
    if not missing.any():
        return case
    filled = case.copy()
    for channel in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        gaps, known = np.flatnonzero(missing[channel]), np.flatnonzero(~missing[channel])
        period = periods[int(channel)] if periods else None
        filled[channel, gaps] = values_at(gaps, known, case[channel, known], period)
    return filled


def values_at(
    wanted: np.ndarray, times: np.ndarray, values: np.ndarray, period: float | None
) -> np.ndarray:
    """Linear interpolation that keeps an angle in the range that its log uses."""
    unwrapped = values if period is None else np.unwrap(values, period=period)
    result = np.interp(wanted, times, unwrapped)
    if period is None or np.array_equal(unwrapped, values):
        return result
    least = 0 if values.min() >= 0 else -period / 2
    return (result - least) % period + least
