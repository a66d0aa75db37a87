"""Tables, figures and notes, written as one self-contained page beside CSV, PNG and JSON."""

import base64
import csv
import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auv_envs.evaluation.reports.report_folder import PAGE, write_report_files


@dataclass(frozen=True)
class Table:
    """`formats` gives a format specification per column; other numbers are shares, shown as %."""

    name: str
    title: str
    rows: list[dict[str, Any]]
    formats: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @property
    def cells(self) -> list[list[str]]:
        return [
            [self._show(column, row.get(column)) for column in self.columns] for row in self.rows
        ]

    def _show(self, column: str, value: Any) -> str:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return "–"
        specification = self.formats.get(column, ".1%")
        if isinstance(value, tuple):
            return " to ".join(self._show(column, end) for end in value)
        return format(value, specification) if isinstance(value, float) else str(value)

    def to_csv(self) -> str:
        flat = [dict(_flattened(row)) for row in self.rows]
        columns = list(dict.fromkeys(column for row in flat for column in row))
        text = io.StringIO()
        lines: list[Any] = [columns, *(map(row.get, columns) for row in flat)]
        csv.writer(text).writerows(map(_inert, line) for line in lines)
        return text.getvalue()


def _flattened(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for column, value in row.items():
        if isinstance(value, tuple):
            yield from zip((f"{column} from", f"{column} to"), value, strict=True)
        elif value is not None:
            yield column, value


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running a class or file name as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    figure: Any


@dataclass
class Report:
    """A page of paragraphs, tables and pictures, in the order of `blocks`."""

    title: str
    blocks: list[str | Table | Picture] = field(default_factory=list)
    results: Any = None  # stored in the JSON file beside the tables
    attachments: dict[str, bytes] = field(default_factory=dict)  # further files, by name

    @property
    def tables(self) -> list[Table]:
        return [block for block in self.blocks if isinstance(block, Table)]

    def write(self, folder: Path) -> Path:
        """Write the page, its tables and its figures, and give the page's path."""
        import jinja2

        files, images = dict(self.attachments), {}
        for block in self.blocks:
            if isinstance(block, Table):
                files[f"{block.name}.csv"] = block.to_csv().encode("utf-8-sig")
            elif isinstance(block, Picture):
                png = io.BytesIO()
                block.figure.savefig(png, format="png", dpi=100)
                files[f"{block.name}.png"] = png.getvalue()
                images[block.name] = base64.b64encode(png.getvalue()).decode()
        source = Path(__file__).with_name("report.html.jinja").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True)
        files[PAGE] = template.render(report=self, images=images).encode()
        tables = {table.name: table.rows for table in self.tables}
        document = {"title": self.title, "tables": tables, "results": self.results}
        write_report_files(folder, files, document)
        return folder / PAGE
