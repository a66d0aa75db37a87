"""Which pieces of the logs are fitted, which are kept unseen, and which are set aside."""

import itertools
from collections.abc import Sequence

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.estimation.identification.batch import Batch
from auv_envs.estimation.identification.kalman import OUTLIER, Gains, Noise, Pass
from auv_envs.estimation.identification.stretches import Stretch, total_seconds

_PIECE_SECONDS = 75.0
_UNSEEN_EVERY = 5
_LARGEST_UNSEEN_SHARE = 0.4
_BLOCK_SECONDS = 4.0
_STEADYING = 10  # readings of the expected size are added, so that a few cannot condemn a piece
_LEAST_VOTERS = 3  # the liveliest pieces count alike, so that none can outvote the others
# A channel's mean square over that of the usual piece.
_SUSPECT = 2.5
_MISFIT = 15.0


def split(stretches: Sequence[Stretch]) -> tuple[list[Stretch], list[Stretch]]:
    """Pieces to fit, and pieces to keep unseen: every fifth dive, or else the last fifth."""
    total = total_seconds(stretches)
    longest = min(_PIECE_SECONDS, max(total / _UNSEEN_EVERY, _PIECE_SECONDS * 0.6))
    pieces = [piece for stretch in stretches for piece in stretch.pieces(longest)]
    dives = sorted({piece.dive for piece in pieces})
    unseen_dives = set(dives[_UNSEEN_EVERY // 2 :: _UNSEEN_EVERY])
    unseen = [piece for piece in pieces if piece.dive in unseen_dives]
    share = total_seconds(unseen) / total
    if not 0.5 / _UNSEEN_EVERY <= share <= _LARGEST_UNSEEN_SHARE:
        unseen = pieces[-max(1, round(len(pieces) / _UNSEEN_EVERY)) :]
    is_unseen = set(unseen)
    return [piece for piece in pieces if piece not in is_unseen], unseen


def liveliest(pieces: Sequence[Stretch], seconds: float) -> list[Stretch]:
    """Pieces of about `seconds` in all, those with the most pitching and turning first."""
    ranked = [pieces[index] for index in np.argsort(-_liveliness(pieces), kind="stable")]
    count = np.searchsorted(np.cumsum([piece.seconds for piece in ranked]), seconds) + 1
    return ranked[:count]


def _liveliness(pieces: Sequence[Stretch]) -> np.ndarray:
    ranges = np.array([piece.angle_ranges for piece in pieces])
    return np.asarray((ranges / (ranges.mean(axis=0) + 1e-12)).sum(axis=1))


def misfit_ratios(batch: Batch, passed: Pass, gains: Gains) -> np.ndarray:
    """For each piece, how much worse than usual its worst channel follows the filter.

    Innovations are added up over blocks, as a fault pushes them one way for seconds on end.
    """
    scores = np.nan_to_num(passed.innovations / np.sqrt(gains.variances)).clip(-OUTLIER, OUTLIER)
    mean_squares = np.empty((len(batch.stretches), scores.shape[1]))
    for piece, (first, end) in enumerate(itertools.pairwise(batch.edges)):
        blocks = np.arange(0, end - first, round(_BLOCK_SECONDS / batch.dt))
        squares = np.add.reduceat(scores[first:end], blocks) ** 2
        counts = batch.is_new[first:end].sum(axis=0)
        mean_squares[piece] = (squares.sum(axis=0) + _STEADYING) / (counts + _STEADYING)
    # Any model does worse in manoeuvres, so these set what is usual, even if they are few.
    liveliness = _liveliness(batch.stretches) + 1e-6
    weights = np.minimum(liveliness, np.sort(liveliness)[-_LEAST_VOTERS:][0])
    usual = np.quantile(mean_squares, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return np.asarray((mean_squares / usual).max(axis=1))


def misfits(batch: Batch, c: Record, noise: Noise) -> set[Stretch]:
    """The pieces that move unlike the rest."""
    ratios = misfit_ratios(batch, *batch.filter(c, noise))
    return {batch.stretches[index] for index in np.flatnonzero(ratios > _MISFIT)}


def trust_in_readings(batch: Batch, passed: Pass, gains: Gains) -> np.ndarray:
    """A weight for each reading, which is below 1 in a piece that is on its way to a misfit."""
    weights = np.minimum(_SUSPECT / misfit_ratios(batch, passed, gains), 1) ** 2
    by_step = np.repeat(weights, np.diff(batch.edges))
    return np.repeat(by_step, batch.is_new.sum(axis=1))
