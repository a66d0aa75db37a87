"""An extended Kalman filter on the vehicle's physics, which the fit and the forecasts both run.

The state x is the ten measured channels' true values, with the velocity through the water; the
current, north and east; and the share by which the throttle is above the logged one, as from a
fuller battery or an rpm that is not logged. With f one Runge-Kutta step and h the sensors:

    predict:  x ← f(x, inputs)             P ← F P Fᵀ + Q dt
    update:   e = y − h(x)                 S = H P Hᵀ + R      for one reading y at a time
              x ← x + K e,  K = P Hᵀ / S   P ← P − K S Kᵀ

The state lags the log by the gyros' delay, so the inputs are delayed by as much.
"""

import math
from typing import NamedTuple

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined, kernel
from auv_envs.vehicle.columns import DEPTH, MEASURED, PITCH, ROLL, YAW, U, W
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.dynamics import (
    ATTACHED,
    clip,
    horizontal_to_body,
    lag_share,
    runge_kutta,
    servo_step,
    trigonometry,
    wrap,
)
from auv_envs.vehicle.sensors import SENSOR_INDEX, ideal_readings

CHANNELS = len(MEASURED)
NORTH = CHANNELS
EAST = CHANNELS + 1
EXCESS_THROTTLE = CHANNELS + 2
STATES = CHANNELS + 3
OUTLIER = 3.0  # standard deviations, beyond which a reading counts for less

# Of the first state of a stretch, in m, rad, m/s and rad/s.
_FIRST_SPREAD = np.array([0.5, 0.1, 0.1, 0.2, 0.3, 0.05, 0.05, 0.1, 0.1, 0.1, 0.4, 0.4])
# Bounds that keep the state finite under a poor guess at the vehicle: in rad, m/s and rad/s.
_STEEPEST = 1.45
_FASTEST = np.array([12.0, 1.5, 1.5, 3.0, 1.5, 1.5])
_LOST = 8.0  # standard deviations, beyond which the filter begins to doubt its own state
_THROTTLE_SECONDS = 100.0  # of its random walk, which give its first spread
_NUDGE = 1e-6


class Noise(NamedTuple):
    """Standard deviations.

    Attributes:
        readings: Of each channel's sensor.
        process: Of what the physics leaves out of each channel's change, per √s.
        gust: Of the change of each component of the current, per √s.
        throttle: Of the change of the excess throttle, per √s.
    """

    readings: np.ndarray
    process: np.ndarray
    gust: float
    throttle: float


class Pass(NamedTuple):
    """What the filter writes, by step.

    Attributes:
        states: x after the step's readings.
        expected: h(x) before them.
        innovations: e for each reading.
    """

    states: np.ndarray
    expected: np.ndarray
    innovations: np.ndarray

    @staticmethod
    def blank(steps: int) -> "Pass":
        return Pass(np.zeros((steps, STATES)), *np.zeros((2, steps, CHANNELS)))


class Gains(NamedTuple):
    """K and S for each reading of each step."""

    gains: np.ndarray
    variances: np.ndarray

    @staticmethod
    def blank(steps: int) -> "Gains":
        return Gains(np.zeros((steps, CHANNELS, STATES), np.float32), np.ones((steps, CHANNELS)))


