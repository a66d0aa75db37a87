"""Finding the table in a delimited text file, however a person or a spreadsheet saved it."""

import csv
import functools
import io
import itertools
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from auv_envs.errors import InputError
from auv_envs.text import encoding_of

MAX_BYTES = 500_000_000
ARCHIVE_SUFFIXES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")
_HEAD_LINES = 200  # the header must be among them
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
GAPS = ["", "-", "--", "?", "#N/A", "<NA>"] + [
    spell(word)
    for word in ("NaN", "-NaN", "NA", "N/A", "null", "none")
    for spell in (str, str.lower, str.upper, str.title)
]


@functools.lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """What stays of a column's name without its case, spacing and unit.

    >>> column_key(" W Row [°/s]") == column_key("w_row")
    True
    """
    bare = re.sub(r"(?<=\S)\s*[(\[].*[)\]]\s*$", "", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]", "", bare.casefold())


@dataclass(frozen=True, eq=False)
class CsvTable:
    names: list[str]
    cells: pd.DataFrame  # indexed by line number, with columns by position
    decimal: str
    titles: list[str]  # each column's name in the file, with the unit from any row below it

    @staticmethod
    def of_frame(frame: pd.DataFrame) -> "CsvTable":
        """An index of times counts as the time column."""
        if frame.index.name is not None or frame.index.dtype.kind in "mM":
            frame = frame.reset_index(names=frame.index.name or "time", allow_duplicates=True)
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        if (cells := cells.dropna(how="all")).empty:
            raise InputError("holds no rows of numbers")
        names = [str(name) for name in frame.columns]
        return CsvTable(names, cells, ".", names)

    def renamed(self, columns: dict[str, str]) -> "CsvTable":
        """`columns` maps the new names to the table's. A column that had a new name loses it."""
        taken = {column_key(name) for name in columns}
        names = ["" if column_key(name) in taken else name for name in self.names]
        for ours, theirs in columns.items():
            if (at := self.find(theirs)) is None:
                raise InputError(
                    f"has no column {theirs}, which stands for {ours}; "
                    f"name this log's own with --column {ours}=NAME"
                )
            names[at] = ours
        return replace(self, names=names)

    def find(self, name: str) -> int | None:
        """The position of a column: by its exact name, or else by its key."""
        matches = [i for i, own in enumerate(self.names) if own == name] or [
            i for i, own in enumerate(self.names) if column_key(own) == column_key(name)
        ]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are named {name}; keep one")
        return matches[0] if matches else None

    def holds_numbers(self, position: int) -> bool:
        """Whether most cells are numbers, which tells a channel from a column of remarks."""
        column = self.cells[position].dropna()
        if column.dtype.kind in "fiu":
            return True
        return bool(self._parse(column.astype(str)).notna().mean() >= 0.5)

    def numbers(self, position: int) -> np.ndarray:
        column = values = self.cells[position]
        if column.dtype.kind not in "fiu":
            text = column.astype(str).str.strip().mask(column.isna(), "")
            values = self._parse(text)
            self.refuse(values.isna() & ~text.isin(GAPS), position, "is not a number")
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        self.refuse(np.abs(numbers) > 1e30, position, "is infinite or too large")
        return numbers

    def _parse(self, text: pd.Series) -> pd.Series:
        text = text.str.replace("−", "-")
        if self.decimal == ",":
            # A point among decimal commas may group thousands, so it is refused, not guessed at.
            text = text.str.replace(".", "?").str.replace(",", ".")
        return pd.to_numeric(text, errors="coerce")

    def refuse(
        self,
        bad: np.ndarray | pd.Series,
        position: int,
        reason: str,
        remedy: str = "correct or empty that cell",
    ) -> None:
        if bad.any():
            row = int(np.argmax(bad))
            raise InputError(
                f"line {self.cells.index[row]}, column {self.names[position]}: "
                f"{str(self.cells[position].iloc[row])[:40]!r} {reason}; {remedy}"
            )


def read_lines(path: Path) -> list[str]:
    if path.suffix.lower() in ARCHIVE_SUFFIXES:
        raise InputError("is an archive; unpack it first")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"larger than the limit of {MAX_BYTES // 10**6} MB; split the log")
    with path.open(encoding=encoding_of(path.read_bytes())) as file:
        return [file.readline().lstrip("\ufeff"), *file]


