"""One reader for each binary log format, each on that format's own library.

A library is loaded only when a log needs it.
"""

import contextlib
import importlib
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auv_envs.data.readers.recording import Recording, StreamFilter
from auv_envs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Format:
    """A kind of log, and the module of this package whose `read` reads it.

    Args:
        name: What messages call a log of this kind.
        module: The reader's module.
        extra: The extra that installs its library.
    """

    name: str
    module: str
    extra: str

    def read(self, path: Path, *arguments: Any) -> Any:
        try:
            reader = importlib.import_module(f"{__name__}.{self.module}")
        except ImportError as error:
            raise InputError(
                f"{self.name} needs the library {error.name}: pip install 'auvdiag[{self.extra}]'"
            ) from error
        if not path.is_dir():
            with path.open("rb") as file:  # so that what the system refuses is not called damage
                if not file.read(1):
                    raise InputError("is empty")
        try:
            # Some libraries print their complaints, which would spoil a command's JSON.
            with contextlib.redirect_stdout(io.StringIO()):
                return reader.read(path, *arguments)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # on damaged bytes, the libraries raise errors of every kind
            raise InputError(f"is damaged, or is not {self.name}: {error}") from error


_ROS = Format("a ROS bag", "ros", "ros")
_NETCDF = Format("a NetCDF file", "netcdf", "netcdf")
_PARQUET = Format("a Parquet file", "parquet", "formats")
_RECORDINGS = {
    ".bag": _ROS,
    ".bag.active": _ROS,  # a ROS 1 bag whose recorder never finished
    ".db3": _ROS,
    ".mcap": _ROS,
    ".ulg": Format("a PX4 ULog", "ulog", "px4"),
    ".bin": Format("an ArduPilot log", "dataflash", "ardupilot"),
    ".tlog": Format("a MAVLink telemetry log", "telemetry", "ardupilot"),
    ".nc": _NETCDF,
    ".nc4": _NETCDF,
}
_TABLES = {".parquet": _PARQUET, ".pq": _PARQUET}
SUFFIXES = (*_RECORDINGS, *_TABLES)


def reader_for(path: Path) -> Callable[[Path, StreamFilter], Recording] | None:
    """The reader of a log whose streams have their own clocks. None for a table or a folder.

    A ROS 2 bag is a folder, and has a reader. A reader's times are in the order of the log, and
    the name of a stream holds no dot.
    """
    if path.is_dir():
        return _ROS.read if _is_ros2_bag(path) else None
    return _by_suffix(path, _RECORDINGS)


def frame_reader_for(path: Path) -> "Callable[[Path], pd.DataFrame] | None":
    """The reader of a binary table, whose clock is one of its columns. None for anything else."""
    return None if path.is_dir() else _by_suffix(path, _TABLES)


def _by_suffix(path: Path, formats: dict[str, Format]) -> Callable[..., Any] | None:
    for suffix, log_format in formats.items():
        if path.name.lower().endswith(suffix):
            return log_format.read
    return None


def _is_ros2_bag(folder: Path) -> bool:
    parts = [path.name for path in folder.glob("*.*") if re.search(r"\.(db3|mcap)", path.name)]
    # The recorder writes metadata.yaml last, so that a bag which was cut off has none.
    is_cut_off = f"{folder.name}_0.db3" in parts or f"{folder.name}_0.mcap" in parts
    return is_cut_off or (bool(parts) and (folder / "metadata.yaml").exists())
