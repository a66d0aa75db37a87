"""How often a sensor gives a value, told from its samples."""

from dataclasses import dataclass

import numpy as np

_MOST_INTERVALS = 20_000  # that a statistic is taken over
_STEADY_RATIO = 1.6  # of long intervals to short ones; 4 Hz in rows of 10 Hz gives 1.5
_SLOWER = 1.3  # times the rows' interval, from which a sensor is slower than its table
_HOLE = 3.5  # times the median step
_LEAST_CHANGES = 4  # from which held values are recognised


@dataclass(frozen=True)
class Cadence:
    """The timing of one channel.

    Args:
        interval: The usual seconds between its samples, or 0 if it has fewer than two.
        skips_rows: Whether its empty cells are rows of other sensors, rather than lost values.
        hold: The seconds for which the logger repeats each reading, or 0 if it does not.
    """

    interval: float
    skips_rows: bool = False
    hold: float = 0.0


def usual_interval(times: np.ndarray) -> float:
    """The mean of the steps between rising times, holes aside. It is 0 if time never moves."""
    steps = _steps(times)
    steps = steps[steps > 0]
    if not len(steps):
        return 0.0
    median = np.median(steps)
    distances = np.abs(steps / median - 1)
    if np.mean(distances < 0.1) < 0.4:  # stamps jitter so much that a long step is no lost sample
        return float(steps[steps <= _HOLE * median].mean())
    # A mean is exact where stamps are rounded, as with 30 Hz in hundredths of a second.
    return float(steps[distances <= 0.6].mean())


def cadence_of(
    times: np.ndarray,
    values: np.ndarray,
    may_be_held: bool = False,
    row_interval: float | None = None,
) -> Cadence:
    """The cadence of one channel.

    Args:
        times: Rising seconds.
        values: One for each time. NaN is an empty cell.
        may_be_held: Whether to look for readings that the logger repeats.
        row_interval: `usual_interval(times)`, if it is at hand.
    """
    is_known = ~np.isnan(values)
    skips_rows = False
    if is_known.all():
        interval = row_interval or usual_interval(times)
    else:
        row_steps = _steps(times)
        if _is_steady(row_steps) and not _is_steady(_steps(times[is_known])):
            return Cadence(row_interval or usual_interval(times))  # an even table that lost cells
        times, values = times[is_known], values[is_known]
        interval = usual_interval(times)
        skips_rows = interval > 0 and interval > _SLOWER * float(np.median(row_steps))
    return Cadence(interval, skips_rows, _hold_of(times, values, interval) if may_be_held else 0.0)


def rounded_rate(rate: float) -> float:
    """A measured rate without the digits that jitter gave it.

    >>> rounded_rate(9.987), rounded_rate(12.5)
    (10.0, 12.5)
    """
    candidates = (float(f"{rate:.2g}"), 1 / float(f"{1 / rate:.1g}"))
    nearest = min(candidates, key=lambda candidate: abs(rate / candidate - 1))
    return nearest if abs(rate / nearest - 1) < 0.01 else float(f"{rate:.4g}")


def _steps(times: np.ndarray) -> np.ndarray:
    if len(times) <= _MOST_INTERVALS:
        return np.diff(times)
    # A regular choice could fall in step with sensors that take turns.
    starts = np.random.default_rng(0).integers(len(times) - 1, size=_MOST_INTERVALS)
    return times[starts + 1] - times[starts]


def _is_steady(steps: np.ndarray) -> bool:
    if len(steps) < 2:
        return False
    ordered = np.sort(steps)
    outer = int(0.15 * len(ordered))
    return bool(0 < ordered[-1 - outer] <= _STEADY_RATIO * ordered[outer])


def _hold_of(times: np.ndarray, values: np.ndarray, interval: float) -> float:
    """A held sensor changes at a steady pace, unlike a coarse one or one that freezes."""
    is_new = values[1:] != values[:-1]
    if not _LEAST_CHANGES <= np.count_nonzero(is_new) < len(values) / _SLOWER:
        return 0.0
    changes = times[1:][is_new]
    hold = usual_interval(changes)
    return hold if hold > _SLOWER * interval and _is_steady(_steps(changes)) else 0.0
