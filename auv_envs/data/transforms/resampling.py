"""The one step that puts channels, each with its own times, on a common clock.

A row depends only on the samples next to it. So a log gives the same rows whether it is taken
whole or in parts, as long as no row is taken before `Samples.settled_until`.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auv_envs.data.threads import threaded_map
from auv_envs.data.transforms.cadence import Cadence, cadence_of
from auv_envs.errors import InputError

MAX_ROWS = 10_000_000
_MOST_ROWS_PER_SAMPLE = 1000  # beyond which a log is nearly all hole
_PIECE_ROWS = 1 << 15
_ON_TIME = 0.02  # steps; a row this near to a sample takes its exact value
_SLOW_ON_TIME = 0.1  # of a slow sensor's own interval; the same for its samples
_COMMAND_LEAD = 0.25  # steps; a command stamped this soon after a row was sent with that row
_NEXT_SAMPLE = 1.5  # own intervals, within which no sample is missing
_LONGEST_BRIDGE = 3.5  # own intervals; a longer hole in time is missing data
_SLOWEST_INTERPOLATED = 2.0  # s; waiting for a slower sensor's next value would delay alarms


@dataclass(frozen=True, eq=False)
class Samples:
    """One channel, ready for the common clock.

    Args:
        times: Rising seconds.
        values: One for each time. NaN is an empty cell.
        cadence: Its timing. Where that has a `hold`, each reading counts once.
        period: The full turn of an angle.
        is_command: Whether a value stands until the next one.
    """

    times: np.ndarray
    values: np.ndarray
    cadence: Cadence
    period: float | None = None
    is_command: bool = False

    @functools.cached_property
    def readings(self) -> np.ndarray | None:
        """The positions of the values, without a logger's repeats of one reading. None is all.

        A value that stands longer than a reading does is kept in full, so that a freeze shows.
        """
        is_empty = np.isnan(self.values)
        if not (is_empty.any() or self.cadence.hold):
            return None
        known = np.flatnonzero(~is_empty)
        if not (self.cadence.hold and len(known)):
            return known
        starts = _run_starts(self.values[known])
        durations = np.diff(self.times[known[starts]], append=np.inf)
        stands_long = durations > _NEXT_SAMPLE * self.cadence.hold
        is_kept = np.repeat(stands_long, np.diff(starts, append=len(known)))
        is_kept[starts] = True
        return known[is_kept]

    def is_timed_like(self, other: "Samples") -> bool:
        """Whether two channels of a stream have their readings on the same rows."""
        if self.times is not other.times or self.cadence != other.cadence:
            return False
        if self.readings is None or other.readings is None:
            return self.readings is other.readings
        return np.array_equal(self.readings, other.readings)

    @functools.cached_property
    def reading_times(self) -> np.ndarray:
        return self.times if self.readings is None else self.times[self.readings]

    def positions(self, readings: np.ndarray) -> np.ndarray:
        return readings if self.readings is None else self.readings[readings]

    def is_too_slow_to_interpolate(self, step: float) -> bool:
        return self.cadence.interval > max(_SLOWEST_INTERPOLATED, 2 * step)

    def settled_until(self, step: float) -> float:
        """The time up to which samples that are yet to come cannot change a row."""
        now = float(self.times[-1])
        if self.is_command or self.is_too_slow_to_interpolate(step):
            return now - step
        if not (self.cadence.hold or math.isnan(self.values[-1])):
            return now
        known = np.flatnonzero(~np.isnan(self.values))
        if not len(known):
            return now - step
        last = float(self.times[known[-1]])
        if self.cadence.hold:
            last_reading = float(self.times[known[_run_starts(self.values[known])[-1]]])
            if now - last_reading <= _NEXT_SAMPLE * self.cadence.hold:
                return last_reading
        return last if now - last <= _LONGEST_BRIDGE * self.cadence.interval else now - step


class _Neighbours(NamedTuple):
    """For each row, the samples on either side, and the share of the later one (NaN in a gap)."""

    before: np.ndarray | slice
    after: np.ndarray | slice
    share: np.ndarray | None  # None if each row has a sample of its own


def rows_within(seconds: float, rate: float) -> int:
    """The number of rows from time 0 up to `seconds`."""
    return math.floor(seconds * rate + _ON_TIME) + 1


def check_length(rows: int, samples: int, seconds: float, rate: float) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"spans {seconds:g} s, which at {rate:g} Hz is past the limit of "
            f"{MAX_ROWS:,} rows; split it"
        )
    if rows > _MOST_ROWS_PER_SAMPLE * samples:
        raise InputError(f"spans {seconds:g} s with only {samples} rows; split it at its holes")


class CommonClock:
    """Even times, at which one channel after another gets its values.

    Commands are held. Measurements are interpolated between samples that follow one another,
    and across a short hole in time. An empty cell or a longer hole stays a gap.

    Args:
        first: The first row. Row 0 is at time 0.
        end: The row after the last.
        rate: Rows a second.
    """

    def __init__(self, first: int, end: int, rate: float) -> None:
        self.times = np.arange(first, end) / rate
        self._step = 1 / rate
        # Taking a long log in pieces keeps the working arrays small.
        starts = range(0, end - first, _PIECE_ROWS)
        self._pieces = [slice(start, start + _PIECE_ROWS) for start in starts]
        self._placed: list[tuple[Samples, list[_Neighbours]]] = []  # the latest, to share

    def values_of(self, channels: Iterable[Samples], count: int) -> np.ndarray:
        """The (count, rows) values of that many channels."""
        rows = np.empty((count, len(self.times)))
        placed = (
            (channel, self._place(channel), row)
            for channel, row in zip(channels, rows, strict=True)
        )
        each = threaded_map if len(self._pieces) > 1 else map
        for _ in each(lambda job: self._fill(*job), placed):
            pass
        return rows

    def _fill(self, channel: Samples, neighbours: list[_Neighbours], row: np.ndarray) -> None:
        if not len(channel.reading_times):
            row[:] = np.nan
            return
        for index, piece in enumerate(self._pieces):
            if neighbours:
                row[piece] = _interpolated(channel, neighbours[index])
            else:
                row[piece] = _held(channel, self.times[piece], self._step)

    def _place(self, channel: Samples) -> list[_Neighbours]:
        """The neighbours for each piece. A channel that is held or empty needs none."""
        is_held = channel.is_command or channel.is_too_slow_to_interpolate(self._step)
        if is_held or not len(channel.reading_times):
            return []
        for other, neighbours in self._placed:
            if channel.is_timed_like(other):
                return neighbours
        neighbours = [_neighbours(channel, self.times[piece], self._step) for piece in self._pieces]
        self._placed = [*self._placed[-1:], (channel, neighbours)]
        return neighbours


def resample(
    log: np.ndarray, times: np.ndarray, rate: float, periods: Sequence[float | None]
) -> np.ndarray:
    """A (channels, steps) log of measurements at rising `times` from 0, at `rate`."""
    channels = []
    for values, period in zip(log, periods, strict=True):
        channels.append(Samples(times, values, cadence_of(times, values), period))
    clock = CommonClock(0, rows_within(times[-1], rate), rate)
    return clock.values_of(channels, len(log)).astype(log.dtype, copy=False)


def _held(channel: Samples, clock: np.ndarray, step: float) -> np.ndarray:
    lead = _COMMAND_LEAD if channel.is_command else 0.5
    latest = np.searchsorted(channel.reading_times, clock + lead * step, "right") - 1
    is_valid = latest >= 0
    if not channel.is_command:
        age = clock - channel.reading_times[latest]
        is_valid &= age <= _NEXT_SAMPLE * channel.cadence.interval
    return np.where(is_valid, channel.values[channel.positions(latest)], np.nan)


def _run_starts(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.r_[True, values[1:] != values[:-1]])


def _neighbours(channel: Samples, clock: np.ndarray, step: float) -> _Neighbours:
    times = channel.reading_times
    first = int(np.searchsorted(times, clock[0] - _ON_TIME * step))
    own = times[first : first + len(clock)]
    if len(own) == len(clock) and np.abs(own - clock).max() <= _ON_TIME * step:
        rows = slice(first, first + len(clock))
        exact = rows if channel.readings is None else channel.readings[rows]
        return _Neighbours(exact, exact, None)
    last = np.searchsorted(times, clock[-1])
    following = first + np.searchsorted(times[first:last], clock)
    before = np.maximum(following - 1, 0)
    after = np.minimum(following, len(times) - 1)
    since = np.abs(clock - times[before])
    until = np.abs(times[after] - clock)
    span = times[after] - times[before]
    before, after = channel.positions(before), channel.positions(after)

    interval = channel.cadence.hold or channel.cadence.interval
    lost_no_cell = (after - before == 1) | channel.cadence.skips_rows
    longest = np.where(lost_no_cell, _LONGEST_BRIDGE, _NEXT_SAMPLE) * interval
    is_bridged = (span > 0) & (span <= longest)
    share = np.divide(since, span, out=np.full(len(clock), np.nan), where=is_bridged)

    on_time = _ON_TIME * step
    if interval > _NEXT_SAMPLE * step:
        on_time = min(_SLOW_ON_TIME * interval, step / 2)
    # Beside a gap the nearest row takes the sample, which would otherwise be lost.
    takes_sample = np.minimum(since, until) <= np.where(is_bridged, on_time, step / 2)
    share[takes_sample] = 0
    return _Neighbours(np.where(takes_sample & (until < since), after, before), after, share)


def _interpolated(channel: Samples, neighbours: _Neighbours) -> np.ndarray:
    earlier = channel.values[neighbours.before]
    if neighbours.share is None:
        return earlier
    later = channel.values[neighbours.after]
    change = later - earlier
    values = neighbours.share * change
    values += earlier
    if period := channel.period:
        wraps = np.flatnonzero((np.abs(change) > period / 2) & (neighbours.share > 0))
        short_way = (change[wraps] + period / 2) % period - period / 2
        angles = earlier[wraps] + neighbours.share[wraps] * short_way
        least = np.where(np.minimum(earlier[wraps], later[wraps]) < 0, -period / 2, 0)
        values[wraps] = (angles - least) % period + least
    return values
