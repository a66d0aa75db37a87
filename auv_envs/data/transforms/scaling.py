"""Z-scores from training statistics."""

from dataclasses import dataclass

import numpy as np

LIMIT = 10.0  # standard deviations, for scores that must stay bounded


@dataclass(frozen=True, eq=False)
class Scaler:
    """Scales the last axis. A value that is still missing becomes the training mean."""

    mean: np.ndarray
    scale: np.ndarray

    @staticmethod
    def fit(values: np.ndarray) -> "Scaler":
        statistics = []
        for channel in values.reshape(-1, values.shape[-1]).T:
            known = channel.astype(np.float64)
            known = known[~np.isnan(known)]
            statistics.append((known.mean(), known.std()) if len(known) else (0.0, 0.0))
        mean, deviation = np.array(statistics).T.copy()
        return Scaler(mean, np.where(deviation > 1e-12 * (1 + np.abs(mean)), deviation, 1.0))

    def __call__(self, values: np.ndarray, limit: float = np.inf) -> np.ndarray:
        scores = values - self.mean.astype(values.dtype)
        scores /= self.scale.astype(values.dtype)
        scores[np.isnan(scores)] = 0
        return scores.clip(-limit, limit, out=scores).astype(np.float32, copy=False)
