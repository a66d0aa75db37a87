"""Forward selection of groups of regressors by their error on held-out folds."""

import numpy as np

from classifiers.anomaly.signals import TAPS

RIDGE = 1e-4  # per sample, on regressors of unit spread
_LEAST_GAIN = 0.03  # a group must lower the logarithm of the held-out error by this much
_MOST_GROUPS = 11
LEAST_VARIANCE = 4e-4  # of a residual, as a share of its target's; no fit is trusted further


def fold_grams(columns: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each fold's weighted products of the (columns, samples). `folds` are in rising order."""
    weighted = columns * np.sqrt(weights, dtype=columns.dtype)
    parts = np.split(weighted, np.flatnonzero(np.diff(folds)) + 1, axis=1)
    return np.array([part @ part.T for part in parts], np.float64)


def select(grams: np.ndarray, given: list[int], handicaps: np.ndarray) -> tuple[list[int], float]:
    """Add groups of `TAPS` columns, the best first, while they lower the held-out error.

    Adding a group sweeps it out of the products, which then belong to the residuals of all the
    other columns; so each candidate costs one small solve.

    Args:
        grams: From `fold_grams`. The groups come first, then a column of ones and the target.
        given: The groups to begin with.
        handicaps: For each group, what is taken off its gain. Infinity bars it.

    Returns:
        The groups that were added, and the share of the error that they took away.
    """
    counts = grams[:, -2, -2]
    held_out = grams.copy()
    fitted = grams.sum(axis=0) - grams
    fitted += RIDGE * counts.sum() * np.eye(grams.shape[1])
    blocks = np.arange(len(handicaps) * TAPS).reshape(-1, TAPS)
    for columns in (np.array([grams.shape[1] - 2]), *blocks[given]):
        _sweep(fitted, held_out, columns)
    floor = LEAST_VARIANCE * counts[:, None] + 1e-12
    first_error = held_out[:, -1, -1] + floor[:, 0]
    handicaps = handicaps.copy()
    handicaps[given] = np.inf
    chosen: list[int] = []
    while len(chosen) < _MOST_GROUPS and np.isfinite(handicaps).any():
        candidates = np.flatnonzero(np.isfinite(handicaps))
        errors = _errors_with(fitted, held_out, blocks[candidates])
        by_fold = np.log((held_out[:, -1:, -1] + floor) / (errors.clip(0) + floor))
        # Without its best fold, so that one lucky stretch cannot bring a group in.
        gains = np.sort(by_fold, axis=0)[:-1].mean(axis=0) - handicaps[candidates]
        if not gains.max() >= _LEAST_GAIN:
            break
        best = int(candidates[gains.argmax()])
        chosen.append(best)
        handicaps[best] = np.inf
        _sweep(fitted, held_out, blocks[best])
    remaining = (held_out[:, -1, -1] + floor[:, 0]) / first_error
    return chosen, 1 - float(np.median(remaining))


def _errors_with(fitted: np.ndarray, held_out: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """(folds, candidates): the held-out squared error if each block of columns were added."""
    within = (slice(None), blocks[:, :, None], blocks[:, None, :])
    weights = np.linalg.solve(fitted[within], fitted[:, blocks, -1:])
    slope = held_out[within] @ weights - 2 * held_out[:, blocks, -1:]
    return held_out[:, -1:, -1] + (weights * slope).sum(axis=(2, 3))


def _sweep(fitted: np.ndarray, held_out: np.ndarray, columns: np.ndarray) -> None:
    """Replace every column by its residual from a regression on `columns`, in each fold."""
    weights = np.linalg.solve(fitted[:, columns[:, None], columns], fitted[:, columns])
    fitted -= fitted[:, :, columns] @ weights
    held_out -= held_out[:, :, columns] @ weights
    held_out -= weights.transpose(0, 2, 1) @ held_out[:, columns]
