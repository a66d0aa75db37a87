"""Rows averaged into steps, so that a detector's time scales and cost do not follow the rate."""

import math
from collections.abc import Sequence

import numpy as np

from auv_envs.compiled.jit import inlined, kernel

STEP_SECONDS = 0.2  # a log with slower rows has a step a row


def rows_per_step(rate: float) -> int:
    """How many rows of a log at `rate` Hz make a step."""
    return max(round(STEP_SECONDS * rate), 1)


def turns_of(periods: Sequence[float | None]) -> np.ndarray:
    """For kernels: the full turn of each channel that is an angle, and 0 for the others."""
    return np.array([period or 0.0 for period in periods])


class StepAverager:
    """Averages rows as they come, and keeps those of an unfinished step for the next call.

    Args:
        rows_per_step: The length of a step.
        turns: See `turns_of`.
    """

    def __init__(self, rows_per_step: int, turns: np.ndarray) -> None:
        self._rows_per_step = rows_per_step
        self._turns = turns
        self._waiting = np.empty((len(turns), 0))

    def take(self, values: np.ndarray) -> np.ndarray:
        """The (channels, steps) means that these (channels, rows) values complete."""
        values = np.ascontiguousarray(np.concatenate([self._waiting, values], axis=1))
        steps = np.empty((len(values), values.shape[1] // self._rows_per_step))
        _average(values, self._turns, self._rows_per_step, steps)
        self._waiting = values[:, steps.shape[1] * self._rows_per_step :].copy()
        return steps


@inlined
def wrapped(angle: float, turn: float) -> float:
    """An angle within half a turn of zero. With a turn of 0, the value as it is."""
    return angle - turn * np.rint(angle / turn) if turn > 0 else angle


@kernel
def _average(values: np.ndarray, turns: np.ndarray, length: int, steps: np.ndarray) -> None:
    for channel in range(steps.shape[0]):
        for step in range(steps.shape[1]):
            first = math.nan
            total = 0.0
            count = 0
            for row in range(step * length, (step + 1) * length):
                value = values[channel, row]
                if not math.isnan(value):
                    if count == 0:
                        first = value
                    total += wrapped(value - first, turns[channel])
                    count += 1
            steps[channel, step] = first + total / max(count, 1)
