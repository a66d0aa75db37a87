"""A ground station's MAVLink log (.tlog), through pymavlink. Times are seconds since 1970."""

import contextlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from pymavlink import mavutil

from auv_envs.data.readers.formats.common import CUT_OFF, MAX_ARRAY, MessageTable, stream_name
from auv_envs.data.readers.formats.stamps import message_times
from auv_envs.data.readers.recording import Recording, StreamFilter
from auv_envs.errors import InputError

AUTOPILOT = 1  # the component number of a vehicle's flight controller
_STAMPS = {"time_boot_ms": 1e-3, "time_usec": 1e-6}  # s
# The beginnings of the names of messages that carry a conversation, and measure nothing.
_NOT_TELEMETRY = tuple(
    "PARAM_ MISSION_ COMMAND_ REQUEST_ LOG_ FILE_ STATUSTEXT TIMESYNC SYSTEM_TIME PING UNKNOWN_ "
    "AUTOPILOT_VERSION".split()
)
_ROLES = {
    "ATTITUDE.roll": "roll",
    "ATTITUDE.pitch": "pitch",
    "ATTITUDE.yaw": "yaw",
    "ATTITUDE.rollspeed": "p",
    "ATTITUDE.pitchspeed": "q",
    "ATTITUDE.yawspeed": "r",
}

Sender = tuple[int, int]  # system and component


def read(path: Path, is_wanted: StreamFilter) -> Recording:
    """A stream for each message of the autopilot, such as ATTITUDE or NAMED_VALUE_FLOAT[Lights1].

    Any other sender's streams end in @SYSTEM:COMPONENT.
    """
    recording = Recording({}, axes="FRD")
    tables: dict[tuple[str, Sender], MessageTable] = defaultdict(MessageTable)
    units: dict[str, dict[str, str]] = {}
    damaged = 0
    # Not `mavlink_connection`, which takes some file names for network addresses.
    with contextlib.closing(mavutil.mavlogfile(str(path))) as log:
        while (message := log.recv_msg()) is not None:
            kind = message.get_type()
            if kind == "BAD_DATA":
                damaged += 1
            elif kind.startswith(_NOT_TELEMETRY):
                recording.left_out[kind] = "not telemetry"
            else:
                kind = _with_instance(message)
                units[kind] = message.fieldunits_by_name
                table = tables[kind, (message.get_srcSystem(), message.get_srcComponent())]
                table.append(message._timestamp, _stamp(message), _numbers(message))
        if log.mav.buf_len() > 0:
            recording.notes.append(CUT_OFF)
    if not tables:
        raise InputError("holds no MAVLink telemetry")
    if damaged:
        recording.notes.append(f"{damaged} messages failed their checksum, and were skipped.")

    autopilot = _autopilot(tables)
    streams = {}
    for (kind, sender), table in tables.items():
        streams[kind if sender == autopilot else f"{kind}@{sender[0]}:{sender[1]}"] = table
    times, _ = message_times(streams)
    for stream in filter(is_wanted, sorted(streams)):
        for column, signal in streams[stream].signals(times[stream]).items():
            name = f"{stream}.{column}"
            unit = units[stream.partition("@")[0]].get(column.partition("[")[0])
            recording.signals[name] = replace(signal, unit=unit, role=_ROLES.get(name))
    return recording


def _autopilot(tables: dict[tuple[str, Sender], MessageTable]) -> Sender | None:
    counts: Counter[Sender] = Counter()
    for (_, sender), table in tables.items():
        counts[sender] += len(table.arrivals)
    return max(counts, key=lambda sender: (sender[1] == AUTOPILOT, counts[sender]), default=None)


def _with_instance(message: Any) -> str:
    if message.instance_field is None:
        return str(message.get_type())
    return stream_name(f"{message.get_type()}[{getattr(message, message.instance_field)}]")


def _stamp(message: Any) -> float:
    for field, tick in _STAMPS.items():
        if field in message.fieldnames:
            return float(getattr(message, field) * tick)
    return 0.0


def _numbers(message: Any) -> dict[str, float]:
    numbers = {}
    for field in message.fieldnames:
        value = getattr(message, field)
        if field in _STAMPS or field == message.instance_field or "covariance" in field:
            continue
        if isinstance(value, int | float):
            numbers[field] = value
        elif isinstance(value, list | tuple) and len(value) <= MAX_ARRAY:
            numbers |= {f"{field}[{index}]": element for index, element in enumerate(value)}
    return numbers
