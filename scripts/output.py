"""Results go to standard output; progress and messages go to standard error."""

import codecs
import contextlib
import io
import json
import logging
import sys
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from rich import box, progress
from rich.console import Console
from rich.table import Table as RichTable

if TYPE_CHECKING:
    from auv_envs.evaluation.reports.report import Table

_results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_messages = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
_SPELLINGS = str.maketrans({"α": "alpha", "β": "beta", "σ": "sigma", "−": "-"})


def _spell_out(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_SPELLINGS)
    return text.encode("ascii", "backslashreplace"), error.end


def tolerate_any_encoding() -> None:
    """Spell out what a stream cannot encode, as a Windows pipe cannot encode α."""
    codecs.register_error("auvdiag-spell-out", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="auvdiag-spell-out")


def say(text: str) -> None:
    _results.print(text)


def tell(text: str) -> None:
    _messages.print(text)


def complain(error: object) -> None:
    tell(f"error: {' '.join(str(error).split())}")


def emit(record: dict[str, Any]) -> None:
    print(json.dumps(record), flush=True)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. Without a terminal, it prints each quarter."""
    if not _messages.is_terminal:
        tell(description)
        quarters = {0}

        def report(share: float) -> None:
            if int(4 * share) not in quarters:
                quarters.add(int(4 * share))
                tell(f"  {share:.0%}")

        yield report
        return
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=_messages, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=1)
        yield lambda share: bar.update(task, completed=share)


def show(records: list[dict[str, Any]], tables: list["Table"], as_json: bool) -> None:
    if as_json:
        for record in records:
            emit(record)
    else:
        for table in tables:
            show_table(table)


def show_table(table: "Table") -> None:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(table.columns):
        # Headings wrap between words; figures and names never do.
        width = max(len(text) for text in (*column.split(), *(row[index] for row in table.cells)))
        grid.add_column(textwrap.fill(column, width), justify="right" if index else "left")
    for row in table.cells:
        grid.add_row(*row)
    say(f"\n{table.title}")
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(grid)
    for note in table.notes:
        say(note)
