"""Finding the logs in a folder, and telling one dive's streams from several dives."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

from auv_envs.data.readers import csv_table, formats
from auv_envs.data.readers.bookkeeping import reason_by_name
from auv_envs.data.readers.column_names import column_key
from auv_envs.data.readers.stream_names import named_streams, refuse_several_dives, stream_names
from auv_envs.data.readers.table import Table
from auv_envs.data.readers.text_blocks import is_archive
from auv_envs.data.readers.time_column import Naming, clocks_among, naming_of
from auv_envs.errors import InputError

LABELS_TABLES = ("labels.csv", "labels.tsv")
_TABLE_SUFFIXES = (".csv", ".tsv")
_LOOSE_SUFFIXES = (".txt", ".dat", ".log", ".asc", ".gz")  # logs only if they hold a table
_NAMELESS_COLUMNS = {"value", "data", "x", "y", "z", "w"}  # the file's name says what they are
_SAMPLE_FILES = 40  # whose headers tell what a folder is


def visible(folder: Path) -> list[Path]:
    entries = (path for path in folder.iterdir() if not path.name.startswith((".", "__", "~$")))
    return sorted(entries, key=str)


def logs_under(folder: Path) -> list[Path]:
    """Every log in a folder and below it, sorted as strings. A dive's folder is one log."""
    if formats.reader_for(folder):
        return [folder]
    entries = visible(folder)
    inner = {entry: logs_under(entry) for entry in entries if entry.is_dir()}
    inner = {entry: logs for entry, logs in inner.items() if logs}
    files = _log_files_in(folder)
    has_labels = any(entry.name.lower() in LABELS_TABLES for entry in entries)
    if not has_labels and _is_one_dive(files, inner):
        return [folder]
    return sorted(files + _with_incomplete_dives(inner), key=str)


def is_dive_folder(path: Path) -> bool:
    return path.is_dir() and logs_under(path) == [path]


def table_in(path: Path) -> Table:
    """The table in a text or Parquet file."""
    if read_frame := formats.frame_reader_for(path):
        return Table.of_frame(read_frame(path))
    return csv_table.read_table(path)


def streams_in(folder: Path) -> dict[str, Path]:
    """The files of a dive's folder by the names of their streams, such as imu or nav/dvl."""
    if is_dive_folder(folder):
        files = _log_files_under(folder)
        refuse_several_dives([path.stem for path in files if path.parent == folder])
    else:
        # The user has named it as one dive, which may have lost all its streams but one.
        files = _log_files_in(folder)
        pairs = itertools.combinations(map(_channel_keys, map(_header_of, files)), 2)
        if not files or files != _tables(files) or any(itertools.starmap(_are_alike, pairs)):
            raise InputError("is a folder of several logs, not of one dive's streams; name one log")
    streams = {path.name.replace(".", "_"): path for path in files if formats.reader_for(path)}
    for parent, own in itertools.groupby(_tables(files), lambda path: path.parent):
        for name, path in named_streams(list(own), folder.resolve().name).items():
            streams[(parent.relative_to(folder) / name).as_posix().replace(".", "_")] = path
    return streams


def _tables(logs: list[Path]) -> list[Path]:
    return [log for log in logs if not formats.reader_for(log)]


def _log_files_in(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if _is_log_file(path)]


def _log_files_under(folder: Path) -> list[Path]:
    below = (_log_files_under(entry) for entry in visible(folder) if entry.is_dir())
    return [*_log_files_in(folder), *itertools.chain(*below)]


def _is_log_file(path: Path) -> bool:
    name = path.name.lower()
    if name in LABELS_TABLES or is_archive(path) or not path.is_file():
        return False
    if name.removesuffix(".gz").endswith(_TABLE_SUFFIXES) or name.endswith(formats.SUFFIXES):
        return True
    # A README or a console log has one of these endings too.
    return name.endswith(_LOOSE_SUFFIXES) and _looks_like_table(path)


