"""Choosing the column that is a table's clock."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from auv_envs.data.readers import clocks
from auv_envs.data.readers.clocks import Clock, Reading
from auv_envs.data.readers.column_names import column_key, unit_in, words_of
from auv_envs.data.readers.table import Table
from auv_envs.data.transforms.stamps import DAY, HOUR, mean_step
from auv_envs.errors import InputError

_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hours"], HOUR),
    "days": DAY,
}
_PLAIN_NAMES = "time timestamp datetime date t elapsed elapsedtime seconds secs".split()
_PLAIN_KEYS = [
    name + unit for name in _PLAIN_NAMES for unit in ("", *_UNITS) if len(name + unit) != 2
]
_TIME_WORDS = set("time timestamp stamp clock utc epoch datetime uptime elapsed".split())
_TIME_WORDS |= {"millis", "micros", "sec", "secs", "unixtime", "date"}
# These name a clock in some logs and something else in others.
_HINT_KEYS = set("t ts ms second zeit temps tiempo tempo tid".split())
_HINT_WORDS = set("seconds minutes hours tow itow sod jd mjd yearday".split())  # at a name's end
_SECOND_PARTS = {"nanosec": 1e-9, "nsec": 1e-9, "nsecs": 1e-9, "usec": 1e-6}
_OWN_STAMP = re.compile(
    r"(.*header)?stamp(secs?)?|timestampsample|(sensor|sample|device|measurement)time(stamp)?"
)
_SAME_CLOCK = 10.0  # s; a sensor's stamps that are further from the logger's count from elsewhere
_SHORTEST_STEP = 2e-4  # s; what rises more slowly is a duration, such as an echo's
_LEAST_TICKING = 0.3  # of the rows, on which a column with a doubtful name must rise
_SAMPLE_ROWS = 2000  # on which a column is seen to rise


class Naming(IntEnum):
    """How plainly a column's name says that it is the clock."""

    PLAIN = 0
    OWN_STAMP = 1
    TIME_WORD = 2
    HINT = 3
    NONE = 4


class Times(NamedTuple):
    """A table's clock: the name of its column, and each row's seconds."""

    column: str
    seconds: np.ndarray
    clock: Clock
    notes: list[str]


def naming_of(name: str) -> Naming:
    key = column_key(name)
    if key == "t" and name.lstrip().startswith("T"):  # as often a temperature
        return Naming.HINT
    if key in _PLAIN_KEYS:
        return Naming.PLAIN
    if _OWN_STAMP.fullmatch(key):
        return Naming.OWN_STAMP
    words = words_of(name)
    if _TIME_WORDS.intersection(words):
        return Naming.TIME_WORD
    if key in _HINT_KEYS or key.endswith("time") or _HINT_WORDS.intersection(words[-1:]):
        return Naming.HINT
    return Naming.HINT if unit_in(name) in _UNITS else Naming.NONE


def clocks_among(names: Sequence[str], weakest: Naming = Naming.TIME_WORD) -> list[int]:
    """The positions of the names that say time, the likeliest first."""

    def rank(position: int) -> tuple[int, int]:
        key = column_key(names[position])
        return naming_of(names[position]), _PLAIN_KEYS.index(key) if key in _PLAIN_KEYS else 0

    named = [position for position, name in enumerate(names) if naming_of(name) <= weakest]
    return sorted(named, key=rank)


def stated_unit(name: str, unit: str | None = None) -> float | None:
    """The seconds in one count, from a column's unit or the end of its name."""
    words = words_of(unit or "")[:1] or words_of(name)[1:][-1:]
    return _UNITS.get(words[0]) if words else None


def times_of(
    table: Table, declared: int | None, rate: float | None, like: Mapping[str, Clock]
) -> Times | None:
    """The seconds of each row, or None where no column tells them.

    Args:
        table: One stream.
        declared: The position of the column that the user named as the clock.
        rate: The rate that the rows are expected at, if any.
        like: The clocks of the dive's other streams, by the name of their column.
    """
    if declared is not None:
        name = table.names[declared]
        return _checked(table, declared, _read(table, declared, rate, like.get(name)))
    readings = {
        position: _read(table, position, rate, like.get(table.names[position]))
        for position in clocks_among(table.names)
    }
    sound = [position for position, reading in readings.items() if _rises(reading.seconds)]
    if not sound:
        for position, reading in readings.items():
            is_plain = naming_of(table.names[position]) == Naming.PLAIN
            if is_plain and (times := _checked(table, position, reading)):
                return times
        return _unnamed_times(table, rate, like)
    chosen = min(sound, key=lambda at: _flaws(table.names[at], readings[at], like))
    times = _checked(table, chosen, readings[chosen])
    if times is None:
        return None
    for position in sound:
        if position != chosen and _is_finer(table.names[position], readings[position], times):
            return times._replace(seconds=_aligned(readings[position].seconds, times.seconds))
    return times


def _flaws(name: str, reading: Reading, like: Mapping[str, Clock]) -> tuple[bool, bool, bool]:
    """What speaks against a rising column as the clock, the gravest first."""
    is_duration = mean_step(reading.seconds) < _SHORTEST_STEP or reading.clock == Clock(unit=DAY)
    is_cut_to_minutes = 0 < reading.clock.period < DAY  # by a spreadsheet
    return is_duration, is_cut_to_minutes, name not in like


