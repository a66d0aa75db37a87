"""From one table to the signals of its columns."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from auv_envs.data.readers.clocks import Clock
from auv_envs.data.readers.column_names import ColumnNames
from auv_envs.data.readers.recording import Recording, Signal
from auv_envs.data.readers.table import Table
from auv_envs.data.readers.time_column import times_of
from auv_envs.errors import InputError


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
    recording = Recording({}, list(table.notes), has_streams=False)
    if times := times_of(table, clock, rate, like):
        seconds, recording.clock = times.seconds, times.clock
        like.setdefault(times.column, times.clock)
        recording.notes += times.notes
        recording.left_out[times.column] = "the clock"
    else:
        seconds, recording.clock = np.arange(len(table.lines)) / (rate or 1), None

    counts: Mapping[str, int] = Counter(table.names)
    for position, name in enumerate(table.names):
        if not name:
            continue
        if not table.holds_numbers(position):
            recording.left_out.setdefault(name, "text")
        elif counts[name] > 1:
            recording.faults[name] = f"{counts[name]} columns are named {name}; keep one"
        else:
            try:
                values = table.numbers(position)
            except InputError as error:
                recording.faults[name] = str(error)
            else:
                recording.signals[name] = Signal(seconds, values, table.units[position])
    return recording


def table_recording(table: Table, clocks: Sequence[str], rate: float | None) -> Recording:
    """A log that is one table, in which a clock that the user named must be."""
    position = position_of(table, clocks)
    if clocks and position is None:
        raise InputError(
            f"has no column {clocks[0]}, which stands for time; "
            "name this log's own with --column time=NAME"
        )
    return recording_of(table, position, rate)
