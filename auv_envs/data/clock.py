"""A log's time column as seconds."""

import re

import numpy as np
import pandas as pd

from auv_envs.data.tables import Table
from auv_envs.errors import InputError

TIME_NAMES = ("time", "timestamp", "datetime", "date", "t")
_DAY = 86_400


def time_column(table: Table) -> int | None:
    return next((at for at in map(table.find, TIME_NAMES) if at is not None), None)


def seconds_of(table: Table, rate: float | None) -> np.ndarray | None:
    """Rising seconds from the first row, or None where the log has no clock."""
    at = time_column(table)
    if at is None or len(table.cells) < 2:
        return None
    is_numeric = table.holds_numbers(at)
    times = _from_numbers(table.numbers(at)) if is_numeric else _from_dates(table.cells[at])
    table.refuse(np.isnan(times), at, "is no time", "give every row one")
    steps = np.diff(times, prepend=times[0])
    table.refuse(steps < 0, at, "is earlier than the row above", "sort the rows by time")
    if not steps.any():
        return None
    if np.median(steps[1:]) == 0:
        return _spread(steps, rate)
    return times - times[0]


def seconds_at(table: Table, moment: str, rate: float | None) -> float:
    """Seconds from the first row to a moment: a value of the log's own clock, or else seconds."""
    times, at = seconds_of(table, rate), time_column(table)
    try:
        number = float(moment.replace(",", "."))
    except ValueError:
        number = np.nan
    if times is not None and at is not None:
        if table.holds_numbers(at):
            own = table.numbers(at)
            if number >= own[0]:
                return float(np.r_[times, times[-1] + 1 / (rate or 1)][own.searchsorted(number)])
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
