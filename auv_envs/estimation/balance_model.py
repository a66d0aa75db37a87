"""The constants of a vehicle's momentum balances: their axes, uncertain terms and noise."""

import math

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.vehicle.columns import COLUMNS, DELTA, PITCH, ROLL, U, V
from auv_envs.vehicle.description import BLADES, COEFFICIENTS, DT, Vehicle
from auv_envs.vehicle.dynamics import (
    ATTACHED,
    add,
    blade_forces,
    hull_forces,
    trigonometry,
    velocities,
)

BLOCK_SECONDS = 0.25
ROLLING, PITCHING, YAWING, SURGING, SWAYING, HEAVING = range(AXES := 6)

# A blade has three fault parameters: the share of its deflection lost, the offset added to it,
# and the share of it that is detached.
SHARE_LOST, OFFSET_ADDED, SHARE_DETACHED = range(PER_BLADE := 3)
FAULTS = PER_BLADE * BLADES

# The hull's uncertain terms. Inertia is not among them, as it sets the scale of all the others.
HULL_TERMS = (
    *"Xuu Yvv Yuv Yur Kpp Kprop Mqq Muw Muq Nrr Nuv Nur buoyancy zg mass".split(),
    *"Xprop Zww Zuw Zuq Xu Yv Zw Kp Kup Mq Nr xg yg".split(),
)
SCALED_WITH = {"Xprop": "Xun", "Kprop": "Kun"}  # a propeller's curve is scaled as a whole

_LONGEST_STEP = 0.35  # s between rows; after a longer one the block starts again
_TEST_SIDESLIP = 0.1  # m/s, at which the growth of the noise is measured
_GLITCH_FORCES = 3.0  # times the most that a blade, or the propeller, can give
_GLITCH_DEVIATIONS = 10.0

MODEL = np.dtype(
    [
        ("vehicle", COEFFICIENTS),
        ("terms", COEFFICIENTS, (len(HULL_TERMS),)),  # each a vehicle with that term alone
        ("of_forces", "f8", (AXES, 6)),  # each axis as a mix of X, Y, Z, K, M and N
        ("of_velocity", "f8", (AXES, 6)),  # its momentum per unit of u, v, w, p, q and r
        ("of_blade", "f8", (AXES, BLADES)),  # its force per unit of u² δ
        ("is_flow_measured", "i8"),  # rather than taken from the physics, which has no noise
        ("longest_step", "f8"),
        ("largest", "f8", AXES),  # that one row's balance can be, per second, without a glitch
        ("glitch", "f8", AXES),  # and what noise can add to that
        ("noise", "f8", AXES),  # variance of a whitened balance, with the vehicle file's sensors
        ("noise_in_sideslip", "f8", AXES),  # the share that it gains per v²
        ("whitening", "f8", AXES),  # the share of one block that is added to the next
    ],
    align=True,
)


@inlined
def _effective_angle(row: np.ndarray, faults: np.ndarray, blade: int) -> float:
    first = PER_BLADE * blade
    return (1 - faults[first + SHARE_LOST]) * row[DELTA + blade] + faults[first + OFFSET_ADDED]


@inlined
def tail_forces(c: Record, row: np.ndarray, faults: np.ndarray) -> Vector:
    """The blades' forces at a log row, with these values of the `FAULTS` fault parameters."""
    delta = (
        _effective_angle(row, faults, 0),
        _effective_angle(row, faults, 1),
        _effective_angle(row, faults, 2),
        _effective_angle(row, faults, 3),
    )
    detached = (
        faults[SHARE_DETACHED],
        faults[PER_BLADE + SHARE_DETACHED],
        faults[2 * PER_BLADE + SHARE_DETACHED],
        faults[3 * PER_BLADE + SHARE_DETACHED],
    )
    return blade_forces(c, velocities(row), delta, detached)


@inlined
def predicted_forces(c: Record, row: np.ndarray, faults: np.ndarray, throttle: float) -> Vector:
    """All the forces at a log row."""
    trig = trigonometry(row[ROLL], row[PITCH], 0.0)
    return add(hull_forces(c, trig, velocities(row), throttle), tail_forces(c, row, faults), 1.0)


