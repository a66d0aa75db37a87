"""Imputers as scikit-learn transformers. RF-MICE has a file of its own."""

import abc
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection, DiveList, same_form
from auv_envs.data.readers.frames import as_arrays, is_frames
from auv_envs.data.schema import Schema
from auv_envs.data.transforms.gaps import interpolate, unwrapped, wrapped_like
from auv_envs.data.transforms.scaling import Scaler
from auv_envs.errors import InputError
from auv_envs.training.estimator import Estimator
from classifiers.imputation.autoregression import ORDER, ROUNDS, Autoregression

Periods = list[float | None] | None  # per channel, the full turn of an angle


def periods_of(schema: Schema | None) -> Periods:
    return schema.periods if schema else None


@dataclass(kw_only=True, eq=False)
class Imputer(Estimator, abc.ABC):
    """Observed cells never change, and a channel that nothing is known of gets `fill_value`.

    Args:
        fill_value: None leaves such a channel empty.
    """

    fill_value: float | None = 0.0

    @abc.abstractmethod
    def _estimates(self, X: Collection, periods: Periods) -> list[np.ndarray]:
        """Per dive, an array of its shape whose values serve for the missing cells."""

    def _read(self, X: Any) -> tuple[Collection, Schema | None]:
        self.check_params()
        return as_arrays(X, getattr(self, "schema_", self.schema))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn the channels of `X`, if it holds DataFrames. `y` is ignored."""
        self.schema_ = self.schema if X is None else as_arrays(X, self.schema)[1]
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Collection:
        return self.fit(X).transform(X)

    def transform(self, X: Any) -> Collection:
        """The dives `X` without gaps. DataFrames are read like log files, and become arrays."""
        dives, schema = self._read(X)
        filled = self._filled(dives, self._estimates(dives, periods_of(schema)))
        if schema is not None and (is_frames(X) or isinstance(X, DiveList)):
            return DiveList(filled, schema)
        return filled

    def _unfillable(self, missing: np.ndarray) -> Any:
        return missing.all(axis=1)

    def _filled(self, X: Collection, estimates: Any) -> Collection:
        dives = [dive.copy() for dive in X]
        for dive, estimate in zip(dives, estimates, strict=True):
            missing = np.isnan(dive)
            dive[missing] = estimate[missing]
            dive[self._unfillable(missing)] = self.fill_value
        return same_form(dives, X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags, tags.requires_fit = TransformerTags(), False
        return tags


class MeanImputer(Imputer):
    """The mean of the dive's own channel."""

    def _estimates(self, X: Collection, periods: Periods) -> list[np.ndarray]:
        return [np.broadcast_to(Scaler.fit(dive.T).mean[:, None], dive.shape) for dive in X]


class LinearImputer(Imputer):
    """Straight lines between the dive's own values, and for an angle the short way round."""

    def _estimates(self, X: Collection, periods: Periods) -> list[np.ndarray]:
        return [interpolate(dive, periods) for dive in X]


@dataclass(kw_only=True, eq=False)
class KNNImputer(Imputer):
    """The mean over the dive's most similar rows, with channels as z-scores.

    Args:
        n_neighbors: How many rows.
    """

    n_neighbors: int = 5

    def _estimates(self, X: Collection, periods: Periods) -> list[np.ndarray]:
        from sklearn import impute

        imputer = impute.KNNImputer(n_neighbors=self.n_neighbors, keep_empty_features=True)
        estimates = []
        for dive in X:
            scaler = Scaler.fit(dive.T)
            scores = imputer.fit_transform((dive.T - scaler.mean) / scaler.scale)
            estimates.append((scores * scaler.scale + scaler.mean).T)
        return estimates


@dataclass(kw_only=True, eq=False)
class AutoregressiveImputer(Imputer):
    """The expected values under a vector autoregression on the last `order` rows.

    `fit` learns it from dives, through `max_iter` rounds of stochastic EM if they have gaps. It
    can fill a channel that one dive lacks altogether. Unfitted, it learns from what it transforms.

    Args:
        order: The rows before that each row is regressed on.
        max_iter: The rounds of EM.

    >>> wave = np.sin(np.arange(200) / 2)
    >>> dive = np.array([wave, np.where(np.arange(200) // 20 == 5, np.nan, np.roll(wave, 1))])
    >>> bool(abs(AutoregressiveImputer().fit_transform([dive])[0][1, 110] - wave[109]) < 0.1)
    True
    """

    order: int = ORDER
    max_iter: int = ROUNDS

    def _learn(self, X: Collection, periods: Periods) -> Autoregression:
        generator = np.random.default_rng(self.random_state)
        dives = (unwrapped(X[index], periods) for index in generator.permutation(len(X)))
        return Autoregression.fit(dives, generator, self.order, self.max_iter)

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn the autoregression from the dives `X`. `y` is ignored."""
        self.check_params()
        X, self.schema_ = as_arrays(X, self.schema)
        self.model_ = self._learn(X, periods_of(self.schema_))
        self.seen_ = np.any([~np.isnan(dive).all(axis=1) for dive in X], axis=0)
        return self

    def _unfillable(self, missing: np.ndarray) -> Any:
        return missing.all(axis=1) & ~getattr(self, "seen_", np.False_)

    def _estimates(self, X: Collection, periods: Periods) -> list[np.ndarray]:
        model = self.model_ if hasattr(self, "model_") else self._learn(X, periods)
        if len(X[0]) != len(model.mean):
            raise InputError(f"X has {len(X[0])} channels; the imputer has {len(model.mean)}")
        estimates = [model.fill(unwrapped(dive, periods)) for dive in X]
        for dive, filled in zip(X, estimates, strict=True):
            for channel, period in enumerate(periods or ()):
                filled[channel] = wrapped_like(filled[channel], dive[channel], period)
        return estimates
