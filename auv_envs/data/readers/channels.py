"""From a log's signals to a schema's channels: their names, their units, and checks on both."""

import difflib
import math
from collections.abc import Sequence

import numpy as np

from auv_envs.data.readers.column_names import ColumnNames, column_key, column_of
from auv_envs.data.readers.recording import NO_ROWS, Recording
from auv_envs.data.schema import Schema, is_tilt
from auv_envs.data.transforms.cadence import Cadence, cadence_of
from auv_envs.data.transforms.resampling import Samples
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import MEASURED, SERVOS

_IN_DEGREES = "looks like degrees; declare them with --degrees, or convert to radians"
_CHECKED_ROWS = 100_000


def stream_key(name: str) -> str:
    return column_key(name.partition(".")[0])


def names_in(recording: Recording) -> ColumnNames:
    # A bag's `roll` is in other axes than ours, so only its full name may choose it.
    has_streams = recording.has_streams and recording.axes != "FLU"
    return ColumnNames([*recording.signals, *recording.faults], has_streams)


def sources_in(recording: Recording, schema: Schema) -> dict[str, str]:
    """The log's own name for each channel. Those of an absent stream have none, and a note."""
    sources = {name: schema.source_of(name) for name in schema.channels}
    found = names_in(recording).find_all(sources.values())
    for own in found.values():
        if own in recording.faults:
            raise InputError(recording.faults[own])
    absent = [name for name, source in sources.items() if source not in found]
    if absent:
        recording.notes += _absent_streams(recording, sources, absent)
    return {name: found[source] for name, source in sources.items() if source in found}


def _absent_streams(recording: Recording, sources: dict[str, str], absent: list[str]) -> list[str]:
    """Notes on the streams whose silence explains the absent channels. Else they are an error."""
    lacking = [sources[name] for name in absent]
    for stream, fault in recording.faults.items():
        if column_key(stream) in map(stream_key, lacking):
            raise InputError(fault)
    silent: list[str] = []
    if all("." in source for source in lacking):
        present = {stream_key(name) for name in recording.signals}
        if present.isdisjoint(map(stream_key, lacking)):
            silent = list(dict.fromkeys(source.partition(".")[0] for source in lacking))
    else:  # the sources do not say which stream held them
        silent = [stream for stream, reason in recording.left_out.items() if reason == NO_ROWS]
    if not (recording.has_streams and silent) or 2 * len(absent) > len(sources):
        raise no_column(absent, lacking, recording)
    return [f"The stream {stream} is absent, so its channels are empty." for stream in silent]


def is_stream_absent(source: str, recording: Recording) -> bool:
    """Whether a log lacks the whole stream of a source, and has its column in no other stream."""
    if not recording.has_streams or "." not in source:
        return False
    streams = {stream_key(name) for name in recording.signals}
    columns = {column_key(column_of(name)) for name in recording.signals}
    return stream_key(source) not in streams and column_key(column_of(source)) not in columns


def no_column(channels: Sequence[str], sources: Sequence[str], recording: Recording) -> InputError:
    """The error for channels whose sources a log lacks."""
    own = list(dict.fromkeys([*recording.left_out, *recording.signals]))
    if text := ColumnNames(recording.left_out).find(sources[0]):
        return InputError(f"column {text} holds no numbers; correct or empty its cells")
    message = f"has no column {', '.join(sources)[:200]}"
    if channels[0] != sources[0]:
        message += f", which stands for {', '.join(channels)[:100]}"
    if near := difflib.get_close_matches(sources[0], own, 1, 0.8):
        message += f" (the nearest is {near[0]})"
    if recording.faults:
        message += f" (and could not read {', '.join(recording.faults)[:100]})"
    return InputError(
        f"{message}; its columns are {', '.join(own)[:200]!r}. If one of them is {channels[0]}, "
        f"say so with --column {channels[0]}=NAME or a sensors file"
    )


