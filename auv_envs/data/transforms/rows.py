"""Cases as the rows that the quiz deals and that row classifiers learn from."""

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import Schema
from auv_envs.data.transforms.gaps import interpolate
from auv_envs.data.transforms.residuals import residuals_of, settled
from auv_envs.vehicle.columns import SERVOS


def rows_of(
    X: Collection, schema: Schema | None, window: int = 1, servos: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """An array (rows, window, channels), and the number of rows that each case gave.

    An X-rudder log gives its residuals, followed by its servo angles if `servos` is set.
    Gaps are bridged in time. Windows do not overlap.
    """
    if isinstance(X, np.ndarray) and X.shape[2] == window == 1 and not _is_raw(schema):
        return X.transpose(0, 2, 1).astype(np.float32), np.ones(len(X), int)
    parts = []
    for case in X:
        series = _series(case, schema, servos).T
        whole = len(series) // window
        parts.append(series[: whole * window].reshape(whole, window, series.shape[1]))
    return np.concatenate(parts, dtype=np.float32), np.array([len(part) for part in parts])


def _is_raw(schema: Schema | None) -> bool:
    return schema is not None and schema.is_xrudder_log


def _series(case: np.ndarray, schema: Schema | None, servos: bool) -> np.ndarray:
    if schema is not None and schema.is_xrudder_log:
        series = residuals_of(case, schema)
        if servos:
            series = np.vstack([series, case[schema.indices(SERVOS)]])
        series, periods = settled(series, schema), None
    else:
        series, periods = case, schema.periods if schema else None
    # A row with nothing in it is no evidence, and is left out unless no row is.
    empty = np.isnan(series).all(axis=0)
    filled = interpolate(series, periods)
    return filled[:, ~empty] if empty.any() and not empty.all() else filled
