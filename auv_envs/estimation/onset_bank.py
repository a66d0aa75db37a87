"""Running odds that a blade fault has begun, over a fixed number of candidate onsets.

Recent onsets are tried densely and older ones sparsely: each tier of windows restarts its oldest
one at its own period. Window 0 never begins, and carries the hull for the others to start from.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.estimation.bayes_factors import BLADE, COMPONENTS, KIND, weigh_single
from auv_envs.estimation.momentum_regression import (
    AXES,
    BALANCE,
    BLOCK_SECONDS,
    FAULTS,
    FIRST_BIAS,
    FIRST_FAULT,
)
from auv_envs.estimation.signature_filter import is_complete, take_row

# Per tier: its period in blocks, and how far into the next block its windows start.
_PERIODS, _DELAYS, _PER_TIER = (1, 1, 1, 6, 36, 216), (0.0, 1 / 3, 2 / 3, 0.0, 0.0, 0.0), 6
WINDOWS = 1 + len(_PERIODS) * _PER_TIER
_HULL_SECONDS = 300.0  # in which the filter forgets the hull, so that it never grows too sure
_LOG_HAZARD = math.log(BLOCK_SECONDS / 3600 / 100)  # of each fault, per block
_SHOWS = 7.0  # log odds
_NEVER = -1e30


@inlined
def _restart(window: Record, hull: Record, start: float) -> None:
    window.start, window.blocks = start, 0
    for j in range(FAULTS + 1):
        for i in range(BALANCE):
            window.estimates[i, j] = hull.estimates[i, j]
        for i in range(FAULTS + 1):
            window.products[i, j] = 0.0
    for axis, fault in np.ndindex(AXES, FAULTS):
        window.before[axis, fault] = hull.before[axis, fault]


@inlined
def _kept(term: int) -> float:
    """A sensor's bias is never forgotten: learned anew, it would soak up a small offset."""
    return 1.0 if FIRST_BIAS <= term < FIRST_FAULT else 1 - BLOCK_SECONDS / _HULL_SECONDS


@inlined
def _forget(evidence: Record, windows: np.ndarray) -> None:
    for i in range(evidence.learned):
        kept = _kept(i)
        for j in range(evidence.learned):
            evidence.covariance[i, j] *= kept * _kept(j)
        evidence.covariance[i, i] += (1 - kept * kept) * evidence.prior[i] ** 2
        for k in range(WINDOWS):
            for j in range(FAULTS + 1):
                windows[k].estimates[i, j] *= kept


@kernel
def _weigh_windows(windows: np.ndarray, reported: np.ndarray, odds: np.ndarray) -> bool:
    shows = False
    for k in range(WINDOWS):
        for blade, kind in np.ndindex(odds.shape[1:]):
            odds[k, blade, kind] = _NEVER
        prior = _LOG_HAZARD + math.log(_PERIODS[max(k - 1, 0) // _PER_TIER])
        for i in range(COMPONENTS * (windows[k].blocks > 0)):
            if not reported[BLADE[i]]:
                own = prior + weigh_single(windows[k].products, i)[0]
                odds[k, BLADE[i], KIND[i]] = np.logaddexp(odds[k, BLADE[i], KIND[i]], own)
                shows |= own > _SHOWS
    return shows


@kernel
def follow(
    evidence: Record,
    windows: np.ndarray,
    model: Record,
    reported: np.ndarray,
    odds: np.ndarray,
    times: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, bool]:
    """Take rows until a fault shows in `odds` (window, blade, kind); say how many, and if so."""
    for step in range(len(rows)):
        if is_complete(rows[step]) and take_row(evidence, windows, model, rows[step], times[step]):
            if _weigh_windows(windows, reported, odds):
                return step + 1, True  # while a fault waits for its name, its windows stay
            _forget(evidence, windows)
            for tier in range(len(_PERIODS)):
                turn, late = divmod(evidence.blocks - 1, _PERIODS[tier])
                if not late:
                    oldest = 1 + tier * _PER_TIER + turn % _PER_TIER
                    start = times[step] + _DELAYS[tier] * BLOCK_SECONDS
                    _restart(windows[oldest], windows[0], start)
    return len(rows), False
