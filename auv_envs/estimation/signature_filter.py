"""Running evidence on the blades, from measurements alone and in constant memory.

A Kalman filter learns the hull's uncertain terms as if the blades were sound. The same filter
runs on each fault's signature, so the inner products of the filtered signatures and balances give
the likelihood of any fault with the hull integrated out (Willsky and Jones, 1976). A window holds
those products for faults that begin at its own start.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.estimation.momentum_regression import (
    AXES,
    BALANCE,
    BLOCK,
    FAULTS,
    FIRST_BIAS,
    FIRST_FAULT,
    SPREAD,
    add_row,
)

UNUSED = ("depth", "yaw")  # of the log's columns
NOISE_MEMORY = 60  # blocks
_NOISE_FLOOR, _FIRST_NOISE = 0.5, 4.0  # times the variance with the stated sensors

EVIDENCE = np.dtype(
    [
        ("block", BLOCK),
        ("blocks", "i8"),
        # Half the mean square change of a balance over one block and over two.
        ("changes", "f8", (2, AXES)),
        ("changes_weight", "f8"),
        ("previous", "f8", (2, AXES)),
        ("learned", "u8"),  # how many columns the filter learns: the hull's, or the faults' too
        ("prior", "f8", BALANCE),  # their standard deviations
        ("covariance", "f8", (BALANCE, BALANCE)),
        ("gain", "f8", BALANCE),
        ("innovations", "f8", FAULTS + 1),
    ],
    align=True,
)
WINDOW = np.dtype(
    [
        ("start", "f8"),
        ("blocks", "i8"),
        # What the filter makes of each signature; its last column is the estimate of the hull.
        ("estimates", "f8", (BALANCE, FAULTS + 1)),
        ("before", "f8", (AXES, FAULTS)),  # the part of each signature that precedes the start
        ("products", "f8", (FAULTS + 1, FAULTS + 1)),
    ],
    align=True,
)


def blank_evidence(model: Record, with_biases: bool = False) -> Record:
    evidence = np.zeros(1, EVIDENCE).view(np.recarray)[0]
    evidence.block.seconds = -1
    evidence.changes, evidence.changes_weight = _FIRST_NOISE * model.noise, 2
    evidence.learned, evidence.prior[:FIRST_FAULT] = FIRST_BIAS, SPREAD
    if with_biases:
        evidence.block.with_biases, evidence.learned = 1, FIRST_FAULT
        evidence.prior[FIRST_BIAS:FIRST_FAULT] = 1
    evidence.covariance = np.diag(evidence.prior**2)
    return evidence


@inlined
def _track_noise(evidence: Record, model: Record) -> None:
    """From block-to-block changes, in which a steady fault cancels; a sudden one is capped."""
    evidence.changes_weight = min(evidence.changes_weight + 1, NOISE_MEMORY)
    block, previous = evidence.block, evidence.previous
    for axis in range(AXES):
        balance = block.regression[axis, BALANCE]
        for lag in range(min(evidence.blocks, 2)):
            usual = evidence.changes[lag, axis]
            seen = min(
                (balance - previous[lag, axis]) ** 2 / 2 / block.variance_scale[axis], 6 * usual
            )
            usual += (seen - usual) / evidence.changes_weight
            evidence.changes[lag, axis] = max(usual, _NOISE_FLOOR * model.noise[axis])
        previous[1, axis], previous[0, axis] = previous[0, axis], balance


@inlined
def _noise(evidence: Record, axis: int) -> float:
    """A slowly sampled log has noise that neighbouring blocks share, and that averages out less."""
    near, far = evidence.changes[0, axis], evidence.changes[1, axis]
    return evidence.block.variance_scale[axis] * max(far, 3 * far - 2 * near)


@inlined
def _subtract_before(window: Record, block: Record, model: Record, share: float) -> None:
    for axis in range(AXES):
        for j in range(FAULTS):
            own = block.regression[axis, FIRST_FAULT + j] - block.carried[axis, j]
            kept = window.before[axis, j] * model.carry[axis] * block.follows
            # Left to fade, it would become a denormal number, which is slow.
            window.before[axis, j] = kept * (abs(kept) > 1e-20) + (1 - share) * own


@inlined
def _update_window(window: Record, evidence: Record, axis: int, weight: float) -> None:
    row, new = evidence.block.regression, evidence.innovations
    for j in range(FAULTS):
        new[j] = row[axis, FIRST_FAULT + j] - window.before[axis, j]
    new[FAULTS] = row[axis, BALANCE]
    for i in range(evidence.learned):
        term = row[axis, i]
        if term:
            for j in range(FAULTS + 1):
                new[j] -= term * window.estimates[i, j]
    for i in range(evidence.learned):
        share = evidence.gain[i] * weight
        for j in range(FAULTS + 1):
            window.estimates[i, j] += share * new[j]
    if window.blocks:
        for i in range(FAULTS + 1):
            share = new[i] * weight
            for j in range(FAULTS + 1):
                window.products[i, j] += share * new[j]


@inlined
def take_row(
    evidence: Record, windows: np.ndarray, model: Record, row: np.ndarray, time: float
) -> bool:
    """Take in a complete log row, and return whether the windows changed."""
    block = evidence.block
    if not add_row(block, model, row, time):
        return False
    _weigh_block(evidence, windows, model)
    return True


@kernel
def _weigh_block(evidence: Record, windows: np.ndarray, model: Record) -> None:
    block, covariance, gain = evidence.block, evidence.covariance, evidence.gain
    for k in range(len(windows)):
        share = min(max((block.time - windows[k].start) / block.seconds, 0.0), 1.0)
        windows[k].blocks += share > 1e-6
        _subtract_before(windows[k], block, model, share)
    for axis in range(AXES):
        variance = _noise(evidence, axis)
        for j in range(evidence.learned):
            gain[j] = 0.0
        for i in range(evidence.learned):
            term = block.regression[axis, i]
            if term:  # most act on one axis
                for j in range(evidence.learned):
                    gain[j] += term * covariance[i, j]
        for i in range(evidence.learned):
            variance += block.regression[axis, i] * gain[i]
        weight = 1 / variance
        for i in range(evidence.learned):
            share = gain[i] * weight
            for j in range(evidence.learned):
                covariance[i, j] -= share * gain[j]
        for k in range(len(windows)):
            _update_window(windows[k], evidence, axis, weight)
    _track_noise(evidence, model)
    evidence.blocks += 1


@inlined
def is_complete(row: np.ndarray) -> bool:
    total = 0.0
    for i in range(len(row)):
        total += row[i]
    return math.isfinite(total)


@kernel
def take_log(
    evidence: Record, windows: np.ndarray, model: Record, rows: np.ndarray, dt: float
) -> None:
    for step in range(len(rows)):
        if is_complete(rows[step]):
            take_row(evidence, windows, model, rows[step], step * dt)
