"""The alarms of the sensor checks and of the model behind them, as one series."""

from collections import deque
from collections.abc import Collection, Iterable

import numpy as np

from auv_envs.diagnosis.online import OnlineDiagnoser
from auv_envs.diagnosis.sensor_checks import SensorChecker, SensorChecks, without_troubles
from auv_envs.diagnosis.verdicts import Alarm, Finding

SAME_ONSET_SECONDS = 3.0  # a fault that begins this near a sensor's failure is put down to it
_REMEMBERED_FAILURES = 1000


def was_never_there(failure: Finding) -> bool:
    """Whether a sensor was dead from the first row, so that it cannot have misled the model."""
    return failure.kind == "dead" and failure.onset == 0


def _accounts_for(failure: Alarm, alarm: Alarm) -> bool:
    """Whether the model's alarm may rest on the failure of a sensor that was reported before."""
    if failure.time > alarm.time or (failure.fault and was_never_there(failure.fault)):
        return False
    latest = alarm.onset + SAME_ONSET_SECONDS if alarm.fault else alarm.time
    return alarm.onset - SAME_ONSET_SECONDS <= failure.onset <= latest


def merged(
    failures: Collection[Alarm], model_alarms: Iterable[Alarm], earlier: Iterable[Alarm] = ()
) -> list[Alarm]:
    """The alarms by their time, less those of the model that a failure accounts for.

    Args:
        failures: New alarms of the sensor checks.
        model_alarms: New alarms of the model.
        earlier: Alarms of the sensor checks that have been passed on already.
    """
    alarms = list(failures)
    for alarm in model_alarms:
        if not any(_accounts_for(failure, alarm) for failure in (*earlier, *failures)):
            alarms.append(alarm)
    return sorted(alarms, key=lambda alarm: alarm.time)


class OnlineWithSensorChecks:
    """A model's follower behind the checks.

    Args:
        checks: The limits of the logged channels.
        online: The follower, which gets a gap for each bad value.
    """

    def __init__(self, checks: SensorChecks, online: OnlineDiagnoser) -> None:
        self._checker = SensorChecker(checks)
        self._online = online
        self._failures = deque[Alarm](maxlen=_REMEMBERED_FAILURES)

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        found, _, failures = self._checker.take(rows)
        model_alarms = self._online.take(times, without_troubles(rows, found))
        alarms = merged(failures, model_alarms, self._failures)
        self._failures.extend(failures)
        return alarms

    def finish(self) -> list[Alarm]:
        return merged(self._checker.finish(), self._online.finish(), self._failures)