@kernel
def actuate(
    c: Record,
    drives: np.ndarray,
    is_command: np.ndarray,
    edges: np.ndarray,
    dt: float,
    inputs: np.ndarray,
) -> None:
    """Fill `inputs` with the mean servo angles and throttle in the time before each step.

    `drives` is (steps × substeps, 5), and `edges` are the steps between its stretches.
    """
    substeps = len(drives) // len(inputs)
    substep = dt / substeps
    whole, fraction = divmod(c.rates_delay / substep, 1.0)
    for drive in range(BLADES + 1):
        is_blade = drive < BLADES
        share = lag_share(c.servo_lag if is_blade else c.motor_lag, substep)
        unit = 1.0 if is_blade else c.rpm
        for stretch in range(len(edges) - 1):
            first = substeps * edges[stretch]
            actual = drives[first, drive] / unit
            for i in range(first, substeps * edges[stretch + 1]):
                newer = drives[max(i - int(whole), first), drive]
                older = drives[max(i - int(whole) - 1, first), drive]
                mean = logged = (newer + fraction * (older - newer)) / unit
                if is_command[drive] and is_blade:
                    before = actual
                    actual = servo_step(c, actual, logged, share, substep)
                    mean = (before + actual) / 2
                elif is_command[drive]:
                    actual += share * (logged - actual)
                    mean = actual
                inputs[i // substeps, drive] += mean / substeps


@inlined
def _eta_and_nu(x: np.ndarray) -> tuple[Vector, Vector]:
    return (0.0, 0.0, x[0], x[1], x[2], x[3]), (x[4], x[5], x[6], x[7], x[8], x[9])


@kernel
def _move(c: Record, x: np.ndarray, inputs: np.ndarray, dt: float) -> None:
    """x ← f(x, inputs)."""
    eta, nu = _eta_and_nu(x)
    delta = inputs[0], inputs[1], inputs[2], inputs[3]
    throttle = inputs[BLADES] * (1 + x[EXCESS_THROTTLE])
    next_eta, next_nu = runge_kutta(c, eta, nu, delta, delta, ATTACHED, dt, throttle)
    for i in range(U):
        x[i] = next_eta[2 + i]
    x[PITCH] = clip(x[PITCH], _STEEPEST)
    for i in range(len(_FASTEST)):
        x[U + i] = clip(next_nu[i], _FASTEST[i])


@inlined
def _read(c: Record, x: np.ndarray) -> Vector:
    eta, nu = _eta_and_nu(x)
    if c.velocity_over_ground:
        return ideal_readings(c, eta, nu, x[NORTH], x[EAST])
    return ideal_readings(c, eta, nu, 0.0, 0.0)


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(STATES):
        target[i] = source[i]


@kernel
def _linearise(
    c: Record, before: np.ndarray, after: np.ndarray, inputs: np.ndarray, dt: float, F: np.ndarray
) -> None:
    """Fill the rows of Fᵀ by differences. Depth, yaw and current change nothing else."""
    for j in range(STATES):
        row = F[j]
        if j not in (DEPTH, YAW, NORTH, EAST):
            _copy(before, row)
            row[j] += _NUDGE
            _move(c, row, inputs, dt)
            for i in range(STATES):
                row[i] = (row[i] - after[i]) / _NUDGE
        else:
            for i in range(STATES):
                row[i] = 0.0
            row[j] = 1.0


@inlined
def _propagate(P: np.ndarray, transposed_F: np.ndarray, product: np.ndarray) -> None:
    """P ← F P Fᵀ, kept exactly symmetric: an unstable hull would inflate any asymmetry."""
    for i in range(STATES):
        for j in range(STATES):
            total = 0.0
            for k in range(STATES):
                total += P[i, k] * transposed_F[k, j]
            product[i, j] = total
    for i in range(STATES):
        for j in range(i + 1):
            total = 0.0
            for k in range(STATES):
                total += transposed_F[k, i] * product[k, j]
            P[i, j] = P[j, i] = total


@inlined
def _add_process_noise(P: np.ndarray, noise: Noise, north: Vector, east: Vector, dt: float) -> None:
    """P ← P + Q dt. What a gust adds to the current, it takes from the flow past the hull."""
    for i in range(CHANNELS):
        P[i, i] += noise.process[i] ** 2 * dt
    P[EXCESS_THROTTLE, EXCESS_THROTTLE] += noise.throttle**2 * dt
    variance = noise.gust**2 * dt
    for current, direction in ((NORTH, north), (EAST, east)):
        P[current, current] += variance
        for i in range(3):
            P[U + i, current] -= variance * direction[i]
            P[current, U + i] -= variance * direction[i]
            for j in range(3):
                P[U + i, U + j] += variance * direction[i] * direction[j]


@inlined
def _times_H(vector: np.ndarray, channel: int, north: float, east: float) -> float:
    """H × vector, for a reading of its own state and of these shares of the current."""
    return float(vector[channel] + north * vector[NORTH] + east * vector[EAST])


@kernel
def run_filter(
    c: Record,
    noise: Noise,
    dt: float,
    edges: np.ndarray,
    first_states: np.ndarray,
    inputs: np.ndarray,
    readings: np.ndarray,
    adapts: bool,
    stored: Gains,
    out: Pass,
    scratch: np.ndarray,
) -> None:
    """Filter stretches that lie between the steps `edges`. `readings` is NaN where there is none.

    If the filter `adapts`, it works its gains out and stores them. Otherwise it uses the stored
    ones, which is many times faster. `scratch` is (4, STATES, STATES).
    """
    P, F, product = scratch[0], scratch[1], scratch[2]
    correction, covariances = scratch[3, 0], scratch[3, 1]
    for stretch in range(len(edges) - 1):
        for step in range(edges[stretch], edges[stretch + 1]):
            x = out.states[step]
            is_first = step == edges[stretch]
            _copy(first_states[stretch] if is_first else out.states[step - 1], x)
            read_before = _read(c, x)
            if not is_first:
                _move(c, x, inputs[step], dt)
            read_now = _read(c, x)
            trig = trigonometry(x[ROLL], x[PITCH], x[YAW])
            north = horizontal_to_body(trig, 1.0, 0.0)
            east = horizontal_to_body(trig, 0.0, 1.0)

            if adapts and is_first:
                _reset(P, noise)
            elif adapts:
                _linearise(c, out.states[step - 1], x, inputs[step], dt, F)
                _propagate(P, F, product)
                _add_process_noise(P, noise, north, east, dt)

            for i in range(STATES):
                correction[i] = 0.0
            for channel in range(CHANNELS):
                steps_late = (c.delay[SENSOR_INDEX[channel]] - c.rates_delay) / dt
                change = read_now[channel] - read_before[channel]
                out.expected[step, channel] = read_now[channel] - steps_late * change
                if math.isnan(readings[step, channel]):
                    continue
                of_north = of_east = 0.0
                if U <= channel <= W and c.velocity_over_ground:
                    of_north = north[channel - U]
                    of_east = east[channel - U]
                innovation = readings[step, channel] - out.expected[step, channel]
                if ROLL <= channel <= YAW:
                    innovation = wrap(innovation)
                innovation -= _times_H(correction, channel, of_north, of_east)
                out.innovations[step, channel] = innovation

                gain = stored.gains[step, channel]
                if adapts:
                    for i in range(STATES):
                        covariances[i] = _times_H(P[i], channel, of_north, of_east)
                    variance = _times_H(covariances, channel, of_north, of_east)
                    variance += noise.readings[channel] ** 2
                    stored.variances[step, channel] = variance
                    _update_covariance(P, covariances, variance, innovation, gain)
                    if innovation**2 > _LOST**2 * variance:
                        P[channel, channel] *= 2
                for i in range(STATES):
                    correction[i] += gain[i] * innovation
            for i in range(STATES):
                x[i] += correction[i]


@inlined
def _reset(P: np.ndarray, noise: Noise) -> None:
    for i in range(STATES):
        for j in range(STATES):
            P[i, j] = 0.0
    for i in range(len(_FIRST_SPREAD)):
        P[i, i] = _FIRST_SPREAD[i] ** 2
    P[EXCESS_THROTTLE, EXCESS_THROTTLE] = noise.throttle**2 * _THROTTLE_SECONDS


@inlined
def _update_covariance(
    P: np.ndarray, covariances: np.ndarray, variance: float, innovation: float, gain: np.ndarray
) -> None:
    """Fill `gain` and lower P. An outlier moves the state no more than a reading at the limit."""
    inverse = 1 / max(variance, abs(innovation) * math.sqrt(variance) / OUTLIER)
    for i in range(STATES):
        gain[i] = covariances[i] * inverse
        for j in range(STATES):
            P[i, j] -= covariances[i] * covariances[j] * inverse