def _unnamed_times(table: Table, rate: float | None, like: Mapping[str, Clock]) -> Times | None:
    """The first column that rises as only a clock does, where no name says time."""
    hinted = [at for at, name in enumerate(table.names) if naming_of(name) == Naming.HINT]
    for position in [*_dated_columns(table), *hinted]:
        name = table.names[position]
        reading = _read(table, position, rate, like.get(name))
        if not _rises(reading.seconds):
            continue
        if position in hinted and reading.clock.form == "count":
            if np.mean(np.diff(reading.seconds) > 0) < _LEAST_TICKING:
                continue
            if not reading.note:
                reading = reading._replace(note=f"The column {name} was taken as the clock.")
        return _checked(table, position, reading)
    return None


def _dated_columns(table: Table) -> Iterator[int]:
    """Columns under any name that start with a date or a count from 1970."""
    for position, column in enumerate(table.columns):
        if not isinstance(column, np.ndarray):
            if re.search(r"\d:\d\d:\d\d", str(column.iloc[0])):
                yield position
        elif column.dtype.kind == "M" or (
            (unit := clocks.epoch_unit(column[0])) and 0 < mean_step(column) * unit <= 60
        ):
            yield position


def _read(table: Table, position: int, rate: float | None, like: Clock | None) -> Reading:
    column, name = table.columns[position], table.names[position]
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return Reading((column - np.datetime64(0, "s")) / np.timedelta64(1, "s"), Clock("text"))
    keys = [column_key(other) for other in table.names]
    if not isinstance(column, np.ndarray) and not table.holds_numbers(position):
        reading = clocks.read_text(column, like)
        if reading.clock.period == DAY and "date" in keys and keys[position] != "date":
            date = table.columns[keys.index("date")]
            if not isinstance(date, np.ndarray) and ":" not in str(date.iloc[0]):
                return clocks.read_text(date + " " + column, like)
        return reading
    numbers = table.numbers(position, strict=False)
    if whole := _with_other_parts(table, keys[position], numbers):
        return whole
    return clocks.read_numbers(numbers, stated_unit(name, table.units[position]), rate, like)


def _with_other_parts(table: Table, key: str, seconds: np.ndarray) -> Reading | None:
    """A clock that is written in several columns, of which that under `key` has the seconds."""
    positions = {column_key(name): at for at, name in enumerate(table.names)}

    def part(name: str) -> np.ndarray | None:
        is_there = name in positions and table.holds_numbers(positions[name])
        return table.numbers(positions[name], strict=False) if is_there else None

    match = re.fullmatch(r"(.*)sec(s|onds?)?", key)
    if not match:
        return None
    for suffix, unit in _SECOND_PARTS.items():
        if (fraction := part(match[1] + suffix)) is not None:
            return Reading(seconds + fraction * unit, Clock())
    hours, minutes = part("hour"), part("minute")
    if match[1] or hours is None or minutes is None:
        return None
    of_day = HOUR * hours + 60 * minutes + seconds
    return Reading(clocks.unwrapped(of_day, DAY), Clock(period=DAY))


def _rises(seconds: np.ndarray) -> bool:
    steps = np.diff(seconds[:: len(seconds) // _SAMPLE_ROWS + 1])
    if not len(steps):
        return False
    # A coarse sensor mostly stands still too, but it falls about as often as it rises.
    return bool(np.mean(steps >= 0) >= 0.8 and np.sum(steps > 0) > 2 * np.sum(steps < 0))


def _is_finer(name: str, other: Reading, times: Times) -> bool:
    """Whether a second clock keeps the same pace, and is nearer to the moment of measuring."""
    if (
        not 0.8 * mean_step(times.seconds)
        < mean_step(other.seconds)
        < 1.25 * mean_step(times.seconds)
    ):
        return False
    ticks = int(np.count_nonzero(np.diff(times.seconds)))
    other_ticks = int(np.count_nonzero(np.diff(other.seconds)))
    if naming_of(name) == Naming.OWN_STAMP:
        return other_ticks > 0.9 * ticks
    return other_ticks > 1.25 * ticks


def _aligned(own: np.ndarray, logger: np.ndarray) -> np.ndarray:
    """A sensor's stamps on the logger's clock, which the other streams share."""
    delays = logger - own
    delays = delays[~np.isnan(delays)]
    offset = float(np.median(delays)) if len(delays) else 0.0
    return own + offset if abs(offset) > _SAME_CLOCK else own


def _checked(table: Table, position: int, reading: Reading) -> Times | None:
    name = table.names[position]
    if (count := table.names.count(name)) > 1:
        raise InputError(f"{count} columns are named {name}; keep one")
    is_missing = np.isnan(reading.seconds)
    column = table.columns[position]
    if is_missing.all() and not isinstance(column, np.ndarray) and column_key(name) != "date":
        table.refuse(column.notna().to_numpy(), position, "is no time")
    if is_missing.all() or (len(is_missing) > 1 and mean_step(reading.seconds) == 0):
        return None
    notes = [reading.note] if reading.note else []
    return Times(name, reading.seconds, reading.clock, notes)
