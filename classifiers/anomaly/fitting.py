"""From healthy pieces to a `HealthyModel`, with scores from fits that did not see them."""

from collections.abc import Iterator, Sequence

import numpy as np

from auv_envs.data.schema import Schema
from auv_envs.errors import InputError
from classifiers.anomaly.charts import CHARTS, Charts, least_sizes
from classifiers.anomaly.discovery import Discovery, Found
from classifiers.anomaly.model import HealthyModel, combined
from classifiers.anomaly.pieces import Piece
from classifiers.anomaly.relations import NONE, RELATION, Relations
from classifiers.anomaly.sample import draw_sample
from classifiers.anomaly.signals import FilterBank

SPREADS = 8.0


def fit_model(
    pieces: Sequence[Piece], schema: Schema, step_seconds: float
) -> tuple[HealthyModel, list[np.ndarray]]:
    """The model, and each piece's held-out scores."""
    sample = draw_sample(pieces, schema, step_seconds)
    found = []
    if len(sample.signals):
        discovery = Discovery(sample)
        for channel in range(len(schema.channels)):
            found += discovery.relations_of(channel)
    if not found:
        raise InputError(
            "no channel of the healthy logs follows from the others or holds steady; "
            "give logs in which the vehicle moves, with its motion and commands"
        )
    signals, (relations, *by_fold) = _packed(found, sample.signals)

    def charted(sizes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each piece's scores and peaks. The filters restart with each, as after a gap."""
        for index, piece in enumerate(pieces):
            if index == 0 or piece.log != pieces[index - 1].log:
                charts = Charts(sizes[piece.fold], step_seconds)
            filtered = FilterBank(signals, step_seconds).take(piece.steps)
            yield charts.take(by_fold[piece.fold].compare(filtered)), charts.peaks

    peaks = np.array([peak for _, peak in charted(np.ones((len(by_fold), len(found), CHARTS)))])
    folds = np.array([piece.fold for piece in pieces])
    least = np.array(
        [
            least_sizes(
                one.level_slack / one.fit.variance[0] ** 0.5,
                one.change_slack / one.fit.variance[0] ** 0.5,
            )
            for one in found
        ]
    )
    sizes = np.array([_sizes(peaks[folds != fold], least) for fold in range(len(by_fold))])
    held_out = [combined(scores) for scores, _ in charted(sizes)]
    return HealthyModel(
        signals, relations.relations, relations.terms, _sizes(peaks, least)
    ), held_out


def _sizes(peaks: np.ndarray, least: np.ndarray) -> np.ndarray:
    peaks = np.minimum(peaks, 1.5 * np.quantile(peaks, 0.93, axis=0))
    return np.maximum(peaks.mean(axis=0) + SPREADS * peaks.std(axis=0), least)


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
