"""Alarms from rows as they arrive."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.errors import InputError
from auv_envs.evaluation.runs import Run
from auv_envs.evaluation.watches import Alarm

_BATCH_SECONDS, _BATCH_ROWS = 0.24, 1000  # single rows wait this long, and are weighed together


class Monitor:
    """Follows one log in constant memory.

    A row is a mapping from the log's column names, `time` in seconds among them, or a sequence of
    the run's channels. Values are in the units of the run's logs; NaN or None is a gap.
    """

    def __init__(self, run: Run | str | Path) -> None:
        run = run if isinstance(run, Run) else Run.load(run)
        self.schema, self._watch = run.schema.logged, run.model.watch()
        self._names = [self.schema.dialect.name_of(name) for name in self.schema.channels]
        self._clock, self._step = self.schema.dialect.name_of("time"), 1 / (self.schema.rate or 1)
        self._origin: float | None = None
        self._latest = self._weighed = -math.inf
        self._times: list[float] = []
        self._rows: list[Any] = []

    def push(self, row: Mapping[str, Any] | Sequence[float], time: Any = None) -> list[Alarm]:
        """Take one row. Without a time, it follows the last one at the run's rate."""
        if hasattr(row, "keys"):
            named: Any = row
            try:
                row = [named[name] for name in self._names]
            except KeyError as error:
                raise InputError(f"the row has no {error}; it needs {self._names}") from None
            time = named.get(self._clock) if time is None else time
        if time is None:
            time = self._latest + self._step if self._latest > -math.inf else 0.0
        self._latest = float(time)
        self._times.append(self._latest)
        self._rows.append(list(row))
        waiting = 0 <= self._latest - self._weighed < _BATCH_SECONDS
        return [] if waiting and len(self._rows) < _BATCH_ROWS else self.flush()

    def flush(self) -> list[Alarm]:
        """Weigh the rows that still wait; call it at the end of a log."""
        times, rows, self._times, self._rows = self._times, self._rows, [], []
        if not rows:
            return []
        try:
            values = np.array(rows, float) * self.schema.factors
        except ValueError as error:
            raise InputError(f"a row is {len(self._names)} numbers: {self._names}") from error
        return self.extend(np.array(times), values.T)

    def extend(self, times: np.ndarray, log: np.ndarray) -> list[Alarm]:
        """Take a (channels, steps) part of the log, in the form that `read_log` gives."""
        alarms, times = self.flush(), np.asarray(times, float)
        if np.shape(log) != (len(self._names), len(times)) or np.isinf(log).any():
            raise InputError(f"each time needs {len(self._names)} finite numbers or gaps")
        if not (times[0] >= self._weighed and (times[1:] >= times[:-1]).all()):
            raise InputError("times must be numbers that rise; start a new Monitor for a new log")
        self._latest = self._weighed = float(times[-1])
        self._origin = float(times[0]) if self._origin is None else self._origin
        return alarms + self._watch.take(times - self._origin, np.transpose(log))
