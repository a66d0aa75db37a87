"""Which pieces of the logs are fitted, which are kept unseen, and which are set aside."""

import itertools
from collections.abc import Sequence

import numpy as np

from auv_envs.estimation.identification.batch import Batch
from auv_envs.estimation.identification.fit import Fit
from auv_envs.estimation.identification.kalman import OUTLIER
from auv_envs.estimation.identification.stretches import Stretch, total_seconds
from auv_envs.vehicle.columns import PITCH, YAW, R
from auv_envs.vehicle.description import unchecked_record

_PIECE_SECONDS = 75.0
_UNSEEN_EVERY = 5
_LARGEST_UNSEEN_SHARE = 0.4
_BLOCK_SECONDS = 4.0
_STEADYING = 10  # readings of the expected size are added, so that a few cannot condemn a piece
_MISFIT = 8.0  # a channel's mean square, over that of the usual piece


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
    motions = np.array([_motion(piece) for piece in pieces])
    liveliness = (motions / (motions.mean(axis=0) + 1e-12)).sum(axis=1)
    ranked = [pieces[index] for index in np.argsort(-liveliness, kind="stable")]
    count = np.searchsorted(np.cumsum([piece.seconds for piece in ranked]), seconds) + 1
    return ranked[:count]


def _motion(piece: Stretch) -> list[float]:
    """The interquartile ranges of pitch and of heading, which a few wild readings leave alone."""
    heading = piece.values[:, YAW]
    if np.isnan(heading).all():
        heading = np.nancumsum(piece.values[:, R]) * piece.dt
    ranges = []
    for angle in (piece.values[:, PITCH], heading):
        readings = np.unwrap(angle[~np.isnan(angle)])
        ranges.append(float(np.ptp(np.quantile(readings, [0.25, 0.75]))) if len(readings) else 0.0)
    return ranges


def misfits(batch: Batch, fit: Fit) -> set[Stretch]:
    """The pieces in which some channel follows the fit far worse than it usually does.

    Innovations are added up over blocks, as a fault pushes them one way for seconds on end.
    """
    passed, gains = batch.filter(unchecked_record(fit.values), fit.noise)
    scores = np.nan_to_num(passed.innovations / np.sqrt(gains.variances)).clip(-OUTLIER, OUTLIER)
    mean_squares = []
    for first, end in itertools.pairwise(batch.edges):
        blocks = np.arange(0, end - first, round(_BLOCK_SECONDS / batch.dt))
        sums = np.add.reduceat(scores[first:end], blocks)
        counts = batch.is_new[first:end].sum(axis=0)
        mean_squares.append(((sums**2).sum(axis=0) + _STEADYING) / (counts + _STEADYING))
    ratios = mean_squares / np.median(mean_squares, axis=0).clip(1)
    return {batch.stretches[index] for index in np.flatnonzero(ratios.max(axis=1) > _MISFIT)}
