"""The test of each logged value, as a state machine for each channel.

A value is judged by the values before it alone, so a log gives the same result whole or row by
row, and nothing is held back. A *change* is a value that differs from the one before.
"""

import math
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.diagnosis.sensor_state import (
    DEAD,
    FROZEN,
    OFFSET,
    OUT_OF_RANGE,
    SATURATED,
    SHORT_GAP,
    SOUND,
    SPIKING,
    ZEROED,
)

FIRST_HOLD_SECONDS = 0.3  # the usual hold that is assumed until a channel shows its own
_HOLD_MARGIN = 4.0  # times the usual hold
_CHANCE_REPEATS = 20.0  # in a row, of a sensor whose steps are as small as its resolution
_HOLD_WEIGHT = 0.25  # of the newest hold in the running mean
_STEP_WEIGHT = 0.1  # of the newest step in the running means
_NEGLIGIBLE_SHARE = 1e-6  # left to decay, a share would become a subnormal number, which is slow
_WARM_UP_CHANGES = 20  # until the running means can be relied on
LIVELY_STEPS = 1.5  # times the resolution; a coarse sensor in calm flight makes single steps
_ROUNDING = 1e-6  # of a value, as files and single precision keep it
_NOISY_REVERSALS = 0.4  # white noise gives 2/3, and smooth motion 0
_JUMP_STEPS, _JUMP_STEPS_IF_UNKNOWN = 10.0, 100.0  # times the activity
_LARGE_JUMP = 4.0  # times the limit for a jump
_DOUBT_SECONDS, _LONG_DOUBT_SECONDS = 0.5, 2.0
_ZERO_JUMP = 1 / 3  # times that limit, for a step to exactly 0
_CALM_UNREST, _GARBAGE_UNREST = 0.1, 0.5  # steps are learned below the one; none is kept above


@inlined
def wrapped(difference: Any, period: float) -> Any:
    """Differences of angles, taken the short way round. A period of 0 means no angle."""
    if period == 0:
        return difference
    return difference - period * np.rint(difference / period)


@inlined
def _running_share(share: float, is_so: bool, weight: float) -> float:
    share += weight * ((1.0 if is_so else 0.0) - share)
    return share if share > _NEGLIGIBLE_SHARE else 0.0


@inlined
def _is_lively(limits: Record, channel: Record) -> bool:
    """Whether the latest steps were too large for the channel to have come to rest by itself."""
    least = max(LIVELY_STEPS * channel.resolution, _ROUNDING * abs(channel.previous))
    creeps = abs(channel.last_step) <= least and channel.last_hold > 1
    has_slowed_down = creeps and not _is_noisy(channel)
    return channel.activity > max(least, limits.least_activity) and not has_slowed_down


@inlined
def _is_noisy(channel: Record) -> bool:
    return channel.changes >= _WARM_UP_CHANGES and channel.reversals > _NOISY_REVERSALS


@inlined
def _should_vary(limits: Record, channel: Record, log: Record) -> bool:
    if channel.changes == 0:
        return limits.must_vary and log.is_noisy and log.still_to_move <= 0
    return _is_lively(limits, channel) and (limits.must_vary or _is_noisy(channel))


@inlined
def _after_jump(channel: Record, log: Record) -> int:
    if channel.calm < channel.doubt:
        return OFFSET if channel.calm > _DOUBT_SECONDS * log.second else SPIKING
    channel.doubt = channel.offset = 0.0
    return SPIKING if channel.unrest > _GARBAGE_UNREST else SOUND


@inlined
def _check_repeat(limits: Record, channel: Record, log: Record, rows: int) -> int:
    channel.repeats += 1
    if math.isinf(limits.hold):  # it may rest, also on a new level
        channel.calm += rows
        channel.unrest = _running_share(channel.unrest, False, _STEP_WEIGHT)
    # The fewer digits a sensor's noise spans, the more often it repeats a value by chance.
    by_chance = _CHANCE_REPEATS * channel.resolution / channel.activity if channel.changes else 0.0
    if channel.repeats > max(limits.hold, (_HOLD_MARGIN + by_chance) * channel.usual_hold):
        channel.is_stuck = channel.doubt > 0 or _should_vary(limits, channel, log)
    if not channel.is_stuck:
        return _after_jump(channel, log)
    if channel.previous == 0:
        return ZEROED
    is_extreme = not channel.lowest < channel.previous < channel.highest
    is_bounded = math.isfinite(limits.usual_high)
    return SATURATED if is_extreme and is_bounded and channel.changes > 0 else FROZEN


@inlined
def _end_hold(channel: Record) -> None:
    """Two long holds in a row show a slow sensor, whereas a single one was a trouble."""
    hold = channel.repeats + 1.0
    shorter = min(hold, channel.last_hold)
    mean = channel.usual_hold + _HOLD_WEIGHT * (shorter - channel.usual_hold)
    channel.usual_hold = max(shorter, mean)
    channel.last_hold = hold
    channel.repeats = 0


@inlined
def _is_unknown(limits: Record) -> bool:
    """Whether neither training nor a role tells what the channel may do."""
    return limits.jump == 0 and not limits.must_vary


