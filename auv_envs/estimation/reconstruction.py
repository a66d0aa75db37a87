"""From a log row as the vehicle wrote it to the row that the balances need.

Short gaps are bridged, late sensors are shifted, and misalignment is undone. Commands pass through
the servos' and the motor's lag. Missing gyros are replaced by the change of attitude. Where no fast
sensor reads the velocity through the water, it is integrated from the physics:

    M_tt d(u, v, w)/dt = (X, Y, Z) - M_tr d(p, q, r)/dt

with the measured attitude and rates. The velocity sensor is then only a check on that flow, so
neither its faults nor a current can be mistaken for a blade.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.estimation.balance_model import SURGING, predicted_forces
from auv_envs.vehicle.columns import DELTA, DEPTH, LOGGED, PITCH, ROLL, RPM, YAW, P, Q, R, U, V, W
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.dynamics import (
    horizontal_to_body,
    servo_step,
    sine_cosine,
    steady_speed,
    trigonometry,
    wrap,
)

READINGS = DELTA  # depth, attitude, velocity and rates
SOUND, GAP, AT_REST, AT_SURFACE, GLITCH = range(5)  # what a row or a block is; later ones prevail

_CHANNELS = len(LOGGED)
_FLOW_STEP = 0.05  # s, the longest step of the flow's integration
_WARM_UP_SECONDS = 4.0
_LEAST_SPEED = 0.3  # share of cruise; any slower, and the blades have no grip
_SURFACE_DEPTH = 0.3  # m; any shallower, and a blade is out of the water

SETUP = np.dtype(
    [
        ("dt", "f8"),
        ("is_read", "i8", _CHANNELS),
        ("is_command", "i8", _CHANNELS),
        ("shift", "i8", _CHANNELS),  # whole rows by which a channel is late
        ("fraction", "f8", _CHANNELS),  # and the rest of a row
        ("reach", "i8", _CHANNELS),  # rows, the longest gap that is bridged
        ("rate_reach", "i8"),  # rows to either side, over which a missing gyro's rate is taken
        ("is_corrected", "i8"),
        ("correction", "f8", (READINGS, READINGS + 1)),  # added: this × (readings, 1)
        ("current", "f8", 2),  # north and east, that the velocity sensor reads too
        ("servo_share", "f8"),  # from `lag_share`
        ("motor_share", "f8"),
        ("throttle_follows_speed", "i8"),  # for a vehicle that changes speed and logs no rpm
    ],
    align=True,
)
RECONSTRUCTION = np.dtype(
    [
        ("has_row", "i8"),
        ("logged", "f8", _CHANNELS),  # the last row, bridged and shifted
        ("row", "f8", RPM),  # the same as the balances need it; depth and yaw can be NaN
        ("midway", "f8", RPM),  # between the last two rows
        ("commands", "f8", BLADES + 1),  # that hold until the next row: blades, then throttle
        ("throttle", "f8"),
        ("velocity", "f8", 3),  # as its sensor reads it, less the current; can be NaN
    ],
    align=True,
)


@inlined
def _bridged(setup: Record, rows: np.ndarray, channel: int, at: int, last: int) -> float:
    """A channel's value at a row, from its neighbours up to row `last` if it has none there."""
    if not setup.is_read[channel] or at > last:
        return math.nan
    at = max(at, 0)
    if not math.isnan(rows[at, channel]):
        return float(rows[at, channel])
    return _across_gap(setup, rows, channel, at, last)


@kernel  # rather than inlined, as it is rarely run and often called for
def _across_gap(setup: Record, rows: np.ndarray, channel: int, at: int, last: int) -> float:
    reach = setup.reach[channel]
    before = after = at
    while before > max(at - reach, 0) and math.isnan(rows[before, channel]):
        before -= 1
    while after < min(before + reach + 1, last) and math.isnan(rows[after, channel]):
        after += 1
    earlier, later = rows[before, channel], rows[after, channel]
    if math.isnan(later):  # the next value may be yet to come, so a fresh one is held
        is_fresh = after == last and 2 * (at - before) <= reach
        return float(earlier) if is_fresh else math.nan
    if setup.is_command[channel]:
        return float(earlier)
    return _between(earlier, later, (at - before) / (after - before), channel)


