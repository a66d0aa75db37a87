"""The noise of the balances, and the Kalman filter that whitens it.

Over blocks of T seconds, the noise of each balance is taken to be

    y[k] = (n[k] - n[k-1]) / T + white[k] + fast[k] + slow[k]

n is the error of the reading that two neighbouring blocks share. `fast` and `slow` are first-order
Gauss-Markov processes, which stand for slow sensors, for the sea and for what the vehicle file gets
wrong. It is most wrong in a manoeuvre, so their variance grows with the blades' `activity`, the
mean square of their angles.

With the state a = (n[k-1] / T, fast, slow), h = (-1, 1, 1) and A = diag(0, φ_fast, φ_slow),

    v = y - hᵀa,    a ← A a + K v,    whitened y = v / √S

where the gain K and the variance S do not depend on the data, so one filter whitens every column
of a regression. A missing block has K = 0 and 1 / S = 0.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auv_envs.compiled.jit import inlined, kernel

# A noise table has these for each balance: the variance of n, the variance × seconds of the white
# noise, the variances of the two processes, and what each of those gains per unit of activity.
EDGE, WHITE, FAST, SLOW, ACTIVE = range(NOISE_PARTS := 5)
STATES = 3
OUTPUT = (-1.0, 1.0, 1.0)  # h

_FAST_SECONDS = 1.0
_SLOW_SECONDS = 15.0
_SPANS = (1, 2, 4, 8, 16, 32, 64)  # blocks, over which the noise is averaged to tell its parts
_ACTIVITY_EDGES = np.radians([2, 6]) ** 2  # between the calm, the busy and the hard manoeuvres
_FIT_ROUNDS = 100


def decays(seconds: float) -> np.ndarray:
    """The diagonal of A, for blocks of so many seconds."""
    return np.array([0.0, math.exp(-seconds / _FAST_SECONDS), math.exp(-seconds / _SLOW_SECONDS)])


def whitening_gains(
    noise: np.ndarray, variance_scale: np.ndarray, activity: np.ndarray, seconds: float
) -> tuple[np.ndarray, np.ndarray]:
    """K and 1 / √S for each block and balance.

    Args:
        noise: A (balances, `NOISE_PARTS`) table.
        variance_scale: (blocks, balances) factors on the white noise; NaN for a missing block.
        activity: Of each block, in rad².
        seconds: The length of a block.
    """
    variances = noise / [seconds**2, seconds, 1, 1, 1]
    gains = np.zeros((*variance_scale.shape, STATES))
    weights = np.zeros(variance_scale.shape)
    covariance = np.empty((STATES, STATES))
    _run_riccati(variances, variance_scale, activity, decays(seconds), covariance, gains, weights)
    return gains, weights


@inlined
def _steady_variances(variances: np.ndarray, activity: float) -> tuple[float, float, float]:
    gained = variances[ACTIVE] * activity
    return variances[EDGE], variances[FAST] + gained, variances[SLOW] + gained


@kernel
def _run_riccati(
    variances: np.ndarray,
    variance_scale: np.ndarray,
    activity: np.ndarray,
    decay: np.ndarray,
    covariance: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
) -> None:
    for axis in range(len(variances)):
        steady = _steady_variances(variances[axis], activity[0])
        for i in range(STATES):
            for j in range(STATES):
                covariance[i, j] = steady[i] if i == j else 0.0
        for k in range(len(weights)):
            gain = gains[k, axis]
            variance = 0.0
            if not math.isnan(variance_scale[k, axis]):
                variance = steady[0] + variances[axis, WHITE] * variance_scale[k, axis]
                for i in range(STATES):
                    cross = covariance[i, 1] + covariance[i, 2] - covariance[i, 0]  # P h
                    variance += OUTPUT[i] * cross
                    gain[i] = decay[i] * cross
                gain[0] = steady[0]  # the block's own n is part of v
                for i in range(STATES):
                    gain[i] /= variance
                weights[k, axis] = 1 / math.sqrt(variance)
            steady = _steady_variances(variances[axis], activity[min(k + 1, len(weights) - 1)])
            for i in range(STATES):
                for j in range(STATES):
                    kept = decay[i] * decay[j] * covariance[i, j]
                    covariance[i, j] = kept - gain[i] * gain[j] * variance
                covariance[i, i] += (1 - decay[i] ** 2) * steady[i]


@inlined
def innovation(
    value: float, state: np.ndarray, column: int, gain: np.ndarray, decay: np.ndarray
) -> float:
    """v, for one column of the (`STATES`, columns) `state`, which is moved on."""
    new = value + state[0, column] - state[1, column] - state[2, column]
    for i in range(STATES):
        state[i, column] = decay[i] * state[i, column] + gain[i] * new
    return new


@kernel
def _whiten(
    columns: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    decay: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    for k in range(len(columns)):
        for axis in range(columns.shape[1]):
            own, gain, weight = state[axis], gains[k, axis], weights[k, axis]
            for column in range(columns.shape[2]):
                new = innovation(columns[k, axis, column], own, column, gain, decay)
                out[k, axis, column] = weight * new


def whitened(
    columns: np.ndarray, gains: np.ndarray, weights: np.ndarray, seconds: float
) -> np.ndarray:
    """Finite (blocks, balances, columns) values, passed through the filter."""
    out = np.empty(columns.shape)
    state = np.zeros((columns.shape[1], STATES, columns.shape[2]))
    _whiten(np.ascontiguousarray(columns), gains, weights, decays(seconds), state, out)
    return out


def variance_of_changes(
    noise: np.ndarray, variance_scale: np.ndarray, activity: np.ndarray, seconds: float
) -> np.ndarray:
    """The variance of y[k] - y[k-1], with arguments as for `whitening_gains`."""
    _, fast, slow = 2 * (1 - decays(seconds))
    steady = noise @ [6 / seconds**2, 0, fast, slow, 0]
    white = 2 * noise[:, WHITE] / seconds * variance_scale
    return np.asarray(steady + white + np.outer(activity, (fast + slow) * noise[:, ACTIVE]))


def fit_noise(
    residuals: np.ndarray, activity: np.ndarray, seconds: float, start: np.ndarray
) -> np.ndarray:
    """The noise table that gives residuals their variance, over each span and at each activity.

    The variance of a mean over some blocks is linear in the table's parts. They are fitted by
    multiplicative updates, which keep them positive and weigh each variance's relative error.

    Args:
        residuals: (blocks, balances), with NaN for gaps and between logs.
        activity: Of each block.
        seconds: The length of a block.
        start: A table, whose rows stand for the balances that have too few residuals.
    """
    parts, sums, counts = [], [], []
    for span in (span for span in _SPANS if span <= len(residuals)):
        means = sliding_window_view(residuals, span, axis=0).mean(axis=2)
        activities = sliding_window_view(activity, span).mean(axis=1)
        classes = np.digitize(activities, _ACTIVITY_EDGES)
        for own in (classes == index for index in np.unique(classes)):
            parts.append(_variance_of_means(span, activities[own].mean(), seconds))
            sums.append(np.nansum(means[own] ** 2, axis=0) / span)
            counts.append(np.sum(~np.isnan(means[own]), axis=0) / span)  # as if independent

    noise = start.copy()
    for axis in np.flatnonzero(np.sum(~np.isnan(residuals), axis=0) >= _SPANS[-1]):
        count = np.array(counts)[:, axis]
        seen = np.array(sums)[:, axis] / np.maximum(count, 1e-9) + 1e-6 * start[axis, WHITE]
        noise[axis] = _fit_parts(np.array(parts), seen, np.sqrt(count))
    return noise


def _fit_parts(parts: np.ndarray, seen: np.ndarray, trust: np.ndarray) -> np.ndarray:
    variances = seen.max() / parts.max(axis=0) / NOISE_PARTS
    for _ in range(_FIT_ROUNDS):
        expected = parts @ variances
        variances *= (trust * seen / expected**2) @ parts / ((trust / expected) @ parts)
    return np.asarray(variances)


def _variance_of_means(span: int, activity: float, seconds: float) -> list[float]:
    """What a unit of each part adds to the variance of a mean over `span` blocks."""
    lags = np.abs(np.subtract.outer(np.arange(span), np.arange(span)))
    _, fast, slow = (float(np.mean(decay**lags)) for decay in decays(seconds))
    duration = span * seconds
    return [2 / duration**2, 1 / duration, fast, slow, (fast + slow) * max(activity, 1e-9)]
