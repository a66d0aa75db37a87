"""From healthy pieces to a `HealthyModel`, with scores from fits that did not see them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from auv_envs.data.schema import Schema
from auv_envs.errors import InputError
from auv_envs.training.tracker import Tracker
from classifiers.anomaly.charts import CHARTS, SLOWEST_OFFSET, Charts, least_sizes
from classifiers.anomaly.discovery import Discovery, Found
from classifiers.anomaly.model import HealthyModel
from classifiers.anomaly.pieces import Piece
from classifiers.anomaly.pooling import Evidence, fit_shared_weight
from classifiers.anomaly.relations import NONE, RELATION, Relations
from classifiers.anomaly.sample import draw_sample
from classifiers.anomaly.signals import LEVEL, FilterBank, time_stretch
from classifiers.anomaly.surroundings import CURRENT, ENOUGH_LOGS, needs_current_allowance

_SIZE_DEVIATIONS = 8.0  # of a chart's peaks, above their mean
_WILDEST_PEAK = 4.0  # times a chart's high peak; a glitch counts as no more
_HIGH_QUANTILE = 0.75  # of a chart's peaks; so up to a quarter of the pieces may be bad
_RECURRING_QUANTILE = 0.25  # of the folds' highest peaks; what most folds reach is a habit
_UNIQUE_MARGIN = 2.0  # on the peak of a launch or recovery, as the next will differ
_FEW_LOGS_CAUTION = 1.5
_BAD_FACTOR = 3.0  # times the high peak
_BAD_SHARE = 0.05  # of the relations
_ENOUGH_SECONDS = 1800.0  # of healthy logs, from which held-out scores can be taken as they are


def fit_model(
    pieces: Sequence[Piece],
    schema: Schema,
    step_seconds: float,
    limit_of: Callable[[list[np.ndarray]], float],
    tracker: Tracker,
) -> tuple[HealthyModel, list[np.ndarray], list[Piece]]:
    """The model, each piece's held-out scores, and the pieces that were left out as faulty.

    `limit_of` gives the alarm limit for a score of each piece.
    """
    sample = draw_sample(pieces, schema, step_seconds)
    found = []
    if len(sample.signals):
        discovery = Discovery(sample)
        for channel in range(len(schema.channels)):
            found += discovery.relations_of(channel)
            tracker.progress((channel + 1) / len(schema.channels))
    if not found:
        raise InputError(
            "no channel of the healthy logs follows from the others or holds steady; "
            "give logs in which the vehicle moves, with its motion and commands"
        )
    signals, (relations, *by_fold) = _packed(found, sample.signals)

    def charted(sizes: np.ndarray) -> Iterator[tuple[Evidence, np.ndarray]]:
        """Each piece's evidence and peaks. The filters restart with each, as after a gap."""
        for index, piece in enumerate(pieces):
            if index == 0 or piece.log != pieces[index - 1].log:
                charts = Charts(sizes[piece.fold], step_seconds)
            filtered = FilterBank(signals, step_seconds).take(piece.steps)
            scores = charts.take(by_fold[piece.fold].compare(filtered))
            yield Evidence.of(scores, charts.changes), charts.peaks

    peaks = np.array([peak for _, peak in charted(np.ones((len(by_fold), len(found), CHARTS)))])
    folds = np.array([piece.fold for piece in pieces])
    logs = len({piece.log for piece in pieces})
    least = np.array([_least_sizes(one, sample.signals, schema, logs) for one in found])
    is_bad = _is_bad(peaks, folds, least)
    is_unique = _is_launch_or_recovery(pieces)

    def sizes_from(kept: np.ndarray) -> np.ndarray:
        return _sizes(peaks[kept], folds[kept], is_unique[kept], least)

    sizes = [sizes_from(~is_bad & (folds != fold)) for fold in range(len(by_fold))]
    evidence = [of_piece for of_piece, _ in charted(np.array(sizes))]
    for index in np.flatnonzero(is_bad):
        evidence[index].worst[:] = np.nan
        evidence[index].shared[:] = np.nan
    shared_weight = fit_shared_weight(evidence, limit_of)
    caution = _caution(pieces, step_seconds, logs)
    held_out = [caution * of_piece.score(shared_weight) for of_piece in evidence]
    model = HealthyModel(
        signals, relations.relations, relations.terms, sizes_from(~is_bad), shared_weight
    )
    return model, held_out, [pieces[index] for index in np.flatnonzero(is_bad).tolist()]


