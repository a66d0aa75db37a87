"""Other packages' methods, in the forms that our harness compares."""

from dataclasses import dataclass

import numpy as np
from aeon.classification.interval_based import QUANTClassifier

from auv_envs.data import interpolate
from auv_envs.data.cases import Collection
from auv_envs.evaluation import Diagnoser, Tracker


@dataclass(kw_only=True, eq=False)
class QUANT(Diagnoser):
    """aeon's QUANT, which takes no gaps and one length: dives are bridged, then padded or cut."""

    storable = False
    length: int = 196

    def _even(self, X: Collection) -> np.ndarray:
        steps = np.arange(self.length)
        dives = np.array([interpolate(case).take(steps, axis=1, mode="clip") for case in X])
        return np.nan_to_num(dives)

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        self.quant_ = QUANTClassifier(random_state=self.random_state).fit(self._even(X), labels)

    def _probabilities(self, X: Collection) -> np.ndarray:
        return self.quant_.predict_proba(self._even(X))
