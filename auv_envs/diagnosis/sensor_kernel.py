"""Testing rows of values, and adding up each channel's troubles until its sensor has failed."""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.diagnosis.sensor_state import DEAD
from auv_envs.diagnosis.sensor_values import check_value

_AFTERMATH_SECONDS = 1.5  # after a bad value count as trouble too, so that spikes add up
_RECOVERY = 0.5  # rows of trouble that one sound row makes up for
_MOTOR_OFF_RPM = 1.0


@inlined
def _is_excused(limits: Record, channel: Record, log: Record) -> bool:
    """Whether the trouble says nothing of this sensor: the whole log stalls, or all is at rest."""
    if log.row - log.last_change > log.second or log.is_motor_off:
        return True
    if log.is_at_surface and channel.trouble == DEAD and limits.surface == 0:
        return True  # acoustic sensors are blind in air, but the depth sensor is not
    waits_to_start = channel.trouble == DEAD and math.isnan(channel.previous)
    return waits_to_start and log.still_to_move > 0


@inlined
def _count_trouble(limits: Record, channel: Record, log: Record, found: int) -> bool:
    """Add the row to the channel's level of trouble, and tell whether the sensor fails with it."""
    if found >= DEAD:
        log.has_trouble = True
        channel.trouble = found
        aftermath = 1 if found == DEAD else _AFTERMATH_SECONDS * log.second
        channel.troubled_until = log.row + aftermath
    if log.row >= channel.troubled_until:
        channel.level = max(channel.level - _RECOVERY, 0.0)
        channel.has_failed = channel.has_failed and channel.level > 0
        return False
    if _is_excused(limits, channel, log):
        return False
    if channel.level == 0:
        channel.onset = max(log.row - max(channel.repeats, channel.gap - 1), 0)
    channel.level = min(channel.level + 1, limits.lasting)
    fails_now = channel.level == limits.lasting and found >= DEAD and not channel.has_failed
    channel.has_failed = channel.has_failed or fails_now
    return fails_now


@inlined
def _allow_for_a_cut(channels: np.ndarray) -> None:
    """Several channels that jump at once may show where two logs were joined."""
    for index in range(len(channels)):
        if channels[index].calm == 0:
            channels[index].is_shift_barred = False


@kernel
def check_rows(
    limits: np.ndarray,
    channels: np.ndarray,
    logs: np.ndarray,
    rows: np.ndarray,
    found: np.ndarray,
    levels: np.ndarray,
) -> int:
    """Test (steps, channels) `rows` up to one in which a sensor fails, and give their count.

    `found` and `levels` receive what each value is, and its channel's level of trouble.
    """
    log = logs[0]
    for row in range(len(rows)):
        if log.rpm >= 0 and not math.isnan(rows[row, log.rpm]):
            log.is_motor_off = abs(rows[row, log.rpm]) < _MOTOR_OFF_RPM
        if log.depth >= 0 and not math.isnan(rows[row, log.depth]):
            log.is_at_surface = abs(rows[row, log.depth]) < limits[log.depth].surface
        log.jumps = 0
        any_fails = False
        for index in range(len(channels)):
            channel = channels[index]
            found[row, index] = check_value(limits[index], channel, log, rows[row, index])
            channel.fails_now = _count_trouble(limits[index], channel, log, found[row, index])
            any_fails = any_fails or channel.fails_now
            levels[row, index] = channel.level
        if log.jumps > 1:
            _allow_for_a_cut(channels)
        log.row += 1
        if any_fails:
            return row + 1
    return len(rows)
