"""Finding the relations that hold in healthy logs, with no word on what the channels mean.

A channel that hovers about zero, such as a rate of turn, a tilt or a fin's angle, is predicted as
it is. For any other, such as depth, position or voltage, a new level is ordinary: only its rate
is predicted, and its level if other channels fix that, as the rpm fixes the speed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from classifiers.anomaly.regression import Fit, Term, columns_of, fit_relation
from classifiers.anomaly.relations import NONE
from classifiers.anomaly.sample import Sample
from classifiers.anomaly.selection import LEAST_VARIANCE, fold_grams, select
from classifiers.anomaly.signals import LEVEL, MIDDLE, RATE, TAPS

_SHORTLIST = 28  # inputs that are tried for each target
_PRODUCTS = 14  # products that are tried for each relation
_ALTERNATIVES = 3  # relations of one form for one target
_TWINS = 0.98  # the correlation of channels that say the same
_LEVEL_HANDICAP = 0.03  # a wandering level must do this much better than its rate
_LEAST_EXPLAINED = 0.3
_WELL_EXPLAINED = 0.6
_LEVEL_SLACK = 0.1  # no level is known better than this share of itself
_OFFSET_SLACK = 0.5  # an offset, such as the sea's temperature, may differ by this share tomorrow
_CHANGE_SLACK = 0.02
_MOST_SKEW = 7.0  # mean over median of the squared residuals; 2.2 for Gaussian ones
_MOST_NOISE_RANGE = 6.0  # interquartile ranges in the middle 99%; 3.8 for Gaussian noise
_LEAST_SIDE = 0.15  # a hovering channel reaches this share as far on its other side of zero
_RESTLESS_SHARE = 0.2
_FEWEST_SAMPLES = 60


@dataclass(frozen=True, eq=False)
class Found:
    """A fitted relation, and the residuals that mean nothing in it, in its target's spreads.

    Args:
        fit: The relation.
        level_slack: For a lasting residual. It is infinite where only changes are judged.
        change_slack: For a change of the residual.
    """

    fit: Fit
    level_slack: float = 0.0
    change_slack: float = 0.0


def _always_holds(fit: Fit, folds: np.ndarray) -> bool:
    """Whether the residual has no wild exceptions, as one that rests on a mission's habits has.

    Such exceptions come up in most folds, and a fault in the training logs in few.
    """
    skews = []
    for fold in np.unique(folds[fit.trust > 0]):
        squares = fit.residual[(fit.trust > 0) & (folds == fold)] ** 2 + LEAST_VARIANCE / 4
        skews.append(squares.mean() / np.median(squares))
    return len(skews) > 0 and bool(np.quantile(skews, 0.4) < _MOST_SKEW)


class Discovery:
    """Searches a sample for relations.

    Args:
        sample: The healthy logs.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._channels = sample.signals["channel"]
        self._middles = np.ascontiguousarray(sample.filtered[:, MIDDLE])
        self._levels = np.flatnonzero(sample.signals["kind"] == LEVEL)
        self._hovers = np.zeros(len(sample.signals), bool)
        self._hovers[self._levels] = [self._is_hovering(level) for level in self._levels.tolist()]
        self._correlations = np.nan_to_num(np.atleast_2d(np.corrcoef(self._middles)))
        self._affinities = self._affinity_matrix()

    def relations_of(self, channel: int) -> list[Found]:
        """The relations that predict this channel; none if it follows from nothing."""
        level, rate = self._signal(channel, LEVEL), self._signal(channel, RATE)
        if self._sample.is_chosen[channel]:
            return []
        if level is not None and self._hovers[level]:
            found = [Found(fit) for fit in self._both_forms(level, _LEAST_EXPLAINED)]
        else:
            found = self._of_wandering(level, rate)
        if level is not None and self._sample.is_blurred_speed[channel]:
            found += self._by_propeller(level)
        if not found and level is not None and self._is_noise(level):
            fit = fit_relation(self._sample, level, [], self._sample.present(level))
            level_slack = 0.0 if self._hovers[level] else np.inf
            found.append(Found(fit, level_slack, _CHANGE_SLACK * self._size(level)))
        return found

    def _by_propeller(self, level: int) -> list[Found]:
        """The propeller sets the speed, however little of it that explains beside the current."""
        propellers = self._levels[self._sample.is_propeller[self._channels[self._levels]]]
        terms = [Term(int(signal)) for signal in propellers[:1]]
        if not terms:
            return []
        fit = fit_relation(self._sample, level, terms, self._sample.present(level))
        return [Found(fit, _LEVEL_SLACK * self._size(level), _CHANGE_SLACK * self._size(level))]

    def _size(self, level: int) -> float:
        """The usual level, in its own standard deviations."""
        return abs(self._sample.signals["centre"][level]) / self._sample.signals["scale"][level]

    def _of_wandering(self, level: int | None, rate: int | None) -> list[Found]:
        by_rate = [] if rate is None else self._both_forms(rate, _WELL_EXPLAINED)
        found = [Found(fit) for fit in by_rate]
        if level is None:
            return found
        size = self._size(level)
        can_judge_changes = self._is_restless(level) or (not by_rate and self._is_stationary(level))
        for fit in self._alternatives(level, False, _LEAST_EXPLAINED):
            if self._fixes_level(fit):
                slack = _LEVEL_SLACK * size + _OFFSET_SLACK * self._offset(fit)
                found.append(Found(fit, slack, _CHANGE_SLACK * size))
            elif can_judge_changes:
                found.append(Found(fit, np.inf, _CHANGE_SLACK * size))
        return found

    def _signal(self, channel: int, kind: int) -> int | None:
        matches = (self._channels == channel) & (self._sample.signals["kind"] == kind)
        for signal in np.flatnonzero(matches).tolist():
            if self._sample.present(signal).sum() >= _FEWEST_SAMPLES:
                return signal
        return None

    def _is_stationary(self, signal: int) -> bool:
        """Whether it varies more within the pieces than between them."""
        present = self._sample.present(signal)
        values, pieces = self._middles[signal, present], self._sample.pieces[present]
        means = np.bincount(pieces, values) / np.bincount(pieces).clip(1)
        return bool(means[pieces].var() < values.var() / 2)

    def _is_restless(self, signal: int) -> bool:
        """Whether much of its variation is quick, as that of an integral such as depth never is."""
        taps = self._sample.filtered[signal, :TAPS][:, self._sample.present(signal)]
        return bool((taps[0] - taps[MIDDLE]).var() > _RESTLESS_SHARE * taps[0].var())

    def _is_hovering(self, level: int) -> bool:
        signal = self._sample.signals[level]
        zero = -signal["centre"] / signal["scale"]
        below, above = zero - signal["low"], signal["high"] - zero
        spans_zero = min(below, above) > _LEAST_SIDE * max(below, above)
        return bool(signal["turn"] > 0 or (spans_zero and self._is_stationary(level)))

    def _is_noise(self, level: int) -> bool:
        """A channel that follows from nothing is judged only if it is mere noise about a value."""
        values = self._middles[level, self._sample.present(level)]
        low, lower, upper, high = np.quantile(values, [0.005, 0.25, 0.75, 0.995])
        return high - low < _MOST_NOISE_RANGE * (upper - lower) and self._is_stationary(level)

    def _lasting(self, fit: Fit, values: np.ndarray) -> np.ndarray:
        """What a relation predicts once its signals have settled at these (signals, cases)."""
        terms = fit.terms[0]
        lasting = np.full(values.shape[1], fit.biases[0])
        for term in terms[self._sample.signals["kind"][terms["input"]] == LEVEL]:
            modulator = 1 if term["modulator"] == NONE else values[term["modulator"]]
            lasting += term["weights"].sum() * values[term["input"]] * modulator
        return lasting

    def _offset(self, fit: Fit) -> float:
        """The part of the target's level that no input accounts for: its value when all are 0."""
        zeros = -self._sample.signals["centre"] / self._sample.signals["scale"]
        offset = self._lasting(fit, zeros[:, None])[0] - zeros[fit.target]
        return float(min(abs(offset), abs(zeros[fit.target])))

    def _fixes_level(self, fit: Fit) -> bool:
        """Whether the inputs' own levels explain the target's, and their moves its moves."""
        lasting = self._lasting(fit, self._middles)
        trusted = fit.trust > 0.5
        target = self._middles[fit.target, trusted]
        if len(target) < _FEWEST_SAMPLES:
            return False
        holds_at_rest = (target - lasting[trusted]).var() < (1 - _WELL_EXPLAINED) * target.var()
        moves = np.diff(target).var()
        moves_along = np.diff(fit.residual[trusted]).var() < (1 - _LEAST_EXPLAINED) * moves
        return bool(holds_at_rest and moves_along)

    def _both_forms(self, target: int, least: float) -> list[Fit]:
        """Without its own past a target shows lasting faults; with it, the fit is tighter."""
        return [
            *self._alternatives(target, False, least),
            *self._alternatives(target, True, least),
        ]

    def _alternatives(self, target: int, own_past: bool, least: float) -> Iterator[Fit]:
        """Relations for one target, each without the main input of those before it.

        The best input is often a mere copy or derivative, which agrees with the target whatever
        the vehicle does. The relation that a fault breaks is found only when that one is barred.
        """
        barred = self._channels == self._channels[target]
        for _ in range(_ALTERNATIVES):
            fit = self._best_relation(target, own_past, barred, least)
            if fit is None:
                return
            if _always_holds(fit, self._sample.folds):
                yield fit
            inputs = fit.terms[0]["input"]
            main = inputs[inputs != target][0]
            twins = self._channels[np.abs(self._correlations[main]) > _TWINS]
            barred = barred | np.isin(self._channels, twins)

    def _best_relation(
        self, target: int, own_past: bool, barred: np.ndarray, least: float
    ) -> Fit | None:
        ranked = np.argsort(-self._affinities[target])
        candidates = [Term(int(signal)) for signal in ranked[~barred[ranked]][:_SHORTLIST]]
        given = [Term(target)] if own_past else []
        present = self._sample.present(target)
        terms, explained = self._select(target, given, candidates, present)
        if explained < least / 3:
            return None
        fit = fit_relation(self._sample, target, terms, present)
        candidates += self._promising_products(fit, barred)
        terms, explained = self._select(target, given, candidates, fit.trust)
        if explained < least or all(term.input == target for term in terms):
            return None
        return fit_relation(self._sample, target, terms, fit.trust)

    def _select(
        self, target: int, given: list[Term], candidates: list[Term], trust: np.ndarray
    ) -> tuple[list[Term], float]:
        terms = given + candidates
        grams = fold_grams(columns_of(self._sample, target, terms), trust, self._sample.folds)
        wanders = (self._sample.signals["kind"] == LEVEL) & ~self._hovers
        handicaps = np.where(wanders[[term.input for term in terms]], _LEVEL_HANDICAP, 0.0)
        chosen, explained = select(grams, list(range(len(given))), handicaps)
        return given + [terms[index] for index in chosen], explained

    def _promising_products(self, fit: Fit, barred: np.ndarray) -> list[Term]:
        """The products of a term and a level that correlate best with the residual."""
        levels = self._levels[~barred[self._levels]]
        modulators = self._middles[levels]
        along = (fit.parts * fit.residual * fit.trust) @ modulators.T
        sizes = (fit.parts**2 * fit.trust) @ (modulators**2).T
        best = np.argsort(-(along**2 / (sizes + 1e-9)), axis=None)[:_PRODUCTS]
        inputs = fit.terms[0]["input"]
        return [
            Term(int(inputs[term]), int(levels[level]))
            for term, level in zip(*np.unravel_index(best, along.shape), strict=True)
        ]

    def _affinity_matrix(self) -> np.ndarray:
        """(targets, inputs): how much of a target and of its movement one input alone explains."""
        filtered = self._sample.filtered
        affinities = np.zeros((len(filtered), len(filtered)))
        taps = filtered[:, :TAPS] - filtered[:, :TAPS].mean(axis=2, keepdims=True)
        products = taps @ taps.transpose(0, 2, 1) + 1e-3 * taps.shape[2] * np.eye(TAPS)
        whitening = np.linalg.inv(np.linalg.cholesky(products)).astype(np.float32)
        bases = (whitening @ taps).reshape(-1, taps.shape[2])
        for targets in (taps[:, MIDDLE], taps[:, MIDDLE] - taps[:, MIDDLE + 1]):
            projections = (targets @ bases.T).reshape(len(filtered), len(filtered), TAPS)
            affinities += (projections**2).sum(axis=2) / (targets**2).sum(axis=1, keepdims=True)
        return affinities
