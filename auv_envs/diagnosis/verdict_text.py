"""Verdicts and alarms in words, the same in the terminal and in the report."""

import math
from collections.abc import Iterable

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.verdicts import ABNORMAL, Alarm, Clue, Finding, Interval, Stretch, Verdict

_MOST_LISTED = 10  # alarms, or stretches, of one log in the terminal
_IN_DEGREES = {"rad": "°", "rad/s": "°/s"}


def display_unit(unit: str | None) -> tuple[float, str]:
    """The factor from `unit` to the unit that people read, and the name of that one."""
    if unit in _IN_DEGREES:
        return 180 / math.pi, _IN_DEGREES[unit]
    return 1.0, unit or ""


def _quantity(value: float, unit: str | None) -> str:
    factor, name = display_unit(unit)
    scaled = value * factor
    number = f"{scaled:,.0f}" if abs(scaled) >= 100 else f"{scaled:.3g}"
    return number + name if name.startswith("°") else f"{number} {name}".rstrip()


def _estimate(value: float, interval: Interval | None, unit: str | None) -> str:
    if interval is None:
        return _quantity(value, unit)
    low, high = (_quantity(end, unit) for end in interval)
    return f"{_quantity(value, unit)} (90% interval {low} to {high})"


def describe_rows(first_row: int, end_row: int, rate: float | None) -> str:
    """A stretch in seconds, or as row numbers if the log has no rate."""
    if rate is None:
        return f"rows {first_row + 1} to {end_row}"
    return f"{first_row / rate:.1f} to {end_row / rate:.1f} s"


def describe_fault(fault: Finding) -> str:
    """Such as "blade 2: loss from 30.1 s, α = 0.50 (90% interval 0.45 to 0.55)"."""
    if fault.component == "blade":
        part = f"blade {fault.blade}"
    elif fault.component == "sensor":
        part = f"readings of {', '.join(fault.channels) or fault.sensor}"
    else:
        part = fault.component
    text = f"{part}: {fault.kind} from {fault.onset:.1f} s"
    if fault.alpha is not None and fault.alpha_interval:
        low, high = fault.alpha_interval
        return f"{text}, α = {fault.alpha:.2f} (90% interval {low:.2f} to {high:.2f})"
    if fault.beta is not None and fault.beta_interval:
        low, high = map(math.degrees, fault.beta_interval)
        beta = math.degrees(fault.beta)
        return f"{text}, β = {beta:.1f}° (90% interval {low:.1f} to {high:.1f}°)"
    if fault.size is not None:
        return f"{text}, of size {_estimate(fault.size, fault.size_interval, fault.unit)}"
    return text


def describe_clue(clue: Clue, rate: float | None) -> str:
    """Such as "roll is 2.1° above what was expected over 30.0 to 60.0 s"."""
    when = describe_rows(clue.first_row, clue.end_row, rate)
    if clue.deviation is None:
        return f"{clue.channel} over {when}"
    side = "above" if clue.deviation > 0 else "below"
    size = _quantity(abs(clue.deviation), clue.unit)
    return f"{clue.channel} is {size} {side} what was expected over {when}"


def describe_alarm(alarm: Alarm) -> str:
    """Its time, its label, and what is known of the fault."""
    if alarm.reason:
        detail = alarm.reason
    elif alarm.fault:
        detail = describe_fault(alarm.fault)
    elif alarm.channels:
        detail = f"from {alarm.onset:.1f} s, most of all in {', '.join(alarm.channels)}"
    else:
        detail = f"from {alarm.onset:.1f} s"
    return f"{alarm.time:.1f} s: {alarm.label}: {detail}"


def headline(verdict: Verdict) -> str:
    """The label, and in the same line how sure it is or what it means."""
    if verdict.reason:
        return f"{verdict.label}: {verdict.reason}"
    if verdict.label == ABNORMAL:
        return f"{ABNORMAL}: {_what_is_abnormal(verdict)}"
    ranked = sorted(verdict.probabilities.items(), key=lambda item: -item[1])
    if len(ranked) > 1 and verdict.label == verdict.best:
        runner_up, its_probability = ranked[1]
        odds = f"{verdict.confidence:.0%}; next {runner_up}, {its_probability:.0%}"
        return f"{verdict.label} ({odds})"
    if is_normal(verdict.label):
        return f"{verdict.label}: the log is like the healthy ones"
    if verdict.faults and verdict.faults[0].sensor:
        return f"{verdict.label}: a sensor has failed"
    return str(verdict.label)


def _what_is_abnormal(verdict: Verdict) -> str:
    text = "the log is unlike the healthy ones"
    channels = dict.fromkeys(clue.channel for clue in verdict.evidence)
    return f"{text}, most of all in {', '.join(channels)}" if channels else text


def describe_judged(verdict: Verdict) -> str:
    """How much of the log was judged, and how near it came to an alarm."""
    share = "all" if verdict.judged == 1 else f"{min(verdict.judged, 0.99):.0%}"
    text = f"{share} of the log was judged"
    if verdict.score is not None:
        text += f"; the worst evidence is {_quantity(verdict.score, None)} times the alarm limit"
    return text


def describe(verdict: Verdict, rate: float | None) -> str:
    """The headline on the first line, and the details on indented ones."""
    lines = [headline(verdict), *map(describe_fault, verdict.faults)]
    lines += [f"evidence: {clue}" for clue in _clues(verdict.evidence, rate)]
    lines += _first_few(f"alarm at {alarm.time:.1f} s: {alarm.label}" for alarm in verdict.alarms)
    lines += _first_few(describe_stretch(stretch, rate) for stretch in verdict.timeline)
    lines += [f"note: {note}" for note in verdict.notes]
    lines.append(describe_judged(verdict))
    lines += _first_few(f"not judged: {describe_stretch(part, rate)}" for part in verdict.unjudged)
    return "\n    ".join(lines)


def _clues(evidence: tuple[Clue, ...], rate: float | None) -> list[str]:
    """A line for each clue with a size, and one for all the others that share a stretch."""
    lines = []
    channels_by_rows: dict[str, list[str]] = {}
    for clue in evidence:
        if clue.deviation is None:
            when = describe_rows(clue.first_row, clue.end_row, rate)
            channels_by_rows.setdefault(when, []).append(clue.channel)
        else:
            lines.append(describe_clue(clue, rate))
    return lines + [f"{', '.join(names)} over {when}" for when, names in channels_by_rows.items()]


def describe_stretch(stretch: Stretch, rate: float | None) -> str:
    """Its rows and its label."""
    return f"{describe_rows(stretch.first_row, stretch.end_row, rate)}: {stretch.label}"


def _first_few(all_lines: Iterable[str]) -> list[str]:
    lines = list(all_lines)
    if len(lines) <= _MOST_LISTED:
        return lines
    return [*lines[:_MOST_LISTED], f"and {len(lines) - _MOST_LISTED} more; --json lists them all"]
