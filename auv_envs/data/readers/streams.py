"""Reading a text log while it is being written, in constant memory."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from auv_envs.data.readers import channels, csv_table, formats
from auv_envs.data.readers.csv_layout import HEAD_LINES, Layout, layout_of
from auv_envs.data.readers.live import add_notes
from auv_envs.data.readers.logs import no_clock_note
from auv_envs.data.readers.quaternions import with_euler_angles
from auv_envs.data.readers.table import Table
from auv_envs.data.readers.table_signals import may_hold_streams, table_recording
from auv_envs.data.readers.text_blocks import FIRST_LINES, blocks_of, lines_of
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError

_CONTEXT_LINES = 50  # earlier lines that are parsed again, to tell the clock's form from


def can_follow(path: Path) -> bool:
    """Whether a log is text in which each line is a row of all the channels."""
    if path.is_dir() or formats.reader_for(path) or formats.frame_reader_for(path):
        return False
    if not path.is_file() or path.stat().st_size > csv_table.MAX_BYTES:
        return True  # looking into a pipe would take its first lines away
    return not may_hold_streams(csv_table.read_layout(path).names)


def follow_text(
    source: io.BufferedIOBase, schema: Schema, notes: list[str]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The stamps in seconds and the logged (channels, rows) values, as they arrive."""
    layout: Layout | None = None
    lines: list[str] = []  # the head, some lines of context, and the new lines
    dropped = 0  # lines between the head and the context
    last_line = 0
    anchor = (0, np.nan)  # the last line that had a time, and that time
    for block in itertools.chain(blocks_of(source), [b""]):
        lines += lines_of(block)
        layout = layout or _layout_so_far(lines, is_last=not block)
        if layout is None:
            continue
        table = _table_in(lines, layout, dropped)
        times, values = _rows_of(table, schema, notes)
        # A clock that starts again at midnight is unwrapped from the first line that is parsed.
        shift = anchor[1] - times[table.lines == anchor[0]]
        if len(shift) and np.isfinite(shift[0]):
            times = times + shift[0]
        is_new = table.lines > last_line
        if is_new.any():
            yield times[is_new], values[:, is_new]
        last_line = table.lines[-1]
        if len(timed := np.flatnonzero(np.isfinite(times))):
            anchor = (table.lines[timed[-1]], times[timed[-1]])
        spare = table.lines[-_CONTEXT_LINES:][0] - 1 - layout.first - dropped
        del lines[layout.first : layout.first + spare]
        dropped += spare


def _table_in(lines: list[str], layout: Layout, dropped: int) -> Table:
    block = "".join(lines).encode()
    return csv_table.parse(lambda: [block], layout, dropped)


def _layout_so_far(lines: list[str], is_last: bool) -> Layout | None:
    """The layout, once enough rows have come below any titles."""
    is_whole = is_last or len(lines) >= HEAD_LINES
    try:
        layout = layout_of(lines[:HEAD_LINES])
    except InputError:
        if is_whole:
            raise
        return None
    return layout if is_whole or len(lines) - layout.first >= FIRST_LINES // 2 else None


def _rows_of(table: Table, schema: Schema, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    recording = table_recording(table, schema.clock_names, schema.rate)
    if len({id(signal.times) for signal in recording.signals.values()}) > 1:
        raise InputError("its channels do not share their rows, so it must be read from a file")
    recording.signals |= with_euler_angles(recording.signals)
    signals = [recording.signals[own] for own in channels.sources_in(recording, schema).values()]
    add_notes(notes, recording.notes + channels.unused_rpm(recording, schema))
    times = signals[0].times
    if schema.rate is None:
        times = np.arange(len(times), dtype=float)
    elif recording.clock is None:
        add_notes(notes, [no_clock_note(schema.rate)])
    return times, np.stack([signal.values for signal in signals])
