"""Data sets stored as one folder of logs per class, or as logs beside a labels table."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.copies import without_copies
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.datasets.labels import class_name, labelled_logs, read_labels, windows_of
from auv_envs.data.datasets.reading import read_dives
from auv_envs.data.readers.folders import LABELS_TABLES, is_dive_folder, logs_under, visible
from auv_envs.data.readers.logs import write_log
from auv_envs.data.readers.text_blocks import is_archive
from auv_envs.data.schema import Schema, is_normal
from auv_envs.errors import InputError

SchemaOf = Callable[[list[Path]], Schema]  # is given the training logs


def read_folder(folder: Path, schema_of: SchemaOf) -> Dataset:
    """A labelled data set. `folder` may also be the labels table itself."""
    if table := folder if folder.is_file() else _labels_table_in(folder):
        return _from_table(str(folder), table, schema_of)
    halves = [_labelled_logs(half) for half in _halves(folder)]
    schema = schema_of(list(halves[0]))

    @functools.cache
    def read(half: int) -> Cases:
        # A dive that is in both halves leaves the training one, so the test half stays whole.
        return without_copies(
            _cases_of(halves[half], schema), read(1) if half < len(halves) - 1 else None
        )

    classes = sorted({label for labels in halves for label in labels.values()})
    test = functools.partial(read, 1) if len(halves) == 2 else None
    return Dataset(str(folder), classes, functools.partial(read, 0), test)


def has_labels(path: Path) -> bool:
    """Whether a path is a labels table, or a folder with one or with a class of healthy logs."""
    if path.is_file():
        return _is_labels_table(path)
    if _labels_table_in(path):
        return True
    classes = [entry for entry in visible(_halves(path)[0]) if entry.is_dir()]
    return any(is_normal(entry.name) and logs_under(entry) for entry in classes)


def read_unlabelled(path: Path, schema_of: SchemaOf) -> Cases:
    """One log, or all the logs in a folder, as healthy dives."""
    logs = logs_under(path) if path.is_dir() else [path]
    if not logs:
        _refuse_archives(path)
        raise InputError(f"{path} holds no logs")
    return without_copies(_cases_of(dict.fromkeys(logs, "normal"), schema_of(logs)))


def _cases_of(labels: dict[Path, str], schema: Schema) -> Cases:
    values = [dive.values for dive in read_dives(list(labels), schema)]
    return Cases.of_dives(values, list(labels.values()), schema, [str(path) for path in labels])


def _from_table(name: str, table: Path, schema_of: SchemaOf) -> Dataset:
    labels = read_labels(table)
    schema = schema_of(list(labels.entries))
    logs = functools.cache(lambda: labelled_logs(labels, schema))
    if labels.is_timed:
        return Dataset(name, labels.classes, lambda: windows_of(logs(), labels.normal), logs=logs)
    return Dataset(name, labels.classes, lambda: replace(logs(), spans=None))


def _labels_table_in(folder: Path) -> Path | None:
    return next((path for path in visible(folder) if path.name.lower() in LABELS_TABLES), None)


def _is_labels_table(path: Path) -> bool:
    if path.name.lower() in LABELS_TABLES:
        return True
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    with path.open("rb") as file:
        start = file.read(1000).replace(b"\0", b"").lower()
    return b"label" in start and (b"file" in start or b"path" in start)


def _halves(folder: Path) -> list[Path]:
    """The training folder and any test folder, looking through folders that only wrap them."""
    inner = {entry: logs_under(entry) for entry in visible(folder) if entry.is_dir()}
    inner = {entry: logs for entry, logs in inner.items() if logs}
    named = {entry.name.lower(): entry for entry in inner}
    if "train" in named:
        return [named[half] for half in ("train", "test") if half in named]
    if len(inner) == 1:
        ((wrapper, logs),) = inner.items()
        if all(wrapper not in (log, log.parent) for log in logs):
            return _halves(wrapper)
    return [folder]


def _labelled_logs(folder: Path) -> dict[Path, str]:
    labels: dict[Path, str] = {}
    for entry in visible(folder):
        if entry.is_dir():
            labels |= dict.fromkeys(logs_under(entry), class_name(entry.name))
    if not labels:
        _refuse_archives(folder)
    if not labels or all(log.parent == folder and is_dive_folder(log) for log in labels):
        raise InputError(
            f"{folder} has no logs laid out as <class>/<log>, and no labels.csv; "
            "if all its logs are healthy, say so with --healthy"
        )
    return dict(sorted(labels.items(), key=lambda item: str(item[0])))


def _refuse_archives(folder: Path) -> None:
    for entry in filter(is_archive, visible(folder)):
        raise InputError(f"{entry} is an archive; unpack it first")


def write_folder(
    cases: Cases, folder: Path, on_progress: Callable[[float], None] = lambda share: None
) -> list[Path]:
    """Write `<class>/<name>.csv` for each case, into a folder that holds no logs yet."""
    if folder.exists() and logs_under(folder):
        raise InputError(f"{folder} already holds logs; name another folder")
    paths = [
        folder / label / f"{name}.csv" for label, name in zip(cases.y, cases.names, strict=True)
    ]
    for done, (path, log) in enumerate(zip(paths, cases.X, strict=True), 1):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_log(path, log, cases.schema)
        on_progress(done / len(paths))
    return paths
