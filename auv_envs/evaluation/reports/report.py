"""Tables, figures and notes, written as one self-contained page beside CSV, PNG and JSON."""

import base64
import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auv_envs.training.run_folder import to_json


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
        if value is None or value != value:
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
    title: str
    blocks: list[str | Table | Picture] = field(default_factory=list)
    results: Any = None  # stored in the JSON file beside the tables

    @property
    def tables(self) -> list[Table]:
        return [block for block in self.blocks if isinstance(block, Table)]

    def write(self, folder: Path) -> Path:
        import jinja2

        folder.mkdir(parents=True, exist_ok=True)
        images = {}
        for block in self.blocks:
            if isinstance(block, Table):
                (folder / f"{block.name}.csv").write_text(block.to_csv(), "utf-8-sig", newline="")
            elif isinstance(block, Picture):
                path = folder / f"{block.name}.png"
                block.figure.savefig(path, dpi=100)
                images[block.name] = base64.b64encode(path.read_bytes()).decode()
        tables = {table.name: table.rows for table in self.tables}
        document = {"title": self.title, "tables": tables, "results": self.results}
        (folder / "report.json").write_text(to_json(document, indent=1))
        source = Path(__file__).with_name("report.html.jinja").read_text("utf-8")
        page = folder / "report.html"
        template = jinja2.Template(source, autoescape=True)
        page.write_text(template.render(report=self, images=images), "utf-8")
        return page
