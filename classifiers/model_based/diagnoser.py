"""The model for logs of a known vehicle that are labelled by their faults."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.examples import Examples
from auv_envs.errors import InputError
from auv_envs.training.tracker import Tracker
from classifiers.model_based.part_model import PartModel
from classifiers.model_based.posterior import can_name


@dataclass(kw_only=True, eq=False)
class BladeDiagnoser(PartModel, Diagnoser):
    """The physics does the work. The healthy logs teach it the sensors' errors and noise.

    A verdict's label can go beyond the training classes, as in `jam-3` or `loss-1+offset-2`. The
    arguments are those of `Model`.
    """

    expects_faults: ClassVar[bool] = True

    def _learn(self, examples: Examples, tracker: Tracker) -> None:
        if not (self.schema_ and self.schema_.is_xrudder_log and can_name(self.classes_)):
            raise InputError("this needs X-rudder logs labelled normal, loss-1, offset-1 and so on")
        if examples.is_healthy.any():
            healthy = examples.take(examples.is_healthy)
            self._learn_healthy(healthy.X, healthy.groups)

    def _probabilities(self, X: Collection) -> np.ndarray:
        classes = self.classes_.tolist()
        verdicts = self._judge(X, alarms=False)
        chances = np.array([[own.probabilities[name] for name in classes] for own in verdicts])
        chances += np.finfo(float).tiny  # where a label outside the classes takes it all
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each training class, given that the log has one of them."""
        return self._probabilities(self._checked(X))
