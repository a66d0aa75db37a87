"""Data sets described by a table of `file`, `label` and optionally `start`, `end` and `group`."""

import csv
import itertools
import logging
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from auv_envs.data.cases import Cases, Span
from auv_envs.data.datasets.copies import without_copies
from auv_envs.data.datasets.label_times import ELAPSED, ON_CLOCK, readings_of
from auv_envs.data.datasets.reading import read_dives
from auv_envs.data.readers.column_names import column_key, unit_in, words_of
from auv_envs.data.readers.csv_layout import MAX_LINES_ABOVE, SEPARATORS, split
from auv_envs.data.readers.folders import logs_under, visible
from auv_envs.data.readers.logs import Dive, errors_prefixed_with
from auv_envs.data.readers.table import GAPS
from auv_envs.data.readers.time_column import stated_unit
from auv_envs.data.schema import Schema, is_normal
from auv_envs.errors import InputError
from auv_envs.text import read_text

_FIELDS = ("file", "label", "start", "end", "group")
_REMARKS = ("size", "note", "notes", "comment", "comments", "remark", "remarks")  # no misspellings
_FIELD_OF = {
    **dict.fromkeys(["filename", "path"], "file"),
    **dict.fromkeys(["starttime", "faultstart", "begin", "from", "onset"], "start"),
    **dict.fromkeys(["endtime", "faultend", "stop", "to", "until"], "end"),
}
_EARLY_START = 1.0  # s, by which a time that was rounded may precede the log
_LATE_END = 1.1  # times a log's length; an end that was noted by eye may overshoot
_LEAST_WINDOW = 20  # rows
logger = logging.getLogger("auvdiag")


@dataclass(frozen=True)
class Entry:
    """One line of a labels table. Cells that it leaves out are empty."""

    line: int
    label: str
    start: str
    end: str
    group: str


@dataclass(frozen=True)
class Labels:
    """A labels table.

    Args:
        path: Its file.
        entries: Its lines, by the log that they are about.
        normal: Its own word for the healthy class, if it has one.
        unit: The seconds in one count of `start` and `end`, if it states that.
    """

    path: Path
    entries: dict[Path, list[Entry]]
    normal: str
    unit: float | None = None

    @property
    def is_timed(self) -> bool:
        return any(entry.start or entry.end for entry in itertools.chain(*self.entries.values()))

    @property
    def classes(self) -> list[str]:
        classes = {entry.label for entry in itertools.chain(*self.entries.values())}
        if self.is_timed:
            classes.add(self.normal)
        return sorted(classes)


def class_name(text: str) -> str:
    """One spelling of an accent, which macOS and some editors write as two characters."""
    return unicodedata.normalize("NFC", text)


def read_labels(path: Path) -> Labels:
    entries: dict[Path, list[Entry]] = {}
    labels: dict[str, str] = {}  # the first spelling of each, whatever the case
    groups: dict[str, str] = {}
    with errors_prefixed_with(path):
        unit, records = _records(path)
        for line, record in records:
            if not (record["file"] and record["label"]):
                raise InputError(f"line {line} needs both a file and a label")
            log = _log_named(record["file"], path.parent)
            if log is None:
                raise InputError(f"line {line}: there is no {record['file']} beside this table")
            label, group = class_name(record["label"]), class_name(record["group"])
            entry = Entry(
                line,
                labels.setdefault(label.casefold(), label),
                "" if record["start"] in GAPS else record["start"],
                "" if record["end"] in GAPS else record["end"],
                groups.setdefault(group.casefold(), group),
            )
            entries.setdefault(log, []).append(entry)
        if not entries:
            raise InputError("lists no logs")
        if any(groups):
            for own in entries.values():
                if not own[0].group or len({entry.group for entry in own}) > 1:
                    raise InputError(
                        f"line {own[-1].line}: give each log one group, or none to all"
                    )
    normal = next(filter(is_normal, labels.values()), "normal")
    in_order = dict(sorted(entries.items(), key=lambda item: str(item[0])))
    return Labels(path, in_order, normal, unit)


