"""The bytes of a text log, gzipped or not, as blocks of whole lines in UTF-8."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from auv_envs.errors import InputError
from auv_envs.text import encoding_of_start

BLOCK = 1 << 20  # bytes; also the longest line
FIRST_LINES = 40  # that are waited for, to tell the encoding and the layout from
_ARCHIVE_SUFFIXES = (".zip", ".rar", ".7z", ".tar", ".tgz")
_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")


def is_archive(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_ARCHIVE_SUFFIXES)


def open_bytes(path: Path) -> io.BufferedIOBase:
    if is_archive(path):
        raise InputError("is an archive; unpack it first")
    if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        raise InputError("is a spreadsheet; save it as CSV")
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def blocks_of(source: io.BufferedIOBase, size: int = BLOCK) -> Iterator[bytes]:
    """The lines that have arrived, each time that some have. Only the last may lack its end."""
    chunk = b""
    while chunk.count(b"\n") < FIRST_LINES and len(chunk) < BLOCK:
        if not (more := _read(source, size)):
            break
        chunk += more
    encoding = encoding_of_start(chunk)
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    ends_in_return = b"\n" not in chunk
    rest = b""
    while chunk:
        if encoding not in ("ascii", "utf_8"):
            chunk = decoder.decode(chunk).encode()
        if ends_in_return:
            chunk = chunk.replace(b"\r", b"\n")
        end = chunk.rfind(b"\n") + 1
        if end:
            yield rest + memoryview(chunk)[:end]
            rest = b""
        rest += chunk[end:]
        if len(rest) > BLOCK:
            raise InputError("holds a line of more than a megabyte; save the log as CSV")
        chunk = _read(source, size)
    if rest:
        yield rest


def lines_of(block: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8-sig", "replace")


def _read(source: io.BufferedIOBase, size: int) -> bytes:
    """Up to `size` bytes, without waiting for more. A gzipped file that was cut off just ends."""
    if not isinstance(source, gzip.GzipFile):
        return source.read1(size)
    unpacked = bytearray()
    try:
        while len(unpacked) < size and (more := source.read1(size)):
            unpacked += more
    except EOFError:
        pass
    except zlib.error as error:
        raise InputError(f"cannot be unpacked: {error}") from error
    return bytes(unpacked)
