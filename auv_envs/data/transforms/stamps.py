"""From the stamps of a stream's rows to the times at which they were measured."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auv_envs.errors import InputError

HOUR, DAY = 3600, 86_400  # s
_DISORDER_STEPS, _DISORDER_SECONDS = 20, 1.0  # rows are swapped, not stray, within both
_MOST_STRAYS = 0.3  # of the rows
_LONE_ROWS = 3  # at either end of a log, which a long silence sets apart
ANOTHER_ERA = 30 * DAY  # s; such as 1970, before a receiver sets the clock
_BURST_STEP = 0.1  # of the mean step; rows this close arrived together
_BURSTY_SHARE = 0.25  # of the steps
_LONGEST_BUFFERING = 2.0  # s; a longer pause is the sensor's own
_BURSTS_AHEAD = 3  # that are searched for the message that was delayed least
_MANY_TICKS = 30  # which give a coarse clock's rate exactly
_LEAST_STALLED = 3  # rows; two may come together by jitter alone
_SPREAD = "Rows that arrived in bursts were spread evenly in time."
_SWAPPED_ROWS = 2  # that a live stream waits for


class Stamps(NamedTuple):
    """A stream's rows in the order of time.

    Args:
        rows: The positions of the rows that are kept, or None for all as they are.
        times: Their rising seconds.
        notes: Sentences on what was set aside or changed.
        unsettled: The number of last rows whose times later rows may still change.
    """

    rows: np.ndarray | None
    times: np.ndarray
    notes: list[str]
    unsettled: int = _SWAPPED_ROWS


def mean_step(stamps: np.ndarray) -> float:
    """The seconds a row, roughly, whatever the bursts, holes and strays. 0 if time stands still."""
    stamps = stamps[:100_000]
    stamps = stamps[~np.isnan(stamps)]
    for lag in (min(len(stamps) // 8 + 1, 64), len(stamps) // 4, len(stamps) - 1):
        if not 0 < lag < len(stamps):
            continue
        if step := float(np.median(np.abs(stamps[lag:] - stamps[:-lag]))) / lag:
            return step
    return 0.0


def repair(
    stamps: np.ndarray, columns: Sequence[np.ndarray], rate: float | None, rows_before: int = 0
) -> Stamps:
    """Set stray stamps aside, sort swapped rows, and spread rows that share a moment.

    Args:
        stamps: Seconds in the order of the log. NaN is a row without one.
        columns: The stream's values, which tell a burst from several sensors' rows.
        rate: The rate that the rows are expected at, if any.
        rows_before: The number of the log's rows before these, which messages count too.
    """
    notes: list[str] = []
    step = mean_step(stamps)
    rows = _in_order(stamps, step, notes, rows_before)
    times = stamps if rows is None else stamps[rows]
    if not _is_bursty(times, step):
        times, unsettled = _after_stalls(times, step, notes)
        return Stamps(rows, times, notes, unsettled)
    fullest = max(columns, key=lambda values: np.count_nonzero(~np.isnan(values)))
    own_times = times[~np.isnan(fullest if rows is None else fullest[rows])]
    if not _is_bursty(own_times, mean_step(own_times)):
        return Stamps(rows, times, notes)

    steps = np.diff(times)
    firsts = np.flatnonzero(steps > _BURST_STEP * step) + 1  # of each burst but the first
    pauses = steps[firsts - 1]
    if not len(pauses):
        return Stamps(rows, times, notes)
    is_coarse = np.count_nonzero(steps) == len(pauses) and np.median(pauses) < 1.05 * pauses.min()
    if is_coarse and (len(pauses) > 1 or pauses[0] <= 60):
        return Stamps(rows, _between_ticks(times, firsts, rate), notes)
    if len(pauses) < 3 or np.median(pauses) > _LONGEST_BUFFERING:
        return Stamps(rows, times, notes)
    ahead = _BURSTS_AHEAD * int(np.median(np.diff(firsts)))
    notes.append(_SPREAD)
    return Stamps(rows, _before_arrival(times, firsts, ahead, rate), notes, ahead)


def _in_order(
    stamps: np.ndarray, step: float, notes: list[str], rows_before: int
) -> np.ndarray | None:
    steps = np.diff(stamps)
    jump = max(_DISORDER_STEPS * step, _DISORDER_SECONDS)
    if len(stamps) and not np.isnan(stamps[0]) and ((steps >= 0) & (steps <= jump)).all():
        return None
    rows = np.flatnonzero(~np.isnan(stamps))
    if not len(rows):
        raise InputError("no row has a time")
    if np.count_nonzero(steps < 0) > 4 * np.count_nonzero(steps > 0) + _LONE_ROWS:
        notes.append("The rows run backwards in time, and were turned round.")
        rows = rows[::-1]
    rows = rows[np.abs(stamps[rows] - np.sort(stamps[rows])[len(rows) // 2]) < ANOTHER_ERA]
    rows = _without_strays(stamps, rows, step, jump)
    if strays := len(stamps) - len(rows):
        first = int(np.setdiff1d(np.arange(len(stamps)), rows, assume_unique=True)[0])
        first += rows_before + 1
        if strays > _MOST_STRAYS * len(stamps) + 1:
            raise InputError(
                f"the times of {strays} rows, from row {first} of the data, are missing or out of "
                "order; sort the rows by time, or split the log where its clock starts again"
            )
        notes.append(strays_note(strays, first))
    if swapped := int(np.count_nonzero(np.diff(stamps[rows]) < 0)):
        notes.append(f"{_count(swapped)} out of order, and sorted by time.")
        rows = rows[np.argsort(stamps[rows], kind="stable")]
    return rows


def strays_note(count: int, first_row: int) -> str:
    return f"{_count(count)} set aside for a stray or missing time (from row {first_row})."


def _count(rows: int) -> str:
    return "1 row was" if rows == 1 else f"{rows} rows were"


def _without_strays(stamps: np.ndarray, rows: np.ndarray, step: float, jump: float) -> np.ndarray:
    """Cut the rows where time jumps, and keep the longest pieces that follow one another."""
    pieces = np.split(rows, np.flatnonzero(np.abs(np.diff(stamps[rows])) > jump) + 1)
    kept: list[int] = []
    for index in sorted(range(len(pieces)), key=lambda index: -len(pieces[index])):
        place = bisect.bisect(kept, index)
        first, last = stamps[pieces[index][[0, -1]]]
        follows = place == 0 or stamps[pieces[kept[place - 1]][-1]] - jump <= first
        precedes = place == len(kept) or last <= stamps[pieces[kept[place]][0]] + jump
        if follows and precedes:
            kept.insert(place, index)
    in_order = np.sort(stamps[np.concatenate([pieces[index] for index in kept])])
    others = set(range(len(pieces))).difference(kept)
    late = [index for index in others if _fills_hole(stamps[pieces[index]], in_order, step, jump)]
    rows = np.concatenate([pieces[index] for index in sorted(kept + late)])
    times = stamps[rows]
    if len(rows) <= 4 * _LONE_ROWS:
        return rows
    length = times[-1 - _LONE_ROWS] - times[_LONE_ROWS]
    margin = max(length, jump)
    is_near = (times >= times[_LONE_ROWS] - margin) & (times <= times[-1 - _LONE_ROWS] + margin)
    return rows[is_near]


def _fills_hole(piece: np.ndarray, others: np.ndarray, step: float, jump: float) -> bool:
    """Whether rows that were written out of turn fit between two of the sorted `others`."""
    place = int(np.searchsorted(others, piece[0]))
    if not 0 < place < len(others):
        return False
    before, after = others[place - 1 : place + 1]
    has_room = after - before >= (0.9 * len(piece) + 0.6) * step
    return bool(has_room and piece[0] - before <= jump and 0 <= after - piece[-1] <= jump)


def _after_stalls(times: np.ndarray, step: float, notes: list[str]) -> tuple[np.ndarray, int]:
    """Spread the rows that a stalled logger wrote at once over the pause beside them.

    Also gives the number of last rows that a stall may still include.
    """
    is_together = np.diff(times) <= _BURST_STEP * step
    if not (step and is_together.any()):
        return times, _SWAPPED_ROWS
    runs = np.flatnonzero(np.diff(is_together, prepend=False, append=False)).reshape(-1, 2)
    spread = times.copy()
    for first, last in runs[runs[:, 1] - runs[:, 0] + 1 >= _LEAST_STALLED]:
        offsets = np.arange(last - first + 1) * step
        room = offsets[-1] + step / 2
        if first > 0 and times[last] - times[first - 1] >= room:
            spread[first : last + 1] = times[last] - offsets[::-1]
        elif last + 1 < len(times) and times[last + 1] - times[first] >= room:
            spread[first : last + 1] = times[first] + offsets
    if not np.array_equal(spread, times):
        notes.append(_SPREAD)
    first, last = runs[-1]
    is_open = last + _SWAPPED_ROWS >= len(times)
    return np.maximum.accumulate(spread), len(times) - first if is_open else _SWAPPED_ROWS


def _is_bursty(times: np.ndarray, step: float) -> bool:
    together = np.count_nonzero(np.diff(times) <= _BURST_STEP * step)
    return bool(step > 0 and together > _BURSTY_SHARE * len(times))


def _between_ticks(times: np.ndarray, firsts: np.ndarray, rate: float | None) -> np.ndarray:
    """Times for rows that share the ticks of a coarse clock: even, but for skipped ticks."""
    steps = np.diff(times, prepend=times[0])
    tick = steps[firsts].min() if len(firsts) > 1 else min(steps[firsts[0]], 1.0)
    counts = np.diff(firsts)
    if not len(counts):
        own_rate = rate or len(times) / tick
    elif len(counts) < _MANY_TICKS:
        own_rate = _expected_if_near(np.median(counts) / tick, rate, 0.25)
    else:
        whole = counts[np.abs(counts - np.median(counts)) <= 1 + 0.25 * np.median(counts)]
        own_rate = _expected_if_near((whole if len(whole) else counts).mean() / tick, rate, 0.02)
    skipped = np.cumsum(np.maximum(np.round(steps / tick) - 1, 0)) * tick
    even = (np.arange(len(times)) + np.round(skipped * own_rate)) / own_rate
    return even + (times[firsts[0]] - even[firsts[0]])


def _before_arrival(
    times: np.ndarray, firsts: np.ndarray, ahead: int, rate: float | None
) -> np.ndarray:
    """The times of evenly measured rows that a buffer delivered late.

    No row was measured after it arrived, nor later than k steps before the row k places on did:
    time[i] = min over k of (arrival[i + k] − k · step). Lost rows raise that bound, and so stay
    a hole.
    """
    lasts = firsts - 1
    lag = min(len(lasts) // 4 + 1, 32)
    slopes = (times[lasts[lag:]] - times[lasts[:-lag]]) / (lasts[lag:] - lasts[:-lag])
    step = 1 / _expected_if_near(1 / np.median(slopes), rate, 0.02)
    even = np.arange(len(times)) * step
    delays = times - times[0] - even
    least = delays.copy()
    for places in range(1, ahead + 1):
        np.minimum(least[:-places], delays[places:], out=least[:-places])
    # The log may end before the last burst does, which would look like a longer delay.
    least[firsts[-1] :] = least[firsts[-1] - 1]
    return times[0] + np.maximum.accumulate(even + least)


def _expected_if_near(measured: float, expected: float | None, tolerance: float) -> float:
    """Counting rows is rough, so a rate near the expected one is taken to be it."""
    if expected and 1 - tolerance < measured / expected < 1 / (1 - tolerance):
        return expected
    return float(measured)
