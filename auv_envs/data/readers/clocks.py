"""The ways in which a column of numbers or text can tell the time."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from auv_envs.data.transforms.stamps import DAY, HOUR, mean_step

_FRACTIONS = {1.0: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}
_EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103
_YEAR_2000 = 946_684_800  # s
_LONGEST_STEP = 600.0  # s; slower stamps of an epoch's size count from boot in a finer unit
# By the count at the start of 1970, the counts of our time.
_SERIAL_DAYS = {
    25_569: (30_000, 75_000),  # Excel
    719_529: (724_000, 769_000),  # MATLAB
    2_440_587.5: (2_445_000, 2_490_000),  # Julian dates
}
_TICK = 1e-7  # s
_TICKS = {
    116_444_736e9: (1.2e17, 1.5e17),  # Windows file times
    621_355_968e9: (6.25e17, 6.6e17),  # .NET
}
_LONGEST_SERIAL_STEP = 4e-4  # days, which is 35 s; as seconds it would be 2,500 Hz
_SHORTEST_PLAIN_STEP = 2e-5  # s; no vehicle logs at 50 kHz, so smaller steps are days
_SAMPLE_ROWS = 50_000  # that tell the form of a clock
_PLAIN_STEP = 2.0  # s; nobody takes smaller steps for milliseconds
_LONGEST_PLAIN_STEP = 20.0  # s; larger steps are more often milliseconds than seconds


@dataclass(frozen=True)
class Clock:
    """How a log writes its times.

    Args:
        form: "count", "HHMMSS", "YYYYMMDDHHMMSS" or "text".
        unit: The seconds in one count.
        zero: The count at the start of 1970. Of digits, it is minus the century that they lack.
        period: The seconds after which it starts again, or 0 if it never does.
        utc_offset: The seconds by which its zone is ahead of UTC.
        date_order: What its dates begin with: "day", "month" or "year".
    """

    form: str = "count"
    unit: float = 1.0
    zero: float = 0.0
    period: float = 0
    utc_offset: float = 0.0
    date_order: str | None = None

    def seconds(self, numbers: np.ndarray) -> np.ndarray:
        """Numbers that are written as this clock writes them."""
        if (self.zero, self.unit) != (0, 1):
            numbers = (numbers - self.zero) * self.unit
        if self.form == "HHMMSS":
            return _time_of_day(numbers)
        if self.form == "YYYYMMDDHHMMSS":
            return _midnight(numbers // 1e6) + _time_of_day(numbers % 1e6)
        return numbers


_DIGIT_CLOCKS = (
    Clock("YYYYMMDDHHMMSS"),
    Clock("YYYYMMDDHHMMSS", unit=1e-3),  # followed by milliseconds
    Clock("YYYYMMDDHHMMSS", zero=-2e13),  # with two digits for the year
)


class Reading(NamedTuple):
    """A column as seconds, the clock that it was read as, and a sentence on any doubt."""

    seconds: np.ndarray
    clock: Clock
    note: str | None = None


def epoch_unit(count: float) -> float | None:
    """The unit in which a count from 1970 is a date of our time.

    >>> epoch_unit(1.7e12), epoch_unit(112e6)
    (0.001, None)
    """
    least, most = _EPOCH_SECONDS
    return next((unit for unit in _FRACTIONS if least < count * unit < most), None)


def serial_clock(number: float) -> Clock | None:
    """The clock that counts days, such as Excel's, if this is one of its dates in our time."""
    for zero, (least, most) in _SERIAL_DAYS.items():
        if least < number < most:
            return Clock(unit=DAY, zero=zero)
    return None


def read_numbers(
    numbers: np.ndarray, unit: float | None, rate: float | None, like: Clock | None = None
) -> Reading:
    """A column of numbers as a clock.

    Args:
        numbers: The column.
        unit: The seconds in one count, if the log states it.
        rate: The rate that the rows are expected at, which tells a unit that nothing else does.
        like: The clock of the same name in another stream of the dive.
    """
    known = numbers[:_SAMPLE_ROWS]
    known = known[~np.isnan(known)]
    if not len(known):
        return Reading(numbers, Clock())
    clock = _evident_clock(known, unit)
    note = None
    if clock is None and like is not None and like.form == "count":
        clock = like
    elif clock is None:
        step = mean_step(known)
        clock = Clock(unit=_likeliest_unit(step, rate))
        if clock.unit != 1 or step > _PLAIN_STEP:
            note = (
                f"The clock states no unit, and was read as {_FRACTIONS.get(clock.unit, 'days')}, "
                f"which gives {1 / (step * clock.unit):.3g} Hz; a name such as time_ms states it."
            )
    seconds = clock.seconds(numbers)
    if clock.form == "count":
        clock = replace(clock, period=_period_of(seconds, clock.unit))
    return Reading(unwrapped(seconds, clock.period), clock, note)


