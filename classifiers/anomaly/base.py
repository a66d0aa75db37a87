"""What every detector here shares: steps, held-out scores, the alarm rule and the verdict."""

import abc
from collections import deque
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import Schema
from auv_envs.diagnosis.alarms import AlarmLimit, AlarmState, Episode
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.online import CHUNK_ROWS
from auv_envs.diagnosis.verdicts import (
    ABNORMAL,
    NORMAL,
    UNKNOWN,
    Alarm,
    Clue,
    Stretch,
    Trace,
    Verdict,
)
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from classifiers.anomaly.pieces import Piece, cut
from classifiers.anomaly.steps import StepAverager, rows_per_step, turns_of

FEWEST_STEPS = 200  # of healthy logs, in all
_FEWEST_JUDGED_STEPS = 10
_BLOCK_SECONDS = 15.0  # scores stay alike for about this long
_LEAST_LIMIT = 1e-6  # so that a score can be given as a multiple of it
_MOST_EPISODES = 1000  # in a verdict's timeline, so that a monitor's memory is bounded


class Scorer(abc.ABC):
    """Scores the steps of one log as they come."""

    @abc.abstractmethod
    def take(self, steps: np.ndarray) -> np.ndarray:
        """A score for each of these (channels, steps), or NaN where there can be none."""

    def suspects(self, position: int) -> tuple[str, ...]:
        """The channels most at fault at this step of the latest call."""
        return ()

    def clues(self, first_row: int, end_row: int) -> tuple[Clue, ...]:
        """The channels most at fault in all the steps so far, which lie among these rows."""
        return ()


@dataclass(kw_only=True, eq=False)
class ScoreDetector(Detector):
    """A detector that gives each step a score. Its arguments are those of `Model`."""

    @abc.abstractmethod
    def _fit_pieces(self, pieces: list[Piece]) -> list[np.ndarray]:
        """Learn, and give each piece's scores from a fit that did not see its fold."""

    @abc.abstractmethod
    def _scorer(self) -> Scorer: ...

    @property
    def _schema(self) -> Schema:
        return self.schema_ or Schema(tuple(map(self._channel_name, range(self.n_channels_))))

    @property
    def _rows_per_step(self) -> int:
        return rows_per_step(self.rate_)

    @property
    def _step_seconds(self) -> float:
        return self._rows_per_step / self.rate_

    def _averager(self) -> StepAverager:
        return StepAverager(self._rows_per_step, turns_of(self._schema.periods))

    def _fit(self, X: Collection, groups: np.ndarray, tracker: Tracker) -> None:
        logs = [self._averager().take(case) for case in X]
        steps = sum(log.shape[1] for log in logs)
        if steps < FEWEST_STEPS:
            raise InputError(
                f"the healthy logs last {steps * self._step_seconds:.0f} s; "
                f"give at least {FEWEST_STEPS * self._step_seconds:.0f} s"
            )
        pieces = cut(logs, groups, self._step_seconds)
        by_log: dict[int, list[np.ndarray]] = {}
        for piece, scores in zip(pieces, self._fit_pieces(pieces), strict=True):
            by_log.setdefault(piece.log, []).append(scores)
        self.limit_ = AlarmLimit.fit(
            [np.concatenate(scores) for scores in by_log.values()],
            1 / self._step_seconds,
            self.false_alarms_per_hour,
            least=_LEAST_LIMIT,
            block_seconds=_BLOCK_SECONDS,
        )
        self.arrays_["alarm_limit"] = self.limit_.to_array()

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        if "alarm_limit" in arrays:
            self.limit_ = AlarmLimit.from_array(arrays["alarm_limit"])
        return self

    def training_notes(self) -> list[str]:
        return [self.limit_.backing()]

    def _spare_channels(self) -> int:
        return len(self._needed_channels()) - 1

    def _least_rows(self) -> int:
        return _FEWEST_JUDGED_STEPS * self._rows_per_step

    def _online(self) -> "OnlineScores":
        return OnlineScores(self._averager(), self._scorer(), self.limit_, self.rate_)

    def _steps_in_chunks(self, case: np.ndarray) -> list[np.ndarray]:
        averager = self._averager()
        starts = range(0, case.shape[1], CHUNK_ROWS)
        return [averager.take(case[:, start : start + CHUNK_ROWS]) for start in starts]

    def _by_row(self, by_step: np.ndarray, rows: int) -> np.ndarray:
        values = np.repeat(by_step, self._rows_per_step)
        return np.pad(values, (0, rows - len(values)), constant_values=np.nan)

    def _trace(self, case: np.ndarray) -> Trace:
        scorer = self._scorer()
        scores = np.concatenate([scorer.take(steps) for steps in self._steps_in_chunks(case)])
        return Trace(self._by_row(scores / self.limit_.limit, case.shape[1]))


class OnlineScores:
    """Follows one log: an alarm for each episode of high scores, and then the verdict.

    Args:
        averager: Makes steps of the rows.
        scorer: Scores the steps.
        limit: The alarm limit.
        rate: Rows a second.
    """

    def __init__(
        self, averager: StepAverager, scorer: Scorer, limit: AlarmLimit, rate: float
    ) -> None:
        self._averager = averager
        self._scorer = scorer
        self._limit = limit.limit
        self._state = AlarmState(limit)
        self._rate = rate
        self._rows_per_step = rows_per_step(rate)
        self._episodes: deque[Episode] = deque(maxlen=_MOST_EPISODES)
        self._rows = 0
        self._highest = np.nan

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        first_step = self._rows // self._rows_per_step
        self._rows += len(rows)
        steps = self._averager.take(rows.T)
        if steps.shape[1] == 0:
            return []
        scores = self._scorer.take(steps)
        self._highest = np.fmax(self._highest, np.fmax.reduce(scores))
        alarms = []
        for episode in self._state.take(scores):
            self._episodes.append(episode)
            last_row = (episode.raised + 1) * self._rows_per_step - 1
            onset = episode.onset * self._rows_per_step / self._rate
            channels = self._scorer.suspects(episode.raised - first_step)
            alarms.append(Alarm(last_row / self._rate, onset, ABNORMAL, channels=channels))
        return alarms

    def finish(self) -> list[Alarm]:
        return []

    def verdict(self) -> Verdict:
        if np.isnan(self._highest):
            return Verdict(UNKNOWN, reason="too few values to judge; check the export", judged=0.0)
        score = float(self._highest / self._limit)
        if not self._episodes:
            return Verdict(NORMAL, score=score)
        timeline = self._timeline()
        abnormal = [stretch for stretch in timeline if stretch.label == ABNORMAL]
        clues = self._scorer.clues(abnormal[0].first_row, abnormal[-1].end_row)
        return Verdict(ABNORMAL, evidence=clues, timeline=timeline, score=score)

    def _timeline(self) -> tuple[Stretch, ...]:
        stretches = []
        done = 0
        for episode in self._episodes:
            first = max(episode.onset * self._rows_per_step, done)
            if first > done:
                stretches.append(Stretch(NORMAL, done, first))
            done = episode.end * self._rows_per_step
            if self._rows - done < self._rows_per_step:
                done = self._rows
            stretches.append(Stretch(ABNORMAL, first, done))
        if done < self._rows:
            stretches.append(Stretch(NORMAL, done, self._rows))
        return tuple(stretches)
