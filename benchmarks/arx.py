"""A linear ARX model of a vehicle's motion, tuned for open-loop forecasts: the twin's rival.

    y[k + 1] = Σ A_i y[k − i] + Σ B_i input[k + 1 − i] + constant

y holds the steps of heading and depth, roll, pitch, the gyros and perhaps the velocity. The step
length, the order, the ridge penalty and the use of the velocity are chosen for each of heading,
pitch and depth, by the error of 10 s forecasts on dives that the coefficients were not fitted to.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from auv_envs.estimation.identification.forecasts import HORIZON, SETTLING
from auv_envs.estimation.identification.layout import LogLayout

SCORED = ("yaw", "pitch", "depth")
_INTEGRATED = ("yaw", "depth")
_STEP_SECONDS = (0.2, 0.4, 1.0)
_ORDERS = (2, 4, 7, 12, 18, 27)
_PENALTIES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1)
_VALIDATION_EVERY = 4  # dives

Starts = Sequence[tuple[int, int]]  # dives and rows


@dataclass(frozen=True)
class Setting:
    stride: int  # rows to a step
    uses_velocity: bool
    order: int
    penalty: float


class Arx:
    """Tunes itself on the logs, then fits its coefficients to all of them."""

    def __init__(self, logs: Sequence[np.ndarray], layout: LogLayout) -> None:
        self._layout = layout
        validation = logs[1::_VALIDATION_EVERY]
        training = [log for i, log in enumerate(logs) if i % _VALIDATION_EVERY != 1]
        margin = round(max(HORIZON, SETTLING) * layout.rate) + 1
        starts = [
            (dive, row)
            for dive, log in enumerate(validation)
            for row in range(margin, log.shape[1] - margin, round(2 * layout.rate))
        ]
        errors = {
            setting: self._errors(setting, weights, validation, starts)
            for setting, weights in self._candidates(training)
        }
        self.settings = {name: min(errors, key=lambda s: errors[s][name]) for name in SCORED}
        self._weights = dict(self._candidates(logs, set(self.settings.values())))

    def errors(self, logs: Sequence[np.ndarray], starts: Starts) -> dict[str, float]:
        """The root mean square error of each scored channel, 10 s after the starts."""
        return {
            name: self._errors(setting, self._weights[setting], logs, starts)[name]
            for name, setting in self.settings.items()
        }

    def _outputs(self, uses_velocity: bool) -> list[str]:
        names = [*SCORED, "roll", "p", "q", "r"]
        if uses_velocity:
            names += ["u", "v", "w"]
        return [name for name in names if name in self._layout.channels]

    def _series(self, log: np.ndarray, stride: int, uses_velocity: bool) -> np.ndarray:
        """By row: the outputs and then the inputs, of the step that ends at that row."""
        inputs = [name for name in self._layout.channels if name.startswith(("delta", "rpm"))]
        rows = np.arange(log.shape[1])
        series = []
        for name in self._outputs(uses_velocity) + inputs:
            values = log[self._layout.channels.index(name)].astype(float)
            known = np.flatnonzero(~np.isnan(values))
            readings = np.unwrap(values[known]) if name == "yaw" else values[known]
            values = np.interp(rows, known, readings)
            if name in inputs:  # a command acts on the rows after its own
                values = values[np.maximum(rows - 1, 0)]
            if name in _INTEGRATED:
                values = values - values[np.maximum(rows - stride, 0)]
            elif name != "pitch":
                values = ndimage.uniform_filter1d(values, stride, origin=(stride - 1) // 2)
            series.append(values)
        return np.transpose(series)

    def _candidates(
        self, logs: Sequence[np.ndarray], only: set[Setting] | None = None
    ) -> Iterator[tuple[Setting, np.ndarray]]:
        strides = {max(1, round(seconds * self._layout.rate)) for seconds in _STEP_SECONDS}
        for stride, uses_velocity in itertools.product(sorted(strides), (False, True)):
            grid = itertools.product([stride], [uses_velocity], _ORDERS, _PENALTIES)
            settings = [Setting(*values) for values in grid]
            settings = [setting for setting in settings if only is None or setting in only]
            if not settings:
                continue
            outputs = len(self._outputs(uses_velocity))
            lags = stride * np.arange(max(_ORDERS) + 1)
            windows = []
            for log in logs:
                ends = np.arange(lags[-1], log.shape[1], max(1, round(self._layout.rate / 5)))
                windows.append(self._series(log, stride, uses_velocity)[ends[:, None] - lags])
            # Each row is the step to predict, then the earlier ones.
            table = np.concatenate(windows).reshape(sum(map(len, windows)), -1)
            mean = table.mean(axis=0)
            covariance = np.cov(table, rowvar=False)
            width = table.shape[1] // len(lags)
            for setting in settings:
                used = slice(outputs, width * (setting.order + 1))
                ridge = np.diag(setting.penalty * covariance.diagonal()[used] + 1e-15)
                slopes = np.linalg.solve(covariance[used, used] + ridge, covariance[used, :outputs])
                yield setting, np.vstack([slopes, mean[:outputs] - mean[used] @ slopes])

    def _errors(
        self, setting: Setting, weights: np.ndarray, logs: Sequence[np.ndarray], starts: Starts
    ) -> dict[str, float]:
        names = self._outputs(setting.uses_velocity)
        series = [self._series(log, setting.stride, setting.uses_velocity) for log in logs]
        steps = round(HORIZON * self._layout.rate / setting.stride)
        offsets = setting.stride * np.arange(steps, -setting.order, -1)  # the latest first
        true = np.array([series[dive][np.maximum(row + offsets, 0)] for dive, row in starts])
        forecast = true.copy()
        with np.errstate(all="ignore"):
            for step in reversed(range(steps)):
                known = forecast[:, step : step + setting.order + 1].reshape(len(true), -1)
                forecast[:, step, : len(names)] = (
                    known[:, len(names) :] @ weights[:-1] + weights[-1]
                )
            errors = {}
            for column, name in enumerate(SCORED):
                misses = (forecast - true)[:, :steps, column]
                final = misses.sum(axis=1) if name in _INTEGRATED else misses[:, 0]
                errors[name] = float(np.nan_to_num(np.sqrt(np.mean(final**2)), nan=np.inf))
        return errors
