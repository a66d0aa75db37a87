"""What every detector here shares: steps, held-out scores, the alarm rule and the verdict."""

import abc
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import Schema
from auv_envs.diagnosis.alarms import AlarmLimit
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.online import CHUNK_ROWS
from auv_envs.diagnosis.verdicts import (
    Trace,
)
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from classifiers.anomaly.idle import UNDER_WAY, IdleFilter, learn_idle_bounds
from classifiers.anomaly.online import OnlineScores, Scorer
from classifiers.anomaly.pieces import Piece, cut
from classifiers.anomaly.signals import time_stretch
from classifiers.anomaly.steps import StepAverager, rows_per_step, turns_of

_FEWEST_STEPS = 200  # of healthy logs, in all
_FEWEST_JUDGED_STEPS = 10
_GAP_STEPS = 15  # longer than any gap that a scorer bridges
_BLOCK_SECONDS = 15.0  # scores stay alike for about this long
_LEAST_LIMIT = 1e-6  # so that a score can be given as a multiple of it


def _to_learn_from(causes: np.ndarray) -> np.ndarray:
    """The steps under way, and enough of each idle stretch to leave a gap where it was."""
    positions = np.arange(len(causes))
    under_way = np.where(causes == UNDER_WAY, positions, -np.inf)
    return positions - np.maximum.accumulate(under_way) <= _GAP_STEPS


@dataclass(kw_only=True, eq=False)
class ScoreDetector(Detector):
    """A detector that gives each step a score. Its arguments are those of `Model`."""

    @abc.abstractmethod
    def _fit_pieces(self, pieces: list[Piece], tracker: Tracker) -> list[np.ndarray]:
        """Learn, and give each piece's scores from a fit that did not see its fold."""

    @abc.abstractmethod
    def _scorer(self) -> Scorer: ...

    @property
    def _schema(self) -> Schema:
        return self.schema_ or self._logged

    @property
    def _rows_per_step(self) -> int:
        return rows_per_step(self.rate_)

    @property
    def _step_seconds(self) -> float:
        return self._rows_per_step / self.rate_

    def _averager(self) -> StepAverager:
        return StepAverager(self._rows_per_step, turns_of(self._schema.periods))

    def _idle(self) -> IdleFilter:
        return IdleFilter(self.arrays_["idle_bounds"], self._step_seconds)

    def _fit(self, X: Collection, groups: np.ndarray, tracker: Tracker) -> None:
        logs = [np.hstack(self._averaged(case)) for case in X]
        self.arrays_["idle_bounds"] = learn_idle_bounds(logs, self._schema)
        all_steps = sum(log.shape[1] for log in logs)
        logs = [log[:, _to_learn_from(self._idle().blank(log))] for log in logs]
        steps = sum(log.shape[1] for log in logs)
        self._idle_seconds = (all_steps - steps) * self._step_seconds
        if steps < _FEWEST_STEPS:
            raise InputError(
                f"the healthy logs are under way for {steps * self._step_seconds:.0f} s; "
                f"give at least {_FEWEST_STEPS * self._step_seconds:.0f} s"
            )
        pieces = cut(logs, groups, self._step_seconds)
        self.limit_ = self._alarm_limit(pieces, self._fit_pieces(pieces, tracker))
        self.arrays_["alarm_limit"] = self.limit_.to_array()

    def _alarm_limit(self, pieces: list[Piece], held_out: list[np.ndarray]) -> AlarmLimit:
        by_log: dict[int, list[np.ndarray]] = {}
        for piece, scores in zip(pieces, held_out, strict=True):
            by_log.setdefault(piece.log, []).append(scores)
        return AlarmLimit.fit(
            [np.concatenate(scores) for scores in by_log.values()],
            1 / self._step_seconds,
            self.false_alarms_per_hour,
            least=_LEAST_LIMIT,
            block_seconds=_BLOCK_SECONDS * time_stretch(self._step_seconds),
        )

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        self._idle_seconds = 0.0
        if "alarm_limit" in arrays:
            self.limit_ = AlarmLimit.from_array(arrays["alarm_limit"])
        return self

    def training_notes(self) -> list[str]:
        notes = [f"{self.limit_.backing()}."]
        if self._idle_seconds:
            notes.append(f"{self._idle_seconds:,.0f} s at rest or at the surface were set aside.")
        return notes

    def _spare_channels(self) -> int:
        return len(self._needed_channels()) - 1

    def _least_rows(self) -> int:
        return _FEWEST_JUDGED_STEPS * self._rows_per_step

    def _online(self) -> OnlineScores:
        return OnlineScores(self._averager(), self._idle(), self._scorer(), self.limit_, self.rate_)

    def _averaged(self, case: np.ndarray) -> list[np.ndarray]:
        """The steps of a log, in chunks that keep the working arrays small."""
        averager = self._averager()
        starts = range(0, case.shape[1], CHUNK_ROWS)
        return [averager.take(case[:, start : start + CHUNK_ROWS]) for start in starts]

    def _steps_under_way(self, case: np.ndarray) -> list[np.ndarray]:
        chunks = self._averaged(case)
        idle = self._idle()
        for steps in chunks:
            idle.blank(steps)
        return chunks

    def _by_row(self, by_step: np.ndarray, rows: int) -> np.ndarray:
        values = np.repeat(by_step, self._rows_per_step)
        return np.pad(values, (0, rows - len(values)), constant_values=np.nan)

    def _trace(self, case: np.ndarray) -> Trace:
        scorer = self._scorer()
        scores = np.concatenate([scorer.take(steps) for steps in self._steps_under_way(case)])
        return Trace(self._by_row(scores / self.limit_.limit, case.shape[1]))
