"""The undecoded messages of a ROS bag, by its index wherever that is the cheaper way."""

import contextlib
import re
from pathlib import Path

from rosbags import rosbag1, rosbag2

from auv_envs.data.readers.formats.ros_records import (
    CutOffError,
    Messages,
    Topic,
    TopicFilter,
    has_journal,
    walk,
)

MOSTLY_IMAGES = 4096  # bytes a message, on average
_READER_ERRORS = (rosbag1.ReaderError, rosbag2.ReaderError)


def bag_messages(path: Path, is_needed: TopicFilter) -> Messages:
    """The messages of the topics that are needed. `is_needed` is asked again as they come."""
    if not path.is_dir():
        yield from _file_messages(path, is_needed)
    elif _is_compressed(path):
        with rosbag2.Reader(path) as reader:
            yield from _indexed_messages(reader, is_needed)
    else:
        parts = [part for part in path.iterdir() if part.suffix in (".db3", ".mcap")]
        for part in sorted(parts, key=lambda part: (len(part.name), part.name)):
            yield from _file_messages(part, is_needed)


def _is_compressed(folder: Path) -> bool:
    """Whether the recorder compressed files or messages, which only the metadata tells."""
    metadata = folder / "metadata.yaml"
    pattern = rb"(?i)compression_mode:\W*(file|message)"
    return metadata.exists() and bool(re.search(pattern, metadata.read_bytes()))


def _file_messages(path: Path, is_needed: TopicFilter) -> Messages:
    is_ros2 = path.suffix.lower() in (".db3", ".mcap")
    reader = rosbag2.Reader(path) if is_ros2 else rosbag1.Reader(path)
    if not has_journal(path) and _opens(reader):
        with contextlib.closing(reader):
            if path.stat().st_size < MOSTLY_IMAGES * reader.message_count:
                yield from _indexed_messages(reader, is_needed)
                return
    yield from walk(path, is_needed)


def _opens(reader: rosbag1.Reader | rosbag2.Reader) -> bool:
    try:
        reader.open()
    except _READER_ERRORS:
        return False
    return True


def _indexed_messages(reader: rosbag1.Reader | rosbag2.Reader, is_needed: TopicFilter) -> Messages:
    topics = {}
    for connection in reader.connections:
        encoding = getattr(connection.ext, "serialization_format", "ros1")
        topic = Topic(connection.topic, connection.msgtype, connection.msgdef.data, encoding)
        if connection.msgcount and is_needed(topic):
            topics[connection.id] = topic
    needed = [connection for connection in reader.connections if connection.id in topics]
    if not needed:  # rosbags takes no connections to mean all of them
        return
    try:
        for connection, arrival, content in reader.messages(needed):
            if is_needed(topics[connection.id]):
                yield topics[connection.id], arrival, content
    except _READER_ERRORS as error:
        raise CutOffError from error
