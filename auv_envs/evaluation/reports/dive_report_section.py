"""What the dive report shows of one dive: the findings, a timeline and the suspect channels."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from auv_envs.data.schema import Schema, is_normal
from auv_envs.diagnosis import verdict_text
from auv_envs.diagnosis.verdicts import UNKNOWN, Trace, Verdict
from auv_envs.evaluation.reports.dive_report_charts import (
    Axis,
    Chart,
    linear_axis,
    score_axis,
    value_axis,
)

MOST_CHANNELS = 6
MOST_LISTED = 12  # alarms, or stretches
CLOSE_UP = 60.0  # s, at the least
# A clock that reads between these counts from 1970, and any other from a boot or from zero.
_DATES = (datetime(1990, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC))
_ATTITUDE = ("roll", "pitch", "yaw")
_SYMPTOMS = {"blade": _ATTITUDE, "thrust": ("u", "rpm"), "buoyancy": ("depth", "pitch", "w")}


@dataclass(frozen=True)
class Panel:
    """One quantity over the whole dive, and perhaps around the onset as well."""

    title: str
    unit: str
    remarks: list[str]
    charts: list[Chart]


@dataclass(frozen=True)
class Section:
    """The parts of one dive's section, as text and charts."""

    findings: list[str]
    judged: str
    lists: dict[str, list[str]]
    timeline: Chart
    score: Panel | None
    channels: list[Panel]
    has_suspects: bool
    has_expected: bool


def date_of(seconds: float | None) -> datetime | None:
    """The date that a reading of a log's clock stands for, if it stands for one."""
    if seconds is None or not _DATES[0].timestamp() < seconds < _DATES[1].timestamp():
        return None
    return datetime.fromtimestamp(seconds, UTC)


def status_of(label: Any) -> str:
    """The CSS class of a label."""
    if is_normal(label):
        return "normal"
    return "unknown" if label == UNKNOWN else "fault"


def section_of(values: np.ndarray, schema: Schema, verdict: Verdict, trace: Trace) -> Section:
    """Lay out a dive, given as a (channels, steps) array under `schema`."""
    drawing = _Drawing(values.shape[1], schema.rate, verdict)
    suspects = _suspects(schema, verdict)
    names = suspects or _usual_channels(values, schema)
    return Section(
        findings=[verdict_text.describe_fault(fault) for fault in verdict.faults],
        judged=verdict_text.describe_judged(verdict),
        lists=_lists(verdict, schema.rate),
        timeline=drawing.timeline(),
        score=None if trace.score is None else drawing.score_panel(trace.score),
        channels=[_channel_panel(name, values, schema, trace, drawing) for name in names],
        has_suspects=bool(suspects),
        has_expected=any(name in trace.expected for name in names),
    )


def _suspects(schema: Schema, verdict: Verdict) -> list[str]:
    """The channels that the verdict blames, then those in which its faults show."""
    if is_normal(verdict.label):
        return []
    names = [name for fault in verdict.faults for name in fault.channels]
    names += [clue.channel for clue in verdict.evidence]
    names += [name for alarm in verdict.alarms for name in alarm.channels]
    for fault in verdict.faults:
        names += [f"delta{fault.blade}", *_SYMPTOMS.get(fault.component, ())]
    logged = [name.removesuffix("_residual") for name in names]
    return [name for name in dict.fromkeys(logged) if name in schema.channels][:MOST_CHANNELS]


def _usual_channels(values: np.ndarray, schema: Schema) -> list[str]:
    """What shows the course of a dive: depth, attitude and speed, or else the first channels."""
    pairs = zip(schema.channels, values, strict=True)
    names = [name for name, row in pairs if not np.isnan(row).all()]
    first = [name for name in names if "depth" in name.lower()][:1]
    first += [name for name in (*_ATTITUDE, "u") if name in names]
    return list(dict.fromkeys([*first, *schema.angles, *names]))[: MOST_CHANNELS - 2]


def _lists(verdict: Verdict, rate: float | None) -> dict[str, list[str]]:
    lists = {
        "Alarms": [verdict_text.describe_alarm(alarm) for alarm in verdict.alarms],
        "Stretches": [verdict_text.describe_stretch(part, rate) for part in verdict.timeline],
        "Not judged": [verdict_text.describe_stretch(part, rate) for part in verdict.unjudged],
        "Notes": list(verdict.notes),
    }
    for lines in lists.values():
        if len(lines) > MOST_LISTED:
            lines[MOST_LISTED:] = [f"and {len(lines) - MOST_LISTED:,} more"]
    return {title: lines for title, lines in lists.items() if lines}


