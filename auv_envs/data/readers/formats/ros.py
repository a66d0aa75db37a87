"""ROS 1 and ROS 2 bags, through rosbags. It needs no ROS."""

import functools
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError

from auv_envs.data.readers.formats.common import CUT_OFF, MessageTable, stream_name
from auv_envs.data.readers.formats.ros_messages import (
    STANDARD,
    Standard,
    numbers_of,
    stamp_of,
    typestores_for,
)
from auv_envs.data.readers.formats.ros_records import CutOffError, Topic
from auv_envs.data.readers.formats.ros_storage import bag_messages
from auv_envs.data.readers.formats.stamps import message_times
from auv_envs.data.readers.recording import Recording, StreamFilter

MAX_MESSAGE = 16_384  # bytes; a larger message is an image or a scan, whatever its type
_NOT_TELEMETRY = (
    "Image CompressedImage CameraInfo PointCloud PointCloud2 LaserScan OccupancyGrid Path Marker "
    "MarkerArray Log ParameterEvent DiagnosticArray Clock String"
).split()
# REP 103 has frames that are not forward-left-up say so in their names.
_OTHER_AXES = ("_ned", "_frd")


def read(path: Path, is_wanted: StreamFilter) -> Recording:
    """A stream for each topic, named without its first slash: `imu/data.angular_velocity.x`."""
    recording = Recording({}, axes="FLU")
    bag = _Bag(path if path.is_dir() else path.parent, is_wanted, recording.left_out)
    try:
        for topic, arrival, content in bag_messages(path, bag.is_needed):
            bag.add(topic, arrival * 1e-9, content)
    except CutOffError:
        recording.notes.append(CUT_OFF)

    for stream, count in bag.undecoded.items():
        if stream in bag.tables:
            recording.notes.append(f"{count} messages of {stream} are damaged, and were skipped.")
        else:
            recording.left_out[stream] = "its messages do not fit the definition of their type"
    times, moved = message_times(bag.tables)
    if moved:
        recording.notes.append(
            f"The stamps of {', '.join(moved)} are on another clock than the bag's, "
            "and were moved onto it."
        )
    for stream in sorted(bag.tables):
        signals = bag.tables[stream].signals(times[stream])
        if not signals:
            recording.left_out[stream] = "holds no numbers"
        for column, signal in signals.items():
            unit, role = bag.standards[stream].get(column, (None, None))
            recording.signals[f"{stream}.{column}"] = replace(signal, unit=unit, role=role)
    return recording


class _Bag:
    """Decodes messages into a table for each topic, and drops the topics that give no channel."""

    def __init__(self, folder: Path, is_wanted: StreamFilter, left_out: dict[str, str]) -> None:
        self.tables: dict[str, MessageTable] = defaultdict(MessageTable)
        self.standards: dict[str, Standard] = {}
        self.undecoded: Counter[str] = Counter()
        self._is_wanted = functools.cache(is_wanted)
        self._typestores = functools.cache(functools.partial(typestores_for, folder=folder))
        self._left_out = left_out

    def is_needed(self, topic: Topic) -> bool:
        stream = stream_name(topic.name)
        if stream in self._left_out or not self._is_wanted(stream):
            return False
        if stream not in self.tables and (reason := self._objection(topic)):
            self._left_out[stream] = reason
            return False
        return True

    def add(self, topic: Topic, arrival: float, content: bytes) -> None:
        stream = stream_name(topic.name)
        if len(content) > MAX_MESSAGE and stream not in self.tables:
            self._left_out[stream] = f"messages of more than {MAX_MESSAGE:,} bytes"
        elif (message := self._decode(topic, content)) is None:
            self.undecoded[stream] += 1
        else:
            if stream not in self.tables:
                self.standards[stream] = _standard_for(message)
            self.tables[stream].append(arrival, stamp_of(message), numbers_of(message))

    def _objection(self, topic: Topic) -> str | None:
        if topic.message_type.rpartition("/")[2] in _NOT_TELEMETRY:
            return f"not telemetry ({topic.message_type})"
        if topic.encoding not in ("ros1", "cdr"):
            return f"encoded as {topic.encoding}, which is not read"
        try:
            if not self._typestores(topic):
                return f"its type is not defined; put {topic.message_type}.msg beside the bag"
        except TypesysError:
            return f"the definition of {topic.message_type} cannot be read"
        return None

    def _decode(self, topic: Topic, content: bytes) -> Any:
        for store in self._typestores(topic):
            decode = store.deserialize_ros1 if topic.encoding == "ros1" else store.deserialize_cdr
            try:
                return decode(content, topic.message_type)
            except (SerdeError, KeyError):  # the latter for a type inside it that is not defined
                continue
        return None


def _standard_for(message: Any) -> Standard:
    standard = STANDARD.get(message.__msgtype__, {})
    frame = getattr(getattr(message, "header", None), "frame_id", "")
    if standard and f"_{frame}".lower().endswith(_OTHER_AXES):
        return {column: (unit, None) for column, (unit, _) in standard.items()}
    return standard
