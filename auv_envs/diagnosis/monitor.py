"""Alarms from rows as they arrive."""

import math
import numbers
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.readers.csv_table import column_key
from auv_envs.data.readers.time_column import clock_among, stated_unit
from auv_envs.diagnosis.online import Alarm
from auv_envs.diagnosis.runs import Run
from auv_envs.errors import InputError

_BATCH_SECONDS, _BATCH_ROWS = 0.24, 1000  # single rows wait this long, and are weighed together
_FIRST_ROWS = 10  # on which the clock is checked


class Monitor:
    """Follows one log in constant memory.

    A row is a mapping from the log's column names, or a sequence of the run's channels. Its time
    is in seconds, or a datetime. Values are in the units of the run's logs; NaN or None is a gap.
    """

    def __init__(self, run: Run | str | Path) -> None:
        run = run if isinstance(run, Run) else Run.load(run)
        self.schema, self._online = run.schema.logged, run.model.online()
        self._keys: list[Any] = []  # the rows' own names for the channels, then for the clock
        self._step = 1 / (self.schema.rate or 1)
        self._origin: float | None = None
        self._latest = self._weighed = -math.inf
        self._times: list[float] = []
        self._rows: list[Any] = []

    def _keys_in(self, row: Mapping[str, Any]) -> list[Any]:
        keys, ours = {column_key(str(key)): key for key in dict(row)}, self.schema.dialect.name_of
        names = [ours(name) for name in self.schema.channels]
        if absent := [name for name in names if column_key(name) not in keys]:
            raise InputError(f"the row has no {absent[0]!r}; it needs {', '.join(names)}")
        own = [*keys.values()]
        at = clock_among([*map(str, own)])
        clock = keys.get(column_key(ours("time")), None if at is None else own[at])
        self._unit = stated_unit(str(clock)) or 1.0
        channels = [name if name in row else keys[column_key(name)] for name in names]
        return [*channels, clock if self.schema.rate else None]

    def push(self, row: Mapping[str, Any] | Sequence[float], time: Any = None) -> list[Alarm]:
        """Take one row. Without a time, it follows the last one at the run's rate."""
        if hasattr(row, "keys"):
            named: Any = row
            self._keys = self._keys or self._keys_in(named)
            try:
                row = [named[key] for key in self._keys[:-1]]
                clock = None if self._keys[-1] is None else named[self._keys[-1]]
            except KeyError as error:
                raise InputError(f"the row has no {error}, which earlier rows had") from None
            if time is None:
                time = clock * self._unit if isinstance(clock, numbers.Real) else clock
        if time is None:
            time = self._latest + self._step if self._latest > -math.inf else 0.0
        try:
            self._latest = time.timestamp() if hasattr(time, "timestamp") else float(time)
        except (TypeError, ValueError):
            raise InputError(f"{time!r} is no time; give seconds or a datetime") from None
        self._times.append(self._latest)
        self._rows.append(list(row))
        if self._origin is None:
            if len(self._rows) < _FIRST_ROWS:
                return []
            if not 0.01 < np.median(np.diff(self._times)) / self._step < 10.1:
                raise InputError(
                    f"these times do not fit a log of about {1 / self._step:g} rows a second; "
                    "pass each row's own time in seconds, as push(row, time)"
                )
        waiting = 0 <= self._latest - self._weighed < _BATCH_SECONDS
        return [] if waiting and len(self._rows) < _BATCH_ROWS else self._flush()

    def finish(self) -> list[Alarm]:
        """Judge what is left. Call it at the end of a log."""
        alarms = self._flush()
        return alarms if self._origin is None else alarms + self._online.finish()

    def _flush(self) -> list[Alarm]:
        times, rows, self._times, self._rows = self._times, self._rows, [], []
        if not rows:
            return []
        try:
            values = np.array(rows, float) * self.schema.factors
        except (TypeError, ValueError) as error:
            raise InputError(f"a row is one number for each of {self.schema.channels}") from error
        return self.extend(np.array(times), values.T)

    def extend(self, times: np.ndarray, log: np.ndarray) -> list[Alarm]:
        """Take a (channels, steps) part of the log, in the form that `read_log` gives."""
        alarms, times, count = self._flush(), np.asarray(times, float), len(self.schema.channels)
        if np.shape(log) != (count, len(times)) or np.isinf(log).any():
            raise InputError(f"each time needs {count} finite numbers or gaps")
        if not (times[0] >= self._weighed and (times[1:] >= times[:-1]).all()):
            raise InputError("times must be numbers that rise; start a new Monitor for a new log")
        self._latest = self._weighed = float(times[-1])
        self._origin = float(times[0]) if self._origin is None else self._origin
        return alarms + self._online.take(times - self._origin, np.transpose(log))
