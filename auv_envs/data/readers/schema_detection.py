"""Working out a schema from the logs themselves."""

import logging
import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from auv_envs.data.readers import bookkeeping, cleaning
from auv_envs.data.readers.channels import is_stream_absent, names_in, no_column
from auv_envs.data.readers.column_names import column_key, column_of, words_of
from auv_envs.data.readers.logs import Log, errors_prefixed_with, read_as_written, streams_of
from auv_envs.data.readers.recording import Recording
from auv_envs.data.readers.sensors_file import Sensors, read_sensors
from auv_envs.data.readers.survey import Survey
from auv_envs.data.readers.units import conversion_of
from auv_envs.data.schema import (
    ATTITUDE,
    HAIZHE,
    PLAIN,
    Channel,
    Dialect,
    Schema,
    check_channel_count,
    is_tilt,
    xrudder_schema,
)
from auv_envs.data.transforms.cadence import rounded_rate
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import Vehicle

MAX_COMMON_RATE = 50.0  # Hz; one fast sensor does not multiply the rows of all the others
_HEADINGS = "yaw psi heading hdg course bearing azimuth compass".split()
_SAMPLE_LOGS = 12  # that settle the rates and angles
_SAME_RATE = 1.1  # the ratio within which two rates count as one
logger = logging.getLogger("auvdiag")


def infer_schema(
    logs: "Log | Sequence[Log]",
    vehicle: Vehicle | None = None,
    channels: Sequence[str] | None = None,
    dialect: Dialect = PLAIN,
    sensors: str | Path | None = None,
    *,
    assume_vehicle: bool = True,
) -> Schema:
    """The schema of some logs.

    With a sensors file, the channels are those that it lists. Logs with the X-rudder's or
    Haizhe's columns get a preset. In others, every column of numbers that most logs have is a
    channel, except counters, stamps and constants.

    Args:
        logs: One log or several: files, dives' folders or DataFrames.
        vehicle: The vehicle whose physics is to explain the logs.
        channels: The columns to use, in place of all.
        dialect: Other names for columns, and the columns that are in degrees.
        sensors: A sensors file.
        assume_vehicle: Whether logs with the X-rudder's columns are taken to be a REMUS 100's,
            if no `vehicle` is given.
    """
    listed = list(logs) if isinstance(logs, list | tuple) else [logs]
    if channels and vehicle is not None:
        raise InputError("a vehicle needs all its columns; choose no channels with one")
    if sensors is not None:
        return _described(listed, read_sensors(sensors), vehicle, channels, dialect)
    renames = dict(dialect.columns)
    clocks = (renames.pop("time"),) if "time" in renames else ()
    with errors_prefixed_with(listed[0]):
        first = read_as_written(listed[0], clocks=clocks)
        names = names_in(first)

        def absent_of(preset: Sequence[str]) -> int:
            try:
                return sum(names.find(renames.get(name, name)) is None for name in preset)
            except InputError:  # several streams have a column of that name
                return len(preset)

        is_xrudder = assume_vehicle and not channels and not absent_of(COLUMNS)
        if vehicle is not None or is_xrudder:
            schema = xrudder_schema(Vehicle.load(vehicle)).with_dialect(dialect)
            used = names.find_all(map(schema.source_of, COLUMNS)).values()
            unused = [name for name in first.signals if name not in (*used, *first.left_out)]
            _list_left_out(dict.fromkeys(unused, "not part of the vehicle's physics"))
            return schema
        # One column short is still Haizhe's: its label-bearing columns must not become channels.
        if absent_of(HAIZHE.channels) <= 1:
            chosen = tuple(channels or HAIZHE.channels)
            angles = tuple(name for name in chosen if column_key(name) in HAIZHE.angles)
            return replace(HAIZHE, channels=chosen, angles=angles).with_dialect(dialect)
    if channels:
        sources = {name: renames.get(name, name) for name in channels}
        surveys = _survey_named(listed, sources, clocks)
    else:
        surveys = _survey_all(listed, first, renames, clocks)
    return _from_surveys(surveys, dialect)