@inlined
def _between(earlier: float, later: float, share: float, channel: int) -> float:
    change = wrap(later - earlier) if ROLL <= channel <= YAW else later - earlier
    return earlier + share * change


@inlined
def _on_time(setup: Record, rows: np.ndarray, channel: int, at: int, last: int) -> float:
    """What a channel measured at the moment of a row, which it may have logged later."""
    at += setup.shift[channel]
    value = _bridged(setup, rows, channel, at, last)
    if setup.fraction[channel] == 0:
        return value
    following = _bridged(setup, rows, channel, at + 1, last)
    if math.isnan(following):
        return value
    return _between(value, following, setup.fraction[channel], channel)


@inlined
def _euler_rate(setup: Record, rows: np.ndarray, channel: int, at: int, last: int) -> float:
    at += setup.shift[channel]
    first = max(at - setup.rate_reach, 0)
    end = at + setup.rate_reach
    turn = _bridged(setup, rows, channel, end, last) - _bridged(setup, rows, channel, first, last)
    return wrap(turn) / ((end - first) * setup.dt)


@inlined
def _fill_missing_gyros(state: Record, setup: Record, rows: np.ndarray, at: int, last: int) -> None:
    roll_rate = _euler_rate(setup, rows, ROLL, at, last) if setup.is_read[ROLL] else 0.0
    pitch_rate = _euler_rate(setup, rows, PITCH, at, last)
    yaw_rate = _euler_rate(setup, rows, YAW, at, last)
    s_phi, c_phi = sine_cosine(state.logged[ROLL])
    s_theta, c_theta = sine_cosine(state.logged[PITCH])
    if not setup.is_read[P]:
        state.logged[P] = roll_rate - yaw_rate * s_theta
    if not setup.is_read[Q]:
        state.logged[Q] = pitch_rate * c_phi + yaw_rate * c_theta * s_phi
    if not setup.is_read[R]:
        state.logged[R] = yaw_rate * c_theta * c_phi - pitch_rate * s_phi


@inlined
def _corrected(state: Record, setup: Record, channel: int) -> float:
    value = float(state.logged[channel])
    if setup.is_corrected:
        value += setup.correction[channel, READINGS]
        for other in range(READINGS):
            if not math.isnan(state.logged[other]):
                value += setup.correction[channel, other] * state.logged[other]
    return value


@inlined
def _read_velocity(state: Record, setup: Record) -> None:
    for i in range(3):
        state.velocity[i] = _corrected(state, setup, U + i)
    if setup.current[0] != 0 or setup.current[1] != 0:
        trig = trigonometry(state.row[ROLL], state.row[PITCH], state.row[YAW])
        carried = horizontal_to_body(trig, setup.current[0], setup.current[1])
        for i in range(3):
            state.velocity[i] -= carried[i]


@inlined
def _move_actuators(state: Record, setup: Record, c: Record) -> None:
    """A logged command acts from its own row until the next."""
    for blade in range(BLADES):
        channel = DELTA + blade
        value = state.logged[channel] if setup.is_read[channel] else 0.0
        if setup.is_command[channel] and state.has_row:
            angle, command = state.row[channel], state.commands[blade]
            state.row[channel] = servo_step(c, angle, command, setup.servo_share, setup.dt)
        else:
            state.row[channel] = value
        state.commands[blade] = value

    throttle = abs(state.logged[RPM]) / c.rpm if setup.is_read[RPM] else 1.0
    if setup.throttle_follows_speed:
        throttle = state.velocity[0] / steady_speed(c, 1.0)
        if math.isnan(throttle):
            throttle = state.throttle if state.has_row else 1.0
    if setup.is_command[RPM] and state.has_row:
        state.throttle += setup.motor_share * (state.commands[BLADES] - state.throttle)
    else:
        state.throttle = throttle
    state.commands[BLADES] = throttle


