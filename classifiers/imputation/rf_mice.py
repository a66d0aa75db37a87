"""Multiple imputation by chained random forests, as the MC-FCNN paper applies it."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.compiled.randomness import draw_seed
from auv_envs.compiled.threads import parallel_range
from auv_envs.data.cases import Collection
from auv_envs.training.seeding import seeded_clone
from classifiers.imputation.forest import forest_predict
from classifiers.imputation.imputers import Imputer, Periods


@dataclass(kw_only=True, eq=False)
class RFMICE(Imputer):
    """Fills each dive from its own rows alone.

    A chain fills the gaps with random observed values, then for `max_iter` rounds predicts each
    incomplete channel from the others. `transform` averages `n_imputations` chains.

    Args:
        n_imputations: The number of chains.
        max_iter: The rounds in a chain.
        n_estimators: The trees in each forest.
        estimator: A scikit-learn regressor to use in place of the forest.

    >>> dive = np.array([[0, 0, 0, 0, 5, 5, 5, 5.0], [1, 1, 1, 1, 9, 9, 9, np.nan]])
    >>> RFMICE().fit_transform([dive])[0][1].round()
    array([1., 1., 1., 1., 9., 9., 9., 9.])
    """

    n_imputations: int = 4
    max_iter: int = 3
    n_estimators: int = 100
    estimator: Any = None

    def chains(self, X: Any) -> list[Collection]:
        """The `n_imputations` single imputations, each shaped like `X`."""
        X, _ = self._read(X)
        return [self._filled(X, chain) for chain in zip(*self._impute(X), strict=True)]

    def _estimates(self, X: Collection, periods: Periods) -> list[np.ndarray]:
        return [np.mean(chains, axis=0) for chains in self._impute(X)]

    def _impute(self, X: Collection) -> list[list[np.ndarray]]:
        """Per dive, each chain's completed copy."""
        # Every dive takes the same seeds, so its result does not depend on its batch.
        seeds = np.random.SeedSequence(self.random_state).spawn(self.n_imputations)
        values = [[np.empty(0)] * len(seeds) for _ in X]
        jobs = list(itertools.product(range(len(seeds)), range(len(X))))

        def work(first: int, end: int) -> None:
            for chain, dive in jobs[first:end]:
                values[dive][chain] = self._chain(X[dive], seeds[chain])

        parallel_range(work, len(jobs))
        return values

    def _chain(self, dive: np.ndarray, seed: np.random.SeedSequence) -> np.ndarray:
        generator, missing = np.random.default_rng(seed), np.isnan(dive)
        current, present = dive.astype(np.float64), np.flatnonzero(~missing.all(axis=1))
        incomplete = present[missing[present].any(axis=1)]
        for channel in incomplete:
            gaps = missing[channel]
            current[channel, gaps] = generator.choice(dive[channel, ~gaps], gaps.sum())
        for _, channel in itertools.product(range(self.max_iter), incomplete):
            gaps, others = missing[channel], current[present[present != channel]]
            current[channel, gaps] = self._predict(
                others[:, ~gaps], current[channel, ~gaps], others[:, gaps], draw_seed(generator)
            )
        return current

    def _predict(
        self, features: np.ndarray, target: np.ndarray, queries: np.ndarray, seed: np.uint64
    ) -> np.ndarray:
        if len(features) == 0:
            return target.mean()
        if self.estimator is None:
            return forest_predict(features, target, queries, self.n_estimators, seed)
        regressor = seeded_clone(self.estimator, int(seed) % 2**32)
        return regressor.fit(features.T, target).predict(queries.T)
