"""Named columns of numbers or text, from a text file or a DataFrame.

pandas is loaded only for columns of text, because it takes longer to load than a log to read.
"""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from auv_envs.data.readers.column_names import unit_in
from auv_envs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Floats, datetime64 in UTC, or a Series of text.
Column: TypeAlias = "np.ndarray | pd.Series"

_GAP_WORDS = ("NaN", "-NaN", "NA", "N/A", "null", "none")
GAPS = {"", "-", "--", "?", "#N/A", "<NA>", "NaT", *_GAP_WORDS}
GAPS |= {spell(word) for word in _GAP_WORDS for spell in (str.lower, str.upper, str.title)}
# Digits in groups of three are refused as numbers, since 1.234 may mean either, but are no text.
_GROUPED = "-?\\d{1,3}([,.' \u00a0\u202f]\\d{3})+([.,]\\d+)?"
_SAMPLE_CELLS = 1000  # that tell a column of numbers from one of remarks


@dataclass(frozen=True, eq=False)
class Table:
    """A table as it was written.

    Args:
        names: The header's cells.
        columns: The cells below each.
        lines: The line of the file that each row stands on.
        units: Each column's unit, from a row of units or the brackets in its name.
        decimal: The decimal mark of numbers in columns of text.
        notes: Sentences on what was set aside.
    """

    names: list[str]
    columns: list[Column]
    lines: np.ndarray
    units: list[str | None]
    decimal: str = "."
    notes: tuple[str, ...] = ()

    @staticmethod
    def of_frame(frame: "pd.DataFrame") -> "Table":
        """An index that has a name or holds times counts as a column."""
        stated = frame.attrs.get("units", {})
        if frame.index.name is not None or frame.index.dtype.kind in "mM":
            frame = frame.reset_index(names=frame.index.name or "time", allow_duplicates=True)
        names = [str(name) for name in frame.columns]
        columns = [_column_of(series) for _, series in frame.items()]
        units = [stated.get(name) or unit_in(name) for name in names]
        return Table(names, columns, np.arange(1, len(frame) + 1), units).without_blank_rows()

    def without_blank_rows(self) -> "Table":
        table = self.section(0, len(self.names))
        if not len(table.lines):
            raise InputError("holds no rows of numbers")
        return table

    def section(self, first: int, end: int) -> "Table":
        """Some columns, without the rows in which they are all blank."""
        names, units = self.names[first:end], self.units[first:end]
        table = replace(self, names=names, columns=self.columns[first:end], units=units)
        is_blank = np.ones(len(self.lines), bool)
        for column in table.columns:
            is_blank &= np.isnan(column) if isinstance(column, np.ndarray) else column.isna().values
            if not is_blank.any():
                return table
        return table.take(np.flatnonzero(~is_blank))

    def take(self, rows: np.ndarray) -> "Table":
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def holds_numbers(self, position: int) -> bool:
        """Whether most cells are numbers, which tells a channel from a column of remarks."""
        column = self.columns[position]
        if isinstance(column, np.ndarray):
            return column.dtype.kind == "f"
        cells = column.dropna()
        cells = cells.iloc[:: len(cells) // _SAMPLE_CELLS + 1].str.strip()
        cells = cells[~cells.isin(GAPS)]
        is_remark = np.isnan(self._parsed(cells)) & ~cells.str.fullmatch(_GROUPED).to_numpy(bool)
        return 2 * int(is_remark.sum()) <= len(cells)

    def numbers(self, position: int, strict: bool = True) -> np.ndarray:
        """A column as floats. Unless `strict`, a cell that is no number is NaN."""
        column = self.columns[position]
        if isinstance(column, np.ndarray):
            values = column
        else:
            text = column.fillna("").str.strip()
            values = self._parsed(text)
            if strict:
                is_bad = np.isnan(values) & ~text.isin(GAPS).to_numpy()
                if is_bad.any() and re.fullmatch(_GROUPED, text.iloc[is_bad.argmax()]):
                    self.refuse(is_bad, position, "is not a number, as it groups its digits")
                self.refuse(is_bad, position, "is not a number")
        if not strict:
            return np.where(np.isinf(values), np.nan, values)
        self.refuse(np.isinf(values), position, "is infinite")
        return values

    def _parsed(self, text: "pd.Series") -> np.ndarray:
        import pandas as pd

        text = text.str.replace("−", "-")
        if self.decimal == ",":
            # A point among decimal commas may group thousands, so it is refused, not guessed at.
            text = text.str.replace(".", "?").str.replace(",", ".")
        return pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)

    def refuse(self, is_bad: np.ndarray, position: int, reason: str) -> None:
        if is_bad.any():
            row = int(np.argmax(is_bad))
            cell = str(np.asarray(self.columns[position])[row])
            raise InputError(
                f"line {self.lines[row]}, column {self.names[position]}: "
                f"{cell[:40]!r} {reason}; correct or empty that cell"
            )


def _column_of(series: Any) -> Column:
    kind = series.dtype.kind
    if kind in "fiu":
        return series.to_numpy(np.float64, na_value=np.nan)
    if kind == "m":
        return series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if kind == "M":
        return (series.dt.tz_convert(None) if series.dt.tz else series).to_numpy()
    return series.astype(str).mask(series.isna())
