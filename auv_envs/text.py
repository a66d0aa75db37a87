"""Turning the bytes of a user's file into text."""

from pathlib import Path

import charset_normalizer

from auv_envs.errors import InputError

_START_BYTES = 8192


def encoding_of(content: bytes) -> str:
    # A table has too few words to tell more code pages apart by.
    matches = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"])
    encodings = [match.encoding for match in matches]  # the likeliest first
    if not encodings:
        raise InputError("not a text file; save it in UTF-8")
    # Among numbers, a minus sign in UTF-8 is rated as less likely than three letters.
    return "utf_8" if "utf_8" in encodings else encodings[0]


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