def _caution(pieces: Sequence[Piece], step_seconds: float, logs: int) -> float:
    """A factor on held-out scores, which flatter short logs and few logs.

    Terms are chosen on all folds, and the folds of one mission share its sea and its settings.
    """
    seconds = step_seconds * sum(piece.steps.shape[1] for piece in pieces)
    for_short = (_ENOUGH_SECONDS * time_stretch(step_seconds) / seconds) ** 0.5
    return max(for_short, _FEW_LOGS_CAUTION if logs < ENOUGH_LOGS else 1.0)


def _high_peaks(peaks: np.ndarray, folds: np.ndarray, least: np.ndarray) -> np.ndarray:
    """A peak that many pieces reach, or more if a far higher one recurs all through the logs."""
    high = np.maximum(np.quantile(peaks, _HIGH_QUANTILE, axis=0), least / 2)
    highest = [peaks[folds == fold].max(axis=0) for fold in np.unique(folds)]
    recurring = np.quantile(highest, _RECURRING_QUANTILE, axis=0, method="lower")
    return np.where(recurring > _BAD_FACTOR * high, recurring, high)


def _is_bad(peaks: np.ndarray, folds: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Which pieces hold a fault: one that lasts, and breaks several relations.

    A rare event that is brief, or that upsets one relation only, is taken for healthy.
    """
    is_far_off = peaks > _BAD_FACTOR * _high_peaks(peaks, folds, least)
    broken = is_far_off[:, :, SLOWEST_OFFSET].sum(axis=1)
    is_bad = broken >= max(_BAD_SHARE * peaks.shape[1], 2)
    if is_bad.mean() > 1 - _HIGH_QUANTILE:  # what is that common is how this vehicle behaves
        is_bad[:] = False
    return is_bad


def _least_sizes(found: Found, signals: np.ndarray, schema: Schema, logs: int) -> np.ndarray:
    target = signals[found.fit.target]
    slacks = np.array([found.level_slack, found.change_slack])
    name = schema.channels[target["channel"]]
    if target["kind"] == LEVEL and needs_current_allowance(schema, name, target, logs):
        slacks = np.maximum(slacks, CURRENT / target["scale"])
    return least_sizes(*slacks / np.sqrt(found.fit.variance[0]))


def _is_launch_or_recovery(pieces: Sequence[Piece]) -> np.ndarray:
    """Which pieces begin or end a log, if the logs are too few for such pieces to recur.

    What happens there happens once in every mission, so it is no glitch however rare it looks.
    """
    logs = np.array([piece.log for piece in pieces])
    if len(np.unique(logs)) >= ENOUGH_LOGS:
        return np.zeros(len(pieces), bool)
    return (np.diff(logs, prepend=-1) != 0) | (np.diff(logs, append=-1) != 0)


def _sizes(
    peaks: np.ndarray, folds: np.ndarray, is_unique: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """How high each chart gets, from its peak in each piece that it judged.

    A chart whose peaks differ widely gets a wide margin, so that it cannot raise the one limit for
    all the others.
    """
    wildest = _WILDEST_PEAK * _high_peaks(peaks, folds, least)
    healthy = np.ma.masked_array(np.minimum(peaks, wildest))
    healthy[peaks[:, :, SLOWEST_OFFSET] == 0] = np.ma.masked
    sizes = healthy.mean(axis=0) + _SIZE_DEVIATIONS * healthy.std(axis=0)
    least = np.maximum(least, _UNIQUE_MARGIN * peaks[is_unique].max(axis=0, initial=0))
    return np.maximum(sizes.filled(np.inf), least)


def _packed(found: list[Found], signals: np.ndarray) -> tuple[np.ndarray, list[Relations]]:
    """The signals in use, and the relations among them: from all folds, then without each."""
    terms = np.concatenate([one.fit.terms for one in found], axis=1)
    relations = np.zeros((len(terms), len(found)), RELATION)
    lengths = [one.fit.terms.shape[1] for one in found]
    relations["end_term"] = np.cumsum(lengths)
    relations["first_term"] = relations["end_term"] - lengths
    relations["target"] = [one.fit.target for one in found]
    relations["bias"] = np.transpose([one.fit.biases for one in found])
    relations["variance"] = [one.fit.variance for one in found]
    references = (relations["target"], terms["input"], terms["modulator"])
    used = np.setdiff1d(np.concatenate(references, axis=None), [NONE])
    for reference in references:
        reference[:] = np.where(reference == NONE, NONE, np.searchsorted(used, reference))
    return signals[used], [Relations(*pair) for pair in zip(relations, terms, strict=True)]
