"""Observer residuals of a logged dive."""

from collections.abc import Sequence

import numpy as np

from auv_envs.data.schema import Schema
from auv_envs.data.transforms.gaps import interpolate
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import RATE

SETTLING_SECONDS = 1.0
LONGEST_BRIDGE_SECONDS = 1.0


def bridged_rows(log: np.ndarray, schema: Schema, unused: Sequence[str]) -> np.ndarray:
    """An X-rudder log as (steps, 14) rows with short gaps bridged. Unused channels are zero.

    Bridging a longer gap would show a fault that is not there, so those rows are all NaN.
    """
    columns = schema.indices(COLUMNS)
    rows = np.array(interpolate(log, schema.periods)[columns].T, np.float64, order="C")
    missing = np.isnan(log)[columns]
    for name in unused:
        rows[:, COLUMNS.index(name)] = missing[COLUMNS.index(name)] = 0
    longest = min(LONGEST_BRIDGE_SECONDS * (schema.rate or RATE), len(rows) - 1)
    for channel in missing[missing.any(axis=1)]:
        edges = np.flatnonzero(np.diff(channel, prepend=False, append=False)).reshape(-1, 2)
        for start, end in edges[edges[:, 1] - edges[:, 0] > longest]:
            rows[start:end] = np.nan
    return rows


def residuals_of(log: np.ndarray, schema: Schema) -> np.ndarray:
    """The (9, steps) residuals of an X-rudder log; NaN in a long gap and just after it.

    Args:
        log: The (channels, steps) values.
        schema: Their names and rate, and the vehicle whose physics is to explain them.
    """
    from auv_envs.estimation.observer import residuals

    if schema.vehicle is None:
        raise InputError("residuals need a schema that names the vehicle")
    rate = schema.rate or RATE
    rows = bridged_rows(log, schema, unused=["depth"])
    return residuals(schema.vehicle.record, rows, 1 / rate, round(SETTLING_SECONDS * rate))


def settled(series: np.ndarray, schema: Schema) -> np.ndarray:
    """Drop the first second, in which the observer converges, unless that is all there is."""
    skipped = round(SETTLING_SECONDS * (schema.rate or RATE))
    return series[:, skipped:] if series.shape[1] > skipped else series[:, -1:]


def from_log(log: np.ndarray, schema: Schema) -> np.ndarray:
    """A log in `schema.logged`, as the channels of `schema`."""
    return settled(residuals_of(log, schema.logged), schema) if schema.is_residuals else log
