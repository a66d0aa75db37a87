"""How the windows of a long log add up to an alarm: Page's cumulative sum, one for each fault.

With p the calibrated probabilities of a window, the sum for the fault k is

    S_k ← max(0, S_k + w · (log(p_k / p_normal) − allowance)).

The weight w is the share of the window's rows that are new, so no row counts twice. Few healthy
windows pass the allowance, so the sums of a healthy log keep falling back to 0, while a fault that
lasts drives its sum up to any limit. The score that the alarm rule sees is the largest sum.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.alarms import AlarmLimit
from auv_envs.diagnosis.calibration import fit_sharpness, log_of
from auv_envs.training.estimator import Arrays
from auv_envs.training.perceptron import softmax

_MOST_LOG_ODDS = 8.0  # of one window: calibration cannot vouch for more
_ALLOWANCE_SPREADS = 1.3  # standard deviations above the mean healthy window, so a tenth pass it
_LEAST_ALLOWANCE = math.log(1.5)  # above the odds of a fault in the training rows
_LEAST_LIMIT = 2.5
# Sums of true log-odds pass this once in e¹⁰ = 22,000 windows. It is the limit where no healthy
# log was held out, and the highest where a few were, unless their own sums went higher.
_SAFE_LIMIT = 10.0


def log_odds(logits: np.ndarray, of: np.ndarray) -> np.ndarray:
    """Each class's log-odds against the classes in the mask `of`, for (windows, classes) logits."""
    against = np.logaddexp.reduce(logits[:, of], axis=1, keepdims=True, initial=-np.inf)
    return np.clip(logits - against, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)


def cumulative_sums(gains: np.ndarray, sums: np.ndarray, ceiling: float = math.inf) -> np.ndarray:
    """Add (windows, classes) `gains` to `sums` in place, and give the largest sum at each window.

    The `ceiling` lets a sum come down soon after a long fault has ended.
    """
    scores = np.empty(len(gains))
    for index, gain in enumerate(gains):
        np.minimum(np.maximum(sums + gain, 0), ceiling, out=sums)
        scores[index] = sums.max()
    return scores


@dataclass(frozen=True, eq=False)
class HeldOutCase:
    """What a model made of a training case that it did not learn from.

    Args:
        label: The index of the case's class.
        rows: The length of the case.
        probabilities: The model's own, as (windows, classes).
    """

    label: int
    rows: int
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False)
class EvidenceRule:
    """How a fitted model's windows are cut, calibrated and added up.

    Args:
        classes: The model's labels.
        rate: Rows a second.
        window: The rows that are classified at once.
        hop: The rows from the start of one window to that of the next.
        window_sharpness: Calibrates a single window.
        dive_sharpness: Calibrates the mean log-probabilities of a dive's windows.
        allowance: The log-odds that a window must pass to count for a fault.
        limit: When a sum raises an alarm.
    """

    classes: list[object]
    rate: float
    window: int
    hop: int
    window_sharpness: float
    dive_sharpness: float
    allowance: float
    limit: AlarmLimit

    @classmethod
    def stored_in(cls, arrays: Arrays, classes: np.ndarray, rate: float) -> Self:
        """The rule of a model with these `arrays_`, uncalibrated until `fit` adds to them."""
        window, hop = arrays["windows"].tolist()
        window_sharpness, dive_sharpness = arrays.get("calibration", np.ones(2)).tolist()
        if "alarm_limit" in arrays:
            allowance = float(arrays["allowance"][0])
            limit = AlarmLimit.from_array(arrays["alarm_limit"])
        else:
            allowance = _LEAST_ALLOWANCE
            limit = AlarmLimit(_SAFE_LIMIT, 0.0, rate / hop, math.nan, 0.0, 0)
        labels = classes.tolist()
        return cls(labels, rate, window, hop, window_sharpness, dive_sharpness, allowance, limit)

    @property
    def is_normal(self) -> np.ndarray:
        """Which classes mean that the vehicle is healthy."""
        return np.array([is_normal(label) for label in self.classes])

    def dive_probabilities(self, mean_log_probabilities: np.ndarray) -> dict[object, float]:
        """Calibrated probabilities by class, from the mean over some windows."""
        (probabilities,) = softmax(self.dive_sharpness * mean_log_probabilities[None])
        return dict(zip(self.classes, probabilities.tolist(), strict=True))

    def fit(self, cases: Sequence[HeldOutCase], false_alarms_per_hour: float) -> Arrays:
        """The arrays that calibrate this rule and set its limit, as far as the `cases` can."""
        if not cases:
            return {}
        logs = [log_of(case.probabilities) for case in cases]
        labels = np.array([case.label for case in cases])
        window_labels = labels.repeat([len(own) for own in logs])
        sharpness = fit_sharpness(np.vstack(logs), window_labels)
        dive_sharpness = fit_sharpness(np.array([own.mean(axis=0) for own in logs]), labels)
        arrays = {"calibration": np.array([sharpness, dive_sharpness])}

        # The healthy cases are joined into one log, in which each lasts as long as it did.
        is_normal_class = self.is_normal
        healthy = []
        for case, own in zip(cases, logs, strict=True):
            if is_normal_class[case.label] and (hops := round(case.rows / self.hop)):
                healthy.append(own[np.linspace(0, len(own) - 1, hops, dtype=int)])
        counts = np.bincount(window_labels, minlength=len(self.classes))
        if not healthy or not counts[~is_normal_class].any():
            return arrays
        odds = log_odds(sharpness * np.vstack(healthy), is_normal_class)[:, ~is_normal_class]
        prior_odds = min(counts[~is_normal_class].max() / counts[is_normal_class].sum(), 1)
        worst = odds.max(axis=1)
        allowance = max(
            worst.mean() + _ALLOWANCE_SPREADS * worst.std(), math.log(prior_odds) + _LEAST_ALLOWANCE
        )
        limit = self._limit_for(odds - allowance, false_alarms_per_hour)
        return {**arrays, "allowance": np.array([allowance]), "alarm_limit": limit.to_array()}

    def _limit_for(self, excesses: np.ndarray, false_alarms_per_hour: float) -> AlarmLimit:
        """From the (windows, faults) log-odds of healthy logs, less the allowance."""
        scores = cumulative_sums(excesses * self.hop / self.window, np.zeros(excesses.shape[1]))
        limit = AlarmLimit.fit([scores], self.rate / self.hop, false_alarms_per_hour, _LEAST_LIMIT)
        return replace(limit, limit=min(limit.limit, max(float(scores.max()), _SAFE_LIMIT)))
