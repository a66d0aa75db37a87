"""Finding logs in folders, and reading a folder that holds one dive as a file for each stream."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

from auv_envs.data.readers import csv_table, formats
from auv_envs.data.readers.bookkeeping import reason_by_name
from auv_envs.data.readers.clocks import Clock
from auv_envs.data.readers.column_names import column_key
from auv_envs.data.readers.recording import Recording, StreamFilter
from auv_envs.data.readers.table import Table
from auv_envs.data.readers.table_signals import position_of, recording_of
from auv_envs.data.readers.text_blocks import is_archive
from auv_envs.data.readers.time_column import Naming, clocks_among, naming_of
from auv_envs.errors import InputError

LABELS_TABLES = ("labels.csv", "labels.tsv")
_TABLE_SUFFIXES = (".csv", ".tsv")
_LOOSE_SUFFIXES = (".txt", ".dat", ".log", ".asc", ".gz")  # logs only if they hold a table
_NAMELESS_COLUMNS = {"value", "data", "x", "y", "z", "w"}  # the file's name says what they are
_SAMPLE_FILES = 40  # whose headers tell what a folder is
_JOINERS = "-_. "


def visible(folder: Path) -> list[Path]:
    entries = (path for path in folder.iterdir() if not path.name.startswith((".", "__", "~$")))
    return sorted(entries, key=str)


def logs_under(folder: Path) -> list[Path]:
    """Every log in a folder and below it, sorted as strings. A dive's folder is one log."""
    if formats.reader_for(folder):
        return [folder]
    entries = visible(folder)
    below = [log for entry in entries if entry.is_dir() for log in logs_under(entry)]
    files = [entry for entry in entries if _is_log_file(entry)]
    has_labels = any(entry.name.lower() in LABELS_TABLES for entry in entries)
    if not below and not has_labels and _are_streams(files):
        return [folder]
    return sorted(files + below, key=str)


def is_dive_folder(path: Path) -> bool:
    return path.is_dir() and logs_under(path) == [path]


def table_in(path: Path) -> Table:
    """The table in a text or Parquet file."""
    if read_frame := formats.frame_reader_for(path):
        return Table.of_frame(read_frame(path))
    return csv_table.read_table(path)


def read_streams(
    folder: Path, wanted: StreamFilter, clocks: Sequence[str], rate: float | None
) -> Recording:
    """The files of a dive's folder as one recording, with the stamps as they stand."""
    files = [path for path in visible(folder) if _is_log_file(path)]
    if not is_dive_folder(folder):
        raise InputError("is a folder of several logs, not of one dive's streams; name one log")
    streams = dict(zip(_stream_names(files, folder.resolve().name), files, strict=True))
    parts: dict[str, Recording] = {}
    whole = Recording({})
    like: dict[str, Clock] = {}
    # The largest stream shows best what unit a clock counts in.
    for stream in sorted(filter(wanted, streams), key=lambda name: -streams[name].stat().st_size):
        try:
            table = table_in(streams[stream])
            own = [name.removeprefix(f"{stream}.") for name in clocks]
            own = [name for name in own if name.partition(".")[0] not in streams]
            parts[stream] = recording_of(table, position_of(table, own), rate, like)
        except InputError as error:
            if "holds no rows" in str(error):
                whole.left_out[stream] = "no rows"
            else:
                whole.faults[stream] = f"{streams[stream].name}: {error}"
    for stream in sorted(parts):
        part = parts[stream]
        if part.clock is None:
            whole.faults[stream] = (
                f"{streams[stream].name} has no clock; name it with --column time=NAME"
            )
            continue
        whole.notes += [f"{stream}: {note}" for note in part.notes]
        whole.signals |= {f"{stream}.{name}": signal for name, signal in part.signals.items()}
        whole.left_out |= {f"{stream}.{name}": why for name, why in part.left_out.items()}
        for name, fault in part.faults.items():
            whole.faults[f"{stream}.{name}"] = f"{streams[stream].name}: {fault}"
    whole.clock = next(iter(like.values()), Clock())
    return whole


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
    if len(files) < 2 or any(formats.reader_for(path) for path in files):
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
    alike = sum(2 * len(widest & keys) > len(widest | keys) for keys in tables)
    if widest == everything or alike == len(tables):
        return False
    # An odd file among dives does not make them one. Twin sensors hold less of a dive's columns.
    return not (3 * alike >= 2 * len(tables) and 2 * len(widest) > len(everything))


def _channel_keys(names: Sequence[str]) -> frozenset[str]:
    channels = [name for name in names if naming_of(name) == Naming.NONE]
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


def _stream_names(files: list[Path], dive: str) -> list[str]:
    """The files' names without their endings, and without what only repeats the dive's name."""
    stems = [Path(re.sub(r"(?i)\.gz$", "", path.name)).stem for path in files]
    joiner = f"[{re.escape(_JOINERS)}]+"
    own_name = re.compile(f"^{re.escape(dive)}{joiner}(?=.)|(?<=.){joiner}{re.escape(dive)}$")
    if all(own_name.search(stem) for stem in stems):
        stems = [own_name.sub("", stem, 1) for stem in stems]
    else:
        # A folder may have been renamed. A date or number that all files start with is the dive's.
        starts = [stems[0][: match.end()] for match in re.finditer(rf"\d{joiner}(?=.)", stems[0])]
        shared = [start for start in starts if all(stem.startswith(start) for stem in stems)]
        stems = [stem.removeprefix(max(shared, default="")) for stem in stems]
    names = [stem.replace(".", "_") for stem in stems]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"holds the stream {twice} twice; keep one of its files")
    return names
