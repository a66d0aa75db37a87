"""The vehicle's moment balances over short blocks of log rows, and what could upset them.

A balance is the change of momentum less the impulse that the nominal vehicle predicts. It is
linear in each uncertain coefficient and in each blade's fault, so a block gives one regression
row per axis: `UNCERTAIN` columns for the hull, three per blade, and last the balance itself.
"""

import math

import numpy as np

from auv_envs.vehicle.columns import DELTA, PITCH, ROLL, U, V, W
from auv_envs.vehicle.description import BLADES, COEFFICIENTS, DT, Vehicle
from auv_envs.vehicle.dynamics import add, blade_forces, hull_forces, trigonometry, velocities
from auv_envs.vehicle.jit import Record, Vector, inlined
from auv_envs.vehicle.sensors import NOISE

BLOCK_SECONDS = 0.25
LONGEST_STEP = 0.35  # s between rows; after a longer one the block starts again
_SMOOTHING_SECONDS = 0.25
_SIDESLIP_NOISE = 0.015  # m/s

AXES = 3  # roll, pitch and yaw; a fourth balance, of surge, only checks the thrust
SURGE = AXES
HULL_TERMS = tuple("Yvv Yuv Yur Kpp Kprop Mqq Muw Muq Nrr Nuv Nur buoyancy zg".split())
UNCERTAIN = (*HULL_TERMS, "blade_lift", "sideslip noise")
# Prior standard deviations, relative to each term's nominal value.
SPREAD = np.array([{"buoyancy": 0.02, "zg": 0.03}.get(name, 0.1) for name in UNCERTAIN])
PER_BLADE = 3  # the share lost, the offset, and the share detached
FIRST_FAULT, FAULTS = len(UNCERTAIN), PER_BLADE * BLADES
BALANCE = FIRST_FAULT + FAULTS
_HULL_TERMS = len(HULL_TERMS)

MODEL = np.dtype(
    [
        ("vehicle", COEFFICIENTS),
        ("terms", COEFFICIENTS, (_HULL_TERMS,)),  # each a vehicle with that term alone
        ("of_forces", "f8", (AXES + 1, 6)),
        ("of_velocity", "f8", (AXES + 1, 6)),
        ("of_blade", "f8", (AXES, BLADES)),  # per u² δ
        ("noise", "f8", AXES),  # variance of a block's balance, with the stated sensors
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
        ("forces", "f8", AXES + 1),
        ("slip", "f8", 2),  # v and w, smoothed over earlier rows
        ("slip_before", "f8", 2),
        ("integrals", "f8", DELTA + BLADES),
        ("balances", "f8", AXES + 1),
        ("assumed", "f8", FAULTS),  # faults that the prediction already includes
        ("later", "f8", FAULTS),  # and those that replace them after `later_time`
        ("later_time", "f8"),
        ("regression", "f8", (AXES, BALANCE + 1)),
    ],
    align=True,
)
_NONE = (0.0, 0.0, 0.0, 0.0)


