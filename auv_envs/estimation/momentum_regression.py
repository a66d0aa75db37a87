"""The vehicle's moment balances over short blocks of log rows, and what could upset them.

A balance is the change of momentum less the impulse that the nominal vehicle predicts. It is
linear in each uncertain coefficient and in each blade's fault, so a block gives one regression
row per axis: `UNCERTAIN` columns for the hull, three per blade, and last the balance itself.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.estimation.flow_filter import FLOW, follow_flow
from auv_envs.vehicle.columns import COLUMNS, DELTA, PITCH, ROLL, Q, R, U, V, W
from auv_envs.vehicle.description import BLADES, COEFFICIENTS, DT, Vehicle
from auv_envs.vehicle.dynamics import add, blade_forces, hull_forces, trigonometry, velocities
from auv_envs.vehicle.sea import AT_SEA
from auv_envs.vehicle.sensors import NOISE

BLOCK_SECONDS = 0.25
LONGEST_STEP = 0.35  # s between rows; after a longer one the block starts again
_SIDESLIP_NOISE = 0.015  # m/s

ROLLING, PITCHING, YAWING, SURGING = range(AXES := 4)  # surge only checks the thrust
# Prior standard deviations, relative to each term's nominal value.
_HULL = dict.fromkeys("Xuu Yvv Yuv Yur Kpp Kprop Mqq Muw Muq Nrr Nuv Nur".split(), 0.1)
_HULL |= {"buoyancy": 0.02, "zg": 0.05, "mass": 0.05}
_VEHICLE = _HULL | {"blade_lift": 0.1}  # no inertia: it sets the scale of all the others
_LOG = {"sideslip noise": 0.1, "servo lag": 0.2, "trim": 0.1}
# Steady errors of the sensors, as from their mounting, in rad, m/s and rad/s. Their prior
# standard deviation is 1, for a caller that allows them at all.
BIASED = np.array([ROLL, PITCH, V, W, Q, R])
BIAS_SIZES = np.array([*np.radians([1.0, 1.0]), 0.02, 0.02, *np.radians([0.2, 0.2])])
UNCERTAIN = (*_VEHICLE, *_LOG, *(f"{COLUMNS[column]} bias" for column in BIASED))
SPREAD = np.array([*_VEHICLE.values(), *_LOG.values(), *[0.0] * len(BIASED)])
VEHICLE_TERMS = len(_VEHICLE)
_LIFT, _INFLATION, _LAG, _TRIM, FIRST_BIAS = range(len(_HULL), len(_HULL) + 5)
PER_BLADE = 3  # the share lost, the offset, and the share detached
FIRST_FAULT, FAULTS = len(UNCERTAIN), PER_BLADE * BLADES
BALANCE = FIRST_FAULT + FAULTS

MODEL = np.dtype(
    [
        ("vehicle", COEFFICIENTS),
        ("terms", COEFFICIENTS, (len(_HULL),)),  # each a vehicle with that term alone
        ("of_forces", "f8", (AXES, 6)),
        ("of_velocity", "f8", (AXES, 6)),
        ("of_blade", "f8", (AXES, BLADES)),  # per u² δ
        ("noise", "f8", AXES),  # variance of a block's balance, with the stated sensors
        ("noise_in_sideslip", "f8", AXES),  # the share that it gains per v²
        ("carry", "f8", AXES),  # of one block into the next, which whitens that noise
        ("largest", "f8", AXES),  # that one row's balance can be, per second, without a glitch
        ("glitch", "f8", AXES),  # and that noise can add to it
    ],
    align=True,
)
BLOCK = np.dtype(
    [
        ("time", "f8"),
        ("seconds", "f8"),  # of the block so far; negative before the first row
        ("row", "f8", DELTA + BLADES),  # the last one
        ("forces", "f8", AXES),
        ("flow", FLOW),
        ("v_before", "f8"),
        ("integrals", "f8", DELTA + BLADES),
        ("servos_before", "f8", BLADES),
        ("balances", "f8", AXES),
        ("assumed", "f8", FAULTS),  # faults that the prediction already includes
        ("later", "f8", FAULTS),  # and those that replace them after `later_time`
        ("later_time", "f8"),
        ("with_biases", "i8"),
        ("follows", "i8"),  # whether it began where a whole block ended
        ("regression", "f8", (AXES, BALANCE + 1)),
        ("carried", "f8", (AXES, FAULTS)),  # the part of the faults' columns from earlier blocks
        ("variance_scale", "f8", AXES),  # of its noise, against straight flight
    ],
    align=True,
)
_NONE = (0.0, 0.0, 0.0, 0.0)


def make_model(vehicle: Vehicle) -> Record:
    c, model = vehicle.record, np.zeros(1, MODEL).view(np.recarray)[0]
    model.vehicle = c
    for term, name in zip(model.terms, _HULL, strict=True):
        term[name] = c[name]
        if name in ("zg", "mass"):
            term.zg, term.weight, term.buoyancy = c.zg, c.weight, c.weight
    # Pitch and yaw are moments, which buoyancy does not enter. In the roll moment the noisy sway
    # acceleration would drown the blades, so roll is taken after solving for it.
    model.of_forces = [c.inverse_mass[3] / c.inverse_mass[3, 3], *np.eye(6)[[4, 5, 0]]]
    model.of_velocity = model.of_forces @ np.linalg.inv(c.inverse_mass)
    ahead = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for blade, unit in enumerate(np.eye(BLADES)):
        model.of_blade[:, blade] = model.of_forces @ blade_forces(c, ahead, tuple(unit), _NONE)

    straight, slipping = (_force_noise(model, vehicle.cruise_speed, v) for v in (0.0, 0.1))
    # Neighbouring blocks share the noise of the row between them, with opposite signs.
    at_end = ((model.of_velocity * NOISE[U:]) ** 2).sum(axis=1)
    gusts = (model.of_velocity[:, :2] ** 2).sum(axis=1) * 2 * AT_SEA.gust**2 / AT_SEA.gust_seconds
    shared = at_end / BLOCK_SECONDS
    total = straight * DT + gusts + 2 * shared
    model.carry = (total - np.sqrt(total**2 - 4 * shared**2)) / (2 * shared)
    model.noise = shared / model.carry
    model.noise_in_sideslip = np.maximum(slipping - straight, 0) * DT / model.noise / 0.1**2
    model.largest = 3 * c.limit * vehicle.cruise_speed**2 * np.abs(model.of_blade).max(axis=1)
    model.largest[SURGING] = 3 * c.Xprop
    model.glitch = 10 * np.sqrt(straight * DT**2 + 2 * at_end)
    return model


def _force_noise(model: Record, u: float, v: float) -> np.ndarray:
    """Per axis, the variance that the sensors give to one row's predicted force."""
    row = np.zeros(DELTA + BLADES)
    row[U], row[V] = u, v
    shaken = row + np.diag(np.r_[NOISE, np.zeros(BLADES)])
    forces = np.array([_forces(model.vehicle, one, np.zeros(FAULTS)) for one in (row, *shaken)])
    return (((forces[1:] - forces[0]) @ model.of_forces.T) ** 2).sum(axis=0)