def _field_of(title: str) -> str:
    """What a column holds. Its title may end in a unit of time, as start_ms does."""
    key = column_key(title)
    if stated_unit(title) and not unit_in(title):
        key = key.removesuffix(words_of(title)[-1])
    return _FIELD_OF.get(key, key)


def _time_unit(titles: list[str], fields: list[str]) -> float | None:
    """The seconds in one count of `start` and `end`, if their titles say."""
    named = zip(titles, fields, strict=True)
    units = {stated_unit(title) for title, field in named if field in ("start", "end")} - {None}
    if len(units) > 1:
        raise InputError("start and end are in different units; give them one")
    return next(iter(units), None)


def _header_in(lines: list[str]) -> tuple[int, str, list[str]]:
    """The index of the line that names the fields, its separator, and the field of each cell."""
    for index, line in enumerate(lines[:MAX_LINES_ABOVE]):
        for separator in SEPARATORS:
            fields = [_field_of(title) for title in split(line, separator)]
            if "file" in fields and "label" in fields and (separator != " " or len(fields) <= 5):
                return index, separator, fields
    raise InputError("a labels table needs a header line with file and label")


def _records(path: Path) -> tuple[float | None, list[tuple[int, dict[str, str]]]]:
    """The unit of the table's times, and each line's number and cells."""
    lines = read_text(path).replace("\0", "").splitlines(keepends=True)
    header, separator, fields = _header_in(lines)
    for field in _FIELDS:
        if fields.count(field) > 1:
            raise InputError(f"{fields.count(field)} columns stand for {field}; keep one")
    titles = split(lines[header], separator)
    names = zip(titles, fields, strict=True)
    if unread := [name for name, field in names if name and field not in _FIELDS + _REMARKS]:
        logger.warning(
            "%s: %s is not among %s, and is ignored", path, ", ".join(unread), ", ".join(_FIELDS)
        )
    # One reader for all the lines, because a remark in a spreadsheet may span several.
    reader = csv.reader(
        lines[header + 1 :], delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        rows = [(header + 1 + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(
            f"not a table, by line {header + 1 + reader.line_num}: {error}; check its quotes"
        ) from error
    records = []
    for line, cells in rows:
        if any(cells[len(fields) :]):
            raise InputError(f"line {line} has more cells than the header; quote its commas")
        if any(cells) and not cells[0].startswith("# ") and cells != titles:
            record = dict(zip(fields, cells, strict=False))
            records.append((line, {field: record.get(field, "") for field in _FIELDS}))
    return _time_unit(titles, fields), records


def _log_named(name: str, folder: Path) -> Path | None:
    """A file, a dive's folder, or the one file whose name lacks only its ending."""
    path = folder / name.replace("\\", "/")
    if path.is_file():
        return path
    if path.is_dir() and path != folder:
        logs = logs_under(path)
        return logs[0] if len(logs) == 1 else path
    if Path(f"{path}.csv").is_file():
        return Path(f"{path}.csv")
    if path == folder or not path.parent.is_dir():
        return None
    wanted = class_name(path.name).casefold()  # as on Windows, where the table may come from
    names = {other: class_name(other.name).casefold() for other in visible(path.parent)}
    matches = [
        other for other, own in names.items() if own == wanted or own.startswith(f"{wanted}.")
    ]
    return matches[0] if len(matches) == 1 else None


def labelled_logs(labels: Labels, schema: Schema) -> Cases:
    """Whole logs with their `spans`. A log's own label is that of its first fault."""
    dives = dict(zip(labels.entries, read_dives(list(labels.entries), schema.logged), strict=True))
    times = _times_in(labels, dives, schema)
    spans = [
        _spans(labels, path, times, dive.values.shape[1], schema.rate or 1)
        for path, dive in dives.items()
    ]
    firsts = []
    for own in spans:
        faults = (label for _, _, label in own if label != labels.normal)
        firsts.append(next(faults, labels.normal))
    values = [dive.values for dive in dives.values()]
    cases = Cases.of_dives(values, firsts, schema.logged, [str(path) for path in dives])
    groups = [entries[0].group for entries in labels.entries.values()]
    cases = replace(cases, spans=spans, groups=np.array(groups) if all(groups) else None)
    return without_copies(cases)


def _times_in(
    labels: Labels, dives: dict[Path, Dive], schema: Schema
) -> dict[tuple[int, str], float]:
    """By line and text, each time as seconds from its log's first row.

    The whole table is read in one way: on the logs' clocks if all its times fit them, and
    otherwise as seconds from the first rows.
    """
    times: dict[str, dict[tuple[int, str], float]] = {ON_CLOCK: {}, ELAPSED: {}}
    misfits: dict[str, tuple[int, Path]] = {}  # the first of each way
    for path, dive in dives.items():
        seconds = dive.values.shape[1] / (schema.rate or 1)
        for entry in labels.entries[path]:
            for text, latest in ((entry.start, seconds), (entry.end, _LATE_END * seconds + 1)):
                if not text:
                    continue
                with errors_prefixed_with(f"{labels.path}, line {entry.line}"):
                    if schema.rate is None:
                        raise InputError("its log has no clock; name it with --column time=NAME")
                    readings = readings_of(text, dive.clock, dive.start, seconds, labels.unit)
                for way, own in times.items():
                    own[entry.line, text] = readings.get(way, np.inf)
                    if not -_EARLY_START <= own[entry.line, text] <= latest:
                        misfits.setdefault(way, (entry.line, path))
    if len(misfits) == len(times):
        line, path = max(misfits.values())
        raise InputError(
            f"{labels.path}, line {line}: start and end must rise, and lie within {path.name} (or "
            f"leave end empty); the whole table must hold {ON_CLOCK}, or {ELAPSED}"
        )
    if not misfits:
        differences = [abs(times[ON_CLOCK][key] - times[ELAPSED][key]) for key in times[ELAPSED]]
        if max(differences, default=0) > _EARLY_START:
            logger.warning("%s: start and end were read as %s, not as %s", labels.path, *times)
    return times[ELAPSED if ON_CLOCK in misfits else ON_CLOCK]


def _spans(
    labels: Labels, path: Path, times: dict[tuple[int, str], float], steps: int, rate: float
) -> list[Span]:
    """A log's rows, divided among the labels. Rows that no entry covers are normal."""
    marked: list[Span] = []
    for entry in labels.entries[path]:
        first = max(round(times[entry.line, entry.start] * rate), 0) if entry.start else 0
        end = min(round(times[entry.line, entry.end] * rate), steps) if entry.end else steps
        with errors_prefixed_with(f"{labels.path}, line {entry.line}"):
            if first >= end:
                raise InputError(f"start and end must rise, and lie within {path.name}")
            if any(first < other_end and other < end for other, other_end, _ in marked):
                raise InputError(f"overlaps another entry for {path.name}; give a row one label")
        marked.append((first, end, entry.label))
    spans: list[Span] = []
    covered = 0
    for first, end, label in sorted(marked):
        if covered < first:
            spans.append((covered, first, labels.normal))
        spans.append((first, end, label))
        covered = end
    if covered < steps:
        spans.append((covered, steps, labels.normal))
    return spans


def windows_of(logs: Cases, normal: str) -> Cases:
    """Logs with spans as cases of one label each: windows half as long as the shorter faults.

    Equal windows keep a case's length from giving its label away, and fit inside a new fault.
    """
    spans = logs.spans or []
    if all(len(own) == 1 for own in spans):
        return replace(logs, spans=None)
    faults = [end - first for first, end, label in itertools.chain(*spans) if label != normal]
    length = max(int(np.percentile(faults or [0], 25) / 2), _LEAST_WINDOW)
    parts = []
    for index, own in enumerate(spans):
        for first, end, label in own:
            if end - first < length and label != normal:
                parts.append((index, (first, end, label)))
            starts = np.linspace(first, end - length, (end - first) // length).astype(int)
            parts += [(index, (start, start + length, label)) for start in starts]
    return logs.stretches(parts)