def make_model(vehicle: Vehicle) -> Record:
    """The `MODEL` record of a vehicle."""
    c = vehicle.record
    model = np.zeros(1, MODEL).view(np.recarray)[0]
    model.vehicle = c
    model.is_flow_measured = True
    model.longest_step = _LONGEST_STEP
    for term, name in zip(model.terms, HULL_TERMS, strict=True):
        _isolate(term, name, c)

    # In the roll moment the noisy sway acceleration would drown the blades, so roll is taken after
    # solving for it.
    roll = c.inverse_mass[3] / c.inverse_mass[3, 3]
    model.of_forces = [roll, *np.eye(6)[[4, 5, 0, 1, 2]]]
    model.of_velocity = model.of_forces @ np.linalg.inv(c.inverse_mass)
    ahead = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for blade, unit in enumerate(np.eye(BLADES)):
        one_way, other_way = (blade_forces(c, ahead, tuple(s * unit), ATTACHED) for s in (1, -1))
        model.of_blade[:, blade] = model.of_forces @ np.subtract(one_way, other_way) / 2
    _set_noise(model, vehicle.cruise_speed)
    return model


def _isolate(term: Record, name: str, c: Record) -> None:
    """Make `term` a vehicle whose forces are those of one coefficient."""
    term[name] = c[name]
    if name in SCALED_WITH:
        term[SCALED_WITH[name]] = c[SCALED_WITH[name]]
    if name in ("zg", "mass", "xg", "yg"):
        term.weight = term.buoyancy = c.weight
        # The centre of gravity moves in units of zg, so that its term is an angle of trim.
        term["zg" if name == "mass" else name] = c.zg


def _set_noise(model: Record, speed: float) -> None:
    """Find the noise of a block's balance, and the filter that whitens it.

    Neighbouring blocks share the reading between them, with opposite signs. So the balances are a
    moving average e[k] - a e[k-1] of white noise e with variance σ², where

        σ² (1 + a²) = own + 2 shared,    σ² a = shared
    """
    c = model.vehicle
    straight = force_slopes(model, speed, 0.0) ** 2 @ c.noise**2
    slipping = force_slopes(model, speed, _TEST_SIDESLIP) ** 2 @ c.noise**2
    momentum_variance = ((model.of_velocity * c.noise[U:]) ** 2).sum(axis=1)
    gusts = (model.of_velocity[:, :2] ** 2).sum(axis=1) * 2 * c.gust**2 / c.gust_seconds
    shared = momentum_variance / BLOCK_SECONDS
    total = straight * DT + gusts + 2 * shared
    model.whitening = (total - np.sqrt(total**2 - 4 * shared**2)) / (2 * shared)
    model.noise = shared / model.whitening
    growth = np.maximum(slipping - straight, 0) * DT / _TEST_SIDESLIP**2
    model.noise_in_sideslip = growth / model.noise

    model.largest = _GLITCH_FORCES * c.limit * speed**2 * np.abs(model.of_blade).max(axis=1)
    model.largest[SURGING] = _GLITCH_FORCES * c.Xprop
    model.largest[HEAVING] = math.inf  # a flooded hull can sink with any force
    model.glitch = _GLITCH_DEVIATIONS * np.sqrt(straight * DT**2 + 2 * momentum_variance)


def force_slopes(model: Record, u: float, v: float) -> np.ndarray:
    """The change of each axis's predicted force per unit of each reading, over its noise."""
    c, sound = model.vehicle, np.zeros(FAULTS)
    row = np.zeros(len(COLUMNS))
    row[U], row[V] = u, v
    nominal = predicted_forces(c, row, sound, 1.0)
    slopes = np.zeros((AXES, len(c.noise)))
    for channel, deviation in enumerate(c.noise):
        misread = row.copy()
        misread[channel] += deviation
        change = np.subtract(predicted_forces(c, misread, sound, 1.0), nominal)
        slopes[:, channel] = model.of_forces @ change / deviation
    return slopes
