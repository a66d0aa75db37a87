"""Open-loop forecasts: the twin, driven only by the logged blades and rpm."""

from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.estimation.identification.batch import Batch
from auv_envs.estimation.identification.kalman import Noise
from auv_envs.vehicle.columns import MEASURED, ROLL, YAW

HORIZON = 10.0  # s
SETTLING = 8.0  # s of a stretch that the filter sees before its first forecast
_SPACING = 2.0  # s between the starts of forecasts


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Forecasts that each start from the filter's state, which rests on earlier readings only.

    Attributes:
        dives: The log that each forecast is in.
        times: (forecasts, steps): seconds on that log's clock.
        predicted: (forecasts, steps, channels), for the channels of `MEASURED`.
        measured: The same, from the logs. It is NaN where they have no value.
    """

    dives: np.ndarray
    times: np.ndarray
    predicted: np.ndarray
    measured: np.ndarray

    def error(self, channel: str, seconds: float = HORIZON) -> float:
        """The root mean square error after `seconds`, or NaN if the channel was not logged."""
        column = MEASURED.index(channel)
        elapsed = self.times - self.times[:, :1]
        errors = self.predicted[..., column] - self.measured[..., column]
        if ROLL <= column <= YAW:
            errors = np.angle(np.exp(1j * errors))
        is_logged = ~np.isnan(self.measured[..., column])
        # Each forecast is scored at its last logged value in the second before that time.
        is_near = is_logged & (elapsed > seconds - 1) & (elapsed < seconds + 1e-3)
        last = np.where(is_near, elapsed, -1).argmax(axis=1)
        scored = errors[np.arange(len(errors)), last][is_near.any(axis=1)]
        return float(np.sqrt(np.mean(scored**2))) if len(scored) else float("nan")


def forecast(batch: Batch, c: Record, noise: Noise, holds_inputs: bool = False) -> Forecasts:
    """Forecasts over `HORIZON` all along the batch.

    With `holds_inputs`, the blades and the rpm stay as they were at each start.
    """
    ahead = np.arange(round(HORIZON / batch.dt) + 1)
    starts, dives, times = [], [], []
    for stretch, first in zip(batch.stretches, batch.edges, strict=False):
        last = len(stretch.values) - len(ahead)
        steps = np.arange(round(SETTLING / batch.dt), last + 1, round(_SPACING / batch.dt))
        starts.append(first + steps)
        dives.append(np.full(len(steps), stretch.dive))
        times.append(stretch.start + (steps[:, None] + ahead) * batch.dt)
    windows = np.concatenate(starts)[:, None] + ahead

    inputs = batch.inputs(c)[windows]
    if holds_inputs:
        inputs[:] = inputs[:, :1]
    states = batch.filter(c, noise)[0].states
    predicted = batch.coast(c, states[windows[:, 0]], inputs)
    return Forecasts(np.concatenate(dives), np.concatenate(times), predicted, batch.values[windows])