def _described(
    logs: list[Log],
    sensors: Sensors,
    vehicle: Vehicle | None,
    chosen: Sequence[str] | None,
    dialect: Dialect,
) -> Schema:
    names = tuple(sensors.channels)
    schema = Schema(names, details=sensors.channels, clocks=sensors.time)
    schema.indices(chosen or ())
    names = tuple(chosen or names)
    details = {name: sensors.channels[name] for name in names}
    angles = tuple(
        name
        for name, channel in details.items()
        if channel.role in ATTITUDE or (channel.role is None and channel.unit == "rad")
    )
    schema = Schema(names, None, angles, False, vehicle, details=details, clocks=sensors.time)
    schema = schema.with_dialect(dialect)
    sources = {name: schema.source_of(name) for name in names}
    may_lack_streams = not chosen and vehicle is None
    surveys = _survey_named(logs, sources, schema.clock_names, may_lack_streams)
    if len(surveys) < len(names):
        _list_left_out({name: "its stream is absent" for name in names if name not in surveys})
        details = {name: details[name] for name in surveys}
        angles = tuple(name for name in angles if name in surveys)
        schema = Schema(tuple(surveys), None, angles, details=details, clocks=sensors.time)
        schema = schema.with_dialect(dialect)
    rate = sensors.rate or _common_rate(surveys)
    for name, channel in details.items():
        details[name] = replace(channel, rate=channel.rate or _own_rate(surveys[name], rate))
    return replace(schema, rate=rate, details=details)


def _spread_over(logs: list[Log]) -> list[Log]:
    """The logs, starting with a sample from all parts of the list."""
    stride = math.ceil(len(logs) / _SAMPLE_LOGS)
    return logs[::stride] + [log for index, log in enumerate(logs) if index % stride]


def _add(surveys: dict[str, Survey], recording: Recording, sources: dict[str, str]) -> None:
    signals = {own: recording.signals[own] for own in sources.values()}
    signals = cleaning.in_time_order(signals, None, [], recording.faults)
    for name, own in sources.items():
        if own in signals:
            survey = surveys.setdefault(name, Survey())
            survey.add(own, signals[own], has_clock=recording.clock is not None)


def _survey_named(
    logs: list[Log], sources: dict[str, str], clocks: Sequence[str], may_lack_streams: bool = False
) -> dict[str, Survey]:
    """The channels that the user chose. Some log must have each, unless its stream may lack."""
    check_channel_count(len(sources))
    surveys: dict[str, Survey] = {}
    for log in _spread_over(logs)[:_SAMPLE_LOGS]:
        with errors_prefixed_with(log):
            recording = read_as_written(log, streams_of(list(sources.values())), clocks)
            found = names_in(recording).find_all(sources.values())
            own = {name: found[source] for name, source in sources.items() if source in found}
            _add(surveys, recording, {n: own[n] for n in own if own[n] in recording.signals})
    if absent := [name for name in sources if name not in surveys]:
        with errors_prefixed_with(logs[0]):
            recording = read_as_written(logs[0], clocks=clocks)
            for fault in recording.faults.values():
                raise InputError(fault)
            lacking = [sources[name] for name in absent]
            are_few = may_lack_streams and len(absent) < len(surveys)
            if not (are_few and all(is_stream_absent(source, recording) for source in lacking)):
                raise no_column(absent, lacking, recording)
    return {name: surveys[name] for name in sources if name in surveys}


def _survey_all(
    logs: list[Log], first: Recording, renames: dict[str, str], clocks: Sequence[str]
) -> dict[str, Survey]:
    """The columns that are channels. Logs beyond a sample are read only while one is constant."""
    surveys: dict[str, Survey] = {}
    left_out: dict[str, str] = {}
    spellings: dict[str, str] = {}
    read = 0
    for log in _spread_over(logs):
        is_settled = all(survey.least < survey.most for survey in surveys.values())
        if read >= _SAMPLE_LOGS and is_settled:
            break
        with errors_prefixed_with(log):
            recording = first if read == 0 else read_as_written(log, clocks=clocks)
            _add(surveys, recording, _candidates(recording, renames, spellings, left_out))
            if read == 0:
                check_channel_count(sum(not own.reason_to_leave_out for own in surveys.values()))
        read += 1
    kept = {}
    for name, survey in surveys.items():
        reason = "absent from most logs" if 2 * survey.logs < read else survey.reason_to_leave_out
        if reason is None:
            kept[name] = survey
            left_out.pop(name, None)
        else:
            left_out[name] = reason
    with errors_prefixed_with(logs[0]):
        if not kept:
            others = bookkeeping.listed(left_out)
            raise InputError(f"has no named column of numbers that changes, only {others}")
        check_channel_count(len(kept))
    _list_left_out({name: why for name, why in left_out.items() if why != "the clock"})
    return kept


