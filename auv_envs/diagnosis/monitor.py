"""Alarms from rows as they arrive."""

import io
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.readers import clocks
from auv_envs.data.readers.column_names import ColumnNames
from auv_envs.data.readers.live import LiveLog
from auv_envs.data.readers.logs import errors_prefixed_with, read_dive
from auv_envs.data.readers.streams import can_follow, follow_text
from auv_envs.data.readers.text_blocks import open_bytes
from auv_envs.data.readers.time_column import Naming, clocks_among, naming_of, stated_unit
from auv_envs.diagnosis.runs import Run
from auv_envs.diagnosis.verdicts import Alarm
from auv_envs.errors import InputError

_BATCH_SECONDS, _BATCH_ROWS = 0.24, 1000  # single rows wait this long, and are judged together
_FIRST_ROWS = 10  # on which the clock is checked
_MOST_LATE = 0.5  # s; a row that is later than this behind the others belongs to another log
_PIECE_ROWS = 10_000  # of a log that is read whole, which are judged before alarms are given


class Monitor:
    """Follows one log in constant memory, and raises alarms.

    Rows are put on the run's clock as those of a file are, so they may be uneven, and each may
    hold only some of the sensors.

    Args:
        run: A trained run, or its folder.

    Attributes:
        seconds: How much of the log has been judged.
        notes: Sentences on what was set aside or assumed in reading it.
    """

    def __init__(self, run: Run | str | Path) -> None:
        run = run if isinstance(run, Run) else Run.load(run)
        self.schema = run.schema.logged
        self.seconds = 0.0
        self._online = run.model.online()
        self._log = LiveLog(self.schema)
        self.notes = self._log.notes
        self._step = 1 / (self.schema.rate or 1)
        self._keys: list[Any] = []  # the rows' own names for the channels
        self._clock_key: Any = None
        self._unit = 1.0  # s in one count of that clock
        self._times: list[float] = []  # of the rows that wait to be judged
        self._rows: list[Any] = []
        self._latest = -math.inf
        self._flushed = -math.inf  # the time of the last row that no longer waits
        self._has_rows = False

    def follow(self, log: str | Path | io.BufferedIOBase) -> Iterator[Alarm]:
        """Read a log to its end, and give each alarm as soon as it is raised.

        Args:
            log: A file, a dive's folder, or an open binary stream of text. Text is read as it
                arrives. Other formats and folders are read whole first.
        """
        if not isinstance(log, str | Path):
            with errors_prefixed_with("standard input"):
                yield from self._follow_text(log)
            return
        path = Path(log)
        with errors_prefixed_with(path):
            is_read_whole = not can_follow(path)
        if is_read_whole:
            dive = read_dive(path, self.schema)
            self.notes += dive.notes
            times = np.arange(dive.values.shape[1]) / (self.schema.rate or 1)
            for first in range(0, len(times), _PIECE_ROWS):
                piece = slice(first, first + _PIECE_ROWS)
                yield from self._judge(times[piece], dive.values[:, piece])
            yield from self._online.finish()
            return
        with errors_prefixed_with(path), open_bytes(path) as file:
            yield from self._follow_text(file)

    def _follow_text(self, source: io.BufferedIOBase) -> Iterator[Alarm]:
        for times, values in follow_text(source, self.schema, self.notes):
            yield from self._add(times, values)
        yield from self.finish()

    def push(self, row: Mapping[str, Any] | Sequence[float], time: Any = None) -> list[Alarm]:
        """Take one row, and give the alarms that it completes.

        Args:
            row: A mapping from the log's column names, or a sequence of the run's channels.
                Values are in the units of the run's logs. NaN or None is no value.
            time: Seconds or a datetime. The default is the row's own clock. Without one, the row
                follows the last at the run's rate.
        """
        if hasattr(row, "keys"):
            row, own_time = self._cells_of(row)
            time = own_time if time is None else time
        if time is None:
            time = self._latest + self._step if self._latest > -math.inf else 0.0
        seconds = _seconds_of(time)
        self._check_order(seconds)
        self._latest = seconds
        self._times.append(seconds)
        self._rows.append(list(row))
        if self._flushed == -math.inf:
            if len(self._rows) < _FIRST_ROWS:
                return []
            self._check_pace()
        if seconds - self._flushed < _BATCH_SECONDS and len(self._rows) < _BATCH_ROWS:
            return []
        return self._flush()

    def extend(self, times: np.ndarray, log: np.ndarray) -> list[Alarm]:
        """Take many rows at once.

        Args:
            times: The seconds of each.
            log: Their (channels, steps) values, in the units that `read_log` gives.
        """
        times = np.asarray(times, float)
        count = len(self.schema.channels)
        if np.shape(log) != (count, len(times)) or np.isinf(log).any():
            raise InputError(f"each time needs {count} finite numbers or gaps")
        alarms = self._flush()
        if not len(times):
            return alarms
        self._check_order(times[0])
        self._latest = self._flushed = float(times[-1])
        return alarms + self._add(times, log, is_logged=False)

    def finish(self) -> list[Alarm]:
        """Judge what is left. Call it at the end of a log."""
        alarms = self._flush()
        alarms += self._add(np.empty(0), np.empty((len(self.schema.channels), 0)), is_last=True)
        return alarms + self._online.finish() if self._has_rows else alarms

    def _cells_of(self, row: Any) -> tuple[list[Any], Any]:
        """The values of the channels in a row with names, and its time or None."""
        if not self._keys:
            self._find_keys(dict(row))
        try:
            values = [row[key] for key in self._keys]
            time = None if self._clock_key is None else row[self._clock_key]
        except KeyError as error:
            raise InputError(f"the row has no {error}, which earlier rows had") from None
        return values, float(time) * self._unit if isinstance(time, numbers.Real) else time

    def _find_keys(self, row: dict[Any, Any]) -> None:
        keys = {str(key): key for key in row}
        names = ColumnNames(keys)
        sources = [self.schema.source_of(name) for name in self.schema.channels]
        found = names.find_all(sources)
        if absent := [source for source in sources if source not in found]:
            raise InputError(f"the row has no {absent[0]!r}; it needs {', '.join(sources)}")
        self._keys = [keys[found[source]] for source in sources]
        others = [name for name in keys if name not in found.values()]
        candidates = [others[position] for position in clocks_among(others, Naming.HINT)]
        candidates.sort(key=lambda name: naming_of(name) != Naming.OWN_STAMP)
        candidates = [*names.find_all(self.schema.clock_names).values(), *candidates]
        if candidates and self.schema.rate:
            self._clock_key = keys[candidates[0]]
            first = row[self._clock_key]
            epoch_unit = (
                clocks.epoch_unit(float(first)) if isinstance(first, numbers.Real) else None
            )
            self._unit = stated_unit(candidates[0]) or epoch_unit or 1.0

    def _check_order(self, seconds: float) -> None:
        if not seconds >= self._flushed - _MOST_LATE:
            raise InputError("times must be numbers that rise; start a new Monitor for a new log")

    def _check_pace(self) -> None:
        step = (self._times[-1] - self._times[0]) / (len(self._times) - 1)
        if not (step / self._step > 0.01 and np.median(np.diff(self._times)) / self._step < 10.1):
            raise InputError(
                f"these times do not fit a log of about {1 / self._step:g} rows a second; "
                "pass each row's own time in seconds, as push(row, time)"
            )

    def _flush(self) -> list[Alarm]:
        times, rows = self._times, self._rows
        if not rows:
            return []
        self._times, self._rows = [], []
        self._flushed = times[-1]
        try:
            values = np.array(rows, float).reshape(len(rows), len(self.schema.channels))
        except (TypeError, ValueError) as error:
            raise InputError(f"a row is one number for each of {self.schema.channels}") from error
        if np.isinf(values).any():
            raise InputError("a row holds infinity; mark a missing value as NaN")
        return self._add(np.array(times), values.T)

    def _add(
        self, times: np.ndarray, values: np.ndarray, is_logged: bool = True, is_last: bool = False
    ) -> list[Alarm]:
        alarms = []
        for clock, rows in self._log.add(times, values, is_logged, is_last):
            alarms += self._judge(clock, rows)
        return alarms

    def _judge(self, times: np.ndarray, log: np.ndarray) -> list[Alarm]:
        self.seconds, self._has_rows = float(times[-1]), True
        return self._online.take(times, np.ascontiguousarray(log.T))


def _seconds_of(time: Any) -> float:
    try:
        if isinstance(time, str) and ":" in time:
            time = datetime.fromisoformat(time)
        return time.timestamp() if hasattr(time, "timestamp") else float(time)
    except (TypeError, ValueError):
        raise InputError(f"{time!r} is no time; give seconds or a datetime") from None
