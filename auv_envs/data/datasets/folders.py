"""Data sets stored as one folder of logs per class, or as logs beside a labels table."""

import functools
from collections.abc import Callable
from pathlib import Path

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.copies import without_copies
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.datasets.labels import TABLE_NAMES, labelled_cases, read_labels
from auv_envs.data.readers.csv_table import ARCHIVE_SUFFIXES
from auv_envs.data.readers.logs import read_log, write_log
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError

_LOG_SUFFIXES = (".csv", ".tsv")


def _visible(folder: Path) -> list[Path]:
    return sorted(
        (p for p in folder.iterdir() if not p.name.startswith((".", "__", "~$"))), key=str
    )


def logs_under(folder: Path) -> list[Path]:
    """Every log in a folder and below it, sorted as strings."""
    found = []
    for entry in _visible(folder):
        if entry.is_dir():
            found += logs_under(entry)
        elif entry.suffix.lower() in _LOG_SUFFIXES and entry.name.lower() not in TABLE_NAMES:
            found.append(entry)
    return sorted(found, key=str)


def _halves(folder: Path) -> list[Path]:
    """The training folder and any test folder, looking through folders that only wrap them."""
    inner = [entry for entry in _visible(folder) if entry.is_dir() and logs_under(entry)]
    named = {entry.name.lower(): entry for entry in inner}
    if "train" in named:
        return [named[half] for half in ("train", "test") if half in named]
    if len(inner) == 1 and all(log.parent != inner[0] for log in logs_under(inner[0])):
        return _halves(inner[0])
    return [folder]


def _labelled_logs(folder: Path) -> dict[Path, str]:
    entries = _visible(folder)
    labels = {log: entry.name for entry in entries if entry.is_dir() for log in logs_under(entry)}
    if not labels:
        for entry in entries:
            if entry.suffix.lower() in ARCHIVE_SUFFIXES:
                raise InputError(f"{entry} is an archive; unpack it first")
        raise InputError(f"{folder} has no logs laid out as <class>/<name>.csv, and no labels.csv")
    return dict(sorted(labels.items(), key=lambda item: str(item[0])))


def read_folder(folder: Path, schema_of: Callable[[list[Path]], Schema]) -> Dataset:
    """`folder` may also be the labels table itself. `schema_of` is given the training logs."""
    beside = [folder] if folder.is_file() else _visible(folder)
    for path in beside:
        if path == folder or path.name.lower() in TABLE_NAMES:
            table = read_labels(path)
            load = functools.partial(labelled_cases, table, schema_of(list(table.entries)))
            return Dataset(str(folder), table.classes, load)
    halves = [_labelled_logs(half) for half in _halves(folder)]
    wanted = schema_of(list(halves[0]))

    @functools.cache
    def read(half: int) -> Cases:
        labels = halves[half]
        logs = [read_log(path, wanted) for path in labels]
        cases = Cases.of_dives(logs, list(labels.values()), wanted, [str(path) for path in labels])
        # A dive that is in both halves leaves the training one, so the test half stays whole.
        return without_copies(cases, read(1) if half < len(halves) - 1 else None)

    classes = sorted({label for labels in halves for label in labels.values()})
    test = functools.partial(read, 1) if len(halves) == 2 else None
    return Dataset(str(folder), classes, functools.partial(read, 0), test)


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
