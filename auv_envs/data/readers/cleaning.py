"""What is done to the signals of every log, whatever its format: stamps and fill values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from auv_envs.data.readers.bookkeeping import is_named_command
from auv_envs.data.readers.recording import Signal
from auv_envs.data.transforms import stamps
from auv_envs.data.transforms.fill_values import fill_values_in, is_fill
from auv_envs.errors import InputError


def in_time_order(
    signals: Mapping[str, Signal],
    rate: float | None,
    notes: list[str],
    faults: dict[str, str] | None = None,
) -> dict[str, Signal]:
    """The signals with each stream's stamps repaired.

    Args:
        signals: Those of one stream share their `times` array.
        rate: The rate that the rows are expected at. It is used only for a single stream.
        notes: Gains a sentence on each repair.
        faults: If given, gains the signals that are beyond repair, which are otherwise an error.
    """
    streams: dict[int, list[str]] = {}
    for name, signal in signals.items():
        streams.setdefault(id(signal.times), []).append(name)
    repaired = {}
    for names in streams.values():
        prefix = f"{names[0].partition('.')[0]}: " if len(streams) > 1 else ""
        columns = [signals[name].values for name in names]
        try:
            result = stamps.repair(signals[names[0]].times, columns, None if prefix else rate)
        except InputError as error:
            if faults is None or not prefix:
                raise InputError(f"{prefix}{error}") from None
            faults |= dict.fromkeys(names, f"{prefix}{error}")
            continue
        notes += [prefix + note for note in result.notes]
        for name, values in zip(names, columns, strict=True):
            kept = values if result.rows is None else values[result.rows]
            repaired[name] = replace(signals[name], times=result.times, values=kept)
    return {name: repaired[name] for name in signals if name in repaired}


def fills_of(values: np.ndarray, declared: Sequence[float], is_command: bool) -> list[float]:
    """A command may well jump to a round number, so only its declared fill values count."""
    return [*declared] if is_command else [*declared, *fill_values_in(values)]


def without_fills(
    name: str, signal: Signal, start: float, notes: list[str], fills: Sequence[float] | None = None
) -> Signal:
    """The signal with gaps for its fill values. `notes` gains where they were, after `start`."""
    if fills is None:
        fills = fills_of(signal.values, (), is_named_command(name))
    if not fills:
        return signal
    found = is_fill(signal.values, fills)
    if not found.any():
        return signal
    first, count = int(np.argmax(found)), np.count_nonzero(found)
    cells = "1 value" if count == 1 else f"{count} values, the first"
    notes.append(
        f"{name}: the fill value {signal.values[first]:g} was taken as a gap "
        f"({cells} at {signal.times[first] - start:.1f} s)."
    )
    return replace(signal, values=np.where(found, np.nan, signal.values))
