"""What a model gives to follow a log while it is being written."""

from typing import Protocol

import numpy as np

from auv_envs.diagnosis.verdicts import Alarm, Verdict

CHUNK_ROWS = 16_384  # of a whole log, taken at once: few calls, and working arrays stay small


class OnlineDiagnoser(Protocol):
    """Follows one log in constant memory. Its alarms do not depend on how the rows are chunked."""

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        """Follow on with one or more rows.

        Args:
            times: Seconds from the log's first row. Rows are evenly spaced at the model's rate.
            rows: A (steps, channels) array, with NaN for a gap. It must not be changed.
        """

    def finish(self) -> list[Alarm]:
        """Judge what is left at the end of the log."""


class OnlineJudge(OnlineDiagnoser, Protocol):
    """Also sums up what it has followed, so that a whole log passes through the model once."""

    def verdict(self) -> Verdict:
        """The verdict on the log, after `finish`. The caller adds the alarms."""


def follow(online: OnlineDiagnoser, case: np.ndarray, rate: float) -> tuple[Alarm, ...]:
    """Pass a whole (channels, steps) case of `rate` rows a second through a fresh follower."""
    alarms = []
    for first in range(0, case.shape[1], CHUNK_ROWS):
        rows = case[:, first : first + CHUNK_ROWS].T
        alarms += online.take(np.arange(first, first + len(rows)) / rate, rows)
    return (*alarms, *online.finish())
