"""Turning the bytes of a user's file into text."""

from pathlib import Path

import charset_normalizer

from auv_envs.errors import InputError

_START_BYTES = 8192


def encoding_of(content: bytes) -> str:
    # A table has too few words to tell more code pages apart by.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None:
        raise InputError("not a text file; save it in UTF-8")
    return match.encoding


def read_text(path: Path) -> str:
    content = path.read_bytes()
    return content.decode(encoding_of(content)).lstrip("\ufeff")


def encoding_of_start(content: bytes) -> str:
    """The encoding of a long file, from its first lines."""
    start = content[:_START_BYTES]
    # No character may be cut in two. In UTF-16 a zero byte goes with each line's end.
    if b"\0" in start:
        return encoding_of(start[: len(start) // 2 * 2])
    return encoding_of(start[: start.rfind(b"\n") + 1] or start)
