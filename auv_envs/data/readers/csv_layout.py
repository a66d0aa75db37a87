"""Finding the table in a delimited text file, however a person or a spreadsheet saved it.

`csv.Sniffer` cannot do this: it takes decimal commas for separators, and knows no title lines.
"""

import csv
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from auv_envs.data.readers.column_names import unit_in
from auv_envs.data.readers.table import GAPS
from auv_envs.errors import InputError

MAX_LINES_ABOVE = 200  # the data
HEAD_LINES = MAX_LINES_ABOVE + 40  # that the layout is told from
SEPARATORS = "\t;|, "  # commas come late, as they may be decimal
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_WITHIN_LIMIT = f"within the limit of {MAX_LINES_ABOVE} lines above the data"


@dataclass(frozen=True)
class Layout:
    """How a text file holds its table.

    Args:
        separator: The character between cells.
        decimal: The decimal mark.
        header: The line that names the columns, as it stands.
        first: The number of lines above the data.
        names: The name of each column.
        units: The unit of each, where the file states one.
        is_text: Whether each starts with something other than numbers.
    """

    separator: str
    decimal: str
    header: str
    first: int
    names: list[str]
    units: list[str | None]
    is_text: list[bool]


def split(line: str, separator: str) -> list[str]:
    reader = csv.reader([line.strip(" \r\n")], delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader, [])
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from error
    return [cell.strip() for cell in cells]


def layout_of(head: Sequence[str]) -> Layout:
    """The layout of a file that begins with these lines."""
    head = [line.rstrip("\n").lstrip("\ufeff") for line in head]
    filled = [line for line in head if line.strip(SEPARATORS)]
    sample = filled[:: len(filled) // 6 + 1] + filled[-6:]
    separator = _separator_of(sample)
    data = [split(line, separator) for line in sample]
    if not any(map(_count_numbers, data)):
        if len(head) > MAX_LINES_ABOVE:
            raise InputError(f"holds no rows of numbers {_WITHIN_LIMIT}")
        raise InputError("holds no rows of numbers; export the log again")
    header, first = _find_header(head, data, separator)
    names = [name.lstrip("#% ") for name in split(head[header], separator)]
    while names and not names[-1]:
        names.pop()
    if not names:
        raise InputError("has no header line that names the columns above the numbers")

    units = [unit_in(name) for name in names]
    if first - 1 > header:
        for position, unit in enumerate(split(head[first - 1], separator)[: len(names)]):
            if unit not in GAPS:
                units[position] = unit.strip("()[]")
    rows = [split(line, separator) for line in head[first:][:4] + head[first:][-4:]]
    is_text = [False] * len(names)
    for cells in rows:
        for position, cell in enumerate(cells[: len(names)]):
            if cell not in GAPS and not _NUMBER.fullmatch(cell):
                is_text[position] = True
    decimal = _decimal_mark(head[first:], separator)
    return Layout(separator, decimal, head[header], first, names, units, is_text)


def _count_numbers(cells: list[str]) -> int:
    return len(list(filter(_NUMBER.fullmatch, cells)))


def _separator_of(lines: list[str]) -> str:
    """Of those that most lines hold, the one that gives the most numbers."""
    held = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    if len(held) < 2:
        return held[0] if held else ","
    return max(held, key=lambda mark: sum(_count_numbers(split(line, mark)) for line in lines))


def _find_header(head: Sequence[str], data: list[list[str]], separator: str) -> tuple[int, int]:
    """The line of the column names and the first line of data, among titles and units."""
    # A title may hold a number or two, but not half as many as the fullest row.
    most = max(map(_count_numbers, data))
    rows = (split(line, separator) for line in head)
    above = list(itertools.takewhile(lambda cells: 2 * _count_numbers(cells) <= most, rows))
    words = [0 if _count_numbers(cells) else len(set(cells) - GAPS) for cells in above]
    if not any(words):
        raise InputError(f"has no header line that names the columns, {_WITHIN_LIMIT}")
    width = max(len(cells) for cells in data if 2 * _count_numbers(cells) > most)

    def likeness(line: int) -> float:
        # Prose with commas in it can have more cells than the table, which a header cannot.
        return words[line] if words[line] <= width else width / 2 + 0.5

    header = max(range(len(above)), key=likeness)
    first = header + 1
    for line in range(header + 1, len(above)):
        # A line that starts with no digit and holds only words gives the units.
        if words[line] and not above[line][0][:1].isdigit():
            first = line + 1
    if first > MAX_LINES_ABOVE:
        raise InputError(f"its table does not begin {_WITHIN_LIMIT}")
    return header, first


def _decimal_mark(lines: Sequence[str], separator: str) -> str:
    cells = (cell for line in lines for cell in split(line, separator))
    fractions = (cell for cell in cells if ("," in cell or "." in cell) and _NUMBER.fullmatch(cell))
    commas = ["," in fraction for fraction in itertools.islice(fractions, 50)]
    return "," if 2 * sum(commas) > len(commas) else "."
