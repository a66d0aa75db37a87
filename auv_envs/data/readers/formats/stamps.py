"""Choosing between the stamp that a message carries and the time at which it arrived.

Arrivals come late and in bursts, so stamps are preferred. But a stamp may be unset, or count from
a sensor's own start, while all arrivals are on the recorder's one clock.
"""

from collections.abc import Mapping

import numpy as np

from auv_envs.data.readers.formats.common import MessageTable

MAX_LATENCY = 2.0  # s; a stamp further than this from its arrival is on another clock
CLOCK_STEP = 60.0  # s; a change of latency this large means that a clock was set
MAX_SPEED_UP = 50.0  # of a simulation or a replay, either way


def message_times(tables: Mapping[str, MessageTable]) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each stream's times on one clock, and the streams whose stamps were moved onto it."""
    times = {stream: np.array(table.arrivals) for stream, table in tables.items()}
    stamps = {stream: np.array(table.stamps) for stream, table in tables.items()}
    stamped = [stream for stream in tables if _advances(stamps[stream])]
    if not stamped:
        return times, []

    busiest = max(stamped, key=lambda stream: len(stamps[stream]))
    is_set = stamps[busiest] > 0
    recorded, simulated = times[busiest][is_set], stamps[busiest][is_set]
    if _runs_at_another_speed(simulated, recorded):
        # The vehicle moved in the stamps' time, so the arrivals are converted to it.
        for stream, arrivals in times.items():
            times[stream] = arrivals + np.interp(arrivals, recorded, simulated - recorded)

    moved = []
    for stream in stamped:
        is_set = stamps[stream] > 0
        offsets = _clock_offsets(stamps[stream][is_set], times[stream][is_set])
        times[stream][is_set] = stamps[stream][is_set] + offsets
        if offsets.any():
            moved.append(stream)
    return times, moved


def _advances(stamps: np.ndarray) -> bool:
    """False for stamps that are unset, stuck, or coarser than the messages."""
    return len(stamps) > 1 and bool(np.mean(np.diff(stamps) > 0) > 0.5)


def _runs_at_another_speed(stamps: np.ndarray, arrivals: np.ndarray) -> bool:
    """Whether the latency grows or shrinks throughout the log, as no step of a clock does."""
    if np.diff(stamps).min() < -MAX_LATENCY:
        return False
    least = [part.min() for part in np.array_split(arrivals - stamps, min(len(stamps), 5))]
    drift = np.median(np.diff(least)) * len(least)
    is_in_reach = np.ptp(stamps) < MAX_SPEED_UP * np.ptp(arrivals)
    return bool(abs(drift) > MAX_LATENCY and is_in_reach)


def _clock_offsets(stamps: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
    """What to add to each stamp: the least latency since its clock was last set or restarted."""
    latency = arrivals - stamps
    was_set = (np.diff(stamps) < -MAX_LATENCY) | (np.abs(np.diff(latency)) > CLOCK_STEP)
    starts = np.concatenate([[0], np.flatnonzero(was_set) + 1])
    offsets = np.minimum.reduceat(latency, starts)
    offsets[np.abs(offsets) <= MAX_LATENCY] = 0
    return np.repeat(offsets, np.diff(starts, append=len(stamps)))
