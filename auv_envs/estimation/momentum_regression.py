"""The vehicle's momentum balances over short blocks of log rows, as a linear regression.

A balance is the change of momentum less the impulse that the vehicle file predicts:

    b = M (ν[end] - ν[start]) - ∫ F(readings, servo angles) dt

It needs no derivative of a noisy reading. The force is linear in each hull coefficient and in each
blade's fault, so a block of T seconds gives one regression row for each axis:

    b / T = Σ (∂F/∂θ_j at the block's mean) × θ_j + noise

where θ_j is the relative error of a coefficient, or a fault parameter.
"""

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.estimation.balance_model import (
    AXES,
    FAULTS,
    HULL_TERMS,
    OFFSET_ADDED,
    PER_BLADE,
    PITCHING,
    SHARE_DETACHED,
    SHARE_LOST,
    predicted_forces,
    tail_forces,
)
from auv_envs.estimation.flow_filter import FLOW, follow_flow, restart_flow
from auv_envs.vehicle.columns import COLUMNS, DELTA, PITCH, ROLL, V, W
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.dynamics import (
    ATTACHED,
    add,
    blade_forces,
    hull_forces,
    trigonometry,
    velocities,
)

# After the fault parameters, a regression row holds these, and then the hull's terms.
UNCERTAIN = ("blade_lift", "sideslip noise", "servo lag", "heave trim", *HULL_TERMS)
_LIFT, _SIDESLIP_NOISE, _SERVO_LAG, _HEAVE_TRIM, _FIRST_TERM = range(FAULTS, FAULTS + 5)
REGRESSORS = FAULTS + len(UNCERTAIN)

_SIDESLIP_DEVIATION = 0.015  # m/s, of v about its smoothed value
_NOISE_INFLATION = 10.0  # the unit of "sideslip noise", in variances of v
_CHANNELS = len(COLUMNS)
_UNITS = np.eye(BLADES)

BLOCK = np.dtype(
    [
        ("seconds", "f8"),  # of the block so far
        ("follows", "i8"),  # whether it began where a whole block ended
        ("faults", "f8", FAULTS),  # that the prediction includes
        ("row", "f8", _CHANNELS),  # the last one
        ("throttle", "f8"),  # and its throttle
        ("forces", "f8", AXES),  # and its predicted forces
        ("flow", FLOW),
        ("v_before", "f8"),  # smoothed, at the block's start
        ("servos_before", "f8", BLADES),  # their means in the block before
        ("means", "f8", _CHANNELS),  # integrals, until the block is closed
        ("balances", "f8", AXES),
    ],
    align=True,
)


@inlined
def mixed(weights: np.ndarray, axis: int, values: Vector) -> float:
    """Row `axis` of `weights`, times six values."""
    total = 0.0
    for i in range(6):
        total += weights[axis, i] * values[i]
    return total


@inlined
def open_block(block: Record, follows: bool) -> None:
    """Begin a block at the last row taken. If it `follows`, the block before was closed there."""
    block.seconds = 0.0
    block.follows = follows
    block.v_before = block.flow.v
    before = block.means if follows else block.row
    for blade in range(BLADES):
        block.servos_before[blade] = before[DELTA + blade]
    for i in range(_CHANNELS):
        block.means[i] = 0.0
    for axis in range(AXES):
        block.balances[axis] = 0.0


@inlined
def integrate_row(block: Record, model: Record, row: np.ndarray, dt: float, joins: bool) -> bool:
    """Add the step up to `row` to the block, by the trapezoid rule, and say whether it is sound.

    It is not if the row `joins` no earlier one, after a hole in time, or after a jump that no
    blade could cause.
    """
    forces = predicted_forces(model.vehicle, row, block.faults, block.throttle)
    change = add(velocities(row), velocities(block.row), -1.0)
    is_sound = joins and dt <= model.longest_step
    for axis in range(AXES):
        force = mixed(model.of_forces, axis, forces)
        balance = mixed(model.of_velocity, axis, change) - dt * (force + block.forces[axis]) / 2
        block.balances[axis] += balance
        block.forces[axis] = force
        is_sound &= abs(balance) <= model.largest[axis] * dt + model.glitch[axis]

    w_before = block.flow.w
    if is_sound and model.is_flow_measured:
        follow_flow(block.flow, model.vehicle, row, forces[2], dt)
    else:
        restart_flow(block.flow, row)
    for i in range(_CHANNELS):
        ends = w_before + block.flow.w if i == W else row[i] + block.row[i]
        block.means[i] += dt * ends / 2
        block.row[i] = row[i]
    block.seconds += dt
    return is_sound


@inlined
def close_block(block: Record, model: Record) -> None:
    """Turn the block's integrals into the means at which its regressors are taken."""
    for i in range(_CHANNELS):
        block.means[i] /= block.seconds
    if model.is_flow_measured:
        block.means[V] = block.v_before  # the block's own v shares its noise with the balance


@inlined
def add_regressors(block: Record, model: Record, out: np.ndarray, scale: float) -> None:
    """Add `scale` × ∂F/∂θ of a closed block to `out`, for as many axes and terms as it has."""
    c, mean = model.vehicle, block.means
    nu = velocities(mean)
    trig = trigonometry(mean[ROLL], mean[PITCH], 0.0)
    for term in range(out.shape[1] - _FIRST_TERM):
        forces = hull_forces(model.terms[term], trig, nu, block.throttle)
        _add_column(out, _FIRST_TERM + term, model, forces, scale)
    _add_column(out, _LIFT, model, tail_forces(c, mean, block.faults), scale)

    # Noise inflates v|v| away from zero, by about its own variance.
    u, v = nu[0], nu[1]
    inflation = _NOISE_INFLATION * _SIDESLIP_DEVIATION**2 * v / (abs(v) + _SIDESLIP_DEVIATION)
    for axis in range(len(out)):
        out[axis, _SIDESLIP_NOISE] += scale * model.of_forces[axis, 1] * c.Yvv * inflation
    # Noise in w hides an error of Muw, which then looks like an offset wherever w is steady.
    out[PITCHING, _HEAVE_TRIM] += scale * c.Muw * u * block.flow.trim

    whole = blade_forces(c, nu, ATTACHED, ATTACHED)
    for blade in range(BLADES):
        first = PER_BLADE * blade
        without = blade_forces(c, nu, ATTACHED, _only(blade))
        _add_column(out, first + SHARE_DETACHED, model, add(without, whole, -1.0), scale)
        servo = mean[DELTA + blade]
        for axis in range(len(out)):
            per_radian = scale * model.of_blade[axis, blade] * u * u
            out[axis, first + SHARE_LOST] -= per_radian * servo
            out[axis, first + OFFSET_ADDED] += per_radian
            out[axis, _SERVO_LAG] += per_radian * (servo - block.servos_before[blade])


@inlined
def _only(blade: int) -> Vector:
    """1 for that blade, and 0 for the others."""
    unit = _UNITS[blade]
    return unit[0], unit[1], unit[2], unit[3]


@inlined
def _add_column(out: np.ndarray, column: int, model: Record, forces: Vector, scale: float) -> None:
    for axis in range(len(out)):
        out[axis, column] += scale * mixed(model.of_forces, axis, forces)
