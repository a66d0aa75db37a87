"""Any scikit-learn classifier as a diagnoser of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.diagnosis.row_diagnoser import RowDiagnoser
from auv_envs.training.seeding import seeded_clone
from auv_envs.training.tracker import Tracker


@dataclass(kw_only=True, eq=False)
class SklearnRows(RowDiagnoser):
    """It can be compared, but only a pickle could save it.

    Args:
        estimator: A scikit-learn classifier with `predict_proba`.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> X = np.array([[[0.0, 0.1]], [[1.0, 1.1]]])
    >>> SklearnRows(estimator=GaussianNB()).fit(X, ["low", "high"]).predict(X).tolist()
    ['low', 'high']
    """

    storable = False
    estimator: Any

    def _fit_rows(self, rows: np.ndarray, labels: np.ndarray, tracker: Tracker) -> None:
        self.estimator_ = seeded_clone(self.estimator, self.random_state).fit(rows, labels)

    def _row_probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(rows)
