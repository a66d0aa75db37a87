"""PX4's ULog, through pyulog. Times are seconds since boot."""

import re
from pathlib import Path

import numpy as np
from pyulog import ULog

from auv_envs.data.readers.formats.common import (
    CUT_OFF,
    MAX_ARRAY,
    TOO_LONG,
    as_floats,
    stream_name,
)
from auv_envs.data.readers.quaternions import ATTITUDE
from auv_envs.data.readers.recording import Recording, Signal, StreamFilter

MICROSECOND = 1e-6  # s
MAX_SAMPLE_AGE = 1.0  # s; an older `timestamp_sample` is unset or stale
_MESSAGE_HEADER = 3  # bytes
_CLOCKS = ("timestamp", "timestamp_sample")

# The unit and the role that PX4's message definitions fix. A ULog itself states neither.
_STANDARD = {
    **{f"vehicle_attitude.q[{index}]": (None, ATTITUDE) for index in range(4)},
    "vehicle_angular_velocity.xyz[0]": ("rad/s", "p"),
    "vehicle_angular_velocity.xyz[1]": ("rad/s", "q"),
    "vehicle_angular_velocity.xyz[2]": ("rad/s", "r"),
    "sensor_combined.gyro_rad[0]": ("rad/s", "p"),
    "sensor_combined.gyro_rad[1]": ("rad/s", "q"),
    "sensor_combined.gyro_rad[2]": ("rad/s", "r"),
    "vehicle_local_position.z": ("m", "depth"),
}


def read(path: Path, is_wanted: StreamFilter) -> Recording:
    """A stream for each topic. Its further instances are TOPIC[1], TOPIC[2] and so on."""
    log = ULog(str(path))
    recording = Recording({}, axes="FRD")
    for topic in log.data_list:
        stream = stream_name(topic.name) + (f"[{topic.multi_id}]" if topic.multi_id else "")
        if not is_wanted(stream):
            continue
        times = _sample_times(topic.data)
        for field in topic.field_data:
            column = field.field_name
            if column in _CLOCKS or field.type_str == "char" or "_padding" in column:
                continue
            array_name = re.sub(r"\[\d+]$", "", column)
            if f"{array_name}[{MAX_ARRAY}]" in topic.data:
                recording.left_out[f"{stream}.{array_name}"] = TOO_LONG
                continue
            name = f"{stream}.{column}"
            unit, role = _STANDARD.get(name, (None, None))
            recording.signals[name] = Signal(times, as_floats(topic.data[column]), unit, role)
    if log.file_corruption or _ends_within_a_message(path):
        recording.notes.append(CUT_OFF)
    if lost := sum(dropout.duration for dropout in log.dropouts) / 1000:
        recording.notes.append(f"The autopilot's logger dropped {lost:g} s of messages.")
    return recording


def _sample_times(data: dict[str, np.ndarray]) -> np.ndarray:
    """When each value was measured, where the topic says so, and otherwise when it was sent."""
    sent = data["timestamp"] * MICROSECOND
    if "timestamp_sample" in data:
        sampled = data["timestamp_sample"] * MICROSECOND
        if np.abs(sent - sampled).max() < MAX_SAMPLE_AGE and (np.diff(sampled) > 0).all():
            return sampled
    return sent


def _ends_within_a_message(path: Path) -> bool:
    """pyulog stops at such an end without a word. Each message begins with its length."""
    with path.open("rb") as file:
        file.seek(16)  # past the file's header
        while header := file.read(_MESSAGE_HEADER):
            size = int.from_bytes(header[:2], "little")
            if len(header) + len(file.read(size)) < _MESSAGE_HEADER + size:
                return True
    return False
