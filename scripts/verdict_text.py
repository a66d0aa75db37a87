"""Verdicts and alarms as sentences."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from auv_envs.diagnosis.verdicts import Alarm, Finding, Verdict

_MOST_STRETCHES = 20


def describe_fault(fault: "Finding") -> str:
    severity = ""
    if fault.alpha_interval:
        low, high = fault.alpha_interval
        severity = f", α = {fault.alpha:.2f} (90% interval {low:.2f} to {high:.2f})"
    elif fault.beta is not None and fault.beta_interval:
        low, high = map(math.degrees, fault.beta_interval)
        severity = f", β = {math.degrees(fault.beta):.1f}° (90% interval {low:.1f} to {high:.1f}°)"
    return f"blade {fault.blade}: {fault.kind} from {fault.onset:.1f} s{severity}"


def describe_alarm(alarm: "Alarm") -> str:
    detail = describe_fault(alarm.fault) if alarm.fault else f"from {alarm.onset:.1f} s"
    return f"{alarm.time:.1f} s: {alarm.label}: {alarm.reason or detail}"


def describe(verdict: "Verdict", rate: float | None) -> str:
    """The label on the first line, and the details on indented ones."""

    def span(first: int, end: int) -> str:
        return f"{first / rate:.1f} to {end / rate:.1f} s" if rate else f"rows {first + 1} to {end}"

    if verdict.reason:
        lines = [f"{verdict.label}: {verdict.reason}"]
    else:
        first, second = sorted(verdict.probabilities.items(), key=lambda item: -item[1])[:2]
        lines = [f"{first[0]} ({first[1]:.0%}; next {second[0]}, {second[1]:.0%})"]
    lines += map(describe_fault, verdict.faults)
    channels: dict[str, list[str]] = {}
    for clue in verdict.evidence:
        channels.setdefault(span(clue.first_row, clue.end_row), []).append(clue.channel)
    if channels:
        clues = (f"{', '.join(names)} over {when}" for when, names in channels.items())
        lines.append(f"evidence: {'; '.join(clues)}")
    lines += [f"note: {note}" for note in verdict.notes]
    stretches = verdict.timeline[:_MOST_STRETCHES]
    lines += [f"{span(part.first_row, part.end_row)}: {part.label}" for part in stretches]
    if len(verdict.timeline) > _MOST_STRETCHES:
        lines.append(f"and {len(verdict.timeline) - _MOST_STRETCHES} more; --json lists them all")
    return "\n    ".join(lines)
