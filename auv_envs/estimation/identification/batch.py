"""Stretches joined end to end, so that the filter runs over all of them in one call."""

from collections.abc import Sequence

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.estimation.identification.kalman import (
    CHANNELS,
    STATES,
    Gains,
    Noise,
    Pass,
    actuate,
    run_filter,
)
from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.estimation.identification.stretches import Stretch
from auv_envs.vehicle.columns import U

_SILENCE = Noise(np.zeros(CHANNELS), np.zeros(CHANNELS), 0.0, 0.0)


class Batch:
    """Some stretches, and the passes of the filter over them.

    Args:
        stretches: At least one.
        layout: That of their logs.
        speed: The usual speed through the water, in m/s, at which the filter starts.

    Attributes:
        edges: The steps at which the stretches begin, and the number of steps.
        values: The logged channels, by step.
        is_new: Where a value is a new reading.
    """

    def __init__(self, stretches: Sequence[Stretch], layout: LogLayout, speed: float) -> None:
        self.stretches = list(stretches)
        self.dt = stretches[0].dt
        self.edges = np.cumsum([0, *(len(stretch.values) for stretch in stretches)])
        self.values = np.concatenate([stretch.values for stretch in stretches])
        self.is_new = np.concatenate([stretch.is_new for stretch in stretches])
        self._readings = np.ascontiguousarray(np.where(self.is_new, self.values, np.nan))
        drives = np.concatenate([stretch.drives for stretch in stretches])
        self._drives = np.ascontiguousarray(drives.reshape(-1, drives.shape[-1]))
        names = [*(blade.channel for blade in layout.blades), "rpm"]
        self._is_command = np.array([name in layout.commands for name in names])
        self._first_states = np.array([_first_state(stretch, speed) for stretch in stretches])
        self._scratch = np.zeros((4, STATES, STATES))

    def inputs(self, c: Record) -> np.ndarray:
        """The four servo angles and the throttle, by step."""
        inputs = np.zeros((len(self.values), len(self._is_command)))
        actuate(c, self._drives, self._is_command, self.edges, self.dt, inputs)
        return inputs

    def filter(self, c: Record, noise: Noise) -> tuple[Pass, Gains]:
        """Run the whole filter."""
        gains = Gains.blank(len(self.values))
        return self._run(c, noise, True, gains), gains

    def refilter(self, c: Record, gains: Gains) -> Pass:
        """Run it for a vehicle near the one that `gains` were worked out for."""
        return self._run(c, _SILENCE, False, gains)

    def _run(self, c: Record, noise: Noise, adapts: bool, gains: Gains) -> Pass:
        out = Pass.blank(len(self.values))
        data = self.edges, self._first_states, self.inputs(c), self._readings
        run_filter(c, noise, self.dt, *data, adapts, gains, out, self._scratch)
        return out

    def coast(self, c: Record, first_states: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """What the sensors would read from each first state on, with no reading to correct it.

        `inputs` is (forecasts, steps, 5), and the result is (forecasts, steps, 10).
        """
        forecasts, steps, drives = inputs.shape
        out = Pass.blank(forecasts * steps)
        edges = np.arange(forecasts + 1) * steps
        readings = np.full((forecasts * steps, CHANNELS), np.nan)
        data = edges, first_states, np.ascontiguousarray(inputs.reshape(-1, drives)), readings
        run_filter(c, _SILENCE, self.dt, *data, False, Gains.blank(0), out, self._scratch)
        return out.expected.reshape(forecasts, steps, CHANNELS)


def _first_state(stretch: Stretch, speed: float) -> np.ndarray:
    """Straight flight at the stretch's first depth and attitude."""
    state = np.zeros(STATES)
    state[U] = speed
    for channel in range(U):
        readings = stretch.values[stretch.is_new[:, channel], channel]
        if len(readings):
            # A median that is one of the readings, as angles wrap.
            state[channel] = np.quantile(readings[:3], 0.5, method="nearest")
    return state
