"""Baselines that diagnose nothing. A model means little until it beats them."""

from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.transforms.scaling import Scaler
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.examples import Examples
from auv_envs.training.tracker import Tracker
from classifiers.baselines.trees import export_trees, tree_probabilities


@dataclass(kw_only=True, eq=False)
class Majority(Diagnoser):
    """Always the commonest training class."""

    def _learn(self, examples: Examples, tracker: Tracker) -> None:
        """Nothing is held out, as the shares are honest probabilities already."""
        labels = self._cut(examples)[0].labels
        self.arrays_["shares"] = np.bincount(labels) / len(labels)

    def _probabilities(self, X: Collection) -> np.ndarray:
        return np.tile(self.arrays_["shares"], (len(X), 1))


@dataclass(kw_only=True, eq=False)
class FirstRow(Diagnoser):
    """Extra trees on the first value of each channel: what a dive gives away before it moves.

    Args:
        n_estimators: The number of trees.
    """

    n_estimators: int = 300

    def _learn(self, examples: Examples, tracker: Tracker) -> None:
        """Once calibrated, learn again from every dive: a check should be as strong as it can."""
        super()._learn(examples, tracker)
        windows, _ = self._cut(examples)
        self._fit(windows.X, windows.labels, tracker)

    def _first_values(self, X: Collection) -> np.ndarray:
        return np.array([case[np.arange(len(case)), np.isnan(case).argmin(axis=1)] for case in X])

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        from sklearn.ensemble import ExtraTreesClassifier

        values = self._first_values(X)
        scaler = Scaler.fit(values)
        forest = ExtraTreesClassifier(self.n_estimators, random_state=self.random_state)
        self.arrays_.update(vars(scaler) | export_trees(forest.fit(scaler(values), labels)))

    def _probabilities(self, X: Collection) -> np.ndarray:
        scaler = Scaler(self.arrays_["mean"], self.arrays_["scale"])
        return tree_probabilities(self.arrays_, scaler(self._first_values(X)))