def make_model(vehicle: Vehicle) -> Record:
    c, model = vehicle.record, np.zeros(1, MODEL).view(np.recarray)[0]
    model.vehicle = c
    for term, name in zip(model.terms, HULL_TERMS, strict=True):
        for key in ("zg", "weight", "buoyancy") if name == "zg" else (name,):
            term[key] = c["weight" if name == "zg" and key == "buoyancy" else key]
    # Pitch and yaw are moments, which buoyancy does not enter. In the roll moment the noisy sway
    # acceleration would drown the blades, so roll is taken after solving for it.
    model.of_forces = [c.inverse_mass[3] / c.inverse_mass[3, 3], *np.eye(6)[[4, 5, 0]]]
    model.of_velocity = model.of_forces @ np.linalg.inv(c.inverse_mass)
    ahead = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for blade, unit in enumerate(np.eye(BLADES)):
        model.of_blade[:, blade] = model.of_forces[:AXES] @ blade_forces(
            c, ahead, tuple(unit), _NONE
        )

    cruise = np.zeros(DELTA + BLADES)
    cruise[U] = vehicle.cruise_speed
    shaken = cruise + np.diag(np.r_[NOISE, np.zeros(BLADES)])
    forces = np.array([_forces(c, row, np.zeros(FAULTS)) for row in (cruise, *shaken)])
    per_row = (((forces[1:] - forces[0]) @ model.of_forces[:AXES].T) ** 2).sum(axis=0)
    at_ends = 2 * ((model.of_velocity[:AXES] * NOISE[U:]) ** 2).sum(axis=1)
    model.noise = per_row * DT + at_ends / BLOCK_SECONDS
    model.largest = 3 * c.limit * cruise[U] ** 2 * np.abs(model.of_blade).max(axis=1)
    model.glitch = 10 * np.sqrt(per_row * DT**2 + at_ends)
    return model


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
        _open(block)
    sound = block.seconds >= 0 and dt <= LONGEST_STEP
    for axis in range(AXES + 1):
        force = _mixed(model.of_forces, axis, forces)
        balance = _mixed(model.of_velocity, axis, change) - dt * (force + block.forces[axis]) / 2
        block.balances[axis] += balance
        block.forces[axis] = force
        if axis < AXES:
            sound &= abs(balance) <= model.largest[axis] * dt + model.glitch[axis]
    block.time = time
    for i in range(DELTA + BLADES):
        block.integrals[i] += dt * (row[i] + block.row[i]) / 2
        block.row[i] = row[i]
    for i in range(2):
        pull = min(dt / _SMOOTHING_SECONDS, 0.5) if sound else 1.0
        block.slip[i] += pull * (row[V + i] - block.slip[i])
    if not sound:  # a first row, a hole in time, or a jump that no blade could cause
        _open(block)
        return False

    block.seconds += dt
    if block.seconds < BLOCK_SECONDS - 0.01:
        return False
    _regress(block, model)
    return True


@inlined
def _open(block: Record) -> None:
    block.seconds = 0.0
    for i in range(DELTA + BLADES):
        block.integrals[i] = 0.0
    for axis in range(AXES + 1):
        block.balances[axis] = 0.0
    block.slip_before[0], block.slip_before[1] = block.slip[0], block.slip[1]


@inlined
def _regress(block: Record, model: Record) -> None:
    c, mean, out = model.vehicle, block.integrals, block.regression
    for i in range(DELTA + BLADES):
        mean[i] /= block.seconds
    # The block's own v and w share their noise with the balance, which would bias the regression.
    mean[V], mean[W] = block.slip_before[0], block.slip_before[1]
    nu = velocities(mean)
    trig, root = trigonometry(mean[ROLL], mean[PITCH], 0.0), math.sqrt(block.seconds)
    for term in range(_HULL_TERMS):
        forces = hull_forces(model.terms[term], trig, nu)
        for axis in range(AXES):
            out[axis, term] = root * _mixed(model.of_forces, axis, forces)
    tail, intact = _tail_forces(c, mean, block.assumed), blade_forces(c, nu, _NONE, _NONE)
    # Noise inflates v|v| away from zero, by about its own variance.
    inflation = 10 * c.Yvv * _SIDESLIP_NOISE**2 * nu[1] / (abs(nu[1]) + _SIDESLIP_NOISE)
    for axis in range(AXES):
        out[axis, _HULL_TERMS] = root * _mixed(model.of_forces, axis, tail)
        out[axis, _HULL_TERMS + 1] = root * model.of_forces[axis, 1] * inflation
        out[axis, BALANCE] = block.balances[axis] / root
    for blade in range(BLADES):
        alone = 1.0 * (blade == 0), 1.0 * (blade == 1), 1.0 * (blade == 2), 1.0 * (blade == 3)
        bare, first = (
            add(blade_forces(c, nu, _NONE, alone), intact, -1.0),
            FIRST_FAULT + PER_BLADE * blade,
        )
        for axis in range(AXES):
            per_radian = root * model.of_blade[axis, blade] * nu[0] * nu[0]
            out[axis, first] = -per_radian * mean[DELTA + blade]
            out[axis, first + 1] = per_radian
            out[axis, first + 2] = root * _mixed(model.of_forces, axis, bare)
