"""One log, a file or a DataFrame, to a (channels, steps) array under a schema, and back."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from auv_envs.data.readers import time_column
from auv_envs.data.readers.csv_table import CsvTable, read_table
from auv_envs.data.schema import Dialect, Schema, is_tilt
from auv_envs.data.transforms.resampling import resample
from auv_envs.data.transforms.residuals import from_log
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import SERVOS

Log: TypeAlias = str | Path | pd.DataFrame
_IN_DEGREES = "looks like degrees", "declare them with --degrees, or convert to radians"


@contextlib.contextmanager
def errors_prefixed_with(log: Log) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        name = "the DataFrame" if isinstance(log, pd.DataFrame) else log
        raise InputError(f"{name}: {getattr(error, 'strerror', error)}") from error


def table_of(log: Log, dialect: Dialect) -> CsvTable:
    table = CsvTable.of_frame(log) if isinstance(log, pd.DataFrame) else read_table(Path(log))
    return table.renamed(dict(dialect.columns))


def read_log(log: Log, schema: Schema) -> np.ndarray:
    """The schema's channels at the schema's rate, with NaN for what is missing."""
    with errors_prefixed_with(log):
        return from_log(read_resampled(table_of(log, schema.dialect), schema.logged), schema)


def read_resampled(table: CsvTable, schema: Schema) -> np.ndarray:
    values = channels_of(table, schema)
    if schema.rate and (times := time_column.seconds_of(table, schema.rate)) is not None:
        values = resample(values, times, schema.rate, schema.periods)
    if schema.is_xrudder_log:
        yaw, r = values[schema.indices(["yaw", "r"])]
        _check_turn_rate(yaw, r, round(schema.rate or 1))
    return values


def channels_of(table: CsvTable, schema: Schema) -> np.ndarray:
    found = {name: at for name in schema.channels if (at := table.find(name)) is not None}
    if absent := [name for name in schema.channels if name not in found]:
        raise InputError(
            f"has no column {', '.join(absent)}; its columns are {', '.join(table.names)[:200]!r}. "
            f"If one of them is {absent[0]}, say so with --column {absent[0]}=NAME"
        )
    values = np.stack([table.numbers(at) for at in found.values()]) * schema.factors[:, None]
    for (name, at), column in zip(found.items(), values, strict=True):
        # No vehicle holds such angles for long, while nearly any log in degrees does.
        beyond = np.abs(column) > _largest_angle(name, schema)
        if beyond.mean() > 0.1:
            table.refuse(beyond, at, *_IN_DEGREES)
        if name in schema.angles and not (schema.degrees or is_tilt(name)):
            steps = np.abs(np.diff(np.unwrap(column[~np.isnan(column)])))
            if len(steps) > 10 and np.median(steps) > 0.2 and np.nanmax(np.abs(column)) > 7:
                raise InputError(f"column {name} {'; '.join(_IN_DEGREES)}")
    return values


def _largest_angle(name: str, schema: Schema) -> float:
    if schema.vehicle is not None and name in SERVOS:
        return 1.5 * schema.vehicle.record.limit
    if name in schema.angles and is_tilt(name) and not schema.degrees:
        return math.pi / 2 if schema.vehicle else 2 * math.pi
    return math.inf


def _check_turn_rate(yaw: np.ndarray, r: np.ndarray, second: int) -> None:
    turned = np.abs((yaw[second:] - yaw[:-second] + math.pi) % (2 * math.pi) - math.pi)
    both = ~np.isnan(turned + r[second:])
    if both.sum() > 10 and np.abs(r[second:][both]).mean() > 10 * turned[both].mean() + 0.05:
        raise InputError(f"column r is far faster than yaw turns, so it {'; '.join(_IN_DEGREES)}")


def write_log(path: str | Path, log: np.ndarray, schema: Schema) -> None:
    """Nine digits keep a simulated dive exact, and so its fingerprint."""
    times = np.arange(log.shape[1]) / (schema.rate or 1)
    header = ",".join(["time", *schema.channels])
    np.savetxt(
        path, np.vstack([times, log]).T, "%.9g", ",", header=header, comments="", encoding="utf-8"
    )
