"""The level, slope, spread and roughness of each series, over nested intervals of a dive."""

import functools

import numpy as np

from classifiers.interval_ridge.series import Series

# As shares of the dive: halves down to eighths, then finer ones at the ends, where a vehicle
# answers its first commands and where it has settled.
_EVEN = [(i / 2**depth, (i + 1) / 2**depth) for depth in range(4) for i in range(2**depth)]
_ENDS = [(0, 1 / 64), (0, 1 / 32), (1 / 32, 1 / 16), (0, 1 / 16), (1 / 16, 1 / 8), (15 / 16, 1)]
_SPANS = np.array(_EVEN + _ENDS)
_OPENING = len(_EVEN)  # the index of the first, shortest span
_LAGS = (1, 2, 4, 8, 16)  # rows

WHOLE = (0, 1)
# The span of each of a series' features, in the order of `interval_features`.
FEATURE_SPANS = np.vstack([_SPANS, _SPANS, _SPANS, _EVEN, [WHOLE] * (2 * len(_LAGS) - 1)])


def rows_of(spans: np.ndarray, steps: int, fixed_length: int) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the end of each span, as shares of `fixed_length` unless that is 0."""
    length = fixed_length or steps
    first = (spans[:, 0] * length).astype(int).clip(max=steps - 1)
    end = np.where(spans[:, 1] == 1, steps, np.ceil(spans[:, 1] * length).astype(int))
    return first, end.clip(first + 1, steps)


@functools.lru_cache(maxsize=16)
def _span_weights(steps: int, fixed_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Two (steps, spans) matrices, which turn a series into its sums and into its slopes."""
    first, end = rows_of(_SPANS, steps, fixed_length)
    row = np.arange(steps)[:, None]
    is_inside = (first <= row) & (row < end)
    offsets = np.where(is_inside, row - (first + end - 1) / 2, 0)
    squares = (offsets**2).sum(axis=0)
    slopes = offsets / np.where(squares > 0, squares, np.nan)
    return is_inside.astype(np.float32), slopes.astype(np.float32)


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis of values that are at least 0, or NaN for a gap."""
    ones = np.ones(values.shape[-1], np.float32)
    means = values @ ones / len(ones)
    if not np.isnan(means).any():
        return means
    return np.fmax(values, 0) @ ones / ((values >= 0) @ ones)


def interval_features(series: Series, floor: np.ndarray, fixed_length: int) -> np.ndarray:
    """An array (dives, series, features), with NaN for those that the gaps leave open.

    Args:
        series: A batch of dives.
        floor: Is added to a spread before its logarithm is taken, as (series, 1).
        fixed_length: As for `rows_of`.
    """
    observed = series.observed
    sums, slopes = _span_weights(observed.shape[2], fixed_length)
    rows = sums.sum(axis=0)
    means = series.bridged @ sums / rows

    # Levels come from the bridged series. Spreads do not, as bridging smooths them away.
    if observed is series.bridged:
        seen, counts = observed, rows
    else:
        is_known = ~np.isnan(observed)
        seen, counts = np.where(is_known, observed, 0), is_known @ sums
    squares = np.square(seen) @ sums - (seen @ sums) ** 2 / counts
    spreads = np.sqrt(squares.clip(0) / np.where(counts > 1, counts - 1, np.nan))

    changes = [mean_of_known(np.abs(observed[..., lag:] - observed[..., :-lag])) for lag in _LAGS]
    roughness = np.log(np.stack(changes, axis=2) + floor)
    features = [
        means + series.level,
        series.bridged @ slopes,
        np.log(spreads + floor),
        means[..., :_OPENING] - means[..., _OPENING, None],
        roughness,
        np.diff(roughness),
    ]
    return np.concatenate(features, axis=2, dtype=np.float32)