def _candidates(
    recording: Recording,
    renames: dict[str, str],
    spellings: dict[str, str],
    left_out: dict[str, str],
) -> dict[str, str]:
    """By channel name, a log's columns that may be channels. The others go into `left_out`.

    `spellings` keeps the first spelling of each name, so that `Depth` and `depth` are one.
    """
    found = names_in(recording).find_all(renames.values())
    for name, source in renames.items():
        if source not in found:
            raise no_column([name], [source], recording)
    ours = {found[source]: name for name, source in renames.items()}
    for name, fault in recording.faults.items():
        # A bad cell must not cost a channel unnoticed. A stream may be no table at all.
        if not bookkeeping.reason_by_name(name) and ("." in name or not recording.has_streams):
            raise InputError(fault)
    left_out |= recording.left_out | recording.faults
    candidates: dict[str, str] = {}
    for own in recording.signals:
        reason = recording.left_out.get(own) or bookkeeping.reason_by_name(own)
        if own in ours:
            candidates[ours[own]] = own
        elif reason or own in renames:
            left_out[own] = reason or "replaced with --column"
        else:
            name = spellings.setdefault(column_key(own), own)
            candidates[own if name in recording.signals else name] = own
    return candidates


def _list_left_out(left_out: dict[str, str]) -> None:
    if left_out:
        logger.warning("Left out: %s", bookkeeping.listed(left_out))


def _common_rate(surveys: dict[str, Survey]) -> float | None:
    """The rate of the fastest channel, so that no sensor loses values."""
    rates = [
        statistics.median_high(own.sample_rates) for own in surveys.values() if own.sample_rates
    ]
    if not rates:
        logger.warning("The logs have no clock, so times count rows; --column time=NAME names one")
        return None
    limit = max(MAX_COMMON_RATE, statistics.median_low(rates))
    return rounded_rate(min(max(rates), limit))


def _own_rate(survey: Survey, common: float | None) -> float | None:
    if not survey.reading_rates or common is None:
        return None
    rate = statistics.median_low(survey.reading_rates)
    return None if 1 / _SAME_RATE < rate / common < _SAME_RATE else rounded_rate(rate)


def _from_surveys(surveys: dict[str, Survey], dialect: Dialect) -> Schema:
    rate = _common_rate(surveys)
    turns = {name: _turn_of(name, survey) for name, survey in surveys.items()}
    angles = tuple(name for name in surveys if turns[name] or _is_named_angle(name))
    degrees = not dialect.degrees and 360 in turns.values()
    details = {}
    for name, survey in surveys.items():
        channel = Channel(
            unit=survey.unit,
            command=bookkeeping.is_named_command(name),
            rate=_own_rate(survey, rate),
        )
        # All angles of a schema share their unit.
        if degrees and turns[name] == 2 * math.pi:
            channel = replace(channel, unit="deg", scale=180 / math.pi)
        elif dialect.degrees:
            channel = replace(channel, unit=None)
        if channel != Channel():
            details[name] = channel
    return Schema(tuple(surveys), rate, angles, degrees, details=details).with_dialect(dialect)


def _is_named_angle(name: str) -> bool:
    key = column_key(name.rpartition(".")[2])
    return is_tilt(name) or key.removesuffix("deg").removesuffix("rad") in _HEADINGS


def _turn_of(name: str, survey: Survey) -> float | None:
    """The full turn of an angle, where its wraps, its unit or its size tell."""
    if survey.turn is not None:
        return survey.turn
    # A commanded heading leaps between waypoints, which hides its wraps among other steps.
    if not set(_HEADINGS).isdisjoint(words_of(name)) and survey.filled_turn is not None:
        return survey.filled_turn
    is_quaternion_angle = survey.unit == "rad" and name.endswith(ATTITUDE)
    if not (_is_named_angle(name) or is_quaternion_angle):
        return None
    if survey.largest > 2 * math.pi + 0.1:
        return 360.0
    unit = survey.unit or column_key(column_of(name))[-3:]
    conversion = conversion_of(unit, "rad")
    if conversion is None:
        return None
    return 2 * math.pi if conversion.factor == 1 else 360.0
