"""Working out a schema from the logs themselves."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auv_envs.data.readers import time_column
from auv_envs.data.readers.csv_table import CsvTable, column_key
from auv_envs.data.readers.logs import Log, errors_prefixed_with, table_of
from auv_envs.data.schema import HAIZHE, PLAIN, Dialect, Schema, is_tilt, xrudder_schema
from auv_envs.data.transforms.resampling import rate_of
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import Vehicle

_HEADINGS = "yaw psi heading hdg course bearing azimuth compass".split()
_COUNTERS = "index row rownumber sample id seq sequence unnamed0".split()
_SAMPLE = 12  # logs


def infer_schema(
    logs: Log | Sequence[Log],
    vehicle: Vehicle | None = None,
    channels: Sequence[str] | None = None,
    dialect: Dialect = PLAIN,
) -> Schema:
    """A preset for X-rudder and Haizhe headers; otherwise the columns of numbers in the first log.

    `channels` chooses among the columns. Angles are known by their names or by their wraps.
    """
    listed = list(logs) if isinstance(logs, list | tuple) else [logs]
    with errors_prefixed_with(listed[0]):
        first = table_of(listed[0], dialect)
        is_xrudder = all(first.find(name) is not None for name in COLUMNS)
        if vehicle is not None or (is_xrudder and not channels):
            if channels:
                raise InputError("a vehicle needs all its columns; choose no channels with one")
            return xrudder_schema(Vehicle.load(vehicle)).with_dialect(dialect)
        # One column short is still Haizhe's: its label-bearing columns must not become channels.
        is_haizhe = sum(first.find(name) is None for name in HAIZHE.channels) <= 1
        names = tuple(channels or (HAIZHE.channels if is_haizhe else _numeric_columns(first)))
        if is_haizhe:
            angles = tuple(name for name in names if column_key(name) in HAIZHE.angles)
            return replace(HAIZHE, channels=names, angles=angles).with_dialect(dialect)
    rates, columns = [], {name: [np.zeros(1)] for name in names}
    for log in listed[:: -(-len(listed) // _SAMPLE)]:
        with errors_prefixed_with(log):
            table = table_of(log, dialect)
            if (times := time_column.seconds_of(table, None)) is not None:
                rates.append(rate_of(times))
            for name in names:
                if (at := table.find(name)) is not None:
                    columns[name].append(table.numbers(at))
    angles = tuple(name for name in names if _is_angle(name, columns[name]))
    largest = max((np.nanmax(np.abs(np.concatenate(columns[a]))) for a in angles), default=0)
    degrees = bool(largest > 2 * math.pi + 0.1) and not dialect.degrees
    rate = sorted(rates)[len(rates) // 2] if rates else None
    return Schema(names, rate, angles, degrees).with_dialect(dialect)


def _numeric_columns(table: CsvTable) -> list[str]:
    names = [
        name
        for at, name in enumerate(table.names)
        if column_key(name) not in ("", *_COUNTERS, "label", "class", "fault")
        and time_column.clock_among([name]) is None
        and table.holds_numbers(at)
        and not _only_counts(table.numbers(at))
    ]
    if not names:
        raise InputError("has no named column of numbers besides time")
    return names


def _only_counts(values: np.ndarray) -> bool:
    """A second clock or a row counter would tell a model when a dive was made."""
    steps = np.diff(values)
    if len(steps) <= 10 or not (steps >= 0).all() or not steps.any():
        return False
    return bool(np.allclose(steps, steps[0], rtol=1e-3, atol=0) or values[0] > 1e8)


def _is_angle(name: str, logs: list[np.ndarray]) -> bool:
    if is_tilt(name) or column_key(name).removesuffix("deg").removesuffix("rad") in _HEADINGS:
        return True
    steps = np.abs(np.concatenate([np.diff(values) for values in logs]))
    jumps = steps[steps > 90]
    within = np.nanmax(np.abs(np.concatenate(logs))) <= 360
    return bool(len(jumps) > 1 and within and (np.abs(jumps - 360) < 30).all())
