"""Bringing rows to an even rate."""

from collections.abc import Sequence

import numpy as np

from auv_envs.data.transforms.gaps import values_at
from auv_envs.errors import InputError

MAX_ROWS = 10_000_000
_HOLE = 3.5  # usual intervals; anything longer is missing data


def rate_of(times: np.ndarray) -> float:
    steps = np.diff(times)
    return float(f"{1 / np.median(steps[steps > 0]):.4g}")


def resample(
    log: np.ndarray, times: np.ndarray, rate: float, periods: Sequence[float | None]
) -> np.ndarray:
    """The log at `rate`. Gaps stay gaps, and a hole in time becomes one."""
    own_rate = rate_of(times)
    if not 0.1 <= own_rate / rate <= 100:
        raise InputError(
            f"its times mean {own_rate:g} Hz, too far from the {rate:g} Hz needed; "
            "give time in seconds"
        )
    positions = times * rate
    if positions[-1] > min(MAX_ROWS, 1000 * len(times)):
        jump = np.diff(times).argmax()
        raise InputError(f"spans {times[-1]:g} s, with a jump after {times[jump]:g} s; split it")
    grid = np.arange(int(positions[-1] + 0.02) + 1)
    after = np.searchsorted(positions, grid - 0.02).clip(max=len(times) - 1)
    result = log[:, after]
    between = np.abs(positions[after] - grid) > 0.02  # other rows keep their exact values
    if between.any():
        after = after[between]
        hole = times[after] - times[after - 1] > _HOLE / own_rate
        for values, period, out in zip(log, periods, result, strict=True):
            known = ~np.isnan(values)
            if known.any():
                bridged = values_at(grid[between], positions[known], values[known], period)
                out[between] = np.where(hole | ~known[after] | ~known[after - 1], np.nan, bridged)
    return result
