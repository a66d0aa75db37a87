"""Matching the names of columns, however they are spelled."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from auv_envs.errors import InputError

_BRACKETED_UNIT = re.compile(r"(?<=\S)\s*[(\[](?!\d+[)\]])(.*)[)\]]\s*$")
_ROSTOPIC_PREFIX = re.compile(r"(^|(?<=\.))field\.")  # `rostopic echo -p` puts it before each name


@functools.lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """What stays of a column's name without its case, spacing and unit.

    >>> column_key(" W Row [°/s]") == column_key("w_row")
    True
    """
    bare = _BRACKETED_UNIT.sub("", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]", "", _ROSTOPIC_PREFIX.sub("", bare).casefold())


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """The lower-case words of a name.

    >>> words_of("BallastCmd2_deg")
    ('ballast', 'cmd', '2', 'deg')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def unit_in(name: str) -> str | None:
    """The unit in the brackets that end a name."""
    match = _BRACKETED_UNIT.search(name)
    return match[1].strip() if match else None


def column_of(name: str) -> str:
    """The COLUMN of STREAM.COLUMN."""
    return name.partition(".")[2] or name


class ColumnNames:
    """Finds a name among a log's: exactly, or else by its key.

    Args:
        names: The log's own.
        has_streams: Whether they are STREAM.COLUMN. One table and a folder of streams can hold
            the same dive, so a name is then also sought with or without its stream.
    """

    def __init__(self, names: Iterable[str], has_streams: bool = False) -> None:
        self._names = dict.fromkeys(names)
        self._has_streams = has_streams
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_column: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            self._by_key[column_key(name)].append(name)
            if has_streams:
                self._by_column[column_key(column_of(name))].append(name)

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        key = column_key(name)
        matches = self._by_key.get(key) or self._by_column.get(key, [])
        if len(matches) > 1:
            raise InputError(
                f"{len(matches)} columns are named {name} ({', '.join(matches[:4])}); "
                f"keep one, or choose it with --column {name}=NAME"
            )
        return matches[0] if matches else None

    def find_all(self, names: Iterable[str]) -> dict[str, str]:
        """The log's own name for each of `names` that it has."""
        names = list(dict.fromkeys(names))
        found = {name: own for name in names if (own := self.find(name)) is not None}
        if self._has_streams:
            return found
        columns = [column_key(column_of(name)) for name in names]
        for name, column in zip(names, columns, strict=True):
            # Of `imu.x` and `dvl.x`, neither may take a table's `x`.
            if name in found or columns.count(column) > 1:
                continue
            if (own := self.find(column_of(name))) is not None:
                found[name] = own
        return found
