"""Reading a delimited text file, gzipped or not, into a `Table`. Arrow parses the cells."""

import csv
import gzip
import io
import itertools
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.readers.csv_layout import HEAD_LINES, Layout, layout_of, split
from auv_envs.data.readers.table import GAPS, Column, Table
from auv_envs.errors import InputError
from auv_envs.text import encoding_of_start

MAX_BYTES = 500_000_000
ARCHIVE_SUFFIXES = (".zip", ".rar", ".7z", ".tar", ".tgz")
_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
_BLOCK = 1 << 22  # bytes that are unpacked or parsed at once
_CUT_OFF = "The file was cut off, and its unfinished end was set aside."


def is_archive(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(ARCHIVE_SUFFIXES)


def open_bytes(path: Path) -> io.BufferedIOBase:
    if is_archive(path):
        raise InputError("is an archive; unpack it first")
    if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        raise InputError("is a spreadsheet; save it as CSV")
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def read_some(file: io.BufferedIOBase, size: int) -> bytes:
    """The bytes that have arrived, up to `size`. A gzipped file that was cut off just ends."""
    try:
        return file.read1(size)
    except EOFError:
        return b""
    except zlib.error as error:
        raise InputError(f"cannot be unpacked: {error}") from error


def read_layout(path: Path) -> Layout:
    """The layout of a file, from its first lines alone."""
    content = bytearray()
    with open_bytes(path) as file:
        while content.count(b"\n") <= HEAD_LINES and len(content) < _BLOCK:
            if not (more := read_some(file, 1 << 15)):
                break
            content += more
    return layout_of(_head_of(_as_utf8(bytes(content))))


def read_table(path: Path) -> Table:
    content = _as_utf8(_content_of(path))
    return parse(content, layout_of(_head_of(content)))


def parse(content: bytes, layout: Layout, dropped: int = 0) -> Table:
    """UTF-8 `content`, from which `dropped` lines below the header have been left out."""
    import pyarrow as pa

    notes: tuple[str, ...] = ()
    end = len(content)
    last_line = content[content.rfind(b"\n") + 1 :]
    last_cells = split(last_line.decode(errors="replace"), layout.separator)
    if any(last_cells) and len(last_cells) < len(layout.names):
        end -= len(last_line)
        notes = (_CUT_OFF,)
    try:
        columns = _cells(memoryview(content)[:end], layout, layout.is_text)
    except pa.ArrowInvalid:
        tidy = _tidied(memoryview(content)[:end], layout, dropped)
        try:
            columns = _cells(tidy, layout, [True] * len(layout.names))
        except pa.ArrowInvalid as error:
            raise InputError(f"not a table: {str(error).splitlines()[0][:100]}") from error
    lines = np.arange(len(columns[0])) + layout.first + dropped + 1
    table = Table(layout.names, columns, lines, layout.units, layout.decimal, notes)
    return table.without_blank_rows()


def _content_of(path: Path) -> bytes:
    too_large = InputError(f"larger than the limit of {MAX_BYTES // 10**6} MB; split the log")
    with open_bytes(path) as file:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        if not isinstance(file, gzip.GzipFile):
            return file.read()
        content = io.BytesIO()
        while more := read_some(file, _BLOCK):
            content.write(more)
            if content.tell() > MAX_BYTES:
                raise too_large
        return content.getvalue()


def _as_utf8(content: bytes) -> bytes:
    encoding = encoding_of_start(content)
    if encoding not in ("ascii", "utf_8"):
        content = content.decode(encoding, "replace").encode()
    return content if b"\n" in content[:_BLOCK] else content.replace(b"\r", b"\n")


def _lines_of(content: bytes | memoryview) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")


def _head_of(content: bytes) -> list[str]:
    lines = itertools.islice(_lines_of(content), HEAD_LINES)
    return [line.rstrip("\n").lstrip("\ufeff") for line in lines]


def _tidied(content: memoryview, layout: Layout, dropped: int) -> memoryview:
    """The file with one cell a column on every line.

    Remarks and repeated headers become blank lines, which keeps the line numbers.
    """
    separator, width = layout.separator, len(layout.names)
    tidy = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(tidy, delimiter=separator, lineterminator="\n")
    for index, line in enumerate(_lines_of(content)):
        line = line.rstrip(separator + " \n")
        if index < layout.first or line.startswith("# ") or layout.header.startswith(line):
            tidy.write("\n")
        elif line.count(separator) == width - 1 and '"' not in line and separator != " ":
            tidy.write(line + "\n")
        else:
            cells = split(line, separator)
            if any(cells[width:]):
                raise InputError(
                    f"not a table: Expected {width} fields in line {index + dropped + 1}, "
                    f"saw {len(cells)}"
                )
            writer.writerow((cells + [""] * width)[:width])
    tidy.flush()
    return tidy.detach().getbuffer()


def _cells(content: memoryview, layout: Layout, is_text: list[bool]) -> list[Column]:
    import pyarrow as pa
    import pyarrow.csv

    types = {
        str(position): pa.string() if text else pa.float64()
        for position, text in enumerate(is_text)
    }
    reading = pyarrow.csv.ReadOptions(
        column_names=list(types), skip_rows=layout.first, use_threads=False, block_size=_BLOCK
    )
    parsing = pyarrow.csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False)
    converting = pyarrow.csv.ConvertOptions(
        column_types=types,
        null_values=list(GAPS),
        strings_can_be_null=True,
        decimal_point=layout.decimal,
    )
    # The system's allocator gives memory back as each column is copied; Arrow's would keep it.
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(content), reading, parsing, converting, pa.system_memory_pool()
    ).columns
    columns = []
    while cells:
        columns.append(_column(cells.pop(0), layout.decimal))
    return columns


def _column(cells: Any, decimal: str) -> Column:
    import pyarrow as pa

    if cells.type == pa.string():
        try:
            if decimal != ".":
                return cells.to_pandas()
            cells = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            return cells.to_pandas()
    # From the buffers, because Arrow's own conversion to NumPy loads pandas.
    parts = [np.empty(0)]
    for chunk in cells.chunks:
        if len(chunk):
            validity, data = chunk.buffers()
            values = np.frombuffer(data, np.float64, len(chunk))
            if chunk.null_count:
                bits = np.frombuffer(validity, np.uint8)
                is_valid = np.unpackbits(bits, count=len(chunk), bitorder="little")
                values = np.where(is_valid, values, np.nan)
            parts.append(values)
    return np.concatenate(parts)
