"""Intervals and tests. Their unit is the dive, the episode or the seed, never the sample."""

import numpy as np

LEVEL = 0.05
_Z = 1.959964
_FLIPS = 10_000


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a mean of `count` independent values in 0 to 1."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = _Z * np.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull)
    return float(max(centre - half, 0)), float(min(centre + half, 1))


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
    shape = _FLIPS // 20, scores.shape[1]
    flipped = np.vstack([generator.choice([-1.0, 1.0], shape) @ scores.T for _ in range(20)])
    chance = np.abs(flipped[:, :, None] - flipped[:, None, :])
    as_large = chance >= np.abs(observed[:, None] - observed) - 1e-9
    return (as_large.sum(axis=0) + 1) / (_FLIPS + 1)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error: confidence against accuracy, in ten equal bins."""
    bins = (10 * confidence).astype(int).clip(max=9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
