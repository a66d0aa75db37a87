"""From what each feature added to a verdict, to the channels and rows behind it."""

from collections.abc import Callable

import numpy as np

from auv_envs.diagnosis.verdicts import Clue
from classifiers.interval_ridge.features import Features
from classifiers.interval_ridge.intervals import rows_of

_MOST_CLUES = 3
_LEAST_SHARE = 0.1  # of any clue but the first
_TIME_BINS = 64
_STRETCH_SHARE = 0.6  # of a channel's contributions, which its stretch must hold


def _shortest_span(contributions: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The shortest span that holds most of the contributions, each spread over its own span."""
    heights = contributions / (spans[:, 1] - spans[:, 0])
    edges = (spans * _TIME_BINS).astype(int)
    rises = np.bincount(edges[:, 0], heights, _TIME_BINS + 1)
    falls = np.bincount(edges[:, 1], heights, _TIME_BINS + 1)
    density = (rises - falls).cumsum()[:-1].clip(0)
    mass = np.concatenate([[0], density.cumsum()])
    ends = np.searchsorted(mass, mass + _STRETCH_SHARE * mass[-1])
    start = np.where(ends < len(mass), ends - np.arange(len(mass)), np.inf).argmin()
    return np.array([start, ends[start]]) / _TIME_BINS


def clues_of(
    contributions: np.ndarray, features: Features, steps: int, name_of: Callable[[int], str]
) -> tuple[Clue, ...]:
    """The channels that spoke most for a label, in a dive of so many `steps`."""
    origins, shares = features.origins, features.relations.shares
    # A feature of a pair counts half for each of its series.
    by_series = np.bincount(origins.series.ravel(), np.tile(contributions / 2, 2), len(shares))
    totals = (by_series @ shares).clip(0)
    if not totals.any():
        return ()
    totals /= totals.sum()
    clues: list[Clue] = []
    for channel in np.argsort(-totals, kind="stable")[:_MOST_CLUES]:
        if clues and totals[channel] <= _LEAST_SHARE:
            break
        own = contributions.clip(0) * shares[origins.series, channel].mean(axis=0)
        span = _shortest_span(own, origins.spans)
        (first,), (end,) = rows_of(span[None], steps, features.fixed_length)
        clues.append(Clue(name_of(channel), int(first), int(end), float(totals[channel])))
    return tuple(clues)