def read_text(cells: Any, like: Clock | None = None) -> Reading:
    """A column of dates or times of day as a clock."""
    from auv_envs.data.readers.dates import parse_dates  # which loads pandas

    dates = parse_dates(cells, like.date_order if like else None)
    clock = Clock("text", period=dates.period, date_order=dates.order)
    clock = replace(clock, utc_offset=dates.utc_offset or 0.0)
    return Reading(unwrapped(dates.seconds, dates.period), clock, dates.note)


def _evident_clock(known: np.ndarray, unit: float | None) -> Clock | None:
    """The clock that the stated unit, or else the size and the digits of the numbers, leave."""
    if unit is not None and unit != 1:
        return Clock(unit=unit)
    middle, step = float(np.median(known[:: len(known) // 1000 + 1])), mean_step(known)
    for zero, (least, most) in _TICKS.items():
        if least < middle < most:
            return Clock(unit=_TICK, zero=zero)
    if epoch := epoch_unit(middle):
        # Milliseconds from boot reach the seconds of the last century within days.
        is_recent = middle * epoch > _YEAR_2000 or unit is not None
        if step * epoch <= (_LONGEST_STEP if is_recent else _PLAIN_STEP):
            return Clock(unit=epoch)
    if unit is not None:
        return Clock()
    for clock in _DIGIT_CLOCKS:
        if middle > _EPOCH_SECONDS[1] and _are_date_digits((known - clock.zero) * clock.unit):
            return clock
    if (serial := serial_clock(middle)) and 0 < step < _LONGEST_SERIAL_STEP:
        return serial
    return Clock("HHMMSS", period=DAY) if _is_hhmmss(known) else None


def _are_date_digits(numbers: np.ndarray) -> bool:
    """Whether nearly all are YYYYMMDDHHMMSS, at a logger's pace. A stray stamp may be anything."""
    month, day = numbers // 1e8 % 100, numbers // 1e6 % 100
    is_date = (numbers > 1.97e13) & (numbers < 2.11e13) & (month <= 12) & (day <= 31)
    is_valid = is_date & _is_time_of_day(numbers % 1e6)
    return bool(is_valid.mean() > 0.9 and mean_step(numbers) < _LONGEST_STEP)


def _is_hhmmss(known: np.ndarray) -> bool:
    """Whether all could be times of day, and they repeat or skip from second 59 to 00."""
    if not _is_time_of_day(known).all():
        return False
    steps = np.diff(known)
    usual = float(np.median(steps)) if len(steps) else 0.0
    if usual == 0:
        return bool((known % 1 == 0).all())
    changes_minute = np.diff(known // 100) != 0
    across = np.diff(_time_of_day(known))[changes_minute] % DAY
    return usual <= 30 and bool((across <= 2 * usual).any())


def _is_time_of_day(numbers: np.ndarray) -> np.ndarray:
    return (numbers >= 0) & (numbers < 240_000) & (numbers % 10_000 < 6000) & (numbers % 100 < 60)


def _time_of_day(numbers: np.ndarray) -> np.ndarray:
    return HOUR * (numbers // 10_000) + 60 * (numbers // 100 % 100) + numbers % 100


def _midnight(dates: np.ndarray) -> np.ndarray:
    """YYYYMMDD as seconds from 1970."""
    whole = np.nan_to_num(dates).clip(0, 99_999_999).astype(np.int64)
    months = ((whole // 10_000 - 1970) * 12 + whole // 100 % 100 - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(np.int64) + whole % 100 - 1
    return np.where(np.isnan(dates), np.nan, days * DAY)


def _likeliest_unit(step: float, rate: float | None) -> float:
    if 0 < step < _SHORTEST_PLAIN_STEP:
        return DAY
    if step <= _PLAIN_STEP:
        return 1.0
    if rate is not None:
        return min(_FRACTIONS, key=lambda unit: abs(math.log(step * unit * rate)))
    if step < _LONGEST_PLAIN_STEP:
        return 1.0
    return next((unit for unit in _FRACTIONS if step * unit < _PLAIN_STEP), 1e-9)


def _period_of(seconds: np.ndarray, unit: float) -> float:
    """The day, the GPS week or the 32 bits after which a count is seen to start again, or 0."""
    falls = np.flatnonzero(seconds[1:] < seconds[:-1])
    for period in (DAY, 7 * DAY, 2**32 * unit):
        steps = seconds[falls + 1] + period - seconds[falls]
        if ((steps > 0) & (steps < _LONGEST_PLAIN_STEP)).any():
            return period
    return 0


def unwrapped(seconds: np.ndarray, period: float) -> np.ndarray:
    """A clock that starts again has done so where it falls by more than half its period."""
    if not period:
        return seconds
    known = np.flatnonzero(~np.isnan(seconds))
    steps = np.diff(seconds[known])
    # A rise by nearly a period is a row from before the turn that came late.
    turns = (steps < -period / 2).astype(int) - (steps > 0.99 * period)
    seconds = seconds.copy()
    seconds[known[1:]] += period * np.cumsum(turns)
    return seconds
