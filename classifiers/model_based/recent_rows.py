"""The latest rows of a log, in constant memory."""

import numpy as np

from auv_envs.vehicle.columns import LOGGED

ROWS_AT_ONCE = 8192


class RecentRows:
    """At least the last `kept` rows of a log, with the channels of `LOGGED`.

    Args:
        columns: For each channel of `LOGGED`, its place in the rows, or None.
        kept: How many rows to keep.
    """

    def __init__(self, columns: list[int | None], kept: int) -> None:
        self._channels = [channel for channel, at in enumerate(columns) if at is not None]
        self._columns = [at for at in columns if at is not None]
        self._absent = [channel for channel, at in enumerate(columns) if at is None]
        self._kept = kept
        self._rows = np.empty((kept + 2 * ROWS_AT_ONCE, len(LOGGED)))
        self.first = 0  # the row of the log that is the first here
        self.end = 0

    def append(self, rows: np.ndarray) -> None:
        """Add up to `ROWS_AT_ONCE` rows."""
        if self.end - self.first + len(rows) > len(self._rows):
            self._rows[: self._kept] = self.between(self.end - self._kept, self.end)
            self.first = self.end - self._kept
        new = self.between(self.end, self.end + len(rows))
        new[:, self._channels] = rows[:, self._columns]
        new[:, self._absent] = np.nan
        self.end += len(rows)

    def between(self, first: int, end: int) -> np.ndarray:
        """A view of those rows of the log, which holds until the next `append`."""
        return self._rows[first - self.first : end - self.first]
