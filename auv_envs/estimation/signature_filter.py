"""The momentum regression solved row by row, in constant memory, for use inside an environment.

With h the regressors of the hull's errors θ, and g the signatures of the faults f, each balance is

    y = hᵀθ + gᵀf + noise of variance R

A Kalman filter learns θ as if the blades were sound:

    S = R + hᵀ P h,    K = P h / S,    P ← P - K S Kᵀ

The same filter runs on every signature as on y. For the row z = (g, y), with estimates E,

    innovation e = z - Eᵀ h,    E ← E + K eᵀ,    information ← information + e eᵀ / S

The last column of `information` is then the score d, the rest is the information matrix C, and

    log p(log | f) - log p(log | 0) = dᵀf - ½ fᵀ C f

with the hull integrated out (Willsky and Jones, 1976). An `ONSET` holds these sums for faults that
begin at its `start`. `stretch_regression` solves the same regression for a stretch of log at once.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.estimation.balance_model import BLOCK_SECONDS, FAULTS, SURGING
from auv_envs.estimation.momentum_regression import (
    BLOCK,
    UNCERTAIN,
    add_regressors,
    close_block,
    integrate_row,
    open_block,
)
from auv_envs.estimation.parameters import SPREADS
from auv_envs.vehicle.columns import V

FILTERED_AXES = SURGING + 1  # the three moments, and surge
LEARNED = UNCERTAIN.index("mass") + 1  # of the uncertain terms: those that act on these axes

_NOISE_MEMORY = 60  # blocks
_LEAST_NOISE = 0.5  # times the variance with the vehicle file's sensors
_LARGEST_CHANGE = 6.0  # times the usual one; more is a fault's onset, not noise
_CLOCK_SLACK = 0.01  # s
_NEGLIGIBLE = 1e-20

FILTER = np.dtype(
    [
        ("block", BLOCK),
        ("time", "f8"),  # of the last row
        ("has_row", "i8"),
        ("blocks", "i8"),
        # The last block, whitened: its regressors, its balances, and the part of the faults'
        # regressors that earlier blocks gave.
        ("regressors", "f8", (FILTERED_AXES, FAULTS + LEARNED)),
        ("balances", "f8", FILTERED_AXES),
        ("inherited", "f8", (FILTERED_AXES, FAULTS)),
        ("variance_scale", "f8", FILTERED_AXES),  # of its noise, against straight flight
        # Half the mean square change of a balance over one block and over two.
        ("changes", "f8", (2, FILTERED_AXES)),
        ("changes_weight", "f8"),
        ("previous", "f8", (2, FILTERED_AXES)),
        ("covariance", "f8", (LEARNED, LEARNED)),  # P
        ("cross", "f8", LEARNED),  # P h
        ("innovations", "f8", FAULTS + 1),
    ],
    align=True,
)
ONSET = np.dtype(
    [
        ("start", "f8"),
        ("blocks", "i8"),
        ("estimates", "f8", (LEARNED, FAULTS + 1)),  # E; its last column is the hull's errors
        ("before", "f8", (FILTERED_AXES, FAULTS)),  # the part of each signature before the start
        ("information", "f8", (FAULTS + 1, FAULTS + 1)),
    ],
    align=True,
)


def blank_filter(model: Record, noise: float = 4.0, noise_blocks: float = 2.0) -> Record:
    """A filter that has seen no row.

    Args:
        model: From `make_model`.
        noise: The first guess at the noise's variance, as a multiple of the vehicle file's.
        noise_blocks: How many blocks of experience that guess counts for.
    """
    state = np.zeros(1, FILTER).view(np.recarray)[0]
    state.block.throttle = 1.0
    state.changes = noise * model.noise[:FILTERED_AXES]
    state.changes_weight = noise_blocks
    state.covariance = np.diag([SPREADS[name] ** 2 for name in UNCERTAIN[:LEARNED]])
    return state


@inlined
def take_row(
    state: Record, onsets: np.ndarray, model: Record, row: np.ndarray, time: float
) -> bool:
    """Take in a log row without gaps, and return whether that completed a block."""
    block = state.block
    if block.seconds >= BLOCK_SECONDS - _CLOCK_SLACK:
        open_block(block, True)
    is_sound = integrate_row(block, model, row, time - state.time, state.has_row != 0)
    state.time = time
    state.has_row = True
    if not is_sound:
        open_block(block, False)
    if block.seconds < BLOCK_SECONDS - _CLOCK_SLACK:
        return False
    _take_block(state, onsets, model)
    return True


@kernel
def _take_block(state: Record, onsets: np.ndarray, model: Record) -> None:
    close_block(state.block, model)
    _whiten_block(state, model)
    for k in range(len(onsets)):
        _mask_signatures(onsets[k], state, model)
    for axis in range(FILTERED_AXES):
        precision = _update_covariance(state, axis)
        for k in range(len(onsets)):
            _update_onset(onsets[k], state, axis, precision)
    _track_noise(state, model)
    state.blocks += 1


@inlined
def _whiten_block(state: Record, model: Record) -> None:
    """z[k] = √T × (the block's row) + whitening × z[k-1]."""
    block = state.block
    root = math.sqrt(block.seconds)
    for axis in range(FILTERED_AXES):
        kept = model.whitening[axis] if block.follows else 0.0
        for column in range(FAULTS + LEARNED):
            state.regressors[axis, column] *= kept
        for fault in range(FAULTS):
            state.inherited[axis, fault] = state.regressors[axis, fault]
        state.balances[axis] = kept * state.balances[axis] + block.balances[axis] / root
        state.variance_scale[axis] = 1 + model.noise_in_sideslip[axis] * block.means[V] ** 2
    add_regressors(block, model, state.regressors, root)


@inlined
def _mask_signatures(onset: Record, state: Record, model: Record) -> None:
    """Keep track of the part of each whitened signature that precedes the onset."""
    share_after = min(max((state.time - onset.start) / state.block.seconds, 0.0), 1.0)
    if share_after > 1e-6:
        onset.blocks += 1
    for axis in range(FILTERED_AXES):
        kept = model.whitening[axis] if state.block.follows else 0.0
        for fault in range(FAULTS):
            own = state.regressors[axis, fault] - state.inherited[axis, fault]
            earlier = kept * onset.before[axis, fault]
            if abs(earlier) < _NEGLIGIBLE:  # left to fade, it would become a slow, denormal number
                earlier = 0.0
            onset.before[axis, fault] = earlier + (1 - share_after) * own


@inlined
def noise_variance(state: Record, axis: int) -> float:
    """R. A slowly sampled log has noise that neighbouring blocks share, which averages out less."""
    near, far = state.changes[0, axis], state.changes[1, axis]
    return state.variance_scale[axis] * max(far, 3 * far - 2 * near)


@inlined
def _update_covariance(state: Record, axis: int) -> float:
    """Set `state.cross` to P h, update P, and return 1 / S."""
    covariance, cross = state.covariance, state.cross
    for j in range(LEARNED):
        cross[j] = 0.0
    for i in range(LEARNED):
        regressor = state.regressors[axis, FAULTS + i]
        if regressor != 0:  # most act on one axis
            for j in range(LEARNED):
                cross[j] += regressor * covariance[i, j]
    variance = noise_variance(state, axis)
    for i in range(LEARNED):
        variance += state.regressors[axis, FAULTS + i] * cross[i]
    precision = 1 / variance
    for i in range(LEARNED):
        gain = cross[i] * precision
        for j in range(LEARNED):
            covariance[i, j] -= gain * cross[j]
    return precision


@inlined
def _update_onset(onset: Record, state: Record, axis: int, precision: float) -> None:
    innovations = state.innovations
    for j in range(FAULTS):
        innovations[j] = state.regressors[axis, j] - onset.before[axis, j]
    innovations[FAULTS] = state.balances[axis]
    for i in range(LEARNED):
        regressor = state.regressors[axis, FAULTS + i]
        if regressor != 0:
            for j in range(FAULTS + 1):
                innovations[j] -= regressor * onset.estimates[i, j]
    for i in range(LEARNED):
        gain = state.cross[i] * precision
        for j in range(FAULTS + 1):
            onset.estimates[i, j] += gain * innovations[j]
    if onset.blocks > 0:
        for i in range(FAULTS + 1):
            weighted = innovations[i] * precision
            for j in range(FAULTS + 1):
                onset.information[i, j] += weighted * innovations[j]


@inlined
def _track_noise(state: Record, model: Record) -> None:
    """Learn the noise from block-to-block changes, in which a steady fault cancels."""
    state.changes_weight = min(state.changes_weight + 1, _NOISE_MEMORY)
    previous = state.previous
    for axis in range(FILTERED_AXES):
        balance = state.balances[axis]
        for lag in range(min(state.blocks, 2)):
            usual = state.changes[lag, axis]
            seen = (balance - previous[lag, axis]) ** 2 / 2 / state.variance_scale[axis]
            usual += (min(seen, _LARGEST_CHANGE * usual) - usual) / state.changes_weight
            state.changes[lag, axis] = max(usual, _LEAST_NOISE * model.noise[axis])
        previous[1, axis] = previous[0, axis]
        previous[0, axis] = balance
