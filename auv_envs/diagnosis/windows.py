"""Following a log window by window."""

from collections.abc import Callable
from typing import Any

import numpy as np

from auv_envs.data.schema import Schema, is_normal
from auv_envs.data.transforms.resampling import resample
from auv_envs.data.transforms.residuals import from_log
from auv_envs.diagnosis.verdicts import UNKNOWN, Alarm, Verdict


class OnlineWindowDiagnoser:
    """For any model: a verdict on the latest window each half window, and an alarm at a new fault.

    One rejected window is within a model's false-rejection rate, so it takes two to raise one.
    """

    def __init__(
        self, diagnose: Callable[[list[np.ndarray]], list[Verdict]], schema: Schema, steps: int
    ) -> None:
        self._diagnose, self._schema, self._rate = diagnose, schema, schema.rate or 1.0
        self._seconds, self._start, self._judged = (steps - 1) / self._rate, 0.0, 0.0
        self._times, self._rows = np.empty(0), np.empty((0, len(schema.logged.channels)))
        self._previous: Any = None
        self._raised: Any = None

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        self._times, self._rows = np.r_[self._times, times], np.vstack([self._rows, rows])
        times, alarms = self._times, []
        while times[-1] >= (end := self._start + self._seconds - 1e-6):
            first, last = np.searchsorted(times, [self._start - 1e-6, end])
            if times[last] - end > self._seconds:  # a hole: go on from where the rows resume
                self._start = float(times[last])
                continue
            alarms += self._judge(first, last)
            self._start += self._seconds / 2
        kept = np.searchsorted(times, min(times[-1] - self._seconds, self._start) - 1e-6)
        self._times, self._rows = times[kept:], self._rows[kept:]
        return alarms

    def finish(self) -> list[Alarm]:
        if self._previous is None:  # the only verdict of a short log counts, whatever it is
            self._previous = UNKNOWN
        return self._judge(0, len(self._times) - 1) if self._times[-1] > self._judged else []

    def _judge(self, first: int, last: int) -> list[Alarm]:
        times, rows = self._times[first : last + 1], self._rows[first : last + 1].T
        if len(times) < 2:
            return []
        self._judged = time = float(times[-1])
        log = resample(rows, times - times[0], self._rate, self._schema.logged.periods)
        (verdict,) = self._diagnose([from_log(log, self._schema)])
        before, self._previous = self._previous, verdict.label
        if verdict.label == self._raised or verdict.label == UNKNOWN != before:
            return []
        self._raised = verdict.label
        if is_normal(verdict.label):
            return []
        probability = verdict.probabilities.get(verdict.label)
        return [Alarm(time, float(times[0]), verdict.label, probability, reason=verdict.reason)]
