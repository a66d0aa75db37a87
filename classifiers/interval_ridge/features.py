"""One vector of features for a dive of any length, and where each feature comes from."""

import functools
from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import Schema
from auv_envs.training.estimator import Arrays
from classifiers.interval_ridge import dynamics, intervals
from classifiers.interval_ridge.dynamics import Responses
from classifiers.interval_ridge.series import Fill, Relations, Series, without_wraps
from classifiers.interval_ridge.stored import arrays_of, stored_in

_MOST_PAIRS = 400  # all pairs would grow with the square of the channels
_SAMPLE_DIVES, _SAMPLE_CELLS = 300, 4_000_000  # that set the relations and the responses
_CELLS_AT_ONCE = 400_000
_PRIOR_OF_A_PART = 0.4  # features of a part of the dive are many, and much alike
_FLOOR = 1e-3  # times a series' scale


@dataclass(frozen=True, eq=False)
class Origins:
    """Where each feature comes from.

    Args:
        series: Its two series, as (2, features). They are the same unless it is of a pair.
        spans: Its start and end as shares of the dive, as (features, 2).
        is_response: Whether it needs every channel, with few gaps.
    """

    series: np.ndarray
    spans: np.ndarray
    is_response: np.ndarray


def _sample(X: Collection, schema: Schema | None) -> list[np.ndarray]:
    most = np.clip(_SAMPLE_CELLS // max(dive.size for dive in X), 1, _SAMPLE_DIVES)
    return [without_wraps(dive[None], schema)[0] for dive in X[:: -(-len(X) // most)]]


def _correlations(series: Series) -> np.ndarray:
    products = series.bridged @ series.bridged.swapaxes(1, 2)
    norms = np.sqrt(products.diagonal(axis1=1, axis2=2))
    return products / norms[:, None] / norms[..., None]


def _closest_pairs(sample: list[Series]) -> np.ndarray:
    """The pairs of series that are the most correlated within a dive, as (2, pairs)."""
    pairs = np.array(np.triu_indices(sample[0].level.shape[1], 1))
    if pairs.shape[1] <= _MOST_PAIRS:
        return pairs
    closeness = np.zeros(pairs.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        for dive in sample:
            closeness += np.nan_to_num(np.abs(_correlations(dive)[0, *pairs]))
    return pairs[:, np.sort(np.argsort(-closeness, kind="stable")[:_MOST_PAIRS])]


@dataclass(frozen=True, eq=False)
class Features:
    """Interval features of each series, correlations of pairs, and features of the dynamics.

    Args:
        schema: Says which channels are angles.
        relations: Makes the series.
        pairs: The pairs of series that have features, as (2, pairs).
        responses: None in a run of format 1, which has no features of the dynamics.
        fixed_length: 0, as intervals stretch with each dive, except in a run of format 1.
    """

    schema: Schema | None
    relations: Relations
    pairs: np.ndarray
    responses: Responses | None
    fixed_length: int = 0

    @classmethod
    def fit(cls, X: Collection, healthy: Collection, schema: Schema | None, window: int) -> Self:
        """Learn the relations and pairs from the dives `X`, and the responses from `healthy`."""
        sample = _sample(X, schema)
        relations = Relations.fit(sample)
        pairs = _closest_pairs([relations.series_of(dive[None]) for dive in sample])
        healthy_series = [relations.series_of(dive[None]) for dive in _sample(healthy, schema)]
        return cls(schema, relations, pairs, Responses.fit(healthy_series, window))

    def to_arrays(self) -> Arrays:
        """What a run stores."""
        arrays = {**arrays_of(self.relations), "pairs": self.pairs}
        arrays["steps"] = np.array([self.fixed_length])
        if self.responses:
            arrays.update(arrays_of(self.responses, "responses."))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, schema: Schema | None) -> Self:
        """The features that `to_arrays` stored."""
        responses = None
        if "responses.weights" in arrays:
            responses = stored_in(arrays, Responses, "responses.")
        relations = stored_in(arrays, Relations)
        return cls(schema, relations, arrays["pairs"], responses, int(arrays["steps"][0]))

    @functools.cached_property
    def _links(self) -> np.ndarray:
        """Each pair in both orders, and each series with itself, as (2, links)."""
        own = np.arange(len(self.relations.scales))
        return np.hstack([self.pairs, self.pairs[::-1], [own, own]])

    def describe(self, X: Collection, fill: Fill | None = None) -> np.ndarray:
        """An array (dives, features), with NaN for those that the gaps leave open.

        Gaps are filled by `fill`, or else by straight lines.
        """
        by_length = defaultdict(list)
        for index, dive in enumerate(X):
            by_length[dive.shape[1]].append(index)
        features = np.empty((len(X), len(self.origins.spans)), np.float32)
        for steps, indices in by_length.items():
            size = max(_CELLS_AT_ONCE // (steps * len(X[0])), 1)
            for first in range(0, len(indices), size):
                chosen = indices[first : first + size]
                batch = without_wraps(np.array([X[index] for index in chosen]), self.schema)
                with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                    features[chosen] = self._of_series(self.relations.series_of(batch, fill))
        return features

    def _of_series(self, series: Series) -> np.ndarray:
        """Any change to the order here is one to `origins` too."""
        floor = (_FLOOR * self.relations.scales[:, None]).astype(np.float32)
        parts = [
            intervals.interval_features(series, floor, self.fixed_length),
            _correlations(series)[:, *self.pairs],
        ]
        if self.responses:
            sizes, together, lagged = dynamics.change_features(series, floor)
            residuals, slopes = self.responses.features(series)
            parts += [sizes, together[:, *self.pairs], lagged[:, *self._links]]
            parts += [residuals, slopes[:, *self._links]]
        return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float32)

    @functools.cached_property
    def origins(self) -> Origins:
        """Of the features that `describe` gives."""
        each = np.tile(np.arange(len(self.relations.scales)), (2, 1))
        interval_spans = np.tile(intervals.FEATURE_SPANS, (each.shape[1], 1))
        parts = [each.repeat(len(intervals.FEATURE_SPANS), axis=1), self.pairs]
        of_responses = []
        if self.responses:
            parts += [each.repeat(dynamics.SIZE_FEATURES, axis=1), self.pairs, self._links]
            of_responses = [each.repeat(dynamics.RESIDUAL_FEATURES, axis=1), self._links]
        series = np.hstack([*parts, *of_responses])
        count = series.shape[1]
        spans = np.vstack(
            [interval_spans, np.tile(intervals.WHOLE, (count - len(interval_spans), 1))]
        )
        return Origins(series, spans, np.arange(count) >= np.hstack(parts).shape[1])

    def priors(self, is_dead: np.ndarray, is_gappy: bool) -> np.ndarray:
        """A factor on each feature's weight, which is 0 where the gaps spoil the feature."""
        origins = self.origins
        is_of_a_part = np.ptp(origins.spans, axis=1) < 1
        priors = np.where(is_of_a_part, _PRIOR_OF_A_PART, 1).astype(np.float32)
        is_lost = self.relations.shares @ is_dead > 0
        priors[is_lost[origins.series].any(axis=0)] = 0
        if is_gappy or is_dead.any():
            priors[origins.is_response] = 0
        return priors