@inlined
def _angle(row: np.ndarray, assumed: np.ndarray, blade: int) -> float:
    return (1 - assumed[PER_BLADE * blade]) * row[DELTA + blade] + assumed[PER_BLADE * blade + 1]


@inlined
def _tail_forces(c: Record, row: np.ndarray, assumed: np.ndarray) -> Vector:
    delta = (
        _angle(row, assumed, 0),
        _angle(row, assumed, 1),
        _angle(row, assumed, 2),
        _angle(row, assumed, 3),
    )
    return blade_forces(
        c, velocities(row), delta, (assumed[2], assumed[5], assumed[8], assumed[11])
    )


@inlined
def _forces(c: Record, row: np.ndarray, assumed: np.ndarray) -> Vector:
    hull = hull_forces(c, trigonometry(row[ROLL], row[PITCH], 0.0), velocities(row))
    return add(hull, _tail_forces(c, row, assumed), 1.0)


@inlined
def _mixed(weights: np.ndarray, axis: int, values: Vector) -> float:
    total = 0.0
    for i in range(6):
        total += weights[axis, i] * values[i]
    return total


@inlined
def add_row(block: Record, model: Record, row: np.ndarray, time: float) -> bool:
    """Take in a row. When that completes a block, fill `block.regression` and return True."""
    if time > block.later_time:
        block.later_time = math.inf
        for i in range(FAULTS):
            block.assumed[i] = block.later[i]
    dt, forces = time - block.time, _forces(model.vehicle, row, block.assumed)
    change = add(velocities(row), velocities(block.row), -1.0)
    if block.seconds >= BLOCK_SECONDS - 0.01:
        _open(block, True)
    sound = block.seconds >= 0 and dt <= LONGEST_STEP
    for axis in range(AXES):
        force = _mixed(model.of_forces, axis, forces)
        balance = _mixed(model.of_velocity, axis, change) - dt * (force + block.forces[axis]) / 2
        block.balances[axis] += balance
        block.forces[axis] = force
        sound &= abs(balance) <= model.largest[axis] * dt + model.glitch[axis]
    block.time = time
    w_before = block.flow.w
    follow_flow(block.flow, model.vehicle, row, forces[2], dt, sound)
    for i in range(DELTA + BLADES):
        block.integrals[i] += (
            dt * (w_before + block.flow.w if i == W else row[i] + block.row[i]) / 2
        )
        block.row[i] = row[i]
    if not sound:  # a first row, a hole in time, or a jump that no blade could cause
        _open(block, False)
        return False

    block.seconds += dt
    if block.seconds < BLOCK_SECONDS - 0.01:
        return False
    _regress(block, model)
    return True


