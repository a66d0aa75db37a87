"""One log to a (channels, steps) array under a schema, and back.

A log is a text or Parquet table, a DataFrame, a folder of streams, or a file in one of `formats`.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from auv_envs.data.readers import bookkeeping, channels, cleaning, folders, formats
from auv_envs.data.readers.clocks import Clock
from auv_envs.data.readers.column_names import column_key
from auv_envs.data.readers.dive_folders import read_streams
from auv_envs.data.readers.quaternions import with_euler_angles
from auv_envs.data.readers.recording import Recording, Signal, StreamFilter
from auv_envs.data.readers.table import Table
from auv_envs.data.readers.table_signals import table_recording
from auv_envs.data.schema import Schema
from auv_envs.data.transforms import resampling
from auv_envs.data.transforms.cadence import Cadence, usual_interval
from auv_envs.data.transforms.residuals import from_log
from auv_envs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Log: TypeAlias = "str | Path | pd.DataFrame"
_LEAST_MARGIN = 60.0  # s, by which a stream may lie outside the dive


@dataclass(frozen=True, eq=False)
class Dive:
    """A log on the common clock.

    Args:
        values: The (channels, steps) array, with NaN for what is missing.
        notes: Sentences on what was set aside or assumed.
        start: The time of the first step, in seconds on the log's own clock.
        clock: How the log writes its times, or None if it has none.
    """

    values: np.ndarray
    notes: list[str] = field(default_factory=list)
    start: float = 0.0
    clock: Clock | None = None


@contextlib.contextmanager
def errors_prefixed_with(log: Log) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        name = log if isinstance(log, str | Path) else "the DataFrame"
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def read_as_written(
    log: Log,
    wanted: StreamFilter | None = None,
    clocks: Sequence[str] = (),
    rate: float | None = None,
) -> Recording:
    """Every column of numbers, with its stamps and fill values as they stand."""
    wanted = wanted or (lambda stream: True)
    if not isinstance(log, str | Path):
        recording = table_recording(Table.of_frame(log), clocks, rate)
    elif read := formats.reader_for(Path(log)):
        recording = read(Path(log), wanted)
    elif Path(log).is_dir():
        recording = read_streams(Path(log), wanted, clocks, rate)
    else:
        recording = table_recording(folders.table_in(Path(log)), clocks, rate)
    signals = {name: signal for name, signal in recording.signals.items() if len(signal.times)}
    # A quaternion's components stay, for a run that was trained on them.
    angles = with_euler_angles(signals)
    recording.left_out |= {name: "part of a quaternion" for name in signals if name not in angles}
    recording.signals = angles | {name: signals[name] for name in signals if name not in angles}
    return recording


def read_recording(
    log: Log, wanted: StreamFilter | None = None, clocks: Sequence[str] = ()
) -> Recording:
    """The channels of a log, each with its own rising times, and with gaps for fill values.

    Counters, stamps, covariances and constants are not channels, and are listed in `left_out`.

    Args:
        log: A file, a dive's folder or a DataFrame.
        wanted: Tells which streams to read. The default is all.
        clocks: The names of the columns that are clocks, where the names do not tell.
    """
    with errors_prefixed_with(log):
        recording = read_as_written(log, wanted, clocks)
        signals = {}
        for name, signal in recording.signals.items():
            if reason := recording.left_out.get(name) or _reason_to_leave_out(name, signal):
                recording.left_out[name] = reason
            else:
                signals[name] = signal
        signals = cleaning.in_time_order(signals, None, recording.notes, recording.faults)
        recording.left_out |= recording.faults
    if recording.clock is None:
        recording.notes.append("The log has no clock, so its times count rows.")
    start = min((signal.times[0] for signal in signals.values()), default=0.0)
    recording.signals = {
        name: cleaning.without_fills(name, signal, start, recording.notes)
        for name, signal in signals.items()
    }
    return recording


def _reason_to_leave_out(name: str, signal: Signal) -> str | None:
    if signal.role is not None:
        return None
    if reason := bookkeeping.reason_by_name(name):
        return reason
    least, most = np.fmin.reduce(signal.values), np.fmax.reduce(signal.values)
    if np.isnan(least):
        return "empty"
    if least == most and not bookkeeping.is_named_command(name):
        return "constant"
    return bookkeeping.reason_by_values(name, signal.values)


def read_dive(log: Log, schema: Schema) -> Dive:
    """A log as the schema's channels at the schema's rate, with notes on what was set aside.

    Args:
        log: A file, a dive's folder or a DataFrame.
        schema: What to read, such as a run's `schema` or the result of `infer_schema`.
    """
    with errors_prefixed_with(log):
        dive = _read_logged(log, schema.logged)
        return replace(dive, values=from_log(dive.values, schema))


def read_log(log: Log, schema: Schema) -> np.ndarray:
    """The (channels, steps) values of `read_dive`, with NaN for what is missing.

    Args:
        log: A file, a dive's folder or a DataFrame.
        schema: What to read, such as a run's `schema` or the result of `infer_schema`.
    """
    return read_dive(log, schema).values


def streams_of(sources: Sequence[str]) -> StreamFilter | None:
    """The streams that hold these sources, or None where a name does not tell its stream."""
    if not all("." in source for source in sources):
        return None
    keys = {channels.stream_key(source) for source in sources}
    return lambda stream: column_key(stream) in keys


def no_clock_note(rate: float) -> str:
    return (
        f"The log has no clock, so its rows were taken to be at {rate:g} Hz; "
        "--column time=NAME names one."
    )


def _read_logged(log: Log, schema: Schema) -> Dive:
    wanted = streams_of([schema.source_of(name) for name in schema.channels])
    recording = read_as_written(log, wanted, schema.clock_names, schema.rate)
    if not recording.signals and not recording.faults:
        recording = read_as_written(log, None, schema.clock_names)  # to list what it does hold
    sources = channels.sources_in(recording, schema)
    notes = recording.notes + channels.unused_rpm(recording, schema)
    signals = {name: recording.signals[source] for name, source in sources.items()}
    recording.signals.clear()  # frees the columns that are not needed
    if schema.rate is None:
        if recording.has_streams:
            raise InputError("has several streams, but the run's logs had no clock to join them on")
        start = 0.0
    else:
        signals = cleaning.in_time_order(signals, schema.rate, notes)
        start, end = _span_of(signals, schema)
        if recording.clock is None:
            notes.append(no_clock_note(schema.rate))

    for index, name in enumerate(schema.channels):
        if name in signals:
            channel = schema.channel(name)
            fills = cleaning.fills_of(signals[name].values, channel.fill, channel.command)
            signal = cleaning.without_fills(sources[name], signals[name], start, notes, fills)
            signals[name] = replace(signal, values=channels.converted(signal.values, index, schema))
            channels.check_radians(signals[name].values, name, schema)
    if schema.rate is None:
        return Dive(np.stack([signal.values for signal in signals.values()]), notes)
    values = _on_common_clock(signals, schema, schema.rate, start, end)
    channels.check_turn_rate(values, schema)
    return Dive(values, notes, start, recording.clock)


def _span_of(signals: dict[str, Signal], schema: Schema) -> tuple[float, float]:
    """The first and the last time of a dive. A command may have been sent long before it."""
    main = max(signals, key=lambda name: len(signals[name].times))
    first, last = signals[main].times[[0, -1]]
    margin = max(last - first, _LEAST_MARGIN)
    start, end = first, last
    for name, signal in signals.items():
        is_command = schema.channel(name).command
        is_early = signal.times[-1] < first - margin and not (is_command and len(signal.times) < 3)
        if is_early or signal.times[0] > last + margin:
            raise InputError(
                f"{schema.source_of(name)} starts at {signal.times[0]:.0f} s and "
                f"{schema.source_of(main)} at {first:.0f} s, so they are not on one clock or "
                "not of one dive; --column time=NAME names a clock that all streams have"
            )
        if not is_command or signal.times[0] >= first - margin:
            start = min(start, signal.times[0])
        end = max(end, signal.times[-1])
    return float(start), float(end)


def _on_common_clock(
    signals: dict[str, Signal], schema: Schema, rate: float, start: float, end: float
) -> np.ndarray:
    """Empties `signals` as it goes, so that a long log is not in memory twice."""
    rows = resampling.rows_within(end - start, rate)
    longest = max(len(signal.times) for signal in signals.values())
    streams = {id(signal.times): signal.times for signal in signals.values()}
    elapsed = {key: times - start for key, times in streams.items()}
    intervals = {key: usual_interval(times) for key, times in elapsed.items()}
    cadences = {
        name: channels.cadence_for(
            elapsed[id(signal.times)], signal.values, name, schema, intervals[id(signal.times)]
        )
        for name, signal in signals.items()
    }
    channels.check_rate(min(cadence.interval for cadence in cadences.values()), rate)
    resampling.check_length(rows, longest, end - start, rate)

    def samples() -> Iterator[resampling.Samples]:
        for index, name in enumerate(schema.channels):
            if signal := signals.pop(name, None):
                times = elapsed[id(signal.times)]
                yield channels.samples_of(times, signal.values, cadences[name], index, schema)
            else:
                yield resampling.Samples(np.zeros(1), np.full(1, np.nan), Cadence(0.0))

    return resampling.CommonClock(0, rows, rate).values_of(samples(), len(schema.channels))


def write_log(path: str | Path, log: np.ndarray, schema: Schema) -> None:
    """Write a dive as a CSV file. Nine digits keep a simulated dive exact.

    Args:
        path: The file to write.
        log: The (channels, steps) values.
        schema: Their names and rate.
    """
    times = np.arange(log.shape[1]) / (schema.rate or 1)
    header = ",".join(["time", *schema.channels])
    np.savetxt(
        path, np.vstack([times, log]).T, "%.9g", ",", header=header, comments="", encoding="utf-8"
    )
