"""Following one log with any scorer: its alarms as they come, and then its verdict."""

import abc
from collections import deque
from dataclasses import replace

import numpy as np

from auv_envs.diagnosis.alarms import AlarmLimit, AlarmState, Episode
from auv_envs.diagnosis.verdicts import ABNORMAL, NORMAL, UNKNOWN, Alarm, Clue, Stretch, Verdict
from classifiers.anomaly.idle import CAUSES, UNDER_WAY, IdleFilter
from classifiers.anomaly.steps import StepAverager, rows_per_step

_MOST_STRETCHES = 1000  # of each kind in a verdict, so that a monitor's memory is bounded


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


class OnlineScores:
    """Follows one log: an alarm for each episode of high scores, and then the verdict.

    Args:
        averager: Makes steps of the rows.
        idle: Sets aside the steps at rest or at the surface.
        scorer: Scores the steps.
        limit: The alarm limit.
        rate: Rows a second.
    """

    def __init__(
        self,
        averager: StepAverager,
        idle: IdleFilter,
        scorer: Scorer,
        limit: AlarmLimit,
        rate: float,
    ) -> None:
        self._averager = averager
        self._idle = idle
        self._scorer = scorer
        self._limit = limit.limit
        self._state = AlarmState(limit)
        self._rate = rate
        self._rows_per_step = rows_per_step(rate)
        self._episodes: deque[Episode] = deque(maxlen=_MOST_STRETCHES)
        self._unjudged: deque[Stretch] = deque(maxlen=_MOST_STRETCHES)
        self._rows = 0
        self._highest = np.nan

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        first_step = self._rows // self._rows_per_step
        self._rows += len(rows)
        steps = self._averager.take(rows.T)
        if steps.shape[1] == 0:
            return []
        self._note_idle(self._idle.blank(steps), first_step)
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

    def _note_idle(self, causes: np.ndarray, first_step: int) -> None:
        starts = np.flatnonzero(np.diff(causes, prepend=np.nan)).tolist()
        for start, end in zip(starts, [*starts[1:], len(causes)], strict=True):
            if causes[start] == UNDER_WAY:
                continue
            cause = CAUSES[causes[start]]
            first_row = (first_step + start) * self._rows_per_step
            last = self._unjudged[-1] if self._unjudged else None
            if last and last.label == cause and last.end_row == first_row:
                first_row = self._unjudged.pop().first_row
            self._unjudged.append(
                Stretch(cause, first_row, (first_step + end) * self._rows_per_step)
            )

    def finish(self) -> list[Alarm]:
        return []

    def verdict(self) -> Verdict:
        return replace(self._verdict_under_way(), unjudged=tuple(self._unjudged))

    def _verdict_under_way(self) -> Verdict:
        if np.isnan(self._highest):
            reason = "the log has too few values to judge; check the export"
            if self._unjudged:
                reason = f"the vehicle was {self._unjudged[0].label}, and never under way"
            return Verdict(UNKNOWN, reason=reason, judged=0.0)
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
