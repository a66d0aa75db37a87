"""How high a healthy score gets in much more time than was observed: peaks over a threshold."""

import math
from collections.abc import Sequence

import numpy as np

_TAIL_SHARE = 0.3  # at most this share of the blocks belongs to the tail
_TAIL_BLOCKS = 120  # with more data the threshold rises, and the tail keeps this many blocks
_TAIL_PER_ALARM = 5  # but it always holds this many for each false alarm allowed
_FEWEST_BLOCKS = 40  # little data is cut into shorter blocks
_SHAPES = np.linspace(1e-6, 0.6, 25)[:, None]
_SHAPE_SPREAD = 0.12  # of the half-normal prior
_SCALES = np.geomspace(1 / 30, 10, 80)  # times the median excess
_BAD_STRETCHES = 2.0  # expected among the peaks
_MOST_BAD_SHARE = 0.05
_BAD_RANGE = 1e4  # a bad stretch may exceed the median excess by any factor up to this


def healthy_peaks(
    scores: Sequence[np.ndarray], block: int, allowed: float
) -> tuple[float, np.ndarray]:
    """A high threshold, and the peak of each separate excursion above it.

    Args:
        scores: One series a log, without NaN.
        block: Steps in a block. Neighbouring blocks above the threshold are one excursion.
        allowed: How many false alarms the budget allows in all these steps.
    """
    steps = sum(len(series) for series in scores)
    block = max(min(block, steps // _FEWEST_BLOCKS), 1)
    maxima = []
    for series in scores:
        if len(series):
            maxima.append(np.maximum.reduceat(series, np.arange(0, len(series), block)))
    pooled = np.concatenate(maxima)
    tail_share = min(max(_TAIL_BLOCKS, _TAIL_PER_ALARM * allowed) / len(pooled), _TAIL_SHARE)
    threshold = float(np.quantile(pooled, 1 - tail_share, method="lower"))
    peaks = []
    for series in maxima:
        starts = np.flatnonzero(np.diff(series > threshold, prepend=False) & (series > threshold))
        if len(starts):
            peaks.append(np.maximum.reduceat(series, starts))
    return threshold, np.concatenate(peaks, dtype=np.float64) if peaks else np.empty(0)


def return_level(threshold: float, peaks: np.ndarray, allowed: float) -> float:
    """The level that `allowed` of as many new peaks are expected to exceed.

    The excess x of a peak over the threshold has the generalised Pareto distribution,

        P(X > x) = (1 + ξ x / σ)^(−1/ξ).

    The shape ξ is at least 0, so the tail is never taken to be lighter than an exponential one,
    and log σ has a flat prior. A few peaks may instead come from stretches that were not healthy,
    with a density that is flat in log x; so a fault in the training logs barely moves the level.
    P(X > x) is averaged over the posterior of ξ and σ, which raises the level when peaks are few.
    """
    if allowed >= len(peaks):
        return threshold
    unit = float(np.median(peaks - threshold))
    excess = (peaks - threshold) / unit
    bad_share = min(_BAD_STRETCHES / len(peaks), _MOST_BAD_SHARE)
    log_posterior = -0.5 * (_SHAPES / _SHAPE_SPREAD) ** 2 + np.zeros(len(_SCALES))
    for x in excess:
        healthy = _survival(x) / (_SCALES + _SHAPES * x)
        bad = 1 / ((1 + x) * math.log(_BAD_RANGE))
        log_posterior += np.log((1 - bad_share) * healthy + bad_share * bad)
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    levels = np.geomspace(1e-3, _BAD_RANGE, 200)
    log_expected = [math.log(len(peaks) * np.sum(posterior * _survival(x))) for x in levels]
    level = np.interp(-math.log(allowed), np.negative(log_expected), levels)
    return threshold + unit * float(level)


def _survival(excess: float) -> np.ndarray:
    """P(X > excess) for each shape and scale."""
    return np.exp(-np.log1p(_SHAPES * excess / _SCALES) / _SHAPES)
