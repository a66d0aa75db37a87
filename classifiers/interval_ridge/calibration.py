"""From a kernel machine's scores to probabilities and rejections, by cross-validation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auv_envs.diagnosis.calibration import fit_sharpness
from auv_envs.training.perceptron import softmax
from classifiers.interval_ridge.kernel_ridge import Assessment

_USUAL_SHARPNESS = 7.0  # scores lie within about 0 to 1
_LEAST_FAR_OUT = 0.02  # share of the features
_UTTERLY_STRANGE = 1000.0
_POOLED_CASES = 3  # that a class's statistics borrow from those of all classes


@dataclass(frozen=True, eq=False)
class Calibration:
    """A case's nonconformity is the sum of its measures, as z-scores within its best class.

    Args:
        sharpness: Multiplies the scores before a softmax.
        usual: The mean of the measures, as (classes, measures).
        spread: Their standard deviation.
        held_out: The sorted nonconformity of the training cases.
        most_far_out: A share of far features that is well above that of nearly all those cases.
    """

    sharpness: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    held_out: np.ndarray
    most_far_out: np.ndarray

    @classmethod
    def fit(cls, unseen: Assessment, labels: np.ndarray) -> Self:
        """From training cases, each assessed by a machine that saw nothing of its group."""
        sharpness = _USUAL_SHARPNESS * fit_sharpness(_USUAL_SHARPNESS * unseen.scores, labels)
        best = unseen.scores.argmax(axis=1)
        members = np.eye(unseen.scores.shape[1])[best].T
        weights = members.sum(axis=1, keepdims=True) + _POOLED_CASES

        def class_means(values: np.ndarray) -> np.ndarray:
            return (members @ values + _POOLED_CASES * values.mean(axis=0)) / weights

        usual = class_means(unseen.measures)
        spread = np.sqrt(class_means((unseen.measures - usual[best]) ** 2)) + 1e-6
        most_far_out = max(2 * np.quantile(unseen.far_out, 0.98), _LEAST_FAR_OUT)
        unranked = cls(np.array([sharpness]), usual, spread, np.empty(0), np.array([most_far_out]))
        return replace(unranked, held_out=np.sort(unranked.nonconformity(unseen)))

    def probabilities(self, assessment: Assessment) -> np.ndarray:
        return softmax(self.sharpness * assessment.scores)

    def nonconformity(self, assessment: Assessment) -> np.ndarray:
        best = assessment.scores.argmax(axis=1)
        total = ((assessment.measures - self.usual[best]) / self.spread[best]).sum(axis=1)
        return np.where(assessment.far_out > self.most_far_out, total + _UTTERLY_STRANGE, total)

    def limit(self, false_rejection: float) -> float:
        """The nonconformity that this share of ordinary new cases passes (conformal prediction)."""
        if not false_rejection:
            return np.inf
        rank = int(np.ceil((len(self.held_out) + 1) * (1 - false_rejection))) - 1
        if rank < len(self.held_out):
            return float(self.held_out[rank])
        # Too few cases for that rate: only what is far beyond them all is rejected.
        return float(2 * self.held_out[-1] - np.median(self.held_out))
