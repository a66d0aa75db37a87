"""The tanh sliding-mode observer. It sees log rows and the nominal vehicle, nothing else.

    d(velocity estimate)/dt = M⁻¹ F(measured) + velocity_gain × tanh(residual / boundary)
    d(attitude estimate)/dt = J(measured) × velocity estimate + attitude_gain × tanh(...)

The model terms are integrated by the trapezoid rule, which keeps the lightly damped roll mode
out of a healthy vehicle's residuals.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.vehicle.columns import DELTA, PITCH, RESIDUALS, ROLL
from auv_envs.vehicle.dynamics import acceleration, pose_rate, trigonometry, velocities, wrap

OBSERVER = np.dtype(
    [
        ("residual", "f8", len(RESIDUALS)),
        ("pending", "f8", len(RESIDUALS)),  # the next estimate, less the half-step still unknown
        ("started", "i8"),
    ],
    align=True,
)


@inlined
def _tanh(x: float) -> float:
    # Several times faster than math.tanh.
    return 1 - 2 / (math.exp(2 * x) + 1)


@inlined
def reset_observer(observer: Record) -> None:
    """Forget the estimates, so that the next row starts them again."""
    observer.started = 0
    for i in range(len(RESIDUALS)):
        observer.pending[i] = 0.0


@inlined
def observe(observer: Record, c: Record, row: np.ndarray, dt: float) -> None:
    """Take in one log row and update `observer.residual`."""
    trig = trigonometry(row[ROLL], row[PITCH], 0.0)
    nu = velocities(row)
    delta = row[DELTA], row[DELTA + 1], row[DELTA + 2], row[DELTA + 3]
    slope = acceleration(c, trig, nu, delta, (0.0, 0.0, 0.0, 0.0))
    residual, pending = observer.residual, observer.pending
    for i in range(6):
        residual[i] = observer.started * (nu[i] - pending[i] - 0.5 * dt * slope[i])
        correction = c.velocity_gain * _tanh(residual[i] / c.boundary)
        pending[i] = nu[i] - residual[i] + dt * (0.5 * slope[i] + correction)

    rates = 0.0, 0.0, 0.0, nu[3] - residual[3], nu[4] - residual[4], nu[5] - residual[5]
    turning = pose_rate(trig, rates)
    for i in range(6, 9):
        angle, rate = row[ROLL + i - 6], turning[i - 3]
        residual[i] = observer.started * wrap(angle - pending[i] - 0.5 * dt * rate)
        correction = c.attitude_gain * _tanh(residual[i] / c.boundary)
        pending[i] = angle - residual[i] + dt * (0.5 * rate + correction)
    observer.started = 1


@kernel
def _observe_rows(
    observer: Record, c: Record, rows: np.ndarray, dt: float, settling: int, out: np.ndarray
) -> None:
    blind_until = -1
    for step in range(len(rows)):
        if math.isnan(rows[step, ROLL]):
            observer.started, blind_until = 0, step + settling
        else:
            observe(observer, c, rows[step], dt)
        for i in range(len(RESIDUALS)):
            out[step, i] = observer.residual[i] if step > blind_until else math.nan


def residuals(c: Record, rows: np.ndarray, dt: float, settling: int) -> np.ndarray:
    """The (9, steps) residuals of log rows; NaN at a row of NaN and for `settling` rows after."""
    out = np.empty((len(rows), len(RESIDUALS)), np.float32)
    _observe_rows(np.zeros(1, OBSERVER)[0], c, rows, dt, settling, out)
    return out.T
