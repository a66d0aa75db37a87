"""Data sets described by a table of `file`, `label` and optionally `start`, `end` and `group`."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.copies import without_copies
from auv_envs.data.readers import csv_table, time_column
from auv_envs.data.readers.logs import errors_prefixed_with, read_resampled, table_of
from auv_envs.data.schema import Schema, is_normal
from auv_envs.errors import InputError

TABLE_NAMES = ("labels.csv", "labels.tsv")
_FIELDS = ("file", "label", "start", "end", "group")
_ALIASES = {
    "file": "filename path",
    "start": "starttime starts begin from onset",
    "end": "endtime ends stop to until",
}
_FIELD_OF = {alias: field for field, aliases in _ALIASES.items() for alias in aliases.split()}
_LEAST_WINDOW = 20  # rows
logger = logging.getLogger("auvdiag")

Span = tuple[int, int, str]  # first row, end row, label


@dataclass(frozen=True)
class Entry:
    line: int
    label: str
    start: str
    end: str
    group: str


@dataclass(frozen=True)
class Labels:
    path: Path
    entries: dict[Path, list[Entry]]
    normal: str  # the table's own word for it, if it has one

    @property
    def classes(self) -> list[str]:
        listed = list(itertools.chain(*self.entries.values()))
        is_timed = any(entry.start or entry.end for entry in listed)
        return sorted({entry.label for entry in listed} | ({self.normal} if is_timed else set()))


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = csv_table.read_lines(path)
    separator = csv_table.separator_of([line for line in lines if line.strip()][-20:])
    rows = [csv_table.split(line, separator) for line in lines]
    keys = ([_FIELD_OF.get(key, key) for key in map(csv_table.column_key, row)] for row in rows)
    header, names = next(
        ((at, names) for at, names in enumerate(keys) if {"file", "label"} <= set(names)), (0, [])
    )
    if not names:
        raise InputError("a labels table needs a header line with file and label")
    for field in _FIELDS:
        if names.count(field) > 1:
            raise InputError(f"{names.count(field)} columns stand for {field}; keep one")
    if unread := [
        c for c, name in zip(rows[header], names, strict=True) if c and name not in _FIELDS
    ]:
        logger.warning("%s: %s is not among %s, and is ignored", path, unread, ", ".join(_FIELDS))
    for line, cells in enumerate(rows[header + 1 :], header + 2):
        if any(cells[len(names) :]):
            raise InputError(f"line {line} has more cells than the header; quote its commas")
        if any(cells):
            record = dict(zip(names, cells, strict=False))
            yield line, {name: record.get(name, "") for name in _FIELDS}


def read_labels(path: Path) -> Labels:
    entries: dict[Path, list[Entry]] = {}
    spellings: dict[tuple[str, str], str] = {}
    with errors_prefixed_with(path):
        for line, record in _records(path):
            if not (record["file"] and record["label"]):
                raise InputError(f"line {line} needs both a file and a label")
            log = path.parent / record["file"].replace("\\", "/")
            log = log if log.is_file() else Path(f"{log}.csv")
            if not log.is_file():
                raise InputError(f"line {line}: there is no {record['file']} beside this table")
            label, group = (
                spellings.setdefault((name, record[name].casefold()), record[name])
                for name in ("label", "group")
            )
            start, end = (
                "" if record[n] in csv_table.GAPS else record[n] for n in ("start", "end")
            )
            entries.setdefault(log, []).append(Entry(line, label, start, end, group))
        listed = list(itertools.chain(*entries.values()))
        if not listed:
            raise InputError("lists no logs")
        if any(entry.group for entry in listed):
            for own in entries.values():
                if not own[0].group or len({entry.group for entry in own}) > 1:
                    raise InputError(
                        f"line {own[-1].line}: give each log one group, or none to all"
                    )
    normal = next((entry.label for entry in listed if is_normal(entry.label)), "normal")
    return Labels(path, dict(sorted(entries.items(), key=lambda item: str(item[0]))), normal)


def _spans(labels: Labels, path: Path, schema: Schema) -> tuple[np.ndarray, list[Span]]:
    """A log, and its rows divided among the labels."""
    with errors_prefixed_with(path):
        table = table_of(path, schema.dialect)
        log = read_resampled(table, schema)
    steps, marked = log.shape[1], list[Span]()
    for entry in labels.entries[path]:
        with errors_prefixed_with(f"{labels.path}, line {entry.line}"):
            first, end = (
                round(time_column.seconds_at(table, text, schema.rate) * (schema.rate or 1))
                if text
                else edge
                for text, edge in ((entry.start, 0), (entry.end, steps))
            )
            if not 0 <= first < min(end, steps) or end > 1.1 * steps + (schema.rate or 1):
                raise InputError(
                    f"start and end must rise, and lie within {path.name} (or leave end empty)"
                )
            if any(first < other_end and other < end for other, other_end, _ in marked):
                raise InputError(f"overlaps another entry for {path.name}; give a row one label")
        marked.append((first, min(end, steps), entry.label))
    edges = [0, *(edge for span in sorted(marked) for edge in span[:2]), steps]
    outside = [(a, b, labels.normal) for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a]
    return log, sorted(marked + outside)


def _windows(span: Span, length: int, is_fault: bool) -> list[tuple[int, int]]:
    first, end, _ = span
    if end - first < length:
        return [(first, end)] * is_fault
    starts = np.linspace(first, end - length, (end - first) // length).astype(int).tolist()
    return [(start, start + length) for start in starts]


def labelled_cases(labels: Labels, schema: Schema) -> Cases:
    """Whole logs, or if any entry has times, windows half as long as the shorter faults.

    Equal windows keep a case's length from giving its label away, and fit inside a new fault.
    """
    logs, spans = zip(*(_spans(labels, path, schema) for path in labels.entries), strict=True)
    names = [str(path) for path in labels.entries]
    whole = without_copies(Cases.of_dives(logs, [repr(own) for own in spans], schema, names))
    spans_of = dict(zip(names, spans, strict=True))
    faults = [end - first for own in spans for first, end, label in own if label != labels.normal]
    is_timed = any(len(own) > 1 for own in spans)
    length = max(int(np.percentile(faults or [0], 25) / 2), _LEAST_WINDOW)
    parts = [
        (index, first, end, span[2])
        for index, name in enumerate(whole.names)
        for span in spans_of[name]
        for first, end in (
            _windows(span, length, span[2] != labels.normal) if is_timed else [span[:2]]
        )
    ]
    source = np.array([part[0] for part in parts])
    groups = np.array([labels.entries[Path(name)][0].group for name in whole.names])
    return Cases(
        [whole.X[index][:, first:end] for index, first, end, _ in parts],
        np.array([part[3] for part in parts]),
        schema,
        whole.dives[source],
        whole.names[source],
        groups[source] if all(groups) else None,
    )
