"""Control charts on each relation's standardised residual z, over short and long times.

Three kinds of moving average are kept: of z, for a lasting offset; of z less its own slow
baseline, for a change that is small beside the differences between healthy dives; and of the
square of z's fast part, for noise and oscillation. Each is divided by its size in healthy logs.
"""

import math

import numpy as np

from auv_envs.compiled.jit import inlined, kernel
from classifiers.anomaly.relations import DEVIATION, DOUBT, RESIDUAL
from classifiers.anomaly.signals import smoothing

_OFFSET_SECONDS = (1.5, 5.0, 15.0, 40.0)
_CHANGE_SECONDS = (1.5, 5.0, 15.0)
_SPREAD_SECONDS = (4.0, 20.0)
_KNEE = 6.0  # standard deviations; evidence beyond this grows with the root of the residual
_BASELINE_SECONDS = 40.0
_FAST_SECONDS = 3.0  # what is slower than this is no part of the spread
_SECONDS = np.array([*_OFFSET_SECONDS, *_CHANGE_SECONDS, *_SPREAD_SECONDS])
CHARTS = len(_SECONDS)
_FIRST_CHANGE = len(_OFFSET_SECONDS)
SLOWEST_OFFSET = _FIRST_CHANGE - 1
_POOLED_CHANGE = _FIRST_CHANGE + _CHANGE_SECONDS.index(5.0)
_FIRST_SPREAD = CHARTS - len(_SPREAD_SECONDS)
_ALIKE_SECONDS = 1.5  # for which the filters make residuals alike
_LEAST_DEVIATIONS = 3.0  # of a moving average of such residuals
_USUAL_SPREAD = 0.7  # of z's fast part; only more than this counts
_LEAST_SPREAD = 1.0
_USUAL_LIMIT = 1.5  # the alarm limit comes out near this multiple of the sizes


def least_sizes(level_slack: float, change_slack: float) -> np.ndarray:
    """The least size of each chart, if residuals within these slacks of z are to mean nothing."""
    of_noise = _LEAST_DEVIATIONS * np.sqrt(_ALIKE_SECONDS / (_ALIKE_SECONDS + _SECONDS))
    of_noise[_FIRST_SPREAD:] = _LEAST_SPREAD
    slacks = np.where(np.arange(CHARTS) < _FIRST_CHANGE, level_slack, change_slack)
    tamed = np.minimum(slacks, np.sqrt(_KNEE * slacks))
    return np.maximum(of_noise, tamed / _USUAL_LIMIT)


_STATE = np.dtype(
    [
        ("averages", np.float64, CHARTS),
        ("means", np.float64, 2),  # of the residual: its baseline, and over `_FAST_SECONDS`
        ("masses", np.float64, 2),  # the weight of the steps in each mean
    ]
)


class Charts:
    """The charts of one log.

    Args:
        sizes: (relations, `CHARTS`): what each chart is divided by.
        step_seconds: The length of a step.

    Attributes:
        peaks: (relations, `CHARTS`): the highest value of each chart in the latest call.
        changes: (relations, steps) of the latest call: the chart of a change that is pooled over
            the relations, or 0 where one is not judged.
    """

    def __init__(self, sizes: np.ndarray, step_seconds: float) -> None:
        self._factors = 1 / sizes
        seconds = np.array([*_SECONDS, _BASELINE_SECONDS, _FAST_SECONDS])
        self._weights = smoothing(seconds, step_seconds)
        self._state = np.zeros(len(sizes), _STATE)
        self.peaks = np.zeros_like(sizes)
        self.changes = np.zeros((len(sizes), 0), np.float32)

    def take(self, compared: np.ndarray) -> np.ndarray:
        """(relations, steps): each relation's highest chart, or NaN where it is not judged."""
        scores = np.empty((len(compared), compared.shape[2]), np.float32)
        self.peaks = np.zeros_like(self._factors)
        self.changes = np.zeros_like(scores)
        _chart(
            compared, self._weights, self._factors, self._state, self.peaks, self.changes, scores
        )
        return scores


@inlined
def _evidence(residual: float, margin: float, precision: float) -> float:
    """The part of a residual beyond its margin, in standard deviations, with wild values tamed."""
    z = precision * max(abs(residual) - margin, 0.0)
    return math.copysign(2 * z / (1 + math.sqrt(1 + 4 * z / _KNEE)), residual)


@kernel
def _chart(
    compared: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    states: np.ndarray,
    peaks: np.ndarray,
    changes: np.ndarray,
    scores: np.ndarray,
) -> None:
    for index in range(len(compared)):
        state = states[index]
        averages, means, masses = state.averages, state.means, state.masses
        for step in range(compared.shape[2]):
            residual = compared[index, RESIDUAL, step]
            if math.isnan(residual):
                scores[index, step] = math.nan
                for mean in range(2):  # what came before a gap is forgotten all the same
                    masses[mean] -= weights[CHARTS + mean] * masses[mean]
                continue
            doubt = compared[index, DOUBT, step]
            precision = 1 / compared[index, DEVIATION, step]
            trust = 1 / (1 + (doubt * precision) ** 2)
            for mean in range(2):
                masses[mean] += trust - weights[CHARTS + mean] * masses[mean]
                means[mean] += trust / masses[mean] * (residual - means[mean])
            offset = _evidence(residual, doubt, precision)
            change = _evidence(residual - means[0], doubt, precision)
            fast = _evidence(residual - means[1], doubt, precision)

            highest = 0.0
            for chart in range(CHARTS):
                if chart < _FIRST_SPREAD:
                    value = offset if chart < _FIRST_CHANGE else change
                    averages[chart] += weights[chart] * (value - averages[chart])
                    size = abs(averages[chart])
                else:
                    averages[chart] += weights[chart] * (fast * fast - averages[chart])
                    size = max(math.sqrt(averages[chart]) - _USUAL_SPREAD, 0.0)
                peaks[index, chart] = max(peaks[index, chart], size)
                score = size * factors[index, chart]
                highest = max(highest, score)
                if chart == _POOLED_CHANGE:
                    changes[index, step] = score
            scores[index, step] = highest
