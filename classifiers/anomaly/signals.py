"""The signals that relations are made of: each channel's level and rate, through a filter bank.

Each signal x passes through a cascade of first-order low-pass filters,

    tap₀ = x,    tapₖ ← tapₖ + αₖ (tapₖ₋₁ − tapₖ),    αₖ = 1 − exp(−Δt / τₖ).

A relation predicts the middle tap of one signal from all the taps of others. The faster taps
then give it two derivatives of each input, and the slower ones the input's recent past.
"""

import math

import numpy as np

from auv_envs.compiled.jit import kernel
from classifiers.anomaly.steps import STEP_SECONDS, wrapped

LEVEL, RATE = range(2)  # the kinds of signal; a rate is the change over a step
TAPS = 5
MIDDLE = 2  # the tap that is predicted
# After its taps, a filtered signal has these rows:
ACTIVITY = TAPS  # the recent mean square of its movement
STALENESS = TAPS + 1  # 1 where it is missing or has just begun, then decaying to 0
EXCESS = TAPS + 2  # how far it lies beyond the range of the training logs
FILTERED_ROWS = TAPS + 3

_TAP_SECONDS = np.array([0.3, 0.6, 2.0, 6.0])
_ACTIVITY_SECONDS = 2.0
_STALENESS_SECONDS = 4.0
_BRIDGED_SECONDS = 0.6  # after a longer gap the filters begin again

SIGNAL = np.dtype(
    [
        ("channel", np.int64),
        ("kind", np.int64),
        ("turn", np.float64),  # of an angle, or 0
        ("centre", np.float64),  # filtered signals are (x − centre) / scale
        ("scale", np.float64),
        ("low", np.float64),  # the range of the middle tap in training
        ("high", np.float64),
    ]
)
_STATE = np.dtype(
    [
        ("taps", np.float64, TAPS),
        ("activity", np.float64),
        ("excess", np.float64),
        ("freshness", np.float64),  # 1 − staleness
        ("count", np.int64),  # of the steps since the filters began
        ("last", np.float64),  # the channel's latest value, or the guess at it
        ("since_last", np.int64),  # steps since then; 0 before the first
    ]
)


def time_stretch(step_seconds: float) -> float:
    """The factor on every time constant, by which slow logs still fill the fastest filters."""
    return max(step_seconds / (2.5 * STEP_SECONDS), 1.0)


def smoothing(seconds: np.ndarray, step_seconds: float) -> np.ndarray:
    """The weight α of a new step in low-pass filters with these time constants."""
    return -np.expm1(-step_seconds / (seconds * time_stretch(step_seconds)))


def middle_lag(step_seconds: float) -> int:
    """By how many steps the middle tap trails its signal."""
    return round(float(np.sum(1 / smoothing(_TAP_SECONDS[:MIDDLE], step_seconds) - 1)))


class FilterBank:
    """Filters the signals of one log as its steps come.

    Args:
        signals: An array of `SIGNAL`.
        step_seconds: The length of a step.
    """

    def __init__(self, signals: np.ndarray, step_seconds: float) -> None:
        self._signals = signals
        seconds = np.array([*_TAP_SECONDS, _ACTIVITY_SECONDS, _STALENESS_SECONDS])
        self._weights = smoothing(seconds, step_seconds)
        self._bridged = max(round(_BRIDGED_SECONDS / step_seconds), 1)
        self._state = np.zeros(len(signals), _STATE)

    def take(self, steps: np.ndarray) -> np.ndarray:
        """(signals, `FILTERED_ROWS`, steps) for (channels, steps). Missing taps are 0."""
        filtered = np.zeros((len(self._signals), FILTERED_ROWS, steps.shape[1]), np.float32)
        steps = np.ascontiguousarray(steps)
        _filter(steps, self._signals, self._weights, self._bridged, self._state, filtered)
        return filtered


@kernel
def _filter(
    steps: np.ndarray,
    signals: np.ndarray,
    weights: np.ndarray,
    bridged: int,
    states: np.ndarray,
    filtered: np.ndarray,
) -> None:
    for index in range(len(signals)):
        signal = signals[index]
        state = states[index]
        taps = state.taps
        out = filtered[index]
        for step in range(steps.shape[1]):
            value = steps[signal.channel, step]
            if signal.kind == LEVEL:
                x = wrapped(value - signal.centre, signal.turn)
            elif state.since_last == 1 or (state.count > 0 and state.since_last <= bridged + 1):
                x = wrapped(value - state.last, signal.turn)
            else:
                x = math.nan
            if not math.isnan(value):
                state.last = value
                state.since_last = 1
            elif state.since_last > 0:
                state.since_last += 1

            if not math.isnan(x):
                taps[0] = x / signal.scale
                state.freshness += weights[TAPS] * (1 - state.freshness)
            elif state.count > 0 and state.since_last <= bridged + 1:
                taps[0] = taps[1]
                if signal.kind == RATE:  # the next value makes up for what this guess missed
                    taps[0] = taps[MIDDLE]
                    state.last += taps[0] * signal.scale
                state.freshness -= weights[TAPS] * state.freshness
            else:
                state.count = 0
                state.freshness = 0.0
                state.activity = 0.0
                out[STALENESS, step] = 1.0
                continue

            state.count += 1
            plain_mean = 1 / state.count  # a filter that has just begun averages all it has seen
            for tap in range(1, TAPS):
                taps[tap] += max(weights[tap - 1], plain_mean) * (taps[tap - 1] - taps[tap])
            movement = (taps[1] - taps[3]) ** 2 + (taps[2] - taps[4]) ** 2
            state.activity += weights[TAPS - 1] * (movement - state.activity)
            for tap in range(TAPS):
                out[tap, step] = taps[tap]
            out[ACTIVITY, step] = max(state.activity, movement)
            out[STALENESS, step] = 1 - state.freshness
            # An excess fades only as the slowest tap forgets it.
            faded = state.excess * (1 - weights[TAPS - 2])
            state.excess = max(taps[MIDDLE] - signal.high, signal.low - taps[MIDDLE], faded)
            out[EXCESS, step] = state.excess
