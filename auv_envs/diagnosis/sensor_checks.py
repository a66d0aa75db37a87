"""The sensor checks in front of every model: a bad value becomes a gap, and many an alarm."""

import math
from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import Schema
from auv_envs.data.transforms.fill_values import fill_values_in, is_fill
from auv_envs.diagnosis.alarms import AlarmLimit
from auv_envs.diagnosis.online import CHUNK_ROWS
from auv_envs.diagnosis.sensor_kernel import check_rows
from auv_envs.diagnosis.sensor_limits import (
    FEWEST_TO_BE_USUAL,
    LARGEST_READING,
    STEPS_IN_DEGREES,
    USUAL_SHARE,
    learned_limits,
    looks_like_degrees,
    rows_per_second,
    sensor_of,
    untrained_limits,
)
from auv_envs.diagnosis.sensor_state import (
    CHANNEL,
    CHANNEL_AT_START,
    DEAD,
    LIMITS,
    LOG,
    TROUBLE_NAMES,
)
from auv_envs.diagnosis.sensor_values import FIRST_HOLD_SECONDS
from auv_envs.diagnosis.verdicts import Alarm, Finding
from auv_envs.training.estimator import Arrays

_PREFIX = "sensors."  # of the limits among a model's arrays
_BUDGET_SHARE = 0.5  # of the false alarms, for the sensors that have trouble in healthy logs
_SPELL_SECONDS = 2.5  # a level of trouble that no single spike reaches
_SHARE_TO_MOVE = 0.25  # of the channels, before the vehicle has left its rest
_SHARE_OF_SHORT_LOG = 1 / 3  # a trouble that takes this much of a log is lasting too
_LEAST_LASTING_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class CheckedLog:
    """A whole log after the checks.

    Args:
        values: The (channels, steps) log with a gap for each bad value.
        found: What the checks found each value to be, or None if they found no trouble.
        alarms: One for each failure of a sensor.
        in_degrees: The channels that seem to be in degrees, where training had radians.
    """

    values: np.ndarray
    found: np.ndarray | None = None
    alarms: tuple[Alarm, ...] = ()
    in_degrees: tuple[str, ...] = ()


class SensorChecks:
    """The limits of a log's channels, and the checks against them.

    Args:
        schema: The logged channels.
        arrays: A model's arrays. If they hold no limits, only checks that need none are made.
    """

    def __init__(self, schema: Schema, arrays: Arrays) -> None:
        self.schema = schema
        self.rate = schema.rate or 1.0
        self.second = rows_per_second(schema)
        self.sensors = [sensor_of(name, schema) for name in schema.channels]
        self.limits = untrained_limits(schema)
        for field in LIMITS.names or ():
            if _PREFIX + field in arrays:
                self.limits[field] = arrays[_PREFIX + field]
        self.channels_at_start = np.zeros(len(self.limits), CHANNEL)
        for field, value in CHANNEL_AT_START.items():
            self.channels_at_start[field] = value
        self.channels_at_start["usual_hold"] = FIRST_HOLD_SECONDS * self.second
        roles = [schema.channel(name).role for name in schema.channels]
        varying = np.isfinite(self.limits["hold"]).sum()
        self.log_at_start = np.zeros(1, LOG)
        self.log_at_start["second"] = self.second
        self.log_at_start["rpm"] = roles.index("rpm") if "rpm" in roles else -1
        depths = np.flatnonzero(self.limits["surface"])
        self.log_at_start["depth"] = depths[0] if len(depths) else -1
        self.log_at_start["still_to_move"] = math.ceil(_SHARE_TO_MOVE * varying)

    def check(self, case: np.ndarray) -> CheckedLog:
        """Check a whole (channels, steps) log."""
        checker = SensorChecker(self)
        found = np.empty(case.shape, np.uint8)
        alarms = []
        for first in range(0, case.shape[1], CHUNK_ROWS):
            rows = slice(first, first + CHUNK_ROWS)
            found_in_chunk, _, raised = checker.take(case[:, rows].T)
            found[:, rows] = found_in_chunk.T
            alarms += raised
        in_degrees = tuple(
            self.schema.channels[index]
            for index in checker.restless_channels()
            if looks_like_degrees(self.limits[index], case[index])
        )
        if not checker.has_trouble:
            return CheckedLog(case, in_degrees=in_degrees)
        alarms += checker.finish()
        return CheckedLog(without_troubles(case, found), found, tuple(alarms), in_degrees)


def learn_sensor_limits(
    X: Collection, schema: Schema, false_alarms_per_hour: float
) -> dict[str, np.ndarray]:
    """The limits of the channels of these training logs, as a model stores them.

    A sensor that often has trouble in them, such as a DVL that loses the bottom, is given as
    long to recover as the budget demands.
    """
    limits = learned_limits(X, schema)
    arrays = {_PREFIX + field: limits[field].copy() for field in LIMITS.names or ()}
    checks = SensorChecks(schema, {**arrays, _PREFIX + "lasting": np.full(len(limits), np.inf)})
    block = round(checks.second)
    levels = [_highest_levels(checks, case, block) for case in X if case.shape[1] > block]
    often_troubled = _often_troubled([level > _SPELL_SECONDS * checks.second for level in levels])
    for index in often_troubled:
        arrays[_PREFIX + "has_usual_trouble"][index] = True
        arrays[_PREFIX + "lasting"][index] = AlarmLimit.fit(
            [level[:, index] for level in levels],
            rate=checks.rate / block,
            false_alarms_per_hour=_BUDGET_SHARE * false_alarms_per_hour / len(often_troubled),
            least=limits["lasting"][index],
        ).limit
    return arrays


