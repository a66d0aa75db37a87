"""The rules that every verdict keeps, whichever model gave it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.sensor_alarms import SAME_ONSET_SECONDS, merged, was_never_there
from auv_envs.diagnosis.sensor_troubles import Troubles
from auv_envs.diagnosis.verdicts import ABNORMAL, UNKNOWN, Alarm, Finding, Stretch, Verdict

# A best guess is weak if it has neither this probability nor this lead over the runner-up.
CLEAR_PROBABILITY, CLEAR_LEAD = 0.55, 2.0
LEAST_JUDGED = 0.5  # share of a log, whatever the cause of the rest, such as time at rest
MOST_BLIND = 0.25  # share of a log in which the sensors left the model nothing to judge


def is_weak(probabilities: Mapping[Any, float]) -> bool:
    """Whether the most probable class is too doubtful to be named.

    >>> is_weak({"a": 0.29, "b": 0.21, "c": 0.2}), is_weak({"a": 0.45, "b": 0.15, "c": 0.1})
    (True, False)
    """
    if len(probabilities) < 2:
        return False
    runner_up, best = sorted(probabilities.values())[-2:]
    return best < CLEAR_PROBABILITY and best < CLEAR_LEAD * runner_up


def _unknown(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, label=UNKNOWN, reason=reason, evidence=())


def _share(stretches: Iterable[Stretch], steps: int) -> float:
    """The share of the rows that lie in any of the stretches."""
    covered = reached = 0
    for stretch in sorted(stretches, key=lambda stretch: stretch.first_row):
        covered += max(stretch.end_row - max(stretch.first_row, reached), 0)
        reached = max(reached, stretch.end_row)
    return min(covered / steps, 1.0)


def held_to_the_rules(verdict: Verdict, steps: int) -> Verdict:
    """Say how much was judged, and withhold a weak guess or a `normal` that rests on little."""
    if verdict.unjudged:
        verdict = replace(verdict, judged=1 - _share(verdict.unjudged, steps))
    is_best_class = verdict.label == verdict.best and not verdict.faults
    if is_best_class and is_weak(verdict.probabilities):
        ranked = sorted(verdict.probabilities.items(), key=lambda item: -item[1])
        guesses = [f"{label} ({probability:.0%})" for label, probability in ranked[:2]]
        return _unknown(verdict, f"the log cannot tell {guesses[0]} from {guesses[1]}")
    if verdict.judged < LEAST_JUDGED and is_normal(verdict.label):
        reason = f"no fault shows, but only {verdict.judged:.0%} of the log could be judged"
        return _unknown(verdict, reason)
    return verdict


def with_troubles(
    verdict: Verdict, troubles: Troubles, alarms: tuple[Alarm, ...], blind: list[Stretch]
) -> Verdict:
    """A model's verdict together with what the sensor checks found.

    Args:
        verdict: The model's, on the log with a gap for each bad value.
        troubles: Those of the log.
        alarms: One for each failure of a sensor.
        blind: Where the model lacked the channels that it needs.
    """
    steps = len(troubles.is_hole)
    failures = _first_failures(alarms)
    failed = {fault.sensor for fault in failures if fault.sensor}
    unjudged = [*blind, *(part for part in verdict.unjudged if not _lies_in(part, blind))]
    verdict = replace(
        verdict,
        notes=(*verdict.notes, *troubles.notes(failed)),
        unjudged=tuple(sorted(unjudged, key=lambda stretch: stretch.first_row)),
        alarms=tuple(merged(alarms, verdict.alarms)),
    )
    if failures:
        return _with_failures(verdict, failures, troubles)
    if not is_normal(verdict.label):
        return verdict
    if _share(blind, steps) > MOST_BLIND:
        longest = max(blind, key=lambda stretch: stretch.end_row - stretch.first_row)
        share = f"{_share(blind, steps):.0%} of the log"
        return _unknown(verdict, f"{share} could not be judged: {longest.label}")
    if channels := troubles.off_at_the_end():
        return _unknown(verdict, f"no fault shows, but the log ends with bad values of {channels}")
    return verdict


def _first_failures(alarms: tuple[Alarm, ...]) -> list[Finding]:
    """Each sensor's first failure, the earliest first."""
    failures: dict[str, Finding] = {}
    for alarm in sorted(alarms, key=lambda alarm: alarm.onset):
        if alarm.fault:
            failures.setdefault(alarm.label, alarm.fault)
    return list(failures.values())


def _lies_in(part: Stretch, stretches: list[Stretch]) -> bool:
    return any(s.first_row <= part.first_row and part.end_row <= s.end_row for s in stretches)


def _is_guess(verdict: Verdict) -> bool:
    """Whether the label is a class given to the log as a whole, with no time of its own."""
    return not (verdict.faults or verdict.timeline or verdict.label == ABNORMAL)


def _onset(verdict: Verdict, rate: float) -> float:
    """When the model's fault began, in seconds."""
    if verdict.faults:
        return min(fault.onset for fault in verdict.faults)
    rows = [part.first_row for part in verdict.timeline if part.label == verdict.label]
    return min(rows or [clue.first_row for clue in verdict.evidence], default=0) / rate


def _outranks(verdict: Verdict, failures: list[Finding], rate: float) -> bool:
    """Whether the model found a fault that the sensors' failures do not account for."""
    if verdict.label == UNKNOWN or is_normal(verdict.label):
        return False
    if all(map(was_never_there, failures)):
        return True
    if _is_guess(verdict):
        return False
    onset = _onset(verdict, rate)
    if verdict.faults:
        return all(abs(onset - fault.onset) > SAME_ONSET_SECONDS for fault in failures)
    return onset < failures[0].onset - SAME_ONSET_SECONDS


def _with_failures(verdict: Verdict, failures: list[Finding], troubles: Troubles) -> Verdict:
    rate = troubles.checks.rate
    if verdict.score is not None:
        verdict = replace(verdict, score=max(verdict.score, 1.0))
    if _outranks(verdict, failures, rate):
        return replace(verdict, faults=(*verdict.faults, *failures))
    first = failures[0]
    share = 1 / len(first.channels)
    clues = tuple(troubles.clue(channel, first.onset, share) for channel in first.channels)
    return replace(verdict, label=first.label, reason=None, faults=tuple(failures), evidence=clues)
