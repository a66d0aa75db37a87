"""Features of how the series change and answer each other, which hold wherever a log starts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from classifiers.interval_ridge.intervals import mean_of_known
from classifiers.interval_ridge.series import Series

_CHANGE_QUANTILES = np.array([0.25, 0.5, 0.75, 0.95])
SIZE_FEATURES = len(_CHANGE_QUANTILES)  # of each series
RESIDUAL_FEATURES = 3
_MOST_CHANGE = 3.0  # times a series' mean change, so that a spike cannot rule a correlation
_BLOCKS = 150  # in a window, or else a block is one row
_PAST_BLOCKS = 2
_MOST_SCORE = 50.0  # standard deviations; far beyond, the ridge below would be lost in rounding
_RIDGE = 0.02  # on the regression of healthy dives, whose inputs are z-scores
_WINDOW_RIDGE = 0.05  # on the regression within one window


def change_features(series: Series, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features of the changes from one row to the next, where both rows were observed.

    Returns:
        The quantiles of their sizes as (dives, series, quantiles), and their correlations as
        (dives, series, series): in the same row, and with the second series a row earlier.
    """
    changes = np.diff(series.observed, append=np.float32(np.nan))
    sizes = np.abs(changes)
    counts = (sizes >= 0).sum(axis=2, keepdims=True)
    ranks = (_CHANGE_QUANTILES * (counts - 1).clip(0)).round().astype(int)
    quantiles = np.take_along_axis(np.sort(sizes), ranks, axis=2)  # NaN is sorted last

    most = _MOST_CHANGE * mean_of_known(sizes)[..., None]
    is_known = ~np.isnan(changes)
    changes = np.where(is_known, np.minimum(np.maximum(changes, -most), most), 0)
    np.subtract(changes, changes.sum(axis=2, keepdims=True) / counts, out=changes, where=is_known)
    changes /= np.sqrt(np.einsum("dsr,dsr->ds", changes, changes)[..., None] / counts)
    known = is_known.astype(np.float32)
    together = _products(changes, changes) / _products(known, known)
    lagged = _products(changes[..., 1:], changes[..., :-1])
    lagged /= _products(known[..., 1:], known[..., :-1])
    return np.log(quantiles + floor), together, lagged


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each dive, the sum over rows of every series of `first` times every one of `second`."""
    return first @ second.swapaxes(1, 2)


@dataclass(frozen=True, eq=False)
class Responses:
    """How each series of a healthy dive follows from the others and from the recent past.

    Rows are averaged in blocks. With z the z-scores of a block and of the two before it, and C
    their covariance over healthy dives, row i of (C + λI)⁻¹ z is the error of a ridge regression of
    series i on all the rest. A fault shows in the mean and spread of these residuals, and in their
    slopes on the series: a weak fin leaves a residual that grows with its angle.

    Args:
        block: The rows in a block, as an array of one.
        mean: Of each series over the healthy dives.
        scale: Its standard deviation.
        weights: From z to the residuals, which have unit variance on the healthy dives.
    """

    block: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, healthy: list[Series], window: int) -> Self:
        """From batches of one dive each, for windows of about so many rows."""
        block = max(window // _BLOCKS, 1)
        rows = np.hstack([(dive.bridged + dive.level)[0] for dive in healthy])
        counts = (~np.isnan(rows)).sum(axis=1, keepdims=True).clip(1)
        mean = np.nansum(rows, axis=1, keepdims=True) / counts
        scale = np.sqrt(np.nansum((rows - mean) ** 2, axis=1, keepdims=True) / counts)
        scale[scale <= 1e-9 * (1 + np.abs(mean))] = np.inf
        unweighted = cls(np.array([block]), mean, scale, np.empty(0))
        # Each dive is centred. Otherwise the regression would learn the trims of these very dives,
        # whose residuals would then be smaller than those of any new healthy one.
        dives = [unweighted._with_past(dive)[0] for dive in healthy]
        scores = np.hstack([z - z.mean(axis=1, keepdims=True) for z in dives], dtype=np.float64)
        covariance = scores @ scores.T / scores.shape[1]
        weights = np.linalg.inv(covariance + _RIDGE * np.eye(len(scores)))[: len(rows)]
        spreads = np.sqrt(np.einsum("ij,ij->i", weights @ covariance, weights))
        weights /= spreads.clip(1e-3)[:, None]
        return cls(unweighted.block, mean, scale, weights.astype(np.float32))

    def _with_past(self, series: Series) -> np.ndarray:
        """The z of every block, as (dives, 3 × series, blocks). An empty series is 0."""
        dives, count, steps = series.bridged.shape
        block = min(int(self.block[0]), steps)
        blocks = series.bridged[..., steps % block :]
        if block > 1:
            blocks = blocks.reshape(dives, count, -1, block) @ np.full(block, 1 / block, np.float32)
        scores = blocks + (series.level - self.mean).astype(np.float32)
        scores /= self.scale.astype(np.float32)
        scores.clip(-_MOST_SCORE, _MOST_SCORE, out=scores)
        scores[np.isnan(series.level[..., 0])] = 0
        if scores.shape[2] <= _PAST_BLOCKS:
            scores = scores.repeat(_PAST_BLOCKS + 1, axis=2)
        end = scores.shape[2]
        past = [scores[..., _PAST_BLOCKS - lag : end - lag] for lag in range(_PAST_BLOCKS + 1)]
        return np.concatenate(past, axis=1)

    def features(self, series: Series) -> tuple[np.ndarray, np.ndarray]:
        """Features of the residuals. They are NaN for a dive with an empty series.

        Returns:
            Their mean, spread and intercept as (dives, series, 3), and their slopes on the block
            before as (dives, series of the residual, series).
        """
        count = len(self.weights)
        scores = self._with_past(series)
        blocks = scores.shape[2]
        residuals = self.weights @ scores
        before = scores[:, count : 2 * count]
        mean = residuals.mean(axis=2, keepdims=True)
        residuals -= mean
        spread = np.sqrt(np.einsum("dsb,dsb->ds", residuals, residuals)[..., None] / blocks)

        level = before.mean(axis=2, keepdims=True)
        before = before - level
        covariance = _products(before, before).astype(np.float64) / blocks
        covariance += _WINDOW_RIDGE * np.eye(count)
        slopes = np.linalg.solve(covariance, _products(before, residuals) / blocks).swapaxes(1, 2)
        own = np.concatenate([mean, np.log(spread + 1e-3), mean - slopes @ level], axis=2)
        is_incomplete = (np.isnan(series.level) & np.isfinite(self.scale)).any(axis=(1, 2))
        own[is_incomplete] = slopes[is_incomplete] = np.nan
        return own, slopes
