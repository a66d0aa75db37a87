"""Simple ways to fill a dive's gaps from that dive alone, and what all imputers share."""

import abc
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection, as_collection, same_form
from auv_envs.data.gaps import interpolate
from auv_envs.data.scaling import Scaler
from auv_envs.evaluation.estimator import Estimator


@dataclass(kw_only=True, eq=False)
class Imputer(Estimator, abc.ABC):
    """Observed cells never change, and a channel that nothing is known of gets `fill_value`."""

    fill_value: float | None = 0.0

    @abc.abstractmethod
    def _estimates(self, X: Collection) -> list[np.ndarray]:
        """Per dive, an array of its shape whose values serve for the missing cells."""

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Collection:
        return self.fit(X).transform(X)

    def transform(self, X: Any) -> Collection:
        self.check_params()
        X = as_collection(X)
        return self._filled(X, self._estimates(X))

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
    def _estimates(self, X: Collection) -> list[np.ndarray]:
        return [np.broadcast_to(Scaler.fit(dive.T).mean[:, None], dive.shape) for dive in X]


class LinearImputer(Imputer):
    def _estimates(self, X: Collection) -> list[np.ndarray]:
        return [interpolate(dive, self.schema.periods if self.schema else None) for dive in X]


@dataclass(kw_only=True, eq=False)
class KNNImputer(Imputer):
    """The mean over the dive's most similar rows, with channels as z-scores."""

    n_neighbors: int = 5

    def _estimates(self, X: Collection) -> list[np.ndarray]:
        from sklearn import impute

        imputer = impute.KNNImputer(n_neighbors=self.n_neighbors, keep_empty_features=True)
        estimates = []
        for dive in X:
            scaler = Scaler.fit(dive.T)
            scores = imputer.fit_transform((dive.T - scaler.mean) / scaler.scale)
            estimates.append((scores * scaler.scale + scaler.mean).T)
        return estimates
