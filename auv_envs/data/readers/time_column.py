"""A log's time column as seconds."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from auv_envs.data.readers.csv_table import CsvTable, column_key
from auv_envs.errors import InputError

_NAMES = "time timestamp datetime date t elapsed elapsedtime seconds secs".split()
_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "usec", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
}
_CLOCKS = [name + unit for name in _NAMES for unit in ("", *_UNITS) if len(name + unit) != 2]
_DAY = 86_400


def clock_among(names: Sequence[str]) -> int | None:
    """The position of the name that is most plainly a time's, such as `Time` or `time_ms`."""
    keys = [column_key(name) for name in names]
    ranks = [_CLOCKS.index(key) if key in _CLOCKS else len(_CLOCKS) for key in keys]
    return int(np.argmin(ranks)) if min(ranks, default=len(_CLOCKS)) < len(_CLOCKS) else None


def stated_unit(title: str) -> float | None:
    """In seconds, from the end of a time column's title."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).casefold())
    return _UNITS.get(words[-1]) if len(words) > 1 else None


def time_column(table: CsvTable) -> int | None:
    at = clock_among(table.names)
    return None if at is None else table.find(table.names[at])  # which refuses two of one name


def seconds_of(table: CsvTable, rate: float | None) -> np.ndarray | None:
    """Rising seconds from the first row, or None where the log has no clock."""
    at = time_column(table)
    if at is None or len(table.cells) < 2:
        return None
    if not table.holds_numbers(at):
        times = _from_dates(table.cells[at])
    elif (unit := stated_unit(table.titles[at]) or 1) == 1:
        times = _from_numbers(table.numbers(at))
    else:
        times = table.numbers(at) * unit
    table.refuse(np.isnan(times), at, "is no time", "give every row one")
    steps = np.diff(times, prepend=times[0])
    table.refuse(steps < 0, at, "is earlier than the row above", "sort the rows by time")
    if not steps.any():
        return None
    if np.median(steps[1:]) == 0:
        return _spread(steps, rate)
    return times - times[0]


def seconds_at(table: CsvTable, moment: str, rate: float | None) -> float:
    """Seconds from the first row to a moment: a value of the log's own clock, or else seconds."""
    times, at = seconds_of(table, rate), time_column(table)
    try:
        number = float(moment.replace(",", "."))
    except ValueError:
        number = np.nan
    if times is None or at is None:
        if rate is None:
            raise InputError("its log has no time column; name it with --column time=NAME")
    elif table.holds_numbers(at):
        own = table.numbers(at)
        if number > own[-1]:
            return float(times[-1] * (number - own[0]) / (own[-1] - own[0]))
        if number >= own[0]:
            return float(times[own.searchsorted(number)])
    elif np.isnan(number):
        start, there = _from_dates(pd.Series([str(table.cells[at].iloc[0]), moment]))
        number = there - start
    if not np.isfinite(number):
        raise InputError(f"{moment!r} is no time; write it as the log does, or in seconds")
    return number


def _from_numbers(values: np.ndarray) -> np.ndarray:
    if np.isnan(values).any():
        return values
    for per_second in (1e9, 1e6, 1e3):  # told apart by the size of the epoch
        if values[0] > 1e8 * per_second:
            return (values - values[0]) / per_second
    hours, minutes, seconds = values // 10_000, values // 100 % 100, values % 100
    is_clock = (values % 1 == 0) & (values >= 0) & (hours < 24) & (minutes < 60) & (seconds < 60)
    if is_clock.all() and np.median(np.diff(values)) == 0:  # Haizhe's HHMMSS
        return np.unwrap(3600 * hours + 60 * minutes + seconds, period=_DAY)
    return values


def _from_dates(cells: pd.Series) -> np.ndarray:
    text = cells.astype(str).str.strip()
    if re.match(r"\d{4}-\d\d-\d\d", str(text.iloc[0])):
        dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        if dates.notna().all():
            return (dates - dates.iloc[0]).dt.total_seconds().to_numpy()
    # Other spellings leave day and month in doubt, so only the time of day is read.
    parts = text.str.extract(r"(?i)(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)\s*([ap]m)?")
    hours, minutes, seconds = (parts[i].str.replace(",", ".").astype(float) for i in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3].str.lower() == "pm"))
    times = (3600 * hours + 60 * minutes + seconds).to_numpy()
    return times if np.isnan(times).any() else np.unwrap(times, period=_DAY)


def _spread(steps: np.ndarray, rate: float | None) -> np.ndarray:
    """Times for rows that share the ticks of a coarse clock: even, but for skipped ticks."""
    ticks = np.flatnonzero(steps)
    tick = min(steps[ticks].min(), 1.0)
    own_rate = np.median(np.diff(ticks)) / tick if len(ticks) > 1 else None
    # Counting rows between ticks is rough, so a rate near the expected one is taken to be it.
    if own_rate is None or (rate and 0.75 < own_rate / rate < 1.33):
        own_rate = rate or len(steps) / tick
    skipped = np.maximum(steps - tick, 0).cumsum()
    return (np.arange(len(steps)) + np.round(skipped * own_rate)) / own_rate
