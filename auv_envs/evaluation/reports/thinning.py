"""Drawing a long series with few points, so that no spike is lost."""

import numpy as np


def thinned(
    times: np.ndarray, values: np.ndarray, bins: int, period: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value in each of `bins` stretches of time. NaN breaks the line.

    Args:
        times: In rising order.
        values: One for each time. A stretch with nothing but NaN gives NaN.
        bins: About the width of the drawing, in pixels. A short series is kept whole.
        period: The full turn of an angle, whose line is broken where it wraps.
    """
    if len(times) <= 4 * bins:
        wraps = np.flatnonzero(np.abs(np.diff(values)) > (period or np.inf) / 2) + 1
        return np.insert(times, wraps, times[wraps]), np.insert(values, wraps, np.nan)
    edges = np.linspace(times[0], times[-1], bins, endpoint=False)
    firsts = np.unique(np.searchsorted(times, edges))
    lasts = np.append(firsts[1:], len(times)) - 1
    lows = np.fmin.reduceat(values, firsts)
    highs = np.fmax.reduceat(values, firsts)
    is_falling = values[lasts] < values[firsts]
    pairs = np.column_stack([np.where(is_falling, highs, lows), np.where(is_falling, lows, highs)])
    return np.column_stack([times[firsts], times[lasts]]).ravel(), pairs.ravel()
