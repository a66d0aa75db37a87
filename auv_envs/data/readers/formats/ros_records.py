"""Walking a ROS bag record by record, stepping over the messages that are not needed.

rosbags reads a bag by its index. A bag that was cut off has none, and by the index every chunk
with one needed message is loaded whole, with its images. Those two kinds of bag are walked.
"""

import contextlib
import io
import sqlite3
import struct
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.rosbag2.storage_mcap import decompress, read_exact, read_string
from rosbags.typesys.msg import normalize_msgtype

from auv_envs.errors import InputError

_SQLITE_MAGIC = b"SQLite format 3\0"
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


def walk(path: Path, is_needed: TopicFilter) -> Messages:
    """The needed messages of one .bag, .mcap or .db3 file, in the order of the file."""
    with path.open("rb") as file:
        magic = file.read(len(_SQLITE_MAGIC))
        if magic.startswith(_ROS1_MAGIC):
            file.seek(len(_ROS1_MAGIC))
            messages = _ros1_records(file, {}, is_needed)
        elif magic.startswith(_MCAP_MAGIC):
            file.seek(len(_MCAP_MAGIC))
            messages = _mcap_records(file, {}, {}, is_needed)
        elif magic == _SQLITE_MAGIC:
            messages = _database_rows(path, is_needed)
        elif magic:
            raise InputError("is not a ROS bag")
        else:
            raise CutOffError  # the last file of a bag, which the recorder had only just made
        try:
            is_whole = yield from messages
        except Exception as error:  # each decompressor has its own error for half a chunk
            raise CutOffError from error
    if not is_whole:
        raise CutOffError


def has_journal(path: Path) -> bool:
    """Whether a recorder that was killed left its last messages in SQLite's write-ahead log."""
    journal = path.with_name(f"{path.name}-wal")
    return journal.exists() and journal.stat().st_size > 0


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


def _database_rows(path: Path, is_needed: TopicFilter) -> Generator[Message, None, bool]:
    """Returns whether the recorder closed the database."""
    address = f"{path.resolve().as_uri()}?{'mode=ro' if has_journal(path) else 'immutable=1'}"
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
        for row, number, arrival in database.execute(query):
            if is_needed(topics[number]):
                found = database.execute("SELECT data FROM messages WHERE id = ?", [row])
                yield topics[number], arrival, found.fetchone()[0]
    return not has_journal(path)
