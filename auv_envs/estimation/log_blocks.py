"""The ten balances of a log as it was written, block by block on an even grid.

To the six momentum balances it adds four kinematic ones, which no blade can upset:

    change of (depth, roll, pitch, yaw) - ∫ pose_rate(readings) dt

Where the flow is modelled, the three force balances hold by construction. Their place is taken by
the velocity sensor's reading less the modelled flow. All ten are given as means over the block,
and are NaN where a sensor that they need is silent.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined, kernel
from auv_envs.estimation.balance_model import AXES, ROLLING, SURGING, predicted_forces
from auv_envs.estimation.momentum_regression import (
    BLOCK,
    add_regressors,
    close_block,
    integrate_row,
    mixed,
    open_block,
)
from auv_envs.estimation.reconstruction import (
    GAP,
    GLITCH,
    READINGS,
    RECONSTRUCTION,
    SOUND,
    reconstruct_row,
)
from auv_envs.vehicle.columns import DELTA, DEPTH, PITCH, ROLL, YAW, P, U
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.dynamics import pose_rate, trigonometry, velocities, wrap

POSE = 4  # depth, roll, pitch and yaw
BALANCES = AXES + POSE
BALANCE_NAMES = (
    *("roll moment", "pitch moment", "yaw moment", "surge", "sway", "heave"),
    *("change of depth", "change of roll", "change of pitch", "change of heading"),
)

# For central differences; wide enough to round the kink of quadratic drag as the noise does.
_STEPS = np.array([0, *np.radians([1, 1]), 0, 0.02, 0.02, 0.02, *np.radians([0.2, 0.2, 0.2])])
_SETTLING_SECONDS = 2.0  # that a modelled flow needs after a gap

READER = np.dtype(
    [
        ("reconstruction", RECONSTRUCTION),
        ("block", BLOCK),
        ("pose", "f8", POSE),  # at the last row
        ("pose_rate", "f8", POSE),
        ("settling", "f8"),  # s
        ("condition", "i8"),  # of the last block
        ("balances", "f8", BALANCES),
        ("readings", "f8", READINGS),  # its mean readings, as logged; yaw is that of its last row
    ],
    align=True,
)


@inlined
def _pose_rate(row: np.ndarray) -> Vector:
    rates = pose_rate(trigonometry(row[ROLL], row[PITCH], 0.0), velocities(row))
    return rates[2], rates[3], rates[4], rates[5]


@inlined
def _integrate_pose(reader: Record, dt: float) -> None:
    row = reader.reconstruction.row
    rates = _pose_rate(row)
    for i in range(POSE):
        change = row[i] - reader.pose[i]
        if i != DEPTH:
            change = wrap(change)
        reader.balances[AXES + i] += change - dt * (rates[i] + reader.pose_rate[i]) / 2
        reader.pose[i] = row[i]
        reader.pose_rate[i] = rates[i]


@kernel
def read_block(
    reader: Record, setup: Record, model: Record, rows: np.ndarray, first: int, end: int, last: int
) -> None:
    """Take rows `first` up to `end` as one block, looking no further ahead than row `last`."""
    state, block, dt = reader.reconstruction, reader.block, setup.dt
    open_block(block, reader.condition == SOUND)
    condition = SOUND
    for i in range(BALANCES):
        reader.balances[i] = 0.0
    for i in range(READINGS):
        reader.readings[i] = 0.0

    for at in range(first, end):
        joins = state.has_row != 0
        own = reconstruct_row(state, setup, model, block.faults, rows, at, last)
        if own == SOUND:
            block.throttle = state.throttle
            if not integrate_row(block, model, state.row, dt, joins):
                own = GLITCH if joins else GAP
            _integrate_pose(reader, dt)
            if reader.settling > 0:
                reader.settling -= dt
                own = GAP
        elif not model.is_flow_measured:
            reader.settling = _SETTLING_SECONDS
        condition = max(condition, own)
        for i in range(3):
            reader.balances[SURGING + i] += dt * (state.velocity[i] - state.row[U + i])
        for i in range(READINGS):
            reader.readings[i] += state.logged[i] / (end - first)

    reader.condition = condition
    reader.readings[YAW] = state.logged[YAW]
    for axis in range(AXES if model.is_flow_measured else SURGING):
        reader.balances[axis] = block.balances[axis]
    for i in range(BALANCES):
        reader.balances[i] = reader.balances[i] / block.seconds if condition == SOUND else math.nan
    for i in range(3):
        if not setup.is_read[P + i]:  # that rate came from the attitude, so it checks nothing
            reader.balances[AXES + ROLL + i] = math.nan
    if not setup.is_read[ROLL]:
        reader.balances[ROLLING] = reader.balances[AXES + ROLL] = math.nan
    if condition == SOUND:
        close_block(block, model)


@inlined
def _add_jacobian(block: Record, model: Record, out: np.ndarray, scale: float) -> None:
    """Add `scale` × the derivatives of the predicted forces and pose rates by each reading."""
    mean = block.means
    for channel in range(READINGS):
        step = _STEPS[channel]
        if step == 0:
            continue
        centre = mean[channel]
        for side in (-1.0, 1.0):
            mean[channel] = centre + side * step
            forces = predicted_forces(model.vehicle, mean, block.faults, block.throttle)
            rates = _pose_rate(mean)
            weight = scale * side / (2 * step)
            for axis in range(AXES):
                out[axis, channel] += weight * mixed(model.of_forces, axis, forces)
            for i in range(POSE):
                out[AXES + i, channel] += weight * rates[i]
        mean[channel] = centre


@kernel
def regress_blocks(
    reader: Record,
    setup: Record,
    model: Record,
    rows: np.ndarray,
    first: int,
    block_rows: int,
    merged: int,
    out: np.ndarray,
) -> None:
    """Fill the zeroed records `out`, each the mean of `merged` blocks, from row `first` on.

    A record has a `condition`, `balances`, `readings`, `servos`, `regressors` and a `jacobian`.
    """
    share = 1 / merged
    for k in range(len(out)):
        record = out[k]
        for _ in range(merged):
            read_block(reader, setup, model, rows, first, first + block_rows, len(rows) - 1)
            first += block_rows
            record.condition = max(record.condition, reader.condition)
            for i in range(BALANCES):
                record.balances[i] += share * reader.balances[i]
            for i in range(READINGS):
                record.readings[i] += share * reader.readings[i]
            if reader.condition == SOUND:
                for blade in range(BLADES):
                    record.servos[blade] += share * reader.block.means[DELTA + blade]
                add_regressors(reader.block, model, record.regressors, share)
                _add_jacobian(reader.block, model, record.jacobian, share)
        record.readings[YAW] = reader.readings[YAW]
