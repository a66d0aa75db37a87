"""From one table to the signals of its columns."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from auv_envs.data.readers.clocks import Clock
from auv_envs.data.readers.column_names import ColumnNames, column_key
from auv_envs.data.readers.recording import Recording, Signal
from auv_envs.data.readers.table import Column, Table
from auv_envs.data.readers.time_column import clocks_among, times_of
from auv_envs.data.transforms.stamps import mean_step
from auv_envs.errors import InputError

_NAME_KEYS = "name channel variable var signal sensor parameter param key tag field topic".split()
_VALUE_KEYS = ("value", "val", "reading")
_MOST_LONG_COLUMNS = 6  # with a unit, a source and a quality; a wider table has channels
_SAME_PACE = 1.1  # the ratio within which two columns are one clock


def may_hold_streams(names: Sequence[str]) -> bool:
    """Whether a table with this header may have other times for some channels than for others."""
    return _name_and_value(names) is not None or len(_first_clocks(names)) > 1


def position_of(table: Table, names: Sequence[str]) -> int | None:
    """The first column of the table that has one of these names."""
    found = ColumnNames(table.names).find_all(names)
    return table.names.index(next(iter(found.values()))) if found else None


def recording_of(
    table: Table,
    clock: int | None = None,
    rate: float | None = None,
    like: dict[str, Clock] | None = None,
) -> Recording:
    """Every column of numbers, with the stamps as they stand.

    Args:
        table: A whole log, or one stream of it.
        clock: The position of the column that the user named as the clock.
        rate: The rate that the rows are expected at, and are taken at if they have no clock.
        like: The clocks of the dive's other streams, by column name. This table's is added.
    """
    like = {} if like is None else like
    if clock is None and (sections := _side_by_side(table, rate)):
        return _joined([_on_one_clock(section, None, rate, like) for section in sections])
    return _on_one_clock(table, clock, rate, like)


def _on_one_clock(
    table: Table, clock: int | None, rate: float | None, like: dict[str, Clock]
) -> Recording:
    recording = Recording({}, list(table.notes), has_streams=False)
    if times := times_of(table, clock, rate, like):
        seconds, recording.clock = times.seconds, times.clock
        like.setdefault(times.column, times.clock)
        recording.notes += times.notes
        recording.left_out[times.column] = "the clock"
    else:
        seconds, recording.clock = np.arange(len(table.lines)) / (rate or 1), None

    if positions := _name_and_value(table.names):
        if recording.clock is None:
            raise InputError(
                "has a row for each value, but no clock; name it with --column time=NAME"
            )
        name_at, value_at = positions
        for position, name in enumerate(table.names):
            if name and position not in positions:
                recording.left_out.setdefault(name, "neither name nor value")
        for name, rows in _rows_by_name(table.columns[name_at]).items():
            _add_column(recording, name, seconds[rows], table.take(rows), value_at)
        recording.has_streams = all("." in name for name in recording.signals)
        return recording
    counts = Counter(table.names)
    for position, name in enumerate(table.names):
        if counts[name] > 1 and name and table.holds_numbers(position):
            recording.faults[name] = f"{counts[name]} columns are named {name}; keep one"
        elif name:
            _add_column(recording, name, seconds, table, position)
    return recording


def _add_column(
    recording: Recording, name: str, seconds: np.ndarray, table: Table, position: int
) -> None:
    if not table.holds_numbers(position):
        recording.left_out.setdefault(name, "text")
        return
    try:
        recording.signals[name] = Signal(seconds, table.numbers(position), table.units[position])
    except InputError as error:
        recording.faults[name] = str(error)


def table_recording(table: Table, clocks: Sequence[str], rate: float | None) -> Recording:
    """A log that is one table, in which a clock that the user named must be."""
    position = position_of(table, clocks)
    if clocks and position is None:
        raise InputError(
            f"has no column {clocks[0]}, which stands for time; "
            "name this log's own with --column time=NAME"
        )
    return recording_of(table, position, rate)


def _name_and_value(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of those columns, in a table whose rows are like `time,name,value`."""
    keys = [column_key(name) for name in names]
    name = next((keys.index(key) for key in _NAME_KEYS if key in keys), None)
    value = next((keys.index(key) for key in _VALUE_KEYS if key in keys), None)
    if name is None or value is None or len(names) > _MOST_LONG_COLUMNS:
        return None
    return name, value


def _rows_by_name(names: Column) -> dict[str, np.ndarray]:
    import pandas as pd

    cells = pd.Series(names).reset_index(drop=True)
    groups = cells.groupby(cells, sort=False).indices
    return {str(name).strip().removesuffix(".0"): np.asarray(rows) for name, rows in groups.items()}


def _first_clocks(names: Sequence[str]) -> list[int]:
    """The positions of the clocks that may each start a table of its own."""
    clocks = set(clocks_among(names))
    return sorted(at for at in clocks if at - 1 not in clocks and at + 1 < len(names))


def _side_by_side(table: Table, rate: float | None) -> list[Table]:
    """The tables that were pasted beside one another, each with a clock at a pace of its own."""
    firsts = _first_clocks(table.names)
    if len(firsts) < 2:
        return []
    bounds = [0, *firsts[1:], len(table.names)]
    sections = [table.section(first, end) for first, end in itertools.pairwise(bounds)]
    if len({len(section.lines) for section in sections}) == 1:
        return []
    steps = []
    for section in sections:
        is_unbroken = np.array_equal(section.lines, table.lines[: len(section.lines)])
        times = times_of(section, None, rate, {}) if is_unbroken and len(section.lines) else None
        if times is None:
            return []
        steps.append(mean_step(times.seconds))
    return sections if max(steps) > _SAME_PACE * min(steps) else []


def _joined(parts: list[Recording]) -> Recording:
    whole = parts[0]
    for part in parts[1:]:
        for name in whole.signals.keys() & part.signals.keys() - part.left_out.keys():
            whole.faults[name] = f"several columns are named {name}; keep one"
        whole.signals |= part.signals
        whole.left_out |= part.left_out
        whole.faults |= part.faults
        whole.notes += [note for note in part.notes if note not in whole.notes]
    for name in whole.faults:
        whole.signals.pop(name, None)
    return whole
