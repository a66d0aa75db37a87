"""Reading a folder that holds one dive as a file for each stream."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from auv_envs.data.readers import formats
from auv_envs.data.readers.clocks import Clock
from auv_envs.data.readers.folders import streams_in, table_in
from auv_envs.data.readers.recording import NO_ROWS, Recording, StreamFilter
from auv_envs.data.readers.table_signals import position_of, recording_of
from auv_envs.errors import InputError

_UNIT_RATIOS = (1e-9, 1e-6, 1e-3, 1e3, 1e6, 1e9)
_SAME_SPAN = 0.25  # of a dive's length, within which two streams start and end together


def read_streams(
    folder: Path, wanted: StreamFilter, clocks: Sequence[str], rate: float | None
) -> Recording:
    """The files of a dive's folder as one recording, with the stamps as they stand."""
    streams = streams_in(folder)
    parts: dict[str, Recording] = {}
    whole = Recording({})
    like: dict[str, Clock] = {}
    # The largest stream shows best what unit a clock counts in.
    for stream in sorted(filter(wanted, streams), key=lambda name: -streams[name].stat().st_size):
        if formats.reader_for(streams[stream]):
            whole.left_out[stream] = "no table"
            continue
        try:
            table = table_in(streams[stream])
            own = [name.removeprefix(f"{stream}.") for name in clocks]
            own = [name for name in own if name.partition(".")[0] not in streams]
            part = recording_of(table, position_of(table, own), rate, like)
        except InputError as error:
            if "holds no rows" in str(error):
                whole.left_out[stream] = NO_ROWS
            else:
                whole.faults[stream] = f"{streams[stream].name}: {error}"
            continue
        if part.clock is None:
            whole.faults[stream] = (
                f"{streams[stream].name} has no clock that runs; name it with --column time=NAME, "
                "or export the file again if a spreadsheet has rounded its times"
            )
        else:
            parts[stream] = part
    whole.clock = _join_clocks([part for part in parts.values() if part.signals])
    for stream, part in sorted(parts.items()):
        whole.notes += [f"{stream}: {note}" for note in part.notes]
        whole.signals |= {f"{stream}.{name}": signal for name, signal in part.signals.items()}
        whole.left_out |= {f"{stream}.{name}": why for name, why in part.left_out.items()}
        for name, fault in part.faults.items():
            whole.faults[f"{stream}.{name}"] = f"{streams[stream].name}: {fault}"
    return whole


def _join_clocks(parts: list[Recording]) -> Clock:
    """Move streams that write the same time in other ways onto one clock, and give that clock.

    It is that of the first stream whose clock runs longest before it starts again.
    """
    if not parts:
        return Clock()
    main = max(parts, key=lambda part: _clock_of(part).period or np.inf)
    start, end = _span_of(main)
    for part in parts:
        first, last = _span_of(part)
        if period := _clock_of(part).period:
            zone = _clock_of(main).utc_offset - _clock_of(part).utc_offset
            _retime(part, 1, round((start + zone - first) / period) * period - zone)
            continue
        for ratio in _UNIT_RATIOS:
            misfit = max(abs(first * ratio - start), abs(last * ratio - end))
            if misfit < _SAME_SPAN * (end - start):
                _retime(part, ratio, 0)
                part.notes = ["Its clock was read in the unit that fits the other streams."]
    return _clock_of(main)


def _clock_of(part: Recording) -> Clock:
    return part.clock or Clock()


def _span_of(part: Recording) -> tuple[float, float]:
    """A stream's first and last time, whatever a few stray stamps say."""
    times = next(iter(part.signals.values())).times
    first, last = np.nanquantile(times[:: len(times) // 1000 + 1], [0.05, 0.95])
    return float(first), float(last)


def _retime(part: Recording, factor: float, shift: float) -> None:
    if (factor, shift) == (1, 0):
        return
    moved: dict[int, np.ndarray] = {}  # signals that shared their times still do
    for name, signal in list(part.signals.items()):
        if id(signal.times) not in moved:
            moved[id(signal.times)] = signal.times * factor + shift
        part.signals[name] = replace(signal, times=moved[id(signal.times)])
