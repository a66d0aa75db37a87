"""The undecoded messages of a ROS bag.

rosbags reads a bag by its index. A bag that was cut off has no index, and by the index every
chunk with one needed message is loaded whole, with its images. Those two kinds of bag are walked
record by record instead, stepping over what is not needed.
"""

import contextlib
import io
import re
import sqlite3
import struct
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.rosbag2.storage_mcap import decompress, read_exact, read_string
from rosbags.typesys.msg import normalize_msgtype

from auv_envs.errors import InputError

MOSTLY_IMAGES = 4096  # bytes a message, on average
_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_SCHEMA = 0x03
_MCAP_CHANNEL = 0x04
_MCAP_MESSAGE = 0x05
_MCAP_CHUNK = 0x06
_MCAP_ENDS = (0x02, 0x0F)  # the footer, and the end of the data


class Topic(NamedTuple):
    """A topic, with its type's definition if the bag holds it. `encoding` is "ros1" or "cdr"."""

    name: str
    message_type: str
    definition: str
    encoding: str


class CutOffError(Exception):
    """Raised after the last whole message of a bag that was cut off."""


TopicFilter = Callable[[Topic], bool]
Message = tuple[Topic, int, bytes]  # with its arrival in nanoseconds
Messages = Iterator[Message]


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
    suffix = path.suffix.lower()
    reader = rosbag2.Reader(path) if suffix in (".db3", ".mcap") else rosbag1.Reader(path)
    if _opens(reader):
        with contextlib.closing(reader):
            if path.stat().st_size < MOSTLY_IMAGES * reader.message_count:
                yield from _indexed_messages(reader, is_needed)
                return
    if suffix == ".db3":
        yield from _walk_database(path, is_needed)
    else:
        yield from _walk_file(path, is_needed)


def _opens(reader: rosbag1.Reader | rosbag2.Reader) -> bool:
    try:
        reader.open()
    except (rosbag1.ReaderError, rosbag2.ReaderError):
        return False
    return True


def _indexed_messages(reader: rosbag1.Reader | rosbag2.Reader, is_needed: TopicFilter) -> Messages:
    topics = {}
    for connection in reader.connections:
        encoding = getattr(connection.ext, "serialization_format", "ros1")
        topic = Topic(connection.topic, connection.msgtype, connection.msgdef.data, encoding)
        if connection.msgcount and is_needed(topic):
            topics[connection.id] = topic
    if topics:  # rosbags takes no connections to mean all of them
        needed = [connection for connection in reader.connections if connection.id in topics]
        for connection, arrival, content in reader.messages(needed):
            if is_needed(topics[connection.id]):
                yield topics[connection.id], arrival, content


def _walk_file(path: Path, is_needed: TopicFilter) -> Messages:
    with path.open("rb") as file:
        if file.read(len(_ROS1_MAGIC)) == _ROS1_MAGIC:
            messages = _ros1_records(file, {}, is_needed)
        elif file.seek(0) == 0 and file.read(len(_MCAP_MAGIC)) == _MCAP_MAGIC:
            messages = _mcap_records(file, {}, {}, is_needed)
        else:
            raise InputError("is not a ROS bag")
        try:
            is_whole = yield from messages
        except Exception as error:  # each decompressor has its own error for half a chunk
            raise CutOffError from error
    if not is_whole:
        raise CutOffError


def _is_at_end(file: BinaryIO) -> bool:
    if not file.read(1):
        return True
    file.seek(-1, io.SEEK_CUR)
    return False


def _ros1_records(
    file: BinaryIO, topics: dict[int, Topic], is_needed: TopicFilter
) -> Generator[Message, None, bool]:
    """Returns whether the index was reached, which the recorder writes last."""
    while not _is_at_end(file):
        header = Header.read(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CHUNK_INFO:
            return True
        if kind == RecordType.CONNECTION:
            fields = Header.read(file)
            topics[header.get_uint32("conn")] = Topic(
                header.get_string("topic"),
                normalize_msgtype(fields.get_string("type")),
                fields.get_string("message_definition"),
                "ros1",
            )
            continue
        size = read_uint32(file)
        if kind == RecordType.CHUNK:
            # The records of a chunk that is not compressed simply follow.
            if (compression := header.get_string("compression")) != "none":
                chunk = io.BytesIO(decompressors[compression](read_bytes(file, size)))
                yield from _ros1_records(chunk, topics, is_needed)
        elif kind == RecordType.MSGDATA and is_needed(topic := topics[header.get_uint32("conn")]):
            yield topic, header.get_time("time"), read_bytes(file, size)
        else:
            file.seek(size, io.SEEK_CUR)
    return False


def _mcap_records(
    file: BinaryIO,
    types: dict[int, tuple[str, str]],
    topics: dict[int, Topic],
    is_needed: TopicFilter,
) -> Generator[Message, None, bool]:
    """Returns whether the record that ends the data was reached."""
    while not _is_at_end(file):
        kind, size = _unpack("<BQ", file)
        end = file.tell() + size
        if kind in _MCAP_ENDS:
            return True
        if kind == _MCAP_SCHEMA:
            (schema,) = _unpack("<H", file)
            name, _, definition = read_string(file), read_string(file), read_string(file)
            types[schema] = (normalize_msgtype(name), definition)
        elif kind == _MCAP_CHANNEL:
            channel, schema = _unpack("<HH", file)
            name, encoding = read_string(file), read_string(file)
            topics[channel] = Topic(name, *types.get(schema, ("", "")), encoding)
        elif kind == _MCAP_MESSAGE:
            channel, _, arrival, _ = _unpack("<HIQQ", file)
            if is_needed(topics[channel]):
                yield topics[channel], arrival, read_exact(file, end - file.tell())
        elif kind == _MCAP_CHUNK:
            _, _, full_size, checksum = _unpack("<QQQI", file)
            compression = read_string(file)
            (stored_size,) = _unpack("<Q", file)
            if not compression:
                continue  # its records simply follow
            chunk = decompress(read_exact(file, stored_size), compression, full_size, checksum)
            yield from _mcap_records(io.BytesIO(chunk), types, topics, is_needed)
        file.seek(end)
    return False


def _unpack(layout: str, file: BinaryIO) -> tuple[int, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _walk_database(path: Path, is_needed: TopicFilter) -> Messages:
    address = f"{path.resolve().as_uri()}?immutable=1"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        # Otherwise SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        definitions = {}
        if database.execute("PRAGMA table_info(message_definitions)").fetchall():
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(database.execute(query))
        topics = {}
        query = "SELECT id, name, type, serialization_format FROM topics"
        for number, name, message_type, encoding in database.execute(query).fetchall():
            topics[number] = Topic(name, message_type, definitions.get(message_type, ""), encoding)
        query = "SELECT id, topic_id, timestamp FROM messages"
        try:
            for row, number, arrival in database.execute(query):
                if is_needed(topics[number]):
                    found = database.execute("SELECT data FROM messages WHERE id = ?", [row])
                    yield topics[number], arrival, found.fetchone()[0]
        except sqlite3.DatabaseError as error:
            raise CutOffError from error
