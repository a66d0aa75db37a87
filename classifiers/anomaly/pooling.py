"""One score a step, from the charts of all the relations.

A bad sensor breaks a few relations badly. A fault of the vehicle itself, such as lost thrust, may
instead bend many at once, each by less than it sometimes strays alone in healthy logs. So

    score = max(maxᵣ sᵣ, w · meanᵣ cᵣ),

where sᵣ is the highest chart of the relation r, and cᵣ its chart of a change over 5 s. Offsets are
not pooled, as a new trim or current gives many relations one for a whole healthy dive.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

_MOST_WEIGHT = 10.0  # so that relations which barely stir in healthy logs keep their slack


class Evidence(NamedTuple):
    """At each step: the worst relation's score (NaN if none is judged), and the mean change."""

    worst: np.ndarray
    shared: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, changes: np.ndarray) -> Self:
        """From the (relations, steps) of `Charts`."""
        worst = np.fmax.reduce(scores, axis=0)
        shared = changes.mean(axis=0, dtype=np.float64).astype(np.float32)
        return cls(worst, np.where(np.isnan(worst), np.nan, shared))

    def score(self, shared_weight: float) -> np.ndarray:
        """The score of each step."""
        return np.maximum(self.worst, shared_weight * self.shared)


def fit_shared_weight(
    held_out: Sequence[Evidence], limit_of: Callable[[list[np.ndarray]], float]
) -> float:
    """The weight w at which both kinds of evidence raise false alarms equally often.

    Args:
        held_out: The evidence in each healthy piece.
        limit_of: Gives the alarm limit for a score of each piece.
    """
    worst_limit = limit_of([evidence.worst for evidence in held_out])
    shared_limit = limit_of([evidence.shared for evidence in held_out])
    return min(worst_limit / shared_limit, _MOST_WEIGHT)
