"""ArduPilot's onboard log (.BIN), through pymavlink. Times are seconds since boot."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pymavlink import DFReader

from auv_envs.data.readers.formats.common import CUT_OFF, as_floats, stream_name
from auv_envs.data.readers.recording import Recording, Signal, StreamFilter
from auv_envs.errors import InputError

_MAGIC = b"\xa3\x95"
_HEADER = 3  # bytes: the magic and the message's type
_CLOCKS = {"TimeUS": 1e-6, "TimeMS": 1e-3}  # s
# These describe the log, the settings or the mission, and measure nothing.
_NOT_TELEMETRY = "FMT FMTU UNIT MULT PARM FILE MSG VER CMD MAVC EV ERR ORGN".split()
# The unit stands in where an old log states none.
_STANDARD = {
    "ATT.Roll": ("deg", "roll"),
    "ATT.Pitch": ("deg", "pitch"),
    "ATT.Yaw": ("deg", "yaw"),
    "IMU[0].GyrX": ("rad/s", "p"),
    "IMU[0].GyrY": ("rad/s", "q"),
    "IMU[0].GyrZ": ("rad/s", "r"),
}


class _Index(DFReader.DFReader_binary):
    def init_clock(self) -> None:
        """Skip the search for a GPS fix, which decodes the whole of an underwater log."""


def read(path: Path, is_wanted: StreamFilter) -> Recording:
    """A stream for each message, or for each of its instances: IMU[0], IMU[1].

    pymavlink finds the messages and their layouts. All messages of a kind are then unpacked at
    once, which is many times faster than asking for them one by one.
    """
    content = np.memmap(path, np.uint8, "r")
    if content[: len(_MAGIC)].tobytes() != _MAGIC:
        raise InputError("is not an ArduPilot log, which is the one kind of .bin file that is read")
    recording = Recording({}, axes="FRD")
    end = 0
    with _Index(str(path)) as log:
        for kind, layout in log.formats.items():
            offsets = np.array(log.offsets[kind], dtype=np.int64)
            offsets = offsets[offsets + layout.len <= len(content)]
            if len(offsets) == 0:
                continue
            end = max(end, offsets[-1] + layout.len)
            if layout.name in _NOT_TELEMETRY or _CLOCKS.keys().isdisjoint(layout.columns):
                recording.left_out[layout.name] = "not telemetry"
                continue
            for stream, messages in _instances(layout, _unpack(content, offsets, layout)).items():
                if is_wanted(stream):
                    recording.signals |= _signals(stream, layout, messages)
    if end < len(content):
        recording.notes.append(CUT_OFF)
    return recording


def _unpack(content: np.ndarray, offsets: np.ndarray, layout: DFReader.DFFormat) -> np.ndarray:
    fields = []
    for column, letter in zip(layout.columns, layout.msg_fmts, strict=False):
        code = DFReader.FORMAT_TO_STRUCT[letter][0]
        fields.append((column, f"S{code[:-1]}" if code.endswith("s") else f"<{code}"))
    record = np.dtype(fields)
    return sliding_window_view(content, record.itemsize)[offsets + _HEADER].view(record)[:, 0]


def _instances(layout: DFReader.DFFormat, messages: np.ndarray) -> dict[str, np.ndarray]:
    if layout.instance_field is None:
        return {stream_name(layout.name): messages}
    instances = messages[layout.instance_field]
    streams = {}
    for instance in np.unique(instances):
        label = DFReader.null_term(instance) if isinstance(instance, bytes) else instance
        streams[stream_name(f"{layout.name}[{label}]")] = messages[instances == instance]
    return streams


def _signals(stream: str, layout: DFReader.DFFormat, messages: np.ndarray) -> dict[str, Signal]:
    clock = next(column for column in _CLOCKS if column in layout.columns)
    times = messages[clock] * _CLOCKS[clock]
    signals = {}
    for column, multiplier in zip(layout.columns, layout.msg_mults, strict=False):
        if column in (clock, layout.instance_field) or messages.dtype[column].kind == "S":
            continue
        name = f"{stream}.{column}"
        unit, role = _STANDARD.get(name, (None, None))
        values = as_floats(messages[column]) * (multiplier or 1)
        signals[name] = Signal(times, values, unit or layout.get_unit(column) or None, role)
    return signals