def unused_rpm(recording: Recording, schema: Schema) -> list[str]:
    """A note, if the physics takes the propeller's speed as fixed while the log has it."""
    if not schema.is_xrudder_log or "rpm" in schema.channels:
        return []
    return [
        f"The column {name} is not used: this run takes the thrust from its vehicle file."
        for name in recording.signals
        if column_key(column_of(name)).startswith("rpm")
    ]


def converted(values: np.ndarray, index: int, schema: Schema) -> np.ndarray:
    """The logged values of the channel at `index`, in the schema's unit and axes."""
    name = schema.channels[index]
    factor, offset = schema.factors[index], schema.channel(name).offset
    if factor != 1:
        values = values * factor
    if offset:
        values = values + offset
        if period := schema.periods[index]:
            values = (values + period / 2) % period - period / 2
    return values


def check_radians(values: np.ndarray, name: str, schema: Schema) -> None:
    """No vehicle holds such angles for long, while nearly any log in degrees does."""
    largest = _largest_angle(name, schema)
    wraps = name in schema.angles and not schema.degrees and not is_tilt(name)
    if largest == math.inf and not wraps:
        return
    values = values[:_CHECKED_ROWS]
    values = values[~np.isnan(values)]
    sizes = np.abs(values)
    if np.count_nonzero(sizes > largest) > 0.1 * len(values):
        raise InputError(
            f"column {schema.source_of(name)} reaches {sizes.max():g}, so it {_IN_DEGREES}"
        )
    passes_a_turn = wraps and len(values) > 10 and sizes.max() > 7
    if passes_a_turn and np.median(np.abs(np.diff(np.unwrap(values)))) > 0.2:
        raise InputError(f"column {schema.source_of(name)} {_IN_DEGREES}")


def _largest_angle(name: str, schema: Schema) -> float:
    if schema.vehicle is not None and name in SERVOS:
        return 1.5 * schema.vehicle.record.limit
    if name in schema.angles and is_tilt(name) and not schema.degrees:
        return math.pi / 2 if schema.vehicle else 2 * math.pi
    return math.inf


def check_turn_rate(log: np.ndarray, schema: Schema) -> None:
    """Rate gyros in degrees a second show against the heading."""
    if not {"yaw", "r"} <= {name for name in schema.channels if schema.channel(name).role}:
        return
    yaw, r = log[schema.indices(["yaw", "r"]), :_CHECKED_ROWS]
    lag = max(round(schema.rate or 1), 1)  # rows in a second
    turned = np.abs((yaw[lag:] - yaw[:-lag] + math.pi) % (2 * math.pi) - math.pi)
    both = ~np.isnan(turned + r[lag:])
    # A frozen compass is a sensor's fault, not a unit's.
    if both.sum() <= 10 or np.mean(turned[both] > 0) <= 0.5:
        return
    if np.abs(r[lag:][both]).mean() > 10 * turned[both].mean() + 0.05:
        raise InputError(f"column r is far faster than yaw turns, so it {_IN_DEGREES}")


def cadence_for(
    times: np.ndarray,
    values: np.ndarray,
    name: str,
    schema: Schema,
    row_interval: float | None = None,
) -> Cadence:
    """Repeats are undone only in the vehicle's motion, which is known to be smooth."""
    channel = schema.channel(name)
    cadence = cadence_of(times, values, channel.role in MEASURED, row_interval)
    if not cadence.interval:
        return Cadence(1 / (channel.rate or schema.rate or 1))
    return cadence


def samples_of(
    times: np.ndarray, values: np.ndarray, cadence: Cadence, index: int, schema: Schema
) -> Samples:
    channel = schema.channel(schema.channels[index])
    own_times = times - channel.delay if channel.delay else times
    return Samples(own_times, values, cadence, schema.periods[index], channel.command)


def check_rate(interval: float, rate: float) -> None:
    """`interval` is the seconds between the samples of the log's fastest channel."""
    if interval and not 0.1 <= round(1 / (interval * rate), 2) <= 100:
        raise InputError(
            f"its times mean {1 / interval:.4g} Hz, too far from the {rate:g} Hz needed; "
            "give time in seconds, or state its unit in its name, as in time_ms"
        )
