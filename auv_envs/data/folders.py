"""Data sets stored as one folder of logs per class."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from auv_envs.data.cases import Cases, Dataset
from auv_envs.data.logs import infer_schema, read_log, write_log
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError
from auv_envs.vehicle.description import Vehicle

_LOG_SUFFIXES = (".csv", ".tsv")
_ARCHIVE_SUFFIXES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")
logger = logging.getLogger("auvdiag")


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
        elif entry.suffix.lower() in _LOG_SUFFIXES:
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
            if entry.suffix.lower() in _ARCHIVE_SUFFIXES:
                raise InputError(f"{entry} is an archive; unpack it first")
        raise InputError(f"{folder} has no logs laid out as <class>/<name>.csv")
    return dict(sorted(labels.items(), key=lambda item: str(item[0])))


def read_folder(folder: Path, schema: Schema | None, vehicle: Vehicle | None) -> Dataset:
    if not folder.is_dir():
        remedy = (
            "unpack it first" if folder.suffix.lower() in _ARCHIVE_SUFFIXES else "name a folder"
        )
        raise InputError(f"{folder} is a file; {remedy}")
    halves = [_labelled_logs(half) for half in _halves(folder)]
    wanted = schema or infer_schema(next(iter(halves[0])), vehicle)

    @functools.cache
    def read(half: int) -> Cases:
        labels = halves[half]
        logs = [read_log(path, wanted) for path in labels]
        cases = Cases.of_dives(logs, list(labels.values()), wanted, [str(path) for path in labels])
        # A dive that is in both halves leaves the training one, so the test half stays whole.
        return _without_copies(cases, read(1) if half < len(halves) - 1 else None)

    classes = sorted({label for labels in halves for label in labels.values()})
    test = functools.partial(read, 1) if len(halves) == 2 else None
    return Dataset(str(folder), classes, functools.partial(read, 0), test)


def _without_copies(cases: Cases, others: Cases | None) -> Cases:
    first = {}
    if others is not None:
        first = dict(zip(others.dives, zip(others.names, others.y, strict=True), strict=True))
    kept = []
    for dive, name, label in zip(cases.dives, cases.names, cases.y, strict=True):
        original, original_label = first.setdefault(dive, (name, label))
        if original_label != label:
            raise InputError(f"{name} and {original} are one dive with two labels; remove one")
        if original != name:
            logger.warning("%s is left out: it is a copy of %s", name, original)
        kept.append(original == name)
    return cases.take(np.array(kept))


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
