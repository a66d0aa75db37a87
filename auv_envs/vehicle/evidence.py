"""Running evidence on the blades, from measurements alone and in constant memory.

A Kalman filter learns the hull's uncertain terms as if the blades were sound. The same filter
runs on each fault's signature, so the inner products of the filtered signatures and balances give
the likelihood of any fault with the hull integrated out (Willsky and Jones, 1976). A window holds
those products for faults that begin at its own start.
"""

import math

import numpy as np

from auv_envs.vehicle.balances import (
    AXES,
    BALANCE,
    BLOCK,
    FAULTS,
    FIRST_FAULT,
    SPREAD,
    SURGE,
    add_row,
)
from auv_envs.vehicle.jit import Record, inlined, kernel

NOISE_MEMORY = 60  # blocks
_NOISE_FLOOR, _FIRST_NOISE = 0.5, 4.0  # times the variance with the stated sensors
_SURGE_SECONDS = 5.0

EVIDENCE = np.dtype(
    [
        ("block", BLOCK),
        ("blocks", "i8"),
        ("noise", "f8", AXES),  # estimated variance of a block's balance
        ("noise_weight", "f8"),
        ("previous", "f8", AXES),
        ("surge", "f8"),  # unexplained forward force over the thrust, smoothed
        ("surge_peak", "f8"),
        ("surge_total", "f8"),
        ("learned", "i8"),  # how many columns the filter learns: the hull's, or the faults' too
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
        ("products", "f8", (FAULTS + 1, FAULTS + 1)),
    ],
    align=True,
)


def blank_evidence(model: Record) -> Record:
    evidence = np.zeros(1, EVIDENCE).view(np.recarray)[0]
    evidence.block.seconds = -1
    evidence.noise, evidence.noise_weight = _FIRST_NOISE * model.noise, 2
    evidence.learned = FIRST_FAULT
    evidence.covariance[:FIRST_FAULT, :FIRST_FAULT] = np.diag(SPREAD**2)
    return evidence


@inlined
def _track_noise(evidence: Record, model: Record) -> None:
    """From block-to-block changes, in which a steady fault cancels; a sudden one is capped."""
    evidence.noise_weight = min(evidence.noise_weight + 1, NOISE_MEMORY)
    for axis in range(AXES):
        balance, noise = evidence.block.regression[axis, BALANCE], evidence.noise[axis]
        if evidence.blocks:
            seen = min((balance - evidence.previous[axis]) ** 2 / 2, 6 * noise)
            noise += (seen - noise) / evidence.noise_weight
        evidence.noise[axis] = max(noise, _NOISE_FLOOR * model.noise[axis])
        evidence.previous[axis] = balance


@inlined
def _update_window(window: Record, evidence: Record, axis: int, weight: float, begun: bool) -> None:
    row, new = evidence.block.regression, evidence.innovations
    for j in range(FAULTS + 1):
        new[j] = row[axis, FIRST_FAULT + j] * (begun or j == FAULTS)
    for i in range(evidence.learned):
        for j in range(FAULTS + 1):
            new[j] -= row[axis, i] * window.estimates[i, j]
    for i in range(evidence.learned):
        share = evidence.gain[i] * weight
        for j in range(FAULTS + 1):
            window.estimates[i, j] += share * new[j]
    if begun:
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
    push = block.balances[SURGE] / model.vehicle.Xprop
    evidence.surge += (push - evidence.surge * block.seconds) / _SURGE_SECONDS
    evidence.surge_peak = max(evidence.surge_peak, abs(evidence.surge))
    evidence.surge_total += push
    for axis in range(AXES):
        variance = evidence.noise[axis]
        for j in range(evidence.learned):
            gain[j] = 0.0
        for i in range(evidence.learned):
            for j in range(evidence.learned):
                gain[j] += block.regression[axis, i] * covariance[i, j]
        for i in range(evidence.learned):
            variance += block.regression[axis, i] * gain[i]
        weight = 1 / variance
        for i in range(evidence.learned):
            for j in range(evidence.learned):
                covariance[i, j] -= gain[i] * gain[j] * weight
        for k in range(len(windows)):
            begun = block.time - block.seconds / 2 > windows[k].start
            _update_window(windows[k], evidence, axis, weight, begun)
            windows[k].blocks += begun and axis == 0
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
