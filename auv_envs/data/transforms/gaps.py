"""Making gaps in dives, and bridging them in time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from auv_envs.data.cases import Collection, as_collection, same_form
from auv_envs.errors import InputError

_BURST = 20


def remove_at_random(
    X: Any,
    rate: float,
    channels: Sequence[int] | None = None,
    seed: int = 0,
    pattern: str = "cells",
) -> Collection:
    """A copy in which each case has lost some of its cells.

    Args:
        X: The cases, each a (channels, steps) array.
        rate: The share of the cells that is lost.
        channels: The positions of the channels that lose them. The default is all.
        seed: Fixes which cells are lost.
        pattern: They go as single "cells", whole "rows", or "bursts" of 20 rows of one channel.
    """
    if not 0 <= rate < 1:
        raise InputError(f"the missing rate must be at least 0 and below 1, not {rate}")
    if pattern not in ("cells", "rows", "bursts"):
        raise InputError(f"the pattern must be cells, rows or bursts, not {pattern!r}")
    cases, generator = as_collection(X), np.random.default_rng(seed)
    chosen = list(range(len(cases[0])) if channels is None else channels)
    length = _BURST if pattern == "bursts" else 1

    def with_gaps(case: np.ndarray) -> np.ndarray:
        case, steps = case.copy(), case.shape[1]
        lost = np.zeros((1 if pattern == "rows" else len(chosen), -(-steps // length)), bool)
        # Rounded at random, so that the rate holds on average for cases of a few cells too.
        count = int(rate * lost.size + generator.random())
        lost.flat[generator.choice(lost.size, count, replace=False)] = True
        if length > 1:
            lost = np.array(
                [np.roll(r, generator.integers(length)) for r in lost.repeat(length, 1)]
            )
        case[chosen] = np.where(lost[:, :steps], np.nan, case[chosen])
        return case

    return same_form(map(with_gaps, cases), cases)


def interpolate(case: np.ndarray, periods: Sequence[float | None] | None = None) -> np.ndarray:
    """Fill a case's gaps linearly, angles the short way round. Empty channels stay so.

    Args:
        case: A (channels, steps) array, with NaN for what is missing.
        periods: For each channel, the full turn of an angle, or None.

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
    smooth = values if period is None else np.unwrap(values, period=period)
    return wrapped_like(np.interp(wanted, times, smooth), values, period)


def unwrapped(case: np.ndarray, periods: Sequence[float | None] | None) -> np.ndarray:
    """A copy of a (channels, steps) case in which no angle jumps by a turn."""
    case = case.astype(np.float64)
    for values, period in zip(case, periods or (), strict=False):
        if period:
            known = ~np.isnan(values)
            values[known] = np.unwrap(values[known], period=period)
    return case


def wrapped_like(angles: np.ndarray, logged: np.ndarray, period: float | None) -> np.ndarray:
    """Angles in the range of the logged ones, if those ever wrap."""
    if period is None:
        return angles
    logged = logged[~np.isnan(logged)]
    if not (np.abs(np.diff(logged)) > period / 2).any():
        return angles
    least = 0 if logged.min() >= 0 else -period / 2
    return (angles - least) % period + least
