"""Scores for logs in which a fault begins part-way: what was caught, how soon, and at what cost.

A fault is caught by the first alarm from `EARLY_SECONDS` before its onset until the next fault or
the end of the log. Any earlier alarm is false, and so is any alarm on a healthy log.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.verdicts import ABNORMAL, UNKNOWN, Alarm

EARLY_SECONDS = 0.5  # as a labelled onset is itself uncertain

Onset = tuple[float, Any]  # seconds from the first row, and the fault's label


@dataclass(frozen=True)
class FaultOutcome:
    """What became of one labelled fault.

    Args:
        label: The fault's class.
        delay: Seconds from its onset to the first alarm, or None if it was missed.
        naming_delay: Seconds to the first alarm that names a cause, if that is the right one.
    """

    label: Any
    delay: float | None
    naming_delay: float | None


@dataclass(frozen=True)
class LogOutcome:
    """The alarms on one log, set against its labels.

    Args:
        name: The log's.
        faults: Its labelled faults, in order.
        false_alarms: How many alarms came before any fault.
        healthy_seconds: The time before any fault.
    """

    name: str
    faults: tuple[FaultOutcome, ...]
    false_alarms: int
    healthy_seconds: float

    @staticmethod
    def of(
        name: str, alarms: Sequence[Alarm], onsets: Sequence[Onset], seconds: float
    ) -> "LogOutcome":
        """From the alarms and the onsets, both in order, of a log that lasts `seconds`."""
        edges = [*(onset - EARLY_SECONDS for onset, _ in onsets), math.inf]
        faults = []
        for index, (onset, label) in enumerate(onsets):
            own = [alarm for alarm in alarms if edges[index] <= alarm.time < edges[index + 1]]
            naming = [alarm for alarm in own if alarm.label not in (ABNORMAL, UNKNOWN)]
            delay = max(own[0].time - onset, 0.0) if own else None
            naming_delay = None
            if naming and str(naming[0].label).casefold() == str(label).casefold():
                naming_delay = max(naming[0].time - onset, 0.0)
            faults.append(FaultOutcome(label, delay, naming_delay))
        false_alarms = sum(alarm.time < edges[0] for alarm in alarms)
        return LogOutcome(name, tuple(faults), false_alarms, onsets[0][0] if onsets else seconds)

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "LogOutcome":
        faults = tuple(FaultOutcome(**fault) for fault in fields["faults"])
        return LogOutcome(**{**fields, "faults": faults})


def _onsets(cases: Cases, index: int, rate: float) -> list[Onset]:
    """A log without labelled stretches has its fault from the first row."""
    spans = [(0, 0, cases.y[index].item())] if cases.spans is None else cases.spans[index]
    return [(first / rate, label) for first, _, label in spans if not is_normal(label)]


def _median(delays: list[float]) -> float | None:
    return float(np.median(delays)) if delays else None


def _fault_scores(faults: Sequence[FaultOutcome]) -> dict[str, Any]:
    delays = [fault.delay for fault in faults if fault.delay is not None]
    naming_delays = [fault.naming_delay for fault in faults if fault.naming_delay is not None]
    return {
        "faults": len(faults),
        "caught": len(delays),
        "named": len(naming_delays),
        "median_delay": _median(delays),
        "median_naming_delay": _median(naming_delays),
    }


@dataclass(frozen=True)
class EventScores:
    """Faults caught and named, their delays, and the false alarms, which belong together.

    Args:
        logs: The outcome of each log.
    """

    logs: tuple[LogOutcome, ...]

    @staticmethod
    def of(alarms: Sequence[Sequence[Alarm]], cases: Cases) -> "EventScores":
        """From the alarms on each of the whole logs in `cases`."""
        rate, logs = cases.schema.rate or 1.0, []
        for index, own in enumerate(alarms):
            onsets, seconds = _onsets(cases, index, rate), cases.X[index].shape[1] / rate
            logs.append(LogOutcome.of(str(cases.names[index]), own, onsets, seconds))
        return EventScores(tuple(logs))

    def to_dict(self) -> dict[str, Any]:
        """The counts, with delays in seconds, over all faults and `per_class`."""
        faults = [fault for log in self.logs for fault in log.faults]
        false_alarms = sum(log.false_alarms for log in self.logs)
        hours = sum(log.healthy_seconds for log in self.logs) / 3600
        labels = sorted({fault.label for fault in faults})
        return {
            **_fault_scores(faults),
            "logs": len(self.logs),
            "logs_with_false_alarm": sum(log.false_alarms > 0 for log in self.logs),
            "false_alarms": false_alarms,
            "healthy_hours": hours,
            "false_alarms_per_hour": false_alarms / hours if hours else None,
            "per_class": {
                str(label): _fault_scores([fault for fault in faults if fault.label == label])
                for label in labels
            },
        }
