"""Observer residuals of a logged dive."""

import numpy as np

from auv_envs.data.gaps import interpolate
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS, DEPTH
from auv_envs.vehicle.description import RATE

SETTLING_SECONDS = 1.0
LONGEST_BRIDGE_SECONDS = 1.0


def residuals_of(log: np.ndarray, schema: Schema) -> np.ndarray:
    """The (9, steps) residuals of an X-rudder log.

    Short gaps are bridged. A longer one would make the observer see a fault that is not there,
    so the residuals are NaN during it and until the observer has settled again.
    """
    from auv_envs.vehicle.observer import residuals

    if schema.vehicle is None:
        raise InputError("residuals need a schema that names the vehicle")
    rate = schema.rate or RATE
    columns = schema.indices(COLUMNS)
    rows = np.nan_to_num(interpolate(log, schema.periods)[columns], copy=False)
    result = residuals(schema.vehicle.record, rows, 1 / rate)
    missing = np.delete(np.isnan(log)[columns], DEPTH, axis=0)  # the observer reads no depth
    for channel in missing[missing.any(axis=1)]:
        edges = np.flatnonzero(np.diff(channel, prepend=False, append=False)).reshape(-1, 2)
        longest = min(LONGEST_BRIDGE_SECONDS * rate, len(channel) - 1)
        for start, end in edges[edges[:, 1] - edges[:, 0] > longest]:
            result[:, start : end + round(SETTLING_SECONDS * rate)] = np.nan
    return result


def settled(series: np.ndarray, schema: Schema) -> np.ndarray:
    """Drop the first second, in which the observer converges, unless that is all there is."""
    skipped = round(SETTLING_SECONDS * (schema.rate or RATE))
    return series[:, skipped:] if series.shape[1] > skipped else series[:, -1:]


def from_log(log: np.ndarray, schema: Schema) -> np.ndarray:
    """A log in `schema.logged`, as the channels of `schema`."""
    return settled(residuals_of(log, schema.logged), schema) if schema.is_residuals else log
