"""Refusals of logs that cannot support a model, each with its cause."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import optimize

from auv_envs.compiled.jit import Record
from auv_envs.errors import InputError
from auv_envs.estimation.identification.forecasts import Forecasts
from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.estimation.identification.stretches import Stretch, total_seconds
from auv_envs.vehicle.columns import DEPTH, MEASURED, PITCH, ROLL, YAW, P, U
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.dynamics import (
    ATTACHED,
    acceleration,
    pose_rate,
    steady_heel,
    steady_speed,
    trigonometry,
)

LEAST_SECONDS = 180.0  # under way
_LEAST_BLADE_MOTION = math.radians(0.1)  # standard deviation
_LARGEST_BLADE_ANGLE = math.pi / 2
_SPEEDS = (0.25, 10.0)  # m/s
_BLOCK_SECONDS = 2.0  # over which a rate is compared with the change of its angle or depth
_AGREEMENT = 0.7  # correlation, from which on two sensors evidently see the same motion
_SCALES = (0.6, 1.6)  # of one against the other

_SKILL_SECONDS = 4.0
_LARGEST_ERROR_RATIO = 0.7  # with the logged blades, over that with blades held still


def check_stretches(stretches: Sequence[Stretch], layout: LogLayout) -> None:
    """Refuse too little data, blades that do not move, and sensors that contradict each other."""
    seconds = total_seconds(stretches)
    if seconds < LEAST_SECONDS:
        raise InputError(
            f"the logs have {seconds:.0f} s under way and below the surface, without long gaps; "
            f"a model needs at least {LEAST_SECONDS:.0f} s"
        )
    angles = np.concatenate([stretch.drives[:, 0, :BLADES] for stretch in stretches])
    for blade, angle in zip(layout.blades, angles.T, strict=True):
        if blade.channel is not None and angle.std() < _LEAST_BLADE_MOTION:
            raise InputError(
                f"{blade.channel} hardly moves in the logs; check its unit, or add dives with "
                "changes of depth and heading"
            )
        if np.quantile(np.abs(angle), 0.99) > _LARGEST_BLADE_ANGLE:
            raise InputError(f"{blade.channel} goes past 90°; check its unit and its zero")
    values = np.concatenate([stretch.values for stretch in stretches])
    is_read = ~np.isnan(values).all(axis=0)
    if not is_read[PITCH] or not (is_read[YAW] or is_read[P + 2]):
        name = "yaw and r have" if is_read[PITCH] else "pitch has"
        raise InputError(f"{name} no changing readings while the vehicle is under way")
    if is_read[U] and not _SPEEDS[0] < (speed := np.nanmedian(values[:, U])) < _SPEEDS[1]:
        raise InputError(f"the usual u is {speed:.3g} m/s; check its sign and its unit")
    _check_kinematics(np.concatenate([_blocks(stretch) for stretch in stretches]))


def _blocks(stretch: Stretch) -> np.ndarray:
    """(blocks, 2, channels): each channel's mean in a block, and its change per second."""
    length = round(_BLOCK_SECONDS / stretch.dt)
    steps = np.arange(len(stretch.values))
    filled = np.full(stretch.values.shape, np.nan)
    for channel, values in enumerate(stretch.values.T):
        known = np.flatnonzero(~np.isnan(values))
        if len(known):
            unwrapped = np.unwrap(values[known]) if ROLL <= channel <= YAW else values[known]
            filled[:, channel] = np.interp(steps, known, unwrapped, np.nan, np.nan)
    count = (len(filled) - 1) // length
    means = filled[: count * length].reshape(count, length, -1).mean(axis=1)
    changes = np.diff(filled[: count * length + 1 : length], axis=0) / (length * stretch.dt)
    return np.stack([means, changes], axis=1)


def _check_kinematics(blocks: np.ndarray) -> None:
    """The gyros must turn the attitude, and a nose that points down must lead deeper."""
    means, changes = blocks[:, 0].T, blocks[:, 1].T
    roll, pitch = np.nan_to_num(means[ROLL]), means[PITCH]
    trig = np.sin(roll), np.cos(roll), np.sin(pitch), np.cos(pitch), 0.0, 1.0
    turning = pose_rate(trig, (0.0, 0.0, 0.0, *np.nan_to_num(means[P:])))
    for angle in (PITCH, YAW):
        gyro = P + angle - ROLL
        is_read = ~np.isnan(means[gyro])
        slope = _evident_slope(np.asarray(turning[angle + 2])[is_read], changes[angle, is_read])
        if slope is not None and not _SCALES[0] < slope < _SCALES[1]:
            raise InputError(
                f"{MEASURED[angle]} changes {slope:.2g} times as fast as {MEASURED[gyro]} says; "
                "check their signs, units and axes in the sensors file"
            )
    speed = _evident_slope(-np.sin(pitch), changes[DEPTH])
    if speed is not None and not _SPEEDS[0] < speed < _SPEEDS[1]:
        raise InputError(
            f"depth and pitch imply a speed of {speed:.2g} m/s; depth must grow downwards, in "
            "metres, and pitch upwards. Check their signs, units and axes in the sensors file"
        )


def _evident_slope(cause: np.ndarray, effect: np.ndarray) -> float | None:
    """The slope of `effect` on `cause`, if they are closely correlated."""
    is_known = ~np.isnan(cause + effect)
    if is_known.sum() < 30:
        return None
    # Clipped, so that a few wild readings decide nothing.
    pair = [np.clip(x, *np.quantile(x, [0.01, 0.99])) for x in (cause[is_known], effect[is_known])]
    (of_cause, shared), (_, of_effect) = np.cov(pair)
    if shared**2 <= _AGREEMENT**2 * of_cause * of_effect:
        return None
    return float(shared / of_cause)


def fastest_growth(c: Record) -> float:
    """The largest real part among the poles of straight flight at cruise, in 1/s.

    It is positive for a hull that turns or tumbles away unless it is steered.
    """

    def rates(state: np.ndarray) -> np.ndarray:
        trig = trigonometry(state[0], state[1], 0.0)
        nu = tuple(state[2:])
        return np.r_[pose_rate(trig, nu)[3:5], acceleration(c, trig, nu, (0.0,) * BLADES, ATTACHED)]

    cruise = np.zeros(8)  # roll, pitch and nu
    cruise[0] = steady_heel(c, 1.0)
    cruise[2] = steady_speed(c, 1.0)
    return float(np.linalg.eigvals(optimize.approx_fprime(cruise, rates)).real.max())


def check_skill(driven: Forecasts, held: Forecasts) -> None:
    """Refuse a fit whose forecasts gain little from knowing how the blades moved."""
    turning = "r" if math.isnan(driven.error("yaw", _SKILL_SECONDS)) else "yaw"
    for channel, manoeuvre in ((turning, "heading"), ("pitch", "depth")):
        errors = [forecasts.error(channel, _SKILL_SECONDS) for forecasts in (driven, held)]
        if not errors[0] < _LARGEST_ERROR_RATIO * errors[1]:
            raise InputError(
                f"the blades do not explain {channel} in these logs; add dives with changes of "
                f"{manoeuvre}, and check the blades' columns, clocks and mounting_deg"
            )
