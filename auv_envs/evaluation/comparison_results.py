"""What a comparison gives: each model's fits, and the scores over them."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.datasets.splits import Split
from auv_envs.evaluation.events import EventScores, LogOutcome
from auv_envs.evaluation.metrics import Scores
from auv_envs.evaluation.statistics import (
    LEVEL,
    calibration_error,
    paired_p_values,
    wilson_interval,
)


@dataclass(frozen=True, eq=False)
class Fit:
    """One model fitted on one split, and scored on its test part.

    Args:
        split: Its training and test cases.
        folder: The saved run.
        predicted: The best class of each test case.
        confidence: The probability of that class.
        rejected: How many test cases were judged unknown.
        events: The outcome of each test log, where alarms are scored.
        under: For each condition, the same outcomes, or the counts (right, rejected, scored).
        fit_seconds: The time of the fit.
        verdict_seconds: The median time of one verdict.
        history: The scalars that the fit logged, by tag.
    """

    split: Split
    folder: Path
    predicted: np.ndarray
    confidence: np.ndarray
    rejected: int
    events: list[dict[str, Any]]
    under: dict[str, list[Any]]
    fit_seconds: float
    verdict_seconds: float
    history: dict[str, list[list[float]]]


def _pooled_events(parts: list[list[dict[str, Any]]]) -> EventScores:
    return EventScores(tuple(LogOutcome.from_dict(log) for part in parts for log in part))


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`.

    Args:
        data: The name of the data set that was scored.
        classes: Its classes.
        shares_dives: Whether its training and test parts hold samples of the same dives.
        fits: Each entrant's, by its label.
        by_events: Whether alarms were scored, in place of accuracy.
    """

    data: str
    classes: tuple[Any, ...]
    shares_dives: bool
    fits: dict[str, list[Fit]]
    by_events: bool = False

    def scores(self, label: str, repeat: int | None = None) -> Scores:
        """A model's accuracy over all its folds and seeds, or over one repeat."""
        fits = [fit for fit in self.fits[label] if repeat in (None, fit.split.repeat)]
        truth = np.concatenate([fit.split.test.y for fit in fits])
        predicted = np.concatenate([fit.predicted for fit in fits])
        return Scores.of(truth, predicted, self.classes, sum(fit.rejected for fit in fits))

    def event_scores(self, label: str) -> EventScores:
        """A model's alarms over all its folds and seeds."""
        return _pooled_events([fit.events for fit in self.fits[label]])

    @functools.cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One summary for each model."""
        rows = []
        for label, fits in self.fits.items():
            scores = self._event_row(label) if self.by_events else self._accuracy_row(label)
            times = {
                "fit_seconds": float(np.median([fit.fit_seconds for fit in fits])),
                "verdict_seconds": float(np.median([fit.verdict_seconds for fit in fits])),
            }
            rows.append({"model": label, **scores, **times})
        return rows

    def _event_row(self, label: str) -> dict[str, Any]:
        fits = self.fits[label]
        under = {
            condition: _pooled_events([fit.under[condition] for fit in fits]).to_dict()
            for condition in fits[0].under
        }
        repeats = len({fit.split.repeat for fit in fits})
        return {**self.event_scores(label).to_dict(), "repeats": repeats, "under": under}

    def _accuracy_row(self, label: str) -> dict[str, Any]:
        fits, scores = self.fits[label], self.scores(label)
        dives = len(self._accuracy_per_dive(label))
        low, high = wilson_interval(scores.accuracy, dives)
        confidence = np.concatenate([fit.confidence for fit in fits])
        under = {}
        for condition in fits[0].under:
            right, rejected, scored = np.sum([fit.under[condition] for fit in fits], axis=0)
            under[condition] = {
                "accuracy": float(right / scored),
                "unknown": float(rejected / scored),
            }
        repeats = sorted({fit.split.repeat for fit in fits})
        return {
            **scores.to_dict(),
            "calibration_error": calibration_error(confidence, self._is_right(label)),
            "under": under,
            "low": low,
            "high": high,
            "dives": dives,
            "shares_dives": self.shares_dives,
            "accuracy_per_repeat": [self.scores(label, repeat).accuracy for repeat in repeats],
            "tied_with": self._ties[label],
        }

    def _is_right(self, label: str) -> np.ndarray:
        return np.concatenate([fit.predicted == fit.split.test.y for fit in self.fits[label]])

    def _accuracy_per_dive(self, label: str) -> np.ndarray:
        fingerprints = np.concatenate([fit.split.test.dives for fit in self.fits[label]])
        _, dive = np.unique(fingerprints, return_inverse=True)
        return np.bincount(dive, self._is_right(label)) / np.bincount(dive)

    @functools.cached_property
    def _ties(self) -> dict[str, list[str]]:
        """For each model, the others that the dives cannot tell from it."""
        labels = list(self.fits)
        p_values = paired_p_values(np.array([self._accuracy_per_dive(label) for label in labels]))
        return {
            label: [
                other for other, p in zip(labels, row, strict=True) if other != label and p >= LEVEL
            ]
            for label, row in zip(labels, p_values, strict=True)
        }