@inlined
def advance_flow(
    model: Record, row: np.ndarray, faults: np.ndarray, throttle: float, seconds: float
) -> None:
    """Move u, v and w of `row` on by the physics, while its other columns hold still."""
    steps = math.ceil(seconds / _FLOW_STEP - 1e-6)
    fastest = 3 * steady_speed(model.vehicle, 1.0)  # keeps the flow finite whatever the log holds
    for _ in range(steps):
        forces = predicted_forces(model.vehicle, row, faults, throttle)
        for i in range(3):
            speed = row[U + i] + forces[i] / model.of_velocity[SURGING + i, i] * seconds / steps
            row[U + i] = min(max(speed, -fastest), fastest)


@inlined
def _model_flow(state: Record, setup: Record, model: Record, faults: np.ndarray) -> None:
    """Set the row's flow. On entry, `state.midway` is the row before."""
    row, midway = state.row, state.midway
    seconds = setup.dt
    if not state.has_row:
        for i in range(RPM):
            midway[i] = row[i]
        midway[U] = steady_speed(model.vehicle, max(state.throttle, _LEAST_SPEED))
        midway[V] = midway[W] = 0.0
        seconds = _WARM_UP_SECONDS
    for i in range(3):
        momentum = model.of_velocity[SURGING + i]
        for j in range(3):
            midway[U + i] -= momentum[3 + j] * (row[P + j] - midway[P + j]) / momentum[i]
    for i in range(RPM):
        if not U <= i <= W:
            midway[i] = (midway[i] + row[i]) / 2
    advance_flow(model, midway, faults, state.throttle, seconds)
    for i in range(3):
        row[U + i] = midway[U + i]


@inlined
def reconstruct_row(
    state: Record,
    setup: Record,
    model: Record,
    faults: np.ndarray,
    rows: np.ndarray,
    at: int,
    last: int,
) -> int:
    """Fill `state.row` for row `at` of `rows`, reading none after `last`, and say what it is."""
    for channel in range(_CHANNELS):
        state.logged[channel] = _on_time(setup, rows, channel, at, last)
    if not setup.is_read[ROLL]:
        state.logged[ROLL] = 0.0
    if not (setup.is_read[P] and setup.is_read[Q] and setup.is_read[R]):
        _fill_missing_gyros(state, setup, rows, at, last)

    row = state.row
    for i in range(RPM):
        state.midway[i] = row[i]
    for channel in range(READINGS):
        if not U <= channel <= W:
            row[channel] = _corrected(state, setup, channel)
    _read_velocity(state, setup)
    _move_actuators(state, setup, model.vehicle)
    if model.is_flow_measured:
        for i in range(3):
            row[U + i] = state.velocity[i]

    condition = _condition(state, setup, model.vehicle)
    if condition == SOUND and not model.is_flow_measured:
        _model_flow(state, setup, model, faults)
    state.has_row = condition == SOUND
    return condition


@inlined
def _condition(state: Record, setup: Record, c: Record) -> int:
    total = state.throttle
    for channel in range(ROLL, RPM):
        if channel != YAW:
            total += state.row[channel]
    if not math.isfinite(total):
        return GAP
    if abs(state.row[DEPTH]) < _SURFACE_DEPTH:
        return AT_SURFACE
    if setup.is_read[RPM]:
        is_at_rest = state.throttle < _LEAST_SPEED
    else:
        is_at_rest = abs(state.velocity[0]) < _LEAST_SPEED * steady_speed(c, 1.0)
    return AT_REST if is_at_rest else SOUND