@inlined
def _open(block: Record, follows: bool) -> None:
    block.seconds, block.follows = 0.0, follows
    for blade in range(BLADES):
        block.servos_before[blade] = (block.integrals if follows else block.row)[DELTA + blade]
    for i in range(DELTA + BLADES):
        block.integrals[i] = 0.0
    for axis in range(AXES):
        block.balances[axis] = 0.0
    block.v_before = block.flow.v


@inlined
def _regress(block: Record, model: Record) -> None:
    c, mean, out = model.vehicle, block.integrals, block.regression
    for i in range(DELTA + BLADES):
        mean[i] /= block.seconds
    mean[V] = block.v_before  # the block's own v shares its noise with the balance
    nu = velocities(mean)
    trig, root = trigonometry(mean[ROLL], mean[PITCH], 0.0), math.sqrt(block.seconds)
    for axis in range(AXES):
        block.variance_scale[axis] = 1 + model.noise_in_sideslip[axis] * nu[1] * nu[1]
        for column in range(BALANCE + 1):
            out[axis, column] *= model.carry[axis] * block.follows
        for fault in range(FAULTS):
            block.carried[axis, fault] = out[axis, FIRST_FAULT + fault]
    for term in range(_LIFT):
        _add_column(out, term, model, hull_forces(model.terms[term], trig, nu), root)
    _add_column(out, _LIFT, model, _tail_forces(c, mean, block.assumed), root)
    # Noise inflates v|v| away from zero, by about its own variance.
    inflation = 10 * c.Yvv * _SIDESLIP_NOISE**2 * nu[1] / (abs(nu[1]) + _SIDESLIP_NOISE)
    for axis in range(AXES):
        out[axis, _INFLATION] += root * model.of_forces[axis, 1] * inflation
        out[axis, BALANCE] += block.balances[axis] / root
    # Noise in w hides an error of Muw, which then looks like an offset wherever w is steady.
    out[PITCHING, _TRIM] += root * c.Muw * nu[0] * block.flow.trim
    for bias in range(len(BIASED) * block.with_biases):
        read = mean[BIASED[bias]]
        for side in (-0.5, 0.5):
            mean[BIASED[bias]] = read + 2 * side * BIAS_SIZES[bias]
            forces = _forces(c, mean, block.assumed)
            _add_column(out, FIRST_BIAS + bias, model, forces, -side * root)
        mean[BIASED[bias]] = read
    intact = blade_forces(c, nu, _NONE, _NONE)
    for blade in range(BLADES):
        alone = 1.0 * (blade == 0), 1.0 * (blade == 1), 1.0 * (blade == 2), 1.0 * (blade == 3)
        first, servo = FIRST_FAULT + PER_BLADE * blade, mean[DELTA + blade]
        _add_column(out, first + 2, model, add(blade_forces(c, nu, _NONE, alone), intact, -1), root)
        for axis in range(SURGING):
            per_radian = root * model.of_blade[axis, blade] * nu[0] * nu[0]
            out[axis, first] -= per_radian * servo
            out[axis, first + 1] += per_radian
            out[axis, _LAG] += per_radian * (servo - block.servos_before[blade])


@inlined
def _add_column(out: np.ndarray, column: int, model: Record, forces: Vector, scale: float) -> None:
    for axis in range(AXES):
        out[axis, column] += scale * _mixed(model.of_forces, axis, forces)
