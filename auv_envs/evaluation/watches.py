"""Ways to follow a log while it is being written."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

from auv_envs.data.gaps import resample
from auv_envs.data.residuals import from_log
from auv_envs.data.schema import Schema, is_normal
from auv_envs.evaluation.verdicts import UNKNOWN, Finding, Verdict


@dataclass(frozen=True)
class Alarm:
    """Times are seconds from the first row. `label` is `unknown` where there is a `reason`."""

    time: float
    onset: float
    label: Any
    probability: float | None = None
    fault: Finding | None = None
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        named = {"blade": self.fault.blade, "kind": self.fault.kind} if self.fault else {}
        return asdict(self) | named


class Watch(Protocol):
    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        """Follow on with rows of the logged channels, at rising times."""


class WindowWatch:
    """For any model: a verdict on the latest window each half window, and an alarm at a new fault.

    One rejected window is within a model's false-rejection rate, so it takes two to raise one.
    """

    def __init__(
        self, diagnose: Callable[[list[np.ndarray]], list[Verdict]], schema: Schema, steps: int
    ) -> None:
        self._diagnose, self._schema, self._rate = diagnose, schema, schema.rate or 1.0
        self._seconds, self._start = (steps - 1) / self._rate, 0.0
        self._times, self._rows = np.empty(0), np.empty((0, len(schema.logged.channels)))
        self._previous: Any = None
        self._raised: Any = None

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        times, rows, alarms = np.r_[self._times, times], np.vstack([self._rows, rows]), []
        while len(times) and times[-1] >= (end := self._start + self._seconds - 1e-6):
            first, last = np.searchsorted(times, [self._start - 1e-6, end])
            if times[last] - end > self._seconds:  # a hole: go on from where the rows resume
                self._start = float(times[last])
                continue
            if last > first:
                own = times[first : last + 1] - times[first]
                log = resample(
                    rows[first : last + 1].T, own, self._rate, self._schema.logged.periods
                )
                alarms += self._judge(from_log(log, self._schema), float(times[last]))
            self._start += self._seconds / 2
        kept = np.searchsorted(times, self._start - 1e-6)
        self._times, self._rows = times[kept:], rows[kept:]
        return alarms

    def _judge(self, case: np.ndarray, time: float) -> list[Alarm]:
        (verdict,) = self._diagnose([case])
        before, self._previous = self._previous, verdict.label
        if verdict.label == self._raised or verdict.label == UNKNOWN != before:
            return []
        self._raised = verdict.label
        if is_normal(verdict.label):
            return []
        probability = verdict.probabilities.get(verdict.label)
        return [Alarm(time, self._start, verdict.label, probability, reason=verdict.reason)]
