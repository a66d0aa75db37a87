"""Rows that arrive in parts, put on the common clock by the same steps as a whole file's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from auv_envs.data.readers import channels, cleaning
from auv_envs.data.readers.recording import Signal
from auv_envs.data.schema import Schema
from auv_envs.data.transforms import resampling, stamps
from auv_envs.data.transforms.cadence import Cadence
from auv_envs.data.transforms.fill_values import may_be_fill

_FIRST_ROWS, _FIRST_SECONDS = 10, 5.0  # that are waited for, to tell each sensor's rate from
_MOST_FIRST_ROWS = 5000
_CONTEXT_ROWS = 200  # earlier rows that stamps and rates are judged with
_CONTEXT_SECONDS = 10.0
_KEPT_SAMPLES = 6  # of a slow channel, however old
_PIECE_ROWS = 100_000  # that are given at once, so that a long hole needs little memory


class LiveStamps:
    """Repairs the stamps of a stream's rows, and gives each row once its time is settled."""

    def __init__(self, rate: float | None, channel_count: int, notes: list[str]) -> None:
        self._rate = rate
        self._notes = notes
        self._stamps = np.empty(0)
        self._values = np.empty((channel_count, 0))
        self._is_given = np.empty(0, bool)
        self._rows_seen = 0
        self._latest = -np.inf  # the time of the last row that was given

    def add(
        self, times: np.ndarray, values: np.ndarray, is_last: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The times and values of the rows that these ones settle."""
        self._rows_seen += len(times)
        if self._latest > -np.inf:
            # Many such rows in a row would outvote the few that are kept as context.
            is_timed = np.abs(times - self._latest) < stamps.ANOTHER_ERA
            if not is_timed.all():
                first = self._rows_seen - len(times) + int(is_timed.argmin()) + 1
                add_notes(self._notes, [stamps.strays_note(int((~is_timed).sum()), first)])
                times, values = times[is_timed], values[:, is_timed]
        self._stamps = np.concatenate([self._stamps, times])
        self._values = np.concatenate([self._values, values], axis=1)
        self._is_given = np.concatenate([self._is_given, np.zeros(len(times), bool)])
        if self._is_given.all() or not (is_last or self._has_begun()):
            return np.empty(0), self._values[:, :0]
        repaired = stamps.repair(
            self._stamps, list(self._values), self._rate, self._rows_seen - len(self._stamps)
        )
        add_notes(self._notes, repaired.notes)
        rows = np.arange(len(self._stamps)) if repaired.rows is None else repaired.rows
        times = repaired.times
        is_new = ~self._is_given[rows] & (times >= self._latest)
        if not is_last:
            is_new[-repaired.unsettled :] = False
        settled = times[is_new], self._values[:, rows[is_new]]
        self._is_given[rows[is_new]] = True
        if is_new.any():
            self._latest = settled[0][-1]
        kept = slice(-(_CONTEXT_ROWS + 4 * repaired.unsettled), None)
        self._stamps, self._is_given = self._stamps[kept].copy(), self._is_given[kept].copy()
        self._values = self._values[:, kept].copy()
        return settled

    def _has_begun(self) -> bool:
        count = len(self._stamps)
        if self._latest > -np.inf or count >= _MOST_FIRST_ROWS:
            return True
        return count >= _FIRST_ROWS and count * stamps.mean_step(self._stamps) >= _FIRST_SECONDS


class LiveLog:
    """Gives the rows that `read_dive` would, as soon as no later sample can change them.

    Args:
        schema: That of the logged channels.

    Attributes:
        notes: Sentences on what was set aside, the first of each kind.
    """

    def __init__(self, schema: Schema) -> None:
        self.notes: list[str] = []
        self._schema = schema
        self._rate = schema.rate or 1.0
        count = len(schema.channels)
        self._stamps = LiveStamps(schema.rate, count, self.notes)
        self._last_logged = np.full(count, np.nan)  # against which a fill value stands out
        offsets = np.array([schema.channel(name).offset for name in schema.channels])
        self._converted = np.flatnonzero((schema.factors != 1) | (offsets != 0)).tolist()
        self._start: float | None = None
        self._times = np.empty(0)  # s from the start
        self._values = np.empty((count, 0))
        self._cadences: list[Cadence] = []
        self._surveyed = -np.inf  # the time at which the cadences were last taken
        self._next_row = 0

    def add(
        self, times: np.ndarray, values: np.ndarray, is_logged: bool = True, is_last: bool = False
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Take rows, and give the seconds from the start and the values of the even rows now due.

        Args:
            times: The rows' stamps in seconds.
            values: Their (channels, rows) values.
            is_logged: Whether those are in the log's units, rather than the schema's.
            is_last: Whether the log ends here.
        """
        values = self._cleaned(times, values, is_logged)
        times, values = self._stamps.add(times, values, is_last)
        if len(times):
            self._start = float(times[0]) if self._start is None else self._start
            self._times = np.concatenate([self._times, times - self._start])
            self._values = np.concatenate([self._values, values], axis=1)
        elif not (is_last and len(self._times)):
            return
        now = float(self._times[-1])
        is_surveyed = now - self._surveyed < _CONTEXT_SECONDS
        if not is_surveyed:
            self._survey()
        samples = [
            channels.samples_of(self._times, values, self._cadences[index], index, self._schema)
            for index, values in enumerate(self._values)
        ]
        step = 1 / self._rate
        until = now if is_last else min(channel.settled_until(step) for channel in samples)
        end = resampling.rows_within(until, self._rate)
        due = end - self._next_row
        resampling.check_length(due, resampling.MAX_ROWS, due * step, self._rate)
        while self._next_row < end:
            first, self._next_row = self._next_row, min(end, self._next_row + _PIECE_ROWS)
            clock = resampling.CommonClock(first, self._next_row, self._rate)
            yield clock.times, clock.values_of(samples, len(samples))
        if not is_surveyed:
            self._forget()

    def _cleaned(self, times: np.ndarray, values: np.ndarray, is_logged: bool) -> np.ndarray:
        values = np.array(values, np.float64)
        if not len(times):
            return values
        start = times[0] if self._start is None else self._start
        schema = self._schema
        is_large = np.count_nonzero(may_be_fill(values), axis=1) > 0
        for index, name in enumerate(schema.channels):
            channel = schema.channel(name)
            if is_large[index] or channel.fill:
                with_last = np.append(self._last_logged[index], values[index])
                fills = cleaning.fills_of(with_last, channel.fill, channel.command)
                notes: list[str] = []
                signal = Signal(times, values[index])
                values[index] = cleaning.without_fills(name, signal, start, notes, fills).values
                add_notes(self.notes, notes)
        last_known = -1 - np.isnan(values[:, ::-1]).argmin(axis=1)
        latest = values[np.arange(len(values)), last_known]
        self._last_logged = np.where(np.isnan(latest), self._last_logged, latest)
        if is_logged:
            for index in self._converted:
                values[index] = channels.converted(values[index], index, schema)
        return values

    def _survey(self) -> None:
        """Take each channel's cadence from the rows at hand, and check the rate and the units."""
        schema, earlier = self._schema, self._cadences
        self._cadences = []
        for index, name in enumerate(schema.channels):
            cadence = channels.cadence_for(self._times, self._values[index], name, schema)
            if earlier and np.count_nonzero(~np.isnan(self._values[index])) < 2:
                cadence = earlier[index]
            elif earlier and not cadence.hold:  # a freeze hides the pace of a held sensor
                cadence = replace(cadence, hold=earlier[index].hold)
            self._cadences.append(cadence)
            if not earlier:
                channels.check_radians(self._values[index], name, schema)
        if not earlier and schema.rate:
            channels.check_rate(min(cadence.interval for cadence in self._cadences), self._rate)
        self._surveyed = float(self._times[-1])

    def _forget(self) -> None:
        """Keep the recent rows, and those that hold the last samples of slower channels."""
        is_kept = self._times >= self._next_row / self._rate - _CONTEXT_SECONDS
        is_kept[-_CONTEXT_ROWS:] = True
        for values in self._values:
            is_kept[np.flatnonzero(~np.isnan(values))[-_KEPT_SAMPLES:]] = True
        self._times, self._values = self._times[is_kept], self._values[:, is_kept]


def add_notes(notes: list[str], new: list[str]) -> None:
    """Keep the first note of each kind, as a stream may run for weeks."""

    def kind(note: str) -> str:
        words = [word for word in note.partition("(")[0].split() if not word[:1].isdigit()]
        return " ".join(words).replace("rows were", "row was")

    for note in new:
        if kind(note) not in map(kind, notes):
            notes.append(note)
