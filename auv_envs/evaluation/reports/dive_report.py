"""The page of `diagnose --report`: one HTML file, with no script and nothing to fetch."""

import math
import os
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import jinja2
import numpy as np
from matplotlib import dates

from auv_envs.data.readers.logs import Dive
from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.runs import Run
from auv_envs.diagnosis.verdict_text import headline
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.errors import InputError
from auv_envs.evaluation.reports.dive_report_charts import Axis, Chart, Dot, linear_axis, score_axis
from auv_envs.evaluation.reports.dive_report_section import Section, date_of, section_of, status_of
from auv_envs.training.run_folder import write_atomically

MOST_SECTIONS = 5  # dives of a folder that are shown in full
TREND_DIVES = 7  # that the running median takes
SIGNATURE = '<meta name="generator" content="auvdiag dive report">'
_WORST_FIRST = ("fault", "unknown", "unread", "normal")


@dataclass(frozen=True)
class Entry:
    """What is kept of each dive, for the table.

    Args:
        number: Its place among the logs as they were given, from 1.
        name: The log's path.
        status: One of "fault", "unknown", "unread" and "normal".
        headline: The verdict in a sentence, or why the log could not be read.
        date: When it began, if its clock tells.
        seconds: Its length, if it has a rate.
        score: The verdict's score.
        fault_probability: That of all classes but the normal one, if the model has such a class.
        alarms: The times of its alarms.
        judged: The share of it that was judged.
    """

    number: int
    name: str
    status: str
    headline: str
    date: datetime | None = None
    seconds: float | None = None
    score: float | None = None
    fault_probability: float | None = None
    alarms: tuple[float, ...] = ()
    judged: float | None = None

    @property
    def rank(self) -> tuple[int, float, float]:
        """Sorts the worst dive first."""
        return _WORST_FIRST.index(self.status), -(self.score or 0), -(self.fault_probability or 0)


class DiveReport:
    """Collects the verdicts of one run, and writes them as a page.

    One dive gives its timeline and channels. Several give a table, their scores over the dates,
    and the worst few in full. No log is kept, so that any number of them fit in memory.

    Args:
        run: The run that gave the verdicts.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._entries: list[Entry] = []
        self._sections: dict[Entry, Section] = {}

    @staticmethod
    def check_target(path: str | Path) -> None:
        """Refuse a path that cannot be written, or that holds anything but an earlier report."""
        path = Path(path)
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} must be a file in a folder that exists, such as report.html")
        if path.exists():
            with path.open("rb") as file:
                head = file.read(1000)
            if head and SIGNATURE.encode() not in head:
                raise InputError(f"{path} is not a dive report; move it, or name another file")

    def add(self, name: str, dive: Dive, verdict: Verdict) -> None:
        """Add a dive that the run has read, with its verdict."""
        schema = self._run.schema.logged
        normal = [share for label, share in verdict.probabilities.items() if is_normal(label)]
        entry = Entry(
            number=len(self._entries) + 1,
            name=name,
            status=status_of(verdict.label),
            headline=headline(verdict),
            date=date_of(dive.start),
            seconds=dive.values.shape[1] / schema.rate if schema.rate else None,
            score=verdict.score,
            fault_probability=1 - sum(normal) if normal else None,
            alarms=tuple(alarm.time for alarm in verdict.alarms),
            judged=verdict.judged,
        )
        self._entries.append(entry)
        worst = sorted([*self._sections, entry], key=lambda entry: entry.rank)[:MOST_SECTIONS]
        if entry in worst and (entry.status != "normal" or entry.number == 1):
            verdict = replace(verdict, notes=tuple(dict.fromkeys([*dive.notes, *verdict.notes])))
            trace = self._run.model.trace(dive.values)
            self._sections[entry] = section_of(dive.values, schema, verdict, trace)
            self._sections = {entry: self._sections[entry] for entry in worst}

    def add_failure(self, name: str, message: str) -> None:
        """Add a log that got no verdict, so that it is not taken for a healthy one."""
        sentence = f"not read: {message.removeprefix(f'{name}: ')}"
        self._entries.append(Entry(len(self._entries) + 1, name, "unread", sentence))

    def save(self, path: str | Path) -> None:
        """Write the page."""
        self.check_target(path)
        entries = sorted(self._entries, key=lambda entry: entry.rank)
        sections = self._sections
        if len(entries) > 1:
            sections = {key: value for key, value in sections.items() if key.status != "normal"}
        source = Path(__file__).with_name("dive_report.html.jinja").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = template.render(
            signature=SIGNATURE,
            run=self._run,
            entries=entries,
            sections=sections,
            folder=_common_folder([entry.name for entry in entries]),
            counts=Counter(entry.status for entry in entries),
            trend=_trend(self._entries),
            trend_dives=TREND_DIVES,
        )
        write_atomically(Path(path), page.encode("utf-8", "replace"))


def _common_folder(names: list[str]) -> str:
    """The deepest folder that all paths begin with, and its separator; or else nothing."""
    for folder in Path(names[0]).parents if names else ():
        if all(name.startswith(f"{folder}{os.sep}") for name in names):
            return f"{folder}{os.sep}"
    return ""


def _trend(entries: list[Entry]) -> Chart | None:
    """Each dive's score, or else its probability of a fault, over the dates or in order."""
    has_scores = any(entry.score is not None for entry in entries)
    measured = []
    for entry in entries:
        value = entry.score if has_scores else entry.fault_probability
        if value is not None and not math.isnan(value):
            measured.append((entry, value))
    if len(measured) < 2:
        return None
    values = np.array([value for _, value in measured])
    places, x = _dive_axis([entry for entry, _ in measured])
    if has_scores:
        y = score_axis(values)
    else:
        y = Axis(-0.05, 1.05, ((0, "0%"), (0.5, "50%"), (1, "100%")))
    chart = Chart(x, y, limit=1.0 if has_scores else None)
    for (entry, value), place in zip(measured, places, strict=True):
        link = f"#row-{entry.number}"
        chart.dots.append(Dot(x.place(place), y.place(value), entry.status, entry.name, link))
    if len(measured) > TREND_DIVES:
        order = np.argsort(places, kind="stable")
        windows = np.lib.stride_tricks.sliding_window_view(values[order], TREND_DIVES)
        chart.draw_line("score", places[order][TREND_DIVES - 1 :], np.median(windows, axis=1))
    return chart


def _dive_axis(entries: list[Entry]) -> tuple[np.ndarray, Axis]:
    """Each dive's date, if all have one and they differ, and otherwise its number."""
    days = np.array([dates.date2num(entry.date) for entry in entries if entry.date])
    if len(days) < len(entries) or np.ptp(days) < 1 / dates.MINUTES_PER_DAY:
        numbers = np.array([entry.number for entry in entries], dtype=float)
        axis = linear_axis(numbers[0] - 0.5, numbers[-1] + 0.5, 8)
        ticks = [(value, f"log {value:,.0f}") for value, _ in axis.ticks if value == round(value)]
        return numbers, replace(axis, ticks=tuple(ticks))
    margin = 0.02 * np.ptp(days)
    low, high = days.min() - margin, days.max() + margin
    locator = dates.AutoDateLocator(minticks=3, maxticks=8, tz="UTC")
    values = locator.tick_values(dates.num2date(low), dates.num2date(high))
    is_daily = np.diff(values).min() >= 1
    layout = "%d %b %Y" if is_daily else "%d %b %H:%M"
    ticks = [(value, dates.num2date(value, tz="UTC").strftime(layout)) for value in values]
    return days, Axis(low, high, tuple(ticks))