def _looks_like_table(path: Path) -> bool:
    try:
        layout = csv_table.read_layout(path)
    except (InputError, OSError):
        return False
    return len(layout.names) > 1 and 2 * sum(layout.is_text) <= len(layout.names)


def _are_streams(files: list[Path]) -> bool:
    """Dives share their columns, and the streams of one dive differ in them."""
    if len(files) < 2:
        return False
    headers = [_header_of(path) for path in files[:: len(files) // _SAMPLE_FILES + 1]]
    timed = [names for names in headers if clocks_among(names)]  # a summary has no clock
    tables = [keys for keys in map(_channel_keys, timed or headers) if keys]
    if len(tables) < 2:
        return False
    everything = frozenset().union(*tables)
    if everything <= _NAMELESS_COLUMNS:
        return True
    widest = max(tables, key=len)
    alike = sum(_are_alike(widest, keys) for keys in tables)
    if widest == everything or alike == len(tables):
        return False
    # An odd file among dives does not make them one. Twin sensors hold less of a dive's columns.
    return not (3 * alike >= 2 * len(tables) and 2 * len(widest) > len(everything))


def _is_one_dive(files: list[Path], inner: dict[Path, list[Path]]) -> bool:
    """Whether a folder's own files, and the logs in each of its inner folders, are streams."""
    logs = [*files, *itertools.chain(*inner.values())]
    tables = _tables(files)
    if len(inner) > _SAMPLE_FILES or (len(tables) > 1 and not _are_streams(tables)):
        return False
    # A sonar's raw file may lie among the streams, and a summary among the bags of a fleet.
    binaries = len(logs) - len(_tables(logs))
    if binaries and binaries >= sum(bool(_keys_of([table])) for table in tables):
        return False
    if not inner:
        return len(tables) > 1
    parts = []
    for folder, own in inner.items():
        if len(_tables(own)) > 1:
            return False
        if keys := _keys_of(_tables(_log_files_under(folder))):
            parts.append(keys)
    if own_keys := _keys_of(tables):
        if not parts:
            return len(tables) > 1
        parts.append(own_keys)
    pairs = itertools.combinations(parts, 2)
    shares_columns = any(2 * len(one & other) > min(len(one), len(other)) for one, other in pairs)
    return len(parts) > 1 and not shares_columns


def _with_incomplete_dives(inner: dict[Path, list[Path]]) -> list[Path]:
    """The logs of some folders. One whose files are named as its neighbours' streams is a dive."""
    dives = [folder for folder, logs in inner.items() if logs == [folder]]
    found = []
    for folder, logs in inner.items():
        is_flat = all(log.parent == folder and log.is_file() for log in logs)
        if dives and is_flat:
            usual = stream_names(_log_files_in(dives[0]), dives[0].name)
            if set(stream_names(logs, folder.name)) <= set(usual):
                logs = [folder]
        found += logs
    return found


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return 2 * len(one & other) > len(one | other)


def _keys_of(files: list[Path]) -> frozenset[str]:
    """The channels of those tables that have a clock."""
    timed = filter(clocks_among, map(_header_of, files))
    return frozenset().union(*map(_channel_keys, timed))


def _channel_keys(names: Sequence[str]) -> frozenset[str]:
    channels = [name for name in names if naming_of(name) >= Naming.HINT]
    return frozenset(column_key(name) for name in channels if not reason_by_name(name))


def _header_of(path: Path) -> tuple[str, ...]:
    """The names of a table's columns. A file that is no table has none."""
    try:
        status = path.stat()
        return _header_of_version(path.absolute(), status.st_mtime_ns, status.st_size)
    except (InputError, OSError):
        return ()


@functools.lru_cache(maxsize=20_000)
def _header_of_version(path: Path, modified: int, size: int) -> tuple[str, ...]:
    if formats.frame_reader_for(path):
        return tuple(table_in(path).names)
    return tuple(csv_table.read_layout(path).names)
