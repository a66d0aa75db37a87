"""The one alarm rule: a limit that keeps a false-alarm budget, and one alarm an episode.

A score is any series that is at least 0 and grows with the evidence of a fault, such as a
standardised residual or a cumulative sum. NaN marks a step that was not judged.
"""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from auv_envs.diagnosis.peaks import healthy_peaks, return_level
from auv_envs.errors import InputError

SECONDS_PER_HOUR = 3600.0
QUIET_SECONDS = 30.0  # an episode ends after this long without a high score
_CALM_QUANTILE = 0.75  # of healthy scores; an onset is the last step that was this calm
_EVENTS_TO_SHOW_A_RATE = 3.0  # no event in T hours bounds the rate by 3 / T, at 95%


@dataclass(frozen=True)
class AlarmLimit:
    """The score above which an alarm is raised, and what it rests on.

    Args:
        limit: An alarm is raised when the score exceeds this.
        calm: A score that healthy logs mostly stay under.
        rate: Scores a second.
        false_alarms_per_hour: The budget that the limit was set for.
        healthy_hours: How much healthy time it was set from.
        stretches_over: How many stretches of that time exceed the limit.
    """

    limit: float
    calm: float
    rate: float
    false_alarms_per_hour: float
    healthy_hours: float
    stretches_over: float

    @classmethod
    def fit(
        cls,
        scores: Iterable[np.ndarray],
        rate: float,
        false_alarms_per_hour: float,
        least: float = 0.0,
        block_seconds: float = 10.0,
    ) -> Self:
        """Set the limit that healthy logs exceed `false_alarms_per_hour` times an hour.

        Args:
            scores: One series for each healthy log, from a model that was fitted without it.
            rate: Scores a second.
            false_alarms_per_hour: The budget.
            least: The lowest limit to give, however low the healthy scores are.
            block_seconds: Peaks of the score that are closer than this count as one.
        """
        if not false_alarms_per_hour > 0:
            raise InputError(f"false_alarms_per_hour must be above 0, not {false_alarms_per_hour}")
        judged = [series[~np.isnan(series)] for series in scores]
        steps = sum(len(series) for series in judged)
        if steps == 0:
            raise InputError("no healthy rows could be judged, so no alarm limit can be set")
        hours = steps / rate / SECONDS_PER_HOUR
        allowed = false_alarms_per_hour * hours
        threshold, peaks = healthy_peaks(judged, max(round(block_seconds * rate), 1), allowed)
        limit = max(return_level(threshold, peaks, allowed), least)
        calm = min(float(np.quantile(np.concatenate(judged), _CALM_QUANTILE)), limit)
        return cls(limit, calm, rate, false_alarms_per_hour, hours, int((peaks > limit).sum()))

    def to_array(self) -> np.ndarray:
        """The limit as a run stores it."""
        return np.array(astuple(self), np.float64)

    @classmethod
    def from_array(cls, stored: np.ndarray) -> Self:
        """The limit that `to_array` stored."""
        return cls(*stored.tolist())

    def backing(self) -> str:
        """Say how far the healthy hours back the budget."""
        budget = f"the budget of {self.false_alarms_per_hour:g} false alarms an hour"
        needed = _EVENTS_TO_SHOW_A_RATE / self.false_alarms_per_hour
        had = _duration(self.healthy_hours)
        if self.healthy_hours >= needed:
            text = f"{had} of healthy logs back {budget}"
        else:
            shown = _EVENTS_TO_SHOW_A_RATE / self.healthy_hours
            text = (
                f"{had} of healthy logs can show a rate as low as {_rounded(shown)} an hour; "
                f"{budget} is extrapolated, and {_duration(needed)} would back it"
            )
        if self.stretches_over:
            text += f"; stretches of those logs that would raise an alarm: {self.stretches_over:g}"
        return text


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _duration(hours: float) -> str:
    return f"{_rounded(hours)} h" if hours >= 1 else f"{_rounded(hours * 60)} min"


@dataclass
class Episode:
    """A stretch of high scores that raised an alarm. Steps count from the first score taken.

    Args:
        onset: The step after the last calm one.
        raised: The first step above the limit.
        end: The step after the last high one. It grows while the episode lasts.
    """

    onset: int
    raised: int
    end: int


class AlarmState:
    """Follows one log's scores, and raises the same alarms whatever chunks they come in.

    A score is high when it is nearer the limit than the calm level. An episode lasts until
    `QUIET_SECONDS` of judged steps pass without a high score, and raises one alarm.

    Args:
        limit: The fitted limit.
    """

    def __init__(self, limit: AlarmLimit) -> None:
        self._limit = limit
        self._quiet_steps = math.ceil(QUIET_SECONDS * limit.rate)
        self._steps = 0
        self._judged = 0
        self._last_high = -1  # counted in judged steps
        self._onset: int | None = None  # the first judged step since the last calm one
        self._episode: Episode | None = None

    def take(self, scores: np.ndarray) -> list[Episode]:
        """Follow on with the next scores, and give the episodes whose alarm they raise."""
        steps = np.flatnonzero(~np.isnan(scores))
        values = scores[steps]
        steps += self._steps
        self._steps += len(scores)
        if len(steps) == 0:
            return []
        calm = np.flatnonzero(values <= self._limit.calm)
        high = np.flatnonzero(values > (self._limit.calm + self._limit.limit) / 2)
        pauses = np.diff(high + self._judged, prepend=self._last_high) - 1
        raised = []
        for index, spell in enumerate(np.split(high, np.flatnonzero(pauses >= self._quiet_steps))):
            if index > 0:
                self._episode = None
            over = spell[values[spell] > self._limit.limit]
            if self._episode is None and len(over):
                step = int(steps[over[0]])
                self._episode = Episode(self._onset_before(over[0], calm, steps), step, step + 1)
                raised.append(self._episode)
            if self._episode is not None and len(spell):
                self._episode.end = int(steps[spell[-1]]) + 1
        if len(high):
            self._last_high = self._judged + int(high[-1])
        self._judged += len(steps)
        ends_calm = values[-1] <= self._limit.calm
        self._onset = None if ends_calm else self._onset_before(len(steps) - 1, calm, steps)
        return raised

    def _onset_before(self, position: int, calm: np.ndarray, steps: np.ndarray) -> int:
        calm_before = int(np.searchsorted(calm, position))
        if calm_before > 0:
            return int(steps[calm[calm_before - 1] + 1])
        return int(steps[0]) if self._onset is None else self._onset
