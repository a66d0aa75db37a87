"""Baselines that diagnose nothing. A model means little until it beats them."""

from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.transforms.scaling import Scaler
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.training.tracker import Tracker
from classifiers.baselines.trees import export_trees, tree_probabilities


@dataclass(kw_only=True, eq=False)
class Majority(Diagnoser):
    """Always the commonest training class."""

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        self.arrays_["shares"] = np.bincount(labels) / len(labels)

    def _probabilities(self, X: Collection) -> np.ndarray:
        return np.tile(self.arrays_["shares"], (len(X), 1))


@dataclass(kw_only=True, eq=False)
class FirstRow(Diagnoser):
    """Extra trees on the first value of each channel: what a dive gives away before it moves."""

    n_estimators: int = 300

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
