"""What every reader gives: each channel of a log with its own times."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from auv_envs.data.readers.clocks import Clock

# Whether a stream, given by its name, is needed. A reader need not decode the others.
StreamFilter = Callable[[str], bool]
NO_ROWS = "no rows"  # why a stream is left out whose sensor wrote nothing


@dataclass(frozen=True, eq=False)
class Signal:
    """The samples of one channel. Channels of one stream may share their `times` array.

    Args:
        times: Seconds on the log's own clock, in the order of the log.
        values: One float for each time. NaN is a missing value.
        unit: The unit that the file or its format states, such as "deg/s".
        role: The role that the format's standard fixes, such as "roll".
    """

    times: np.ndarray
    values: np.ndarray
    unit: str | None = None
    role: str | None = None


@dataclass(eq=False)
class Recording:
    """A log as it was written, before its channels are put on a common clock.

    Args:
        signals: By channel name, which is STREAM.COLUMN in a log of several streams.
        notes: Sentences on what was set aside or assumed.
        left_out: The columns and streams that are not channels, each with the reason.
        axes: "FRD" or "FLU", where the format's standard fixes the body axes.
        faults: For each column or stream that could not be read, why not. It is an error only
            where a model needs it.
        clock: How the log writes its times. None if it has none, and `times` count rows.
        has_streams: Whether the names are STREAM.COLUMN.
    """

    signals: dict[str, Signal]
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    axes: str | None = None
    faults: dict[str, str] = field(default_factory=dict)
    clock: Clock | None = field(default_factory=Clock)
    has_streams: bool = True
