"""Bootstrap intervals for scores of shape (seeds, episodes).

R. Agarwal, M. Schwarzer, P. S. Castro, A. Courville and M. G. Bellemare, "Deep Reinforcement
Learning at the Edge of the Statistical Precipice", NeurIPS 2021.

A replicate draws the seeds with replacement, and the episodes with replacement within each group.
All policies get the same draw of episodes, so a difference between two is paired by episode.
"""

import numpy as np

from auv_envs.evaluation.statistics import LEVEL

REPLICATES = 2000


def interquartile_mean(scores: np.ndarray) -> float:
    """The mean of the middle half of all scores."""
    return _middle_mean(np.sort(scores, axis=None), np.ones(scores.size))


def _middle_mean(ascending: np.ndarray, weights: np.ndarray) -> float:
    edges = np.append(0, np.cumsum(weights)) / weights.sum()
    return float(np.diff(edges.clip(0.25, 0.75)) @ ascending / 0.5)


def interval(replicates: np.ndarray) -> tuple[float, float]:
    """The 95% percentile interval."""
    low, high = np.quantile(replicates, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


class Bootstrap:
    """Replicates of the statistics of several policies on the same episodes.

    Args:
        groups: Each episode's group.
        seed_counts: How many seeds each policy has, by name.
    """

    def __init__(self, groups: np.ndarray, seed_counts: dict[str, int]) -> None:
        self._generator = np.random.default_rng(0)
        self._groups = groups
        self._episode_counts = np.zeros((REPLICATES, len(groups)))
        for group in dict.fromkeys(groups.tolist()):
            members = groups == group
            self._episode_counts[:, members] = self._draw_counts(int(members.sum()))
        self._seed_counts = {name: self._draw_counts(count) for name, count in seed_counts.items()}

    def _draw_counts(self, size: int) -> np.ndarray:
        """How often each of `size` items is drawn in each replicate."""
        return self._generator.multinomial(size, np.full(size, 1 / size), REPLICATES)

    def means(self, name: str, scores: np.ndarray, group: str | None = None) -> np.ndarray:
        """The mean of each replicate, over all episodes or those of one group."""
        chosen = slice(None) if group is None else self._groups == group
        scores = scores[:, chosen]
        sums_by_seed = self._episode_counts[:, chosen] @ scores.T
        return (sums_by_seed * self._seed_counts[name]).sum(axis=1) / scores.size

    def interquartile_means(self, name: str, scores: np.ndarray) -> np.ndarray:
        order = np.argsort(scores, axis=None)
        ascending = scores.ravel()[order]
        seeds, episodes = np.unravel_index(order, scores.shape)
        means = np.empty(REPLICATES)
        for index in range(REPLICATES):
            weights = self._seed_counts[name][index, seeds] * self._episode_counts[index, episodes]
            means[index] = _middle_mean(ascending, weights)
        return means
