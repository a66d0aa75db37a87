"""Reading a log while it is being written, in constant memory."""

import codecs
import io
from collections.abc import Iterator

import numpy as np

from auv_envs.data.readers import csv_table, time_column
from auv_envs.data.readers.logs import channels_of, errors_prefixed_with
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError
from auv_envs.text import encoding_of

_CHUNK = 1 << 20  # bytes; also the longest line
_FIRST_LINES = 40  # that are waited for, to tell the table's form from
_CONTEXT = 50  # earlier lines that are parsed again, as a coarse clock needs several ticks


def _batches_of_lines(source: io.BufferedIOBase) -> Iterator[list[str]]:
    """The whole lines that have arrived, each time that some have."""
    chunk = b""
    while chunk.count(b"\n") < _FIRST_LINES and len(chunk) < _CHUNK:
        if not (more := source.read1(_CHUNK)):
            break
        chunk += more
    decoder, rest = codecs.getincrementaldecoder(encoding_of(chunk))("replace"), ""
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    while chunk:
        *lines, rest = (rest + newlines.decode(chunk)).lstrip("\ufeff").split("\n")
        if len(rest) > _CHUNK:
            raise InputError("holds a line of more than a megabyte; save the log as CSV")
        yield [f"{line}\n" for line in lines]
        chunk = source.read1(_CHUNK)
    yield [rest] * bool(rest)


def follow_log(
    source: io.BufferedIOBase, name: str, schema: Schema
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Seconds from the first row and (channels, steps) values, as they arrive."""
    head: list[str] = []
    lines: list[str] = []
    dropped, last_line, last_time, step = 0, 0, 0.0, 1 / (schema.rate or 1)
    with errors_prefixed_with(name):
        for batch in filter(None, _batches_of_lines(source)):
            lines += batch
            table = csv_table.parse(head + lines, dropped).renamed(dict(schema.dialect.columns))
            numbers = table.cells.index.to_numpy()
            times = time_column.seconds_of(table, schema.rate) if schema.rate else None
            times = np.arange(len(numbers)) * step if times is None else times
            old = np.searchsorted(numbers, last_line, "right")
            if old < len(numbers):
                times = times[old:] + (last_time - times[old - 1] if old else 0)
                last_line, last_time = numbers[-1], times[-1]
                yield times, channels_of(table, schema)[:, old:]
            if not head:
                head, lines = lines[: numbers[0] - 1], lines[numbers[0] - 1 :]
            spare = numbers[max(len(numbers) - _CONTEXT, 0)] - 1 - len(head) - dropped
            lines, dropped = lines[spare:], dropped + spare
        if not head:
            raise InputError("holds no rows of numbers")
