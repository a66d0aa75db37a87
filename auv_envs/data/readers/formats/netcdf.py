"""A NetCDF file that follows the CF conventions, through netCDF4."""

import bisect
import re
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd

from auv_envs.data.readers.formats.common import CUT_OFF, MAX_ARRAY, TOO_LONG, stream_name
from auv_envs.data.readers.recording import Recording, Signal, StreamFilter

_SINCE = re.compile(r"(\w+?)s?\s+since\s+(.+)", re.IGNORECASE)
_NAN_BLOCK = b"\xff" * 8192
_SECONDS = ("s", "sec", "second", "seconds")
# By CF standard name. The names without a direction leave the sign open, and are left to the user.
_ROLES = {
    "depth": "depth",
    "platform_roll_starboard_down": "roll",
    "platform_pitch_fore_up": "pitch",
    "platform_orientation": "yaw",
    "platform_yaw_fore_starboard": "yaw",
    "platform_roll_rate_starboard_down": "p",
    "platform_pitch_rate_fore_up": "q",
    "platform_yaw_rate_fore_starboard": "r",
}


def read(path: Path, is_wanted: StreamFilter) -> Recording:
    """Each variable that runs along a time axis, by its own name, or as GROUP.VARIABLE."""
    recording = Recording({})
    with _open(path) as dataset:
        _read_group(dataset, [], is_wanted, recording)
        recording.has_streams = bool(dataset.groups)
    recording.notes = list(dict.fromkeys(recording.notes))
    return recording


def _open(path: Path) -> netCDF4.Dataset:
    """Open from memory: from a path, the missing end of a file that was cut off reads as zeros."""
    try:
        return netCDF4.Dataset("log", memory=np.memmap(path, np.uint8, "r").data)
    except PermissionError:
        # The header is read in whole blocks, which pass the end of a file with little data.
        return netCDF4.Dataset("log", memory=path.read_bytes() + _NAN_BLOCK)


def _read_group(
    group: netCDF4.Dataset,
    outer_clocks: list[netCDF4.Variable],
    is_wanted: StreamFilter,
    recording: Recording,
) -> None:
    stream = stream_name(group.path)
    series = [variable for variable in group.variables.values() if _is_series(variable)]
    clocks = [variable for variable in series if _is_clock(variable)] + outer_clocks
    times: dict[str, np.ndarray] = {}
    for variable in series if not stream or is_wanted(stream) else []:
        name = f"{stream}.{variable.name}" if stream else variable.name
        clock = _clock_of(variable, clocks)
        if _is_clock(variable):
            recording.left_out[name] = "a clock"
        elif clock is None:
            recording.left_out[name] = 'no time axis with units like "seconds since 1970-01-01"'
        elif "flag_meanings" in variable.ncattrs() or name.lower().endswith("_qc"):
            recording.left_out[name] = "a quality flag"
        elif variable.size > MAX_ARRAY * clock.size:
            recording.left_out[name] = TOO_LONG
        else:
            axis = _long_dimensions(clock)[0]
            if clock.name not in times:
                times[clock.name] = _seconds(clock, _values(clock, axis, recording)[:, 0])
            values = _values(variable, axis, recording)
            recording.signals |= _signals(name, variable, times[clock.name], values)
    for child in group.groups.values():
        _read_group(child, clocks, is_wanted, recording)


def _signals(
    name: str, variable: netCDF4.Variable, times: np.ndarray, values: np.ndarray
) -> dict[str, Signal]:
    unit = _attribute(variable, "units") or None
    if np.isnan(times).any():
        values = values[~np.isnan(times)]
        times = times[~np.isnan(times)]
    if values.shape[1] > 1:
        return {f"{name}[{at}]": Signal(times, column, unit) for at, column in enumerate(values.T)}
    role = _ROLES.get(_attribute(variable, "standard_name"))
    if _attribute(variable, "positive").lower() == "up":
        role = None
    return {name: Signal(times, values[:, 0], unit, role)}


def _attribute(variable: netCDF4.Variable, name: str) -> str:
    return str(variable.getncattr(name)).strip() if name in variable.ncattrs() else ""


def _long_dimensions(variable: netCDF4.Variable) -> list[str]:
    return [dimension.name for dimension in variable.get_dims() if dimension.size > 1]


def _is_series(variable: netCDF4.Variable) -> bool:
    return np.dtype(variable.dtype).kind in "iuf" and bool(_long_dimensions(variable))


def _is_clock(variable: netCDF4.Variable) -> bool:
    unit = _attribute(variable, "units")
    is_named_time = "time" in (variable.name.lower(), _attribute(variable, "standard_name"))
    is_time = bool(_SINCE.match(unit)) or (is_named_time and unit in ("", *_SECONDS))
    return is_time and len(_long_dimensions(variable)) == 1


def _clock_of(
    variable: netCDF4.Variable, clocks: list[netCDF4.Variable]
) -> netCDF4.Variable | None:
    """Of the clocks along one of its dimensions, the one that the file most plainly means."""
    coordinates = _attribute(variable, "coordinates").split()

    def preference(clock: netCDF4.Variable) -> tuple[bool, ...]:
        return (
            clock.name in coordinates,
            clock.name in variable.dimensions,
            bool(_SINCE.match(_attribute(clock, "units"))),
            clock.name.lower() == "time",
        )

    along = [clock for clock in clocks if _long_dimensions(clock)[0] in variable.dimensions]
    return max(along, key=preference, default=None)


def _seconds(clock: netCDF4.Variable, ticks: np.ndarray) -> np.ndarray:
    """Seconds since 1970, if the clock states its origin."""
    match = _SINCE.match(_attribute(clock, "units"))
    if match is None:
        return ticks
    tick = pd.Timedelta(1, match[1].lower()) / pd.Timedelta(seconds=1)
    return np.asarray(ticks * tick + pd.to_datetime(match[2], utc=True).timestamp())


def _values(variable: netCDF4.Variable, axis: str, recording: Recording) -> np.ndarray:
    """A row for each time. Fill values, and rows that were cut off the file, are NaN."""
    position = variable.dimensions.index(axis)
    length = variable.shape[position]

    def rows(first: int, end: int) -> np.ndarray:
        part = variable[(*[slice(None)] * position, slice(first, end))]
        return np.moveaxis(np.ma.filled(part.astype(float), np.nan), position, 0)

    def is_cut_off(row: int) -> bool:
        try:
            rows(row, row + 1)
        except RuntimeError:
            return True
        return False

    whole = length
    if is_cut_off(length - 1):
        whole = bisect.bisect_left(range(length), True, key=is_cut_off)
        recording.notes.append(CUT_OFF)
    values = np.full((length, variable.size // length), np.nan)
    if whole:
        values[:whole] = rows(0, whole).reshape(whole, -1)
    return values
