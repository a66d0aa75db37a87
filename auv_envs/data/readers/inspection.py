"""What a log holds: each channel's rate, span, gaps and range, and what looks wrong."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from auv_envs.data.readers import channels, cleaning
from auv_envs.data.readers.bookkeeping import is_named_command
from auv_envs.data.readers.logs import errors_prefixed_with, read_as_written, streams_of
from auv_envs.data.readers.recording import Recording, Signal
from auv_envs.data.readers.schema_detection import infer_schema
from auv_envs.data.readers.units import conversion_of
from auv_envs.data.transforms.cadence import cadence_of, rounded_rate

GAP = 3.5  # usual intervals between two values, from which values are missing
FEW_SAMPLES = 10
SHORT_OF_SPAN = 0.1  # of the log, by which a channel may start late or end early
FROZEN_SAMPLES = 20  # equal values in a row, in a channel that otherwise keeps changing
LIVELY = 0.9  # the share of its other samples at which such a channel changes
SPIKE = 50.0  # times the range of the middle 98% of the values


@dataclass(frozen=True)
class ChannelSummary:
    """One channel of a log. Times are in seconds from the log's start.

    Args:
        channel: Its name, as a sensors file's `from` takes it.
        rate: Samples a second, gaps aside. None for a single sample, or a log with no clock.
        samples: How many values it has.
        start: The time of its first value.
        end: The time of its last.
        gaps: How often values are missing between those.
        longest_gap: In seconds.
        minimum: Its least value.
        maximum: Its greatest.
        unit: The unit that the log states, if it does.
        role: The role that the log's format fixes, if it does.
        suspect: What looks wrong, in phrases.
    """

    channel: str
    rate: float | None = None
    samples: int = 0
    start: float | None = None
    end: float | None = None
    gaps: int = 0
    longest_gap: float = 0.0
    minimum: float | None = None
    maximum: float | None = None
    unit: str | None = None
    role: str | None = None
    suspect: tuple[str, ...] = ()


def read_described(log: Path, sensors: Path) -> Recording:
    """The channels that a sensors file lists, converted as it says, each on its own times."""
    schema = infer_schema(log, sensors=sensors)
    wanted = streams_of([schema.source_of(name) for name in schema.channels])
    with errors_prefixed_with(log):
        written = read_as_written(log, wanted, schema.clock_names)
        sources = channels.sources_in(written, schema)
        signals = {name: written.signals[source] for name, source in sources.items()}
        signals = cleaning.in_time_order(signals, None, written.notes)
    described = replace(written, signals=signals, left_out={})
    start, _ = span_of(described)
    for name, signal in signals.items():
        channel = schema.channel(name)
        fills = cleaning.fills_of(signal.values, channel.fill, channel.command)
        signal = cleaning.without_fills(name, signal, start, described.notes, fills)
        values = channels.converted(signal.values, schema.channels.index(name), schema)
        signals[name] = Signal(signal.times - channel.delay, values, channel.unit, channel.role)
    return described


def span_of(recording: Recording) -> tuple[float, float]:
    """The first and the last time of a log, on its own clock.

    Channels of only a few samples do not count, as a setting may be logged long before the dive.
    """
    times = [signal.times for signal in recording.signals.values()]
    times = [each for each in times if len(each) >= FEW_SAMPLES] or times
    first = min((float(each[0]) for each in times), default=0.0)
    return first, max((float(each[-1]) for each in times), default=0.0)


def summarise(recording: Recording) -> list[ChannelSummary]:
    """A summary of each channel of a recording whose times rise."""
    first, last = span_of(recording)
    summaries = [_summary(name, signal, first, last) for name, signal in recording.signals.items()]
    if recording.clock is None:
        return [replace(summary, rate=None) for summary in summaries]
    return summaries


def _summary(name: str, signal: Signal, first: float, last: float) -> ChannelSummary:
    summary = ChannelSummary(name, unit=signal.unit, role=signal.role)
    is_known = np.isfinite(signal.values)
    if not is_known.any():
        return replace(summary, suspect=("has no values",))
    times = signal.times[is_known] - first
    values = signal.values[is_known]
    is_command = is_named_command(name)
    cadence = cadence_of(signal.times, signal.values, may_be_held=not is_command)
    steps = np.diff(times)
    gaps = steps[steps > GAP * cadence.interval]

    # A command may well stand still, or leap.
    suspect = [] if is_command else _suspect_values(times, values, signal.unit)
    if cadence.hold:
        suspect.append(f"has a new value only at {rounded_rate(1 / cadence.hold):g} Hz")
    if (empty := 1 - is_known.mean()) >= 0.01 and not cadence.skips_rows:
        suspect.append(f"lacks {empty:.0%} of its values")
    allowance = max(SHORT_OF_SPAN * (last - first), GAP * cadence.interval)
    if times[0] > allowance:
        suspect.append("starts late")
    if times[-1] < last - first - allowance:
        suspect.append("ends early")
    return replace(
        summary,
        rate=rounded_rate(1 / cadence.interval) if cadence.interval else None,
        samples=len(values),
        start=round(float(times[0]), 6),
        end=round(float(times[-1]), 6),
        gaps=len(gaps),
        longest_gap=round(float(gaps.max(initial=0)), 6),
        minimum=float(values.min()),
        maximum=float(values.max()),
        suspect=tuple(suspect),
    )


def _suspect_values(times: np.ndarray, values: np.ndarray, unit: str | None) -> list[str]:
    changes = np.flatnonzero(np.diff(values)) + 1
    if len(changes) == 0:
        return ["never changes"]
    suspect = []
    run_starts = np.concatenate([[0], changes])
    run_lengths = np.diff(run_starts, append=len(values))
    is_frozen = run_lengths >= FROZEN_SAMPLES
    if is_frozen.any() and _is_lively(run_lengths[~is_frozen]):
        start = run_starts[run_lengths.argmax()]
        end = start + run_lengths.max() - 1
        suspect.append(f"stands at {values[start]:g} from {times[start]:.1f} to {times[end]:.1f} s")

    low, high = np.quantile(values, [0.01, 0.99])
    excess = np.maximum(values - high, low - values)
    if high > low and excess.max() > SPIKE * (high - low):
        suspect.append(f"jumps to {values[excess.argmax()]:g} at {times[excess.argmax()]:.1f} s")

    in_radians = conversion_of(unit or "", "rad")
    if in_radians and in_radians.factor == 1 and max(-low, high) > 4 * math.pi:
        suspect.append("looks like degrees")
    return suspect


def _is_lively(run_lengths: np.ndarray) -> bool:
    """A command or a coarse sensor often repeats its value, and is not frozen when it does."""
    return len(run_lengths) >= FROZEN_SAMPLES and len(run_lengths) > LIVELY * run_lengths.sum()