@inlined
def _jump_limit(limits: Record, channel: Record) -> float:
    """The largest ordinary step between neighbouring rows. A learned limit of 0 means none."""
    if limits.jump == 0 and not _is_noisy(channel):
        return math.inf
    steps = _JUMP_STEPS_IF_UNKNOWN if _is_unknown(limits) else _JUMP_STEPS
    return max(limits.jump, steps * channel.activity, LIVELY_STEPS * channel.resolution)


@inlined
def _is_usual(limits: Record, value: float) -> bool:
    return limits.usual_low <= value <= limits.usual_high


@inlined
def _doubt(limits: Record, channel: Record, log: Record, value: float, limit: float) -> float:
    """For how many rows to doubt the level that jumps have led to."""
    if abs(channel.offset) <= limit:  # it is back
        return 0.0
    if abs(channel.offset) <= _LARGE_JUMP * limit:
        return _DOUBT_SECONDS * log.second
    if channel.is_shift_barred or not _is_usual(limits, value):
        return math.inf
    return _LONG_DOUBT_SECONDS * log.second


@inlined
def _ease_doubt(limits: Record, channel: Record, log: Record, value: float) -> None:
    if not channel.is_shift_barred and _is_usual(limits, value):
        channel.doubt = min(channel.doubt, _LONG_DOUBT_SECONDS * log.second)


@inlined
def _learn_step(
    limits: Record, channel: Record, log: Record, step: float, has_wrapped: bool
) -> None:
    channel.changes += 1
    weight = max(_STEP_WEIGHT, 1 / channel.changes)
    channel.reversals = _running_share(channel.reversals, step * channel.last_step < 0, weight)
    channel.activity += weight * (abs(step) - channel.activity)
    if not has_wrapped:  # a full turn is no whole number of digits
        channel.resolution = min(channel.resolution, abs(step))
    if math.isinf(limits.hold):
        return
    if not log.is_noisy:
        log.is_noisy = _is_noisy(channel) and _is_lively(limits, channel)
    if not channel.has_moved and channel.changes >= _WARM_UP_CHANGES:
        distance = abs(wrapped(channel.previous - channel.first, limits.period))
        if distance > (limits.motion or _JUMP_STEPS * channel.activity):
            channel.has_moved = True
            log.still_to_move -= 1


@inlined
def _check_change(limits: Record, channel: Record, log: Record, value: float, rows: int) -> int:
    step = wrapped(value - channel.previous, limits.period)
    has_wrapped = step != value - channel.previous
    if math.isfinite(limits.hold):
        rows += channel.repeats  # a held value is as old as its first row
    limit = _jump_limit(limits, channel) * math.sqrt(rows)
    # Fast motion takes large steps too, but each is like the one before.
    surprise = min(abs(step), abs(step - channel.last_step))
    is_jump = surprise > limit
    channel.unrest = _running_share(channel.unrest, is_jump, _STEP_WEIGHT)
    # A log may be noisier than the training logs, and an unknown channel may begin to vibrate.
    is_learning = _is_unknown(limits) or channel.changes < _WARM_UP_CHANGES
    if channel.doubt == 0:
        channel.is_shift_barred = limits.never_shifts and channel.calm > log.second
    channel.calm += rows
    if is_jump or (channel.doubt > 0 and abs(step) > limit):
        log.jumps += 1
        channel.offset += step
        channel.calm = 0.0
        channel.doubt = _doubt(limits, channel, log, value, limit)
        if is_learning:
            _learn_step(limits, channel, log, math.copysign(limit, step), has_wrapped)
    elif channel.doubt > 0:
        _ease_doubt(limits, channel, log, value)
    elif value == 0 and surprise > _ZERO_JUMP * limit and limits.must_vary:
        channel.offset = step
        channel.calm = 0.0
        channel.doubt = 1.0  # until the next change
    elif channel.unrest < _CALM_UNREST or is_learning:
        _learn_step(limits, channel, log, step, has_wrapped)
    channel.last_step = step
    return _after_jump(channel, log)


@inlined
def check_value(limits: Record, channel: Record, log: Record, value: float) -> int:
    """What the channel's next value is: SOUND, a SHORT_GAP, or one of the troubles."""
    channel.gap += 1
    if math.isnan(value):
        channel.missed += 1
        return DEAD if channel.gap > limits.gap else SHORT_GAP
    if not limits.low <= value <= limits.high:
        log.last_change = log.row
        return OUT_OF_RANGE
    rows = channel.gap
    channel.gap = 0
    if value == channel.previous:
        return _check_repeat(limits, channel, log, rows)
    if math.isnan(channel.previous):
        channel.first = value
        found = SOUND
    elif channel.is_stuck or rows > limits.gap:  # there is no recent value to compare with
        channel.doubt = channel.calm = channel.last_step = 0.0
        found = _after_jump(channel, log)
    else:
        found = _check_change(limits, channel, log, value, rows)
    if not math.isnan(channel.previous):
        _end_hold(channel)
    channel.is_stuck = False
    channel.previous = value
    channel.lowest = min(channel.lowest, value)
    channel.highest = max(channel.highest, value)
    log.last_change = log.row
    return found