def _often_troubled(logs: list[np.ndarray]) -> list[int]:
    """The channels whose spells of trouble, as (blocks, channels) masks, are many or long."""
    if not logs:
        return []
    is_troubled = np.concatenate(logs)
    begins = np.concatenate([np.diff(log, axis=0, prepend=False) & log for log in logs])
    has_many = begins.sum(axis=0) >= FEWEST_TO_BE_USUAL
    return np.flatnonzero(has_many | (is_troubled.mean(axis=0) > USUAL_SHARE)).tolist()


def _highest_levels(checks: SensorChecks, case: np.ndarray, block: int) -> np.ndarray:
    """Each channel's highest level of trouble in each block of rows, as (blocks, channels)."""
    checker = SensorChecker(checks)
    highest = []
    for first in range(0, case.shape[1], CHUNK_ROWS):
        _, levels, _ = checker.take(case[:, first : first + CHUNK_ROWS].T)
        highest.append(np.maximum.reduceat(levels, np.arange(0, len(levels), block)))
    return np.concatenate(highest)


def with_fill_values_marked(case: np.ndarray) -> np.ndarray:
    """An array that no reader has seen, with its well-known fill values out of every range."""
    marked = case
    for index, values in enumerate(case):
        if fills := fill_values_in(values):
            marked = case.copy() if marked is case else marked
            marked[index, is_fill(values, fills)] = 10 * LARGEST_READING
    return marked


def without_troubles(values: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The values with a gap for each bad one. They are copied only if there is any."""
    is_bad = found > DEAD
    return np.where(is_bad, np.nan, values) if is_bad.any() else values


class SensorChecker:
    """Checks one log as its rows come, in constant memory."""

    def __init__(self, checks: SensorChecks) -> None:
        self._checks = checks
        self._channels = checks.channels_at_start.copy()
        self._log = checks.log_at_start.copy()

    @property
    def has_trouble(self) -> bool:
        """Whether any value so far was a trouble."""
        return bool(self._log["has_trouble"][0])

    def restless_channels(self) -> list[int]:
        """The trained channels that have had bad values, or take far larger steps than usual."""
        usual_step = self._checks.limits["usual_step"]
        is_restless = self._channels["activity"] > STEPS_IN_DEGREES[0] / 2 * usual_step
        is_restless |= self._channels["trouble"] > DEAD
        return np.flatnonzero(is_restless & (usual_step > 0)).tolist()

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Alarm]]:
        """What each value of (steps, channels) `rows` is, the levels of trouble, and the alarms."""
        rows = np.require(rows, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
        found = np.empty(rows.shape, np.uint8)
        levels = np.empty(rows.shape, np.float32)
        state = self._checks.limits, self._channels, self._log
        alarms = []
        done = 0
        while done < len(rows):
            done += check_rows(*state, rows[done:], found[done:], levels[done:])
            if self.has_trouble:
                alarms += self._alarms_for(self._channels["fails_now"])
        return found, levels, alarms

    def finish(self) -> list[Alarm]:
        """A short log ends before a trouble can last, so there its share of the log counts."""
        rows = int(self._log["row"][0])
        least = max(_SHARE_OF_SHORT_LOG * rows, _LEAST_LASTING_SECONDS * self._checks.second)
        channels = self._channels
        is_dead = channels["trouble"] == DEAD
        never_came = is_dead & (channels["missed"] == rows)
        if never_came.all():  # an empty log is no sensor's fault
            return []
        # In a log with gaps all over, a long one at the end may be chance.
        has_died = (channels["gap"] >= least) & (channels["gap"] == channels["missed"])
        is_lasting = np.where(
            is_dead, has_died & (channels["level"] > 0), channels["level"] >= least
        )
        is_lasting &= ~self._checks.limits["has_usual_trouble"]
        return self._alarms_for((is_lasting | never_came) & ~channels["has_failed"])

    def _alarms_for(self, fails: np.ndarray) -> list[Alarm]:
        """One alarm for each sensor that fails by these channels, and had not failed by another."""
        checks, channels = self._checks, self._channels
        alarms = []
        for sensor in dict.fromkeys(checks.sensors[index] for index in np.flatnonzero(fails)):
            is_own = np.array(checks.sensors) == sensor
            if (channels["has_failed"] & is_own & ~fails).any():
                continue
            worst = channels[np.flatnonzero(is_own & fails)[0]]
            troubled = np.flatnonzero(is_own & (channels["level"] >= worst["level"] / 2))
            names = tuple(checks.schema.channels[index] for index in troubled)
            onset = int(worst["onset"]) / checks.rate
            kind = TROUBLE_NAMES[int(worst["trouble"])]
            fault = Finding(kind, onset=onset, component="sensor", sensor=sensor, channels=names)
            now = (int(self._log["row"][0]) - 1) / checks.rate
            alarms.append(Alarm(now, onset, fault.label, fault=fault, channels=names))
        return alarms