def _channel_panel(
    name: str, values: np.ndarray, schema: Schema, trace: Trace, drawing: "_Drawing"
) -> Panel:
    (index,) = schema.indices([name])
    period = schema.periods[index]
    unit = schema.channel(name).unit
    if period and not unit:
        unit = "°" if schema.degrees else "rad"
    factor, unit = verdict_text.display_unit(unit)

    series = {"measured": values[index]}
    if name in trace.expected:
        deviation = trace.expected[name] - values[index]
        if period:  # an angle is drawn on the same turn as its measurement
            deviation = (deviation + period / 2) % period - period / 2
        expected = np.where(np.isnan(deviation), trace.expected[name], values[index] + deviation)
        series = {"expected": expected, **series}
    evidence = drawing.verdict.evidence
    clue = next((clue for clue in evidence if clue.channel in (name, f"{name}_residual")), None)
    remarks = []
    if schema.channel(name).command:
        remarks.append("as commanded")
    if clue and clue.deviation is None:
        when = verdict_text.describe_rows(clue.first_row, clue.end_row, schema.rate)
        remarks.append(f"evidence over {when}")
    elif clue:
        remarks.append(verdict_text.describe_clue(clue, schema.rate))

    charts = []
    for chart, rows in drawing.windows():
        shown = {style: factor * row[rows] for style, row in series.items()}
        chart.y = value_axis(shown.values())
        if clue:
            chart.mark("clue", clue.first_row / drawing.rate, clue.end_row / drawing.rate)
        for style, row in shown.items():
            chart.draw_line(style, drawing.times[rows], row, period and factor * period)
        charts.append(chart)
    if schema.source_of(name) != name:
        remarks.append(f"logged as {schema.source_of(name)}")
    return Panel(name, unit, remarks, charts)


class _Drawing:
    """What the charts of one dive share: their time axes, and the verdict's marks."""

    def __init__(self, steps: int, rate: float | None, verdict: Verdict) -> None:
        self.verdict = verdict
        self.rate = rate or 1.0
        self.times = np.arange(steps) / self.rate
        self._logged_rate = rate
        unit = "s" if rate else ""
        duration = steps / self.rate
        self._whole = linear_axis(0, duration, 7, unit)
        self._axes = [self._whole]
        if close_up := self._close_up(duration):
            self._axes.append(linear_axis(*close_up, 4, unit))

    def _close_up(self, duration: float) -> tuple[float, float] | None:
        """From before the first onset until after its alarm, if that is a small part of the log."""
        if self.verdict.alarms:
            onset, raised = self.verdict.alarms[0].onset, self.verdict.alarms[0].time
        elif self.verdict.faults:
            onset = raised = self.verdict.faults[0].onset
        else:
            return None
        width = max(CLOSE_UP, 2 * (raised - onset), 30 / self.rate)
        if 3 * width > duration:
            return None
        start = float(np.clip(onset - width / 3, 0, duration - width))
        return start, start + width

    def windows(self) -> list[tuple[Chart, slice]]:
        """An empty chart for the whole dive and for the close-up, each with its rows."""
        return [(self._marked(Chart(axis)), self._rows(axis)) for axis in self._axes]

    def _rows(self, axis: Axis) -> slice:
        return slice(*np.searchsorted(self.times, [axis.low, axis.high]))

    def _marked(self, chart: Chart) -> Chart:
        for part in self.verdict.unjudged:
            text = f"not judged: {verdict_text.describe_stretch(part, self._logged_rate)}"
            chart.mark("unjudged", part.first_row / self.rate, part.end_row / self.rate, text)
        for alarm in self.verdict.alarms:
            chart.mark("alarm", alarm.time, alarm.time, verdict_text.describe_alarm(alarm))
        return chart

    def timeline(self) -> Chart:
        """A strip in the colour of what the verdict says of each moment."""
        chart = Chart(self._whole)
        verdict = self.verdict
        status = status_of(verdict.label)
        onsets = [fault.onset for fault in verdict.faults] + [a.onset for a in verdict.alarms]
        if verdict.timeline:
            for part in verdict.timeline:
                seconds = part.first_row / self.rate, part.end_row / self.rate
                chart.mark(status_of(part.label), *seconds, str(part.label))
        elif status == "fault" and onsets:
            if min(onsets) > 0:
                chart.mark("normal", 0, min(onsets), "before the onset")
            chart.mark(status, min(onsets), self._whole.high, "from the onset")
        else:
            chart.mark(status, 0, self._whole.high, str(verdict.label))
        return self._marked(chart)

    def score_panel(self, score: np.ndarray) -> Panel:
        charts = []
        for chart, rows in self.windows():
            chart.y = score_axis(score[rows])
            chart.limit = 1.0
            chart.draw_line("score", self.times[rows], score[rows])
            charts.append(chart)
        return Panel("Evidence of a fault", "", ["as a multiple of the alarm limit"], charts)