def read_table(path: Path) -> CsvTable:
    return parse(read_lines(path))


def parse(lines: list[str], dropped: int = 0) -> CsvTable:
    """`dropped` lines of the file are left out below the header, and count in line numbers."""
    try:
        table = _parse(lines)
    except pd.errors.ParserError as error:
        cause = str(error).split("C error: ")[-1].strip()
        cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + dropped), cause)
        raise InputError(f"not a table: {cause}") from error
    table.cells.index += dropped
    return table


def split(line: str, separator: str) -> list[str]:
    reader = csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader, [])
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from error
    return [cell.strip() for cell in cells]


def _count_numbers(cells: list[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def separator_of(lines: list[str]) -> str:
    """The first candidate that most lines hold; commas come late, as they may be decimal."""
    for candidate in "\t;|,":
        if 2 * sum(candidate in line for line in lines) > len(lines):
            return candidate
    return " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else ","


def _find_header(head: list[str], sample: list[str], separator: str) -> tuple[int, int]:
    """The line of the column names and the first line of data, among titles and units."""
    data = [split(line, separator) for line in sample]
    if not (most := max(map(_count_numbers, data), default=0)):
        raise InputError("holds no rows of numbers; export the log again")
    # A title may hold a number or two, but not half as many as the fullest row.
    rows = (split(line, separator) for line in head)
    above = list(itertools.takewhile(lambda cells: 2 * _count_numbers(cells) <= most, rows))
    words = [0 if _count_numbers(cells) else len(set(cells) - set(GAPS)) for cells in above]
    if not any(words):
        raise InputError("has no header line that names the columns above the numbers")
    # Prose with commas in it can have more cells than the table, which a header cannot.
    width = max(len(cells) for cells in data if 2 * _count_numbers(cells) > most)
    header = max(
        range(len(above)), key=lambda i: words[i] if words[i] <= width else width / 2 + 0.5
    )
    # Below the header, a line that starts with no digit and holds only words gives the units.
    units = [i for i in range(header + 1, len(above)) if words[i] and not above[i][0][:1].isdigit()]
    return header, max([header, *units]) + 1


def _decimal_mark(lines: list[str], separator: str) -> str:
    cells = (cell for line in lines for cell in split(line, separator))
    fractions = (c for c in cells if ("," in c or "." in c) and _NUMBER.fullmatch(c))
    commas = ["," in fraction for fraction in itertools.islice(fractions, 50)]
    return "," if 2 * sum(commas) > len(commas) else "."


def _parse(lines: list[str]) -> CsvTable:
    head = lines[:_HEAD_LINES]
    filled = [line for line in head if line.strip(" \t,;|\n")]
    separator = separator_of(filled[-20:])
    header, first = _find_header(head, filled[:: len(filled) // 12 + 1] + filled[-8:], separator)
    names = [name.lstrip("#% ") for name in split(head[header], separator)]
    while names and not names[-1]:
        names.pop()

    body = lines[first:]
    if not body[-1].endswith("\n") and len(split(body[-1], separator)) < len(names):
        body.pop()  # the logger stopped in mid-line
    # Remarks and repeated headers become blank, which keeps the line numbers.
    body = [
        "" if line.startswith("# ") or line == lines[header] else line.rstrip(separator + " \n")
        for line in body
    ]
    decimal = _decimal_mark(head[first:], separator)
    # The blank first line fixes the width, so that pandas names any line that is wider.
    text = "\n".join([separator.join(['""'] * len(names)), *[""] * (first - 1), *body])
    cells = pd.read_csv(
        io.BytesIO(text.encode(errors="replace")),  # StringIO would take four bytes a character
        sep=separator,
        header=None,
        decimal=decimal if decimal != separator else ".",
        na_values=GAPS,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    cells.index += 1
    cells = cells.iloc[first:]
    if cells[0].hasnans:
        cells = cells.dropna(how="all")
    if cells.empty:
        raise InputError("holds no rows of numbers")
    units = split(head[first - 1], separator) * (first - 1 > header) + [""] * len(names)
    return CsvTable(names, cells, decimal, [*map("{} {}".format, names, units)])
