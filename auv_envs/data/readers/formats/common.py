"""What the readers of all formats share."""

from array import array
from collections.abc import Mapping

import numpy as np

from auv_envs.data.readers.recording import Signal

MAX_ARRAY = 36  # elements; a longer array is a scan, a spectrum or an image
CUT_OFF = "The log is cut off or damaged, and was read as far as it goes."
TOO_LONG = f"an array of more than {MAX_ARRAY} values"


def stream_name(name: str) -> str:
    """A name that holds no dot, as the first dot of a channel's name ends its stream."""
    return name.strip("/").replace(".", "_")


def as_floats(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # autopilots log signalling NaNs
        return values.astype(float)


class MessageTable:
    """The numbers of one stream's messages, which need not all have the same fields."""

    def __init__(self) -> None:
        self.arrivals = array("d")
        self.stamps = array("d")
        # For each set of fields: the messages that have it, and their values in a row.
        self._layouts: dict[tuple[str, ...], tuple[array, array]] = {}

    def append(self, arrival: float, stamp: float, numbers: Mapping[str, float]) -> None:
        """Add a message. Times are in seconds, and `stamp` is 0 if it carries none."""
        fields = tuple(numbers)
        if fields not in self._layouts:
            self._layouts[fields] = (array("q"), array("d"))
        rows, values = self._layouts[fields]
        rows.append(len(self.arrivals))
        values.extend(numbers.values())
        self.arrivals.append(arrival)
        self.stamps.append(stamp)

    def signals(self, times: np.ndarray) -> dict[str, Signal]:
        """Each field's samples, given the time of each message."""
        pieces: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
        for fields, (rows, values) in self._layouts.items():
            table = np.reshape(values, (len(rows), len(fields)))
            for field, column in zip(fields, table.T, strict=True):
                pieces.setdefault(field, []).append((np.asarray(rows), column))
        signals = {}
        for field, parts in pieces.items():
            messages = np.concatenate([rows for rows, _ in parts])
            samples = np.concatenate([column for _, column in parts])
            order = np.argsort(messages, kind="stable")
            own_times = times if len(messages) == len(times) else times[messages[order]]
            signals[field] = Signal(own_times, samples[order])
        return signals
