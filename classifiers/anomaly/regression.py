"""Fitting one relation whose terms are chosen: its weights, and the variance of its residual."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classifiers.anomaly.relations import NONE, TERM, VARIANCE_FEATURES, variance_features
from classifiers.anomaly.sample import Sample
from classifiers.anomaly.selection import LEAST_VARIANCE, RIDGE, fold_grams
from classifiers.anomaly.signals import ACTIVITY, MIDDLE, STALENESS, TAPS

_REWEIGHTINGS = 2
_VARIANCE_ITERATIONS = 8
_DEGREES_OF_FREEDOM = 5.0  # of the Student distribution that the residuals are taken to have
_OUTLIER_DEVIATIONS = 5.0  # a residual this large has a quarter of the weight
_LEAST_MOVEMENT_ERROR = 0.045  # share of a movement; even copies of a channel differ in timing
_LEAST_WEIGHTS = np.array([LEAST_VARIANCE, _LEAST_MOVEMENT_ERROR**2, 0, 0, 0], np.float32)
_REACH_QUANTILE = 0.995


class Term(NamedTuple):
    """A signal, alone or times a modulator. The target itself stands for its own slower taps."""

    input: int
    modulator: int = NONE


@dataclass(frozen=True, eq=False)
class Fit:
    """A relation as fitted to a sample.

    Args:
        target: The signal that it predicts.
        terms: (1 + folds, terms) of `TERM`: fitted to all the sample, then without each fold.
        biases: Likewise.
        variance: The weights of the variance's features.
        residual: At each step of the sample, held out; 0 where a signal is missing.
        parts: (terms, steps): what each term adds to the prediction.
        trust: At each step, from 1 for a plausible residual to 0 for a wild or missing one.
    """

    target: int
    terms: np.ndarray
    biases: np.ndarray
    variance: np.ndarray
    residual: np.ndarray
    parts: np.ndarray
    trust: np.ndarray


def columns_of(sample: Sample, target: int, terms: list[Term]) -> np.ndarray:
    """(columns, steps): the taps of each term, then ones, then the target."""
    filtered = sample.filtered
    columns = np.ones((len(terms) * TAPS + 2, filtered.shape[2]), np.float32)
    for index, term in enumerate(terms):
        taps = columns[index * TAPS : (index + 1) * TAPS]
        taps[:] = filtered[term.input, :TAPS]
        if term.input == target:
            taps[: MIDDLE + 1] = 0
        if term.modulator != NONE:
            taps *= filtered[term.modulator, MIDDLE]
    columns[-1] = filtered[target, MIDDLE]
    return columns


def fit_relation(sample: Sample, target: int, terms: list[Term], trust: np.ndarray) -> Fit:
    """Ridge regression, reweighted so that stretches which do not fit have no say."""
    columns = columns_of(sample, target, terms)
    present = sample.present(target)
    for signal in {signal for term in terms for signal in term} - {NONE}:
        present &= sample.present(signal)
    trust = trust * present
    fold_numbers = np.cumsum(np.diff(sample.folds, prepend=sample.folds[0]) > 0)
    variance = None
    for _ in range(_REWEIGHTINGS):
        weights = _ridge_weights(fold_grams(columns, trust, sample.folds))
        predictions = weights[1:].astype(np.float32) @ columns[:-1]
        residual = (columns[-1] - predictions[fold_numbers, np.arange(len(trust))]) * present
        records, parts = _term_records(sample, terms, weights, columns, present)
        features = _variance_features(sample, target, records[0], residual)
        variance = _variance_weights(residual[present], features[:, present], variance)
        squares = residual**2 / (variance @ features)
        trust = present / (1 + squares / _OUTLIER_DEVIATIONS**2) ** 2
    assert variance is not None
    return Fit(target, records, weights[:, -1], variance, residual, parts, trust)


def _ridge_weights(grams: np.ndarray) -> np.ndarray:
    """(1 + folds, columns): the weights from all the folds, then from all but each."""
    total = grams.sum(axis=0)
    fitted = np.concatenate([total[None], total - grams])
    ridge = RIDGE * (total[-2, -2] + 1) * np.eye(len(total) - 1)
    return np.linalg.solve(fitted[:, :-1, :-1] + ridge, fitted[:, :-1, -1:])[:, :, 0]


def _term_records(
    sample: Sample, terms: list[Term], weights: np.ndarray, columns: np.ndarray, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    records = np.zeros((len(weights), len(terms)), TERM)
    records["input"] = [term.input for term in terms]
    records["modulator"] = [term.modulator for term in terms]
    records["weights"] = weights[:, :-1].reshape(len(weights), len(terms), TAPS)
    taps = columns[:-2].reshape(len(terms), TAPS, columns.shape[1])
    parts = np.einsum("jk,jkn->jn", records["weights"][0], taps)
    if terms and present.any():
        lasting_gain = np.abs(records["weights"][0].sum(axis=1))
        records["gain"] = np.maximum(parts[:, present].std(axis=1), lasting_gain)
        records["reach"] = 2 * np.quantile(np.abs(parts[:, present]), _REACH_QUANTILE, axis=1)
    return records, parts


def _variance_features(
    sample: Sample, target: int, terms: np.ndarray, residual: np.ndarray
) -> np.ndarray:
    others = terms[terms["input"] != target]
    input_activity = others["gain"] ** 2 @ sample.filtered[others["input"], ACTIVITY]
    own = sample.filtered[target]
    features = variance_features(
        own[ACTIVITY], input_activity, own[STALENESS], own[MIDDLE], residual
    )
    return np.array([np.ones_like(input_activity), *features])


def _variance_weights(
    residual: np.ndarray, features: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Weights w ≥ 0 under which residuals with the variance wᵀφ are likeliest.

    Each weight is multiplied by the ratio of the two parts of the likelihood's gradient.
    """
    squares = residual**2 + np.float32(LEAST_VARIANCE)
    if len(squares) == 0:
        return np.ones(VARIANCE_FEATURES, np.float32)
    if weights is None:
        weights = np.median(squares) / (features.mean(axis=1) + 1e-6) / 2
    for _ in range(_VARIANCE_ITERATIONS):
        precision = 1 / (weights @ features)
        ratio = squares * precision
        robust = ratio * (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + ratio)
        weights = weights * (features @ (robust * precision)) / (features @ precision + 1e-12)
        weights = np.maximum(weights, _LEAST_WEIGHTS)
    return weights
