"""Feeding a log to a model that was trained on the observer's residuals."""

import numpy as np

from auv_envs.data.schema import Schema
from auv_envs.data.transforms.residuals import SETTLING_SECONDS, residuals_of
from auv_envs.diagnosis.online import OnlineDiagnoser
from auv_envs.diagnosis.verdicts import Alarm
from auv_envs.vehicle.description import RATE

_SETTLING_ROWS = round(SETTLING_SECONDS * RATE)
_BLOCK_ROWS = 2 * _SETTLING_ROWS
_LEAD_ROWS = 3 * _SETTLING_ROWS  # before a block, in which the observer converges again


def settled_residuals(log: np.ndarray, logged: Schema) -> np.ndarray:
    """The residuals of a (channels, steps) log, row for row, with a gap until they settle."""
    residuals = residuals_of(log, logged)
    residuals[:, :_SETTLING_ROWS] = np.nan
    return residuals


class OnlineResiduals:
    """Turns logged rows into residuals in fixed blocks, so that their chunks do not matter.

    Args:
        logged: The schema of the rows.
        online: The follower of the residuals.
    """

    def __init__(self, logged: Schema, online: OnlineDiagnoser) -> None:
        self._logged = logged
        self._online = online
        self._rows = np.empty((0, len(logged.channels)))
        self._lead = 0  # how many of those rows the follower has had
        self._done = 0  # and how many in all

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        self._rows = np.vstack([self._rows, rows])
        alarms = []
        while len(self._rows) >= self._lead + _BLOCK_ROWS:
            alarms += self._pass_on(_BLOCK_ROWS)
        return alarms

    def finish(self) -> list[Alarm]:
        left = len(self._rows) - self._lead
        alarms = self._pass_on(left) if left else []
        return alarms + self._online.finish()

    def _pass_on(self, count: int) -> list[Alarm]:
        end = self._lead + count
        residuals = settled_residuals(self._rows[:end].T, self._logged)[:, self._lead :]
        times = np.arange(self._done, self._done + count) / RATE
        self._done += count
        self._lead = min(end, _LEAD_ROWS)
        self._rows = self._rows[end - self._lead :]
        return self._online.take(times, residuals.T)
