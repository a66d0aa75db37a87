"""A model that names faults, backed by a detector: a name wins, and all else wrong is abnormal."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.online import OnlineDiagnoser, OnlineJudge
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

    def __init__(self, nameless: str) -> None:
        self._nameless = nameless
        self._latest = -math.inf

    def merge(self, named: Iterable[Alarm], detected: Iterable[Alarm]) -> list[Alarm]:
        alarms = []
        for alarm in sorted([*named, *detected], key=lambda alarm: alarm.time):
            if alarm.label == UNKNOWN:
                alarm = replace(alarm, label=self._nameless)
            if alarm.label != ABNORMAL or alarm.onset > self._latest + _SAME_FAULT_SECONDS:
                alarms.append(alarm)
                self._latest = alarm.time
        return alarms


class OnlinePair:
    """Follows one log with both models.

    Args:
        namer: The follower of the model that names faults.
        detector: That of the detector.
        nameless: The label for a fault that the first model finds and cannot name.
    """

    def __init__(self, namer: OnlineDiagnoser, detector: OnlineJudge, nameless: str) -> None:
        self._namer = namer
        self._detector = detector
        self._nameless = nameless
        self._merger = _AlarmMerger(nameless)

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        return self._merger.merge(self._namer.take(times, rows), self._detector.take(times, rows))

    def finish(self) -> list[Alarm]:
        return self._merger.merge(self._namer.finish(), self._detector.finish())

    def verdict(self) -> Verdict:
        named = cast(OnlineJudge, self._namer).verdict()
        return paired_verdict(named, self._detector.verdict(), self._nameless)


def paired_verdict(named: Verdict, detected: Verdict, nameless: str) -> Verdict:
    """One verdict from those of the two models. See `OnlinePair` for the arguments."""
    scores = [verdict.score for verdict in (named, detected) if verdict.score is not None]
    return replace(
        _deciding(named, detected, nameless),
        probabilities=named.probabilities,
        alarms=tuple(_AlarmMerger(nameless).merge(named.alarms, detected.alarms)),
        score=max(scores, default=None),
    )


def _deciding(named: Verdict, detected: Verdict, nameless: str) -> Verdict:
    if is_normal(named.label):
        return replace(detected, notes=named.notes) if detected.label == ABNORMAL else named
    if named.label != UNKNOWN or nameless == UNKNOWN:
        return replace(named, evidence=named.evidence or detected.evidence)
    notes = (*named.notes, f"no part is named: {named.reason}")
    is_over_limit = named.score is not None and named.score > 1
    if is_over_limit and detected.label != ABNORMAL:
        return replace(named, label=ABNORMAL, reason=None, notes=notes)
    return replace(detected, notes=notes)


def paired_trace(named: Trace, detected: Trace) -> Trace:
    """The higher of the two scores, and the detector's expected values where it has them."""
    scores = [trace.score for trace in (named, detected) if trace.score is not None]
    return Trace(np.fmax.reduce(scores) if scores else None, named.expected | detected.expected)
