"""A model that names faults, backed by a detector: a name wins, and all else wrong is abnormal."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.online import OnlineDiagnoser
from auv_envs.diagnosis.verdicts import ABNORMAL, UNKNOWN, Alarm, Trace, Verdict
from auv_envs.training.estimator import Arrays

_SAME_FAULT_SECONDS = 60.0  # an episode that begins this soon after an alarm is the same fault


def prefixed(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """A part's arrays, named so that they can be stored beside another's."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """The arrays that `prefixed` named; none if there was no such part."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


class _AlarmMerger:
    """Passes every name on, and a nameless alarm only if it tells of something new."""

    def __init__(self) -> None:
        self._latest = -math.inf

    def merge(self, named: Iterable[Alarm], detected: Iterable[Alarm]) -> list[Alarm]:
        alarms = []
        for alarm in sorted([*named, *detected], key=lambda alarm: alarm.time):
            is_nameless = alarm.label in (ABNORMAL, UNKNOWN)
            if not is_nameless or alarm.onset > self._latest + _SAME_FAULT_SECONDS:
                alarms.append(alarm)
                self._latest = alarm.time
        return alarms


class OnlinePair:
    """Follows one log with both models.

    Args:
        namer: The follower of the model that names faults.
        detector: That of the detector.
    """

    def __init__(self, namer: OnlineDiagnoser, detector: OnlineDiagnoser) -> None:
        self._namer = namer
        self._detector = detector
        self._merger = _AlarmMerger()

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        return self._merger.merge(self._namer.take(times, rows), self._detector.take(times, rows))

    def finish(self) -> list[Alarm]:
        return self._merger.merge(self._namer.finish(), self._detector.finish())


def paired_verdict(named: Verdict, detected: Verdict) -> Verdict:
    """The verdict of the model that names faults, unless it finds none and the detector does."""
    scores = [verdict.score for verdict in (named, detected) if verdict.score is not None]
    alarms = tuple(_AlarmMerger().merge(named.alarms, detected.alarms))
    both = replace(named, alarms=alarms, score=max(scores, default=None))
    if detected.label != ABNORMAL:
        return both
    if is_normal(named.label) or named.label == UNKNOWN:
        notes = (*named.notes, named.reason) if named.reason else named.notes
        return replace(
            detected,
            probabilities=named.probabilities,
            notes=notes,
            alarms=alarms,
            score=both.score,
        )
    return replace(both, evidence=named.evidence or detected.evidence)


def paired_trace(named: Trace, detected: Trace) -> Trace:
    """The higher of the two scores, and the detector's expected values where it has them."""
    scores = [trace.score for trace in (named, detected) if trace.score is not None]
    return Trace(np.fmax.reduce(scores) if scores else None, named.expected | detected.expected)
