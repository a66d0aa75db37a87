"""Intervals and tests. Their unit is the dive, the episode or the seed, never the sample."""

import numpy as np

LEVEL = 0.05
_Z_95 = 1.959964  # the normal quantile of a two-sided 95% interval
_SIGN_FLIPS = 10_000
_FLIPS_AT_ONCE = 500
_CALIBRATION_BINS = 10


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a mean p of n independent values in 0 to 1 (Wilson, 1927).

    It is (p + z²/2n ± z √(p(1 − p)/n + z²/4n²)) / (1 + z²/n).
    """
    correction = _Z_95**2 / count
    centre = (share + correction / 2) / (1 + correction)
    variance = share * (1 - share) / count + correction / (4 * count)
    half_width = _Z_95 * np.sqrt(variance) / (1 + correction)
    return float(max(centre - half_width, 0)), float(min(centre + half_width, 1))


def mean_interval(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean over the first axis and Student's 95% interval, which is NaN for one value."""
    from scipy.special import stdtrit

    mean, count = values.mean(axis=0), len(values)
    half = np.nan
    if count > 1:
        half = stdtrit(count - 1, 1 - LEVEL / 2) * values.std(axis=0, ddof=1) / np.sqrt(count)
    return mean, mean - half, mean + half


def paired_p_values(scores: np.ndarray) -> np.ndarray:
    """For scores (models, dives): each pair's two-sided p-value by random sign flips."""
    generator, observed = np.random.default_rng(0), scores.sum(axis=1)
    observed_gaps = np.abs(observed[:, None] - observed)
    as_large = np.zeros(observed_gaps.shape)
    for _ in range(_SIGN_FLIPS // _FLIPS_AT_ONCE):
        totals = generator.choice([-1.0, 1.0], (_FLIPS_AT_ONCE, scores.shape[1])) @ scores.T
        gaps_by_chance = np.abs(totals[:, :, None] - totals[:, None, :])
        as_large += (gaps_by_chance >= observed_gaps - 1e-9).sum(axis=0)
    return (as_large + 1) / (_SIGN_FLIPS + 1)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error, Σ_b (n_b / n) |mean confidence − accuracy| over bins b."""
    bins = (_CALIBRATION_BINS * confidence).astype(int).clip(max=_CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
