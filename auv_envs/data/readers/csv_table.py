"""Reading a delimited text file into a `Table`. Arrow parses the cells, a block at a time."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.readers.csv_layout import HEAD_LINES, Layout, layout_of, split
from auv_envs.data.readers.table import GAPS, Column, Table
from auv_envs.data.readers.text_blocks import blocks_of, lines_of, open_bytes
from auv_envs.data.threads import threaded_map
from auv_envs.errors import InputError

MAX_BYTES = 500_000_000
_HEAD_BYTES = 1 << 15  # that are read at a time, to find the layout
_BLOCK_BYTES = 1 << 22  # that are parsed at a time
_ISO_IN_UTC = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+(Z?)")
# Looking for a dash as a gap slows down every negative number.
_USUAL_GAPS = [gap for gap in GAPS if not gap.startswith("-")]
_CUT_OFF = "The file was cut off, and its unfinished last line was set aside."


def read_layout(path: Path) -> Layout:
    """The layout of a file, from its first lines alone."""
    with open_bytes(path) as file:
        lines = itertools.chain.from_iterable(map(lines_of, blocks_of(file, _HEAD_BYTES)))
        return layout_of(list(itertools.islice(lines, HEAD_LINES)))


def read_table(path: Path) -> Table:
    too_large = InputError(f"larger than the limit of {MAX_BYTES // 10**6} MB; split the log")

    def blocks() -> Iterator[bytes]:
        unpacked = 0
        with open_bytes(path) as file:
            for block in blocks_of(file, _BLOCK_BYTES):
                unpacked += len(block)
                if unpacked > MAX_BYTES:
                    raise too_large
                yield block

    size = path.stat().st_size
    if size > MAX_BYTES:
        raise too_large
    return parse(blocks, read_layout(path), size=size)


def parse(
    blocks: Callable[[], Iterable[bytes]], layout: Layout, dropped: int = 0, size: int = 0
) -> Table:
    """The table in some blocks of lines.

    Args:
        blocks: Gives them, from the first line of the file.
        layout: How they hold the table.
        dropped: The number of lines below the header that have been left out.
        size: Their bytes in all, if known.
    """
    import pyarrow as pa

    try:
        return _Parser(layout, layout.is_text, dropped, size).table_of(blocks())
    except pa.ArrowInvalid:
        pass  # some cell among numbers is none, and `Table.numbers` can say which
    try:
        return _Parser(layout, [True] * len(layout.names), dropped, size).table_of(blocks())
    except pa.ArrowInvalid as error:
        raise InputError(f"not a table: {str(error).splitlines()[0][:100]}") from error


class _Parser:
    """Gathers the columns of one file. Each line gives one row, which keeps the line numbers."""

    def __init__(self, layout: Layout, is_text: list[bool], dropped: int, size: int) -> None:
        import pyarrow as pa

        self._layout = layout
        self._first_line = layout.first + dropped + 1
        self._size = size
        self._types = {
            str(position): pa.string() if text else pa.float64()
            for position, text in enumerate(is_text)
        }
        self._texts: dict[int, list[Any]] = {at: [] for at, text in enumerate(is_text) if text}
        self._numbers = {at: np.empty(0) for at, text in enumerate(is_text) if not text}
        self._rows = 0
        self._notes: tuple[str, ...] = ()

    def table_of(self, blocks: Iterable[bytes]) -> Table:
        import pyarrow as pa

        for block, cells in threaded_map(self._with_cells_if_tidy, self._data_in(blocks)):
            if cells is None:
                cells = self._cells(self._tidied(block), list(GAPS))
            self._append(cells, block)
        columns: dict[int, Column] = {at: own[: self._rows] for at, own in self._numbers.items()}
        for position, chunks in self._texts.items():
            columns[position] = self._column_of(pa.chunked_array(chunks, pa.string()))
        layout = self._layout
        ordered = [columns[position] for position in range(len(layout.names))]
        lines = np.arange(self._first_line, self._first_line + self._rows)
        table = Table(layout.names, ordered, lines, layout.units, layout.decimal, self._notes)
        return table.without_blank_rows()

    def _data_in(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The blocks without the lines above the data, and without a line that was cut short."""
        above = self._layout.first
        for block in blocks:
            if above:
                lines = block.split(b"\n", above)
                above -= len(lines) - 1
                block = b"" if above else lines[-1]
            if not block.endswith(b"\n"):
                end = block.rfind(b"\n") + 1
                cells = split(block[end:].decode(errors="replace"), self._layout.separator)
                if any(cells) and len(cells) < len(self._layout.names):
                    block, self._notes = block[:end], (_CUT_OFF,)
            if block:
                yield block

    def _cells(self, block: bytes, gaps: list[str]) -> Any:
        import pyarrow as pa
        import pyarrow.csv

        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=list(self._types), use_threads=False, block_size=len(block) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=self._layout.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=self._types,
                null_values=gaps,
                strings_can_be_null=True,
                decimal_point=self._layout.decimal,
            ),
        )

    def _with_cells_if_tidy(self, block: bytes) -> tuple[bytes, Any]:
        import pyarrow as pa

        try:
            return block, self._cells(block, _USUAL_GAPS)
        except pa.ArrowInvalid:
            return block, None

    def _tidied(self, block: bytes) -> bytes:
        """The block with one cell a column on every line. Remarks and headers become blank."""
        layout = self._layout
        width = len(layout.names)
        tidy = io.StringIO()
        writer = csv.writer(tidy, delimiter=layout.separator, lineterminator="\n")
        for number, line in enumerate(lines_of(block), self._first_line + self._rows):
            cells = [] if line.startswith("# ") else split(line, layout.separator)
            if any(cells[width:]):
                raise InputError(
                    f"not a table: Expected {width} fields in line {number}, saw {len(cells)}"
                )
            if line.rstrip("\n") == layout.header:
                cells = []
            writer.writerow((cells + [""] * width)[:width])
        return tidy.getvalue().encode()

    def _append(self, cells: Any, block: bytes) -> None:
        end = self._rows + cells.num_rows
        for position, chunks in self._texts.items():
            chunks += cells.column(position).chunks
        for position, column in self._numbers.items():
            if end > len(column):
                # Room that stays unused costs no memory, and growing costs a copy.
                expected = int(1.5 * cells.num_rows * self._size / len(block))
                grown = np.empty(max(expected, end + self._rows))
                grown[: self._rows] = column[: self._rows]
                self._numbers[position] = column = grown
            _copy(cells.column(position), column[self._rows : end])
        self._rows = end

    def _column_of(self, text: Any) -> Column:
        """Numbers or ISO dates if all the cells are, and otherwise the text."""
        import pyarrow as pa

        first = text[0].as_py() if len(text) else None
        if date := _ISO_IN_UTC.fullmatch(first or ""):
            cell_type, dtype = pa.timestamp("ns", "UTC" if date[1] else None), "datetime64[ns]"
        elif self._layout.decimal == ".":
            cell_type, dtype = pa.float64(), "float64"
        else:
            return text.to_pandas()
        try:
            text[:100].cast(cell_type)  # failing takes as long as succeeding
            cells = text.cast(cell_type)
        except pa.ArrowInvalid:
            return text.to_pandas()
        column = np.empty(len(cells), dtype)
        _copy(cells, column)
        return column


def _copy(cells: Any, out: np.ndarray) -> None:
    """From the buffers, because Arrow's own conversion to NumPy loads pandas."""
    missing = np.array(None, out.dtype)  # NaN or NaT
    first = 0
    for chunk in filter(len, cells.chunks):
        validity, data = chunk.buffers()
        part = out[first : first + len(chunk)]
        part[:] = np.frombuffer(data, out.dtype, len(chunk))
        if chunk.null_count:
            bits = np.frombuffer(validity, np.uint8)
            part[np.unpackbits(bits, count=len(chunk), bitorder="little") == 0] = missing
        first += len(chunk)
