"""One log file to a (channels, steps) array under a schema, and back."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from auv_envs.data import clock
from auv_envs.data.residuals import from_log
from auv_envs.data.schema import HAIZHE, Schema, xrudder_schema
from auv_envs.data.tables import Table, column_key, read_table
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS, SERVOS
from auv_envs.vehicle.description import Vehicle


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error


def infer_schema(path: Path, vehicle: Vehicle | None = None) -> Schema:
    """A preset for X-rudder and Haizhe headers; otherwise every named column of numbers."""
    with _naming(path):
        table = read_table(path)
        if vehicle is not None or all(table.find(name) is not None for name in COLUMNS):
            return xrudder_schema(Vehicle.load(vehicle))
        if all(table.find(name) is not None for name in HAIZHE.channels):
            return HAIZHE
        channels = [
            name
            for at, name in enumerate(table.names)
            if column_key(name) not in ("", *clock.TIME_NAMES) and table.holds_numbers(at)
        ]
        if not channels:
            raise InputError("has no named column of numbers besides time")
        times = clock.seconds_of(table, None)
        return Schema(tuple(channels), None if times is None else clock.rate_of(times))


def read_log(path: str | Path, schema: Schema) -> np.ndarray:
    """The schema's channels at the schema's rate, with NaN for what is missing."""
    with _naming(Path(path)):
        table = read_table(Path(path))
        log = _channels(table, schema.logged)
        if schema.rate and (times := clock.seconds_of(table, schema.rate)) is not None:
            log = clock.resample(log, times, schema.rate, schema.logged.periods)
    return from_log(log, schema)


def _channels(table: Table, schema: Schema) -> np.ndarray:
    found = {name: at for name in schema.channels if (at := table.find(name)) is not None}
    if absent := [name for name in schema.channels if name not in found]:
        raise InputError(
            f"has no column {', '.join(absent)}; its columns are {', '.join(table.names)[:200]!r}"
        )
    columns = {name: table.numbers(at) for name, at in found.items()}
    if schema.is_xrudder_log:
        # No vehicle holds such angles for long, while nearly any log in degrees does.
        for name in ("roll", "pitch", *SERVOS):
            beyond = np.abs(columns[name]) > math.pi / 2
            if beyond.mean() > 0.1:
                table.refuse(beyond, found[name], "looks like degrees", "convert to radians")
        steps = np.abs(np.diff(np.unwrap(columns["yaw"][~np.isnan(columns["yaw"])])))
        if len(steps) > 10 and np.median(steps) > 0.2:
            raise InputError("column yaw changes as if in degrees; convert to radians")
    return np.stack(list(columns.values()))


def write_log(path: Path, log: np.ndarray, schema: Schema) -> None:
    """Nine digits keep a simulated dive exact, and so its fingerprint."""
    times = np.arange(log.shape[1]) / (schema.rate or 1)
    header = ",".join(["time", *schema.channels])
    np.savetxt(
        path, np.vstack([times, log]).T, "%.9g", ",", header=header, comments="", encoding="utf-8"
    )
