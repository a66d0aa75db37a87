"""Multiple imputation by chained random forests, as the MC-FCNN paper applies it."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection, as_collection, same_form
from auv_envs.evaluation.estimator import Estimator
from auv_envs.evaluation.seeding import seeded_clone
from auv_envs.vehicle.jit import in_shares
from auv_envs.vehicle.randomness import draw_seed
from classifiers.forest import forest_predict


@dataclass(kw_only=True, eq=False)
class RFMICE(Estimator):
    """Fills each dive from its own rows alone, so `fit` learns nothing.

    A chain fills the gaps with random observed values, then for `max_iter` rounds predicts each
    incomplete channel from the others. `transform` averages `n_imputations` chains. A channel
    with no value at all becomes `fill_value`. A scikit-learn regressor given as `estimator`
    replaces the forest of `n_estimators` trees.

    >>> dive = np.array([[0, 0, 0, 0, 5, 5, 5, 5.0], [1, 1, 1, 1, 9, 9, 9, np.nan]])
    >>> RFMICE().fit_transform([dive])[0][1].round()
    array([1., 1., 1., 1., 9., 9., 9., 9.])
    """

    n_imputations: int = 4
    max_iter: int = 3
    n_estimators: int = 100
    estimator: Any = None
    fill_value: float | None = 0.0

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Collection:
        return self.transform(X)

    def transform(self, X: Any) -> Collection:
        X = as_collection(X)
        return _filled(X, [np.mean(chains, axis=0) for chains in self._impute(X)])

    def chains(self, X: Any) -> list[Collection]:
        """The `n_imputations` single imputations, each shaped like `X`."""
        X = as_collection(X)
        return [_filled(X, values) for values in zip(*self._impute(X), strict=True)]

    def _impute(self, X: Collection) -> list[list[np.ndarray]]:
        """Per dive and chain, the values of the missing cells."""
        self.check_params()
        # Every dive takes the same seeds, so its result does not depend on its batch.
        seeds = np.random.SeedSequence(self.random_state).spawn(self.n_imputations)
        values = [[np.empty(0)] * len(seeds) for _ in X]
        jobs = list(itertools.product(range(len(seeds)), range(len(X))))

        def work(first: int, end: int) -> None:
            for chain, dive in jobs[first:end]:
                values[dive][chain] = self._chain(X[dive], seeds[chain])

        in_shares(work, len(jobs))
        return values

    def _chain(self, dive: np.ndarray, seed: np.random.SeedSequence) -> np.ndarray:
        generator, missing = np.random.default_rng(seed), np.isnan(dive)
        current, present = dive.astype(np.float64), np.flatnonzero(~missing.all(axis=1))
        current[missing] = self.fill_value
        incomplete = present[missing[present].any(axis=1)]
        for channel in incomplete:
            gaps = missing[channel]
            current[channel, gaps] = generator.choice(dive[channel, ~gaps], gaps.sum())
        for _, channel in itertools.product(range(self.max_iter), incomplete):
            gaps, others = missing[channel], current[present[present != channel]]
            current[channel, gaps] = self._predict(
                others[:, ~gaps], current[channel, ~gaps], others[:, gaps], draw_seed(generator)
            )
        return current[missing]

    def _predict(
        self, features: np.ndarray, target: np.ndarray, queries: np.ndarray, seed: np.uint64
    ) -> np.ndarray:
        if len(features) == 0:
            return target.mean()
        if self.estimator is None:
            return forest_predict(features, target, queries, self.n_estimators, seed)
        regressor = seeded_clone(self.estimator, int(seed) % 2**32)
        return regressor.fit(features.T, target).predict(queries.T)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags, tags.requires_fit = TransformerTags(), False
        return tags


def _filled(X: Collection, values: Any) -> Collection:
    dives = [dive.copy() for dive in X]
    for dive, cells in zip(dives, values, strict=True):
        dive[np.isnan(dive)] = cells
    return same_form(dives, X)
