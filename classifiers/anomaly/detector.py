"""Our detector for any vehicle, from its healthy logs alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.diagnosis.verdicts import Trace
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from classifiers.anomaly.base import ScoreDetector
from classifiers.anomaly.model import HealthyModel, RelationScorer
from classifiers.anomaly.pieces import Piece
from classifiers.anomaly.signals import RATE, middle_lag

_DRIFT_SECONDS = 10.0  # an expected value that comes from a rate forgets errors older than this
_MOST_LISTED = 12  # in a note


def _listed(items: Sequence[object]) -> str:
    text = ", ".join(map(str, items[:_MOST_LISTED]))
    return f"{text} and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else text


@dataclass(kw_only=True, eq=False)
class RelationDetector(ScoreDetector):
    """Learns how each channel follows from the others, and reports where that stops holding.

    Args:
        schema: The channels' names and rate, and which are angles. DataFrames bring their own.
        random_state: Not used: the fit draws nothing at random.
        false_alarms_per_hour: The budget from which the alarm limit is set.
        check_sensors: False for a model inside another, which checks the sensors for it.

    >>> rng = np.random.default_rng(0)
    >>> command = np.repeat(rng.normal(size=(6, 60)), 10, axis=1)
    >>> X = np.stack([command, 2 * command + rng.normal(0, 0.1, command.shape)], axis=1)
    >>> X[5, 1, 300:] /= 2
    >>> RelationDetector().fit(X[:4]).predict(X[4:]).tolist()
    ['normal', 'abnormal']
    """

    def _fit_pieces(self, pieces: list[Piece], tracker: Tracker) -> list[np.ndarray]:
        from classifiers.anomaly.fitting import fit_model

        def limit_of(scores: list[np.ndarray]) -> float:
            return self._alarm_limit(pieces, scores).limit

        self.model_, held_out, bad = fit_model(
            pieces, self._schema, self._step_seconds, limit_of, tracker
        )
        self.arrays_.update(self.model_.to_arrays())
        self._bad_logs = sorted({piece.log + 1 for piece in bad})
        return held_out

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        self._bad_logs = []
        if "sizes" in arrays:
            self.model_ = HealthyModel.from_arrays(arrays)
        return self

    def _scorer(self) -> RelationScorer:
        return RelationScorer(self.model_, self._schema, self._step_seconds, self.limit_.limit)

    def _needed_channels(self) -> list[int]:
        return np.unique(self.model_.signals["channel"]).tolist()

    def training_notes(self) -> list[str]:
        used = self._needed_channels()
        notes = [f"{len(self.model_.relations)} relations hold among {len(used)} channels."]
        unused = [name for index, name in enumerate(self._schema.channels) if index not in used]
        if unused:
            notes.append(
                f"No relation involves these, so only their sensors are checked: {_listed(unused)}."
            )
        if self._bad_logs:
            notes.append(
                "Stretches that looked faulty were left out, from these logs (counted from 1): "
                f"{_listed(self._bad_logs)}."
            )
        return [*notes, *super().training_notes()]

    def _trace(self, case: np.ndarray) -> Trace:
        chunks = self._steps_under_way(case)
        scorer = self._scorer()
        scores = np.concatenate([scorer.take(steps) for steps in chunks])
        # Which relation to show for a channel is known only at the end, so the log passes again.
        channels = np.unique(self.model_.targets["channel"])
        shown = np.array([scorer.telling_relation(channel) for channel in channels])
        scorer = self._scorer()
        parts = []
        for steps in chunks:
            scorer.take(steps)
            parts.append(scorer.residuals[shown])
        expected = {}
        for target, residual in zip(self.model_.targets[shown], np.hstack(parts), strict=True):
            error = self._by_row(self._error(target, residual), case.shape[1])
            measured = case[target["channel"]]
            expected[self._channel_name(target["channel"])] = measured - error
        return Trace(self._by_row(scores / self.limit_.limit, case.shape[1]), expected)

    def _error(self, target: np.void, residual: np.ndarray) -> np.ndarray:
        """The measured less the expected value at each step, in the channel's unit."""
        from scipy.signal import lfilter

        lag = middle_lag(self._step_seconds)
        error = target["scale"] * np.pad(residual, (0, lag), constant_values=np.nan)[lag:]
        if target["kind"] != RATE:
            return error
        kept = np.exp(-self._step_seconds / _DRIFT_SECONDS)
        summed = lfilter([1], [1, -kept], np.nan_to_num(error))
        return np.where(np.isnan(error), np.nan, summed)
