"""From a kernel machine's scores to probabilities and rejections, by cross-validation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auv_envs.diagnosis.calibration import fit_sharpness
from auv_envs.diagnosis.verdict_rules import is_weak
from auv_envs.training.perceptron import softmax
from classifiers.interval_ridge.kernel_ridge import Assessment

_USUAL_SHARPNESS = 7.0  # scores lie within about 0 to 1
_LEAST_FAR_OUT = 0.02  # share of the features
_UTTERLY_STRANGE = 1000.0
_POOLED_CASES = 3  # that a class's statistics borrow from those of all classes


@dataclass(frozen=True, eq=False)
class Calibration:
    """A case's nonconformity is the worst of its measures, as z-scores within its best class.

    Args:
        sharpness: Multiplies the scores before a softmax.
        usual: The mean of the measures, as (classes, measures).
        spread: Their standard deviation.
        held_out: The sorted nonconformity of the training cases.
        most_far_out: A share of far features that is well above that of nearly all those cases.
        weak_share: The share of those cases that are `unknown` anyway, as weak guesses.
        sums_measures: True in a run of format 1, whose nonconformity is the sum of the z-scores.
    """

    sharpness: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    held_out: np.ndarray
    most_far_out: np.ndarray
    weak_share: np.ndarray
    sums_measures: np.ndarray

    @classmethod
    def fit(cls, unseen: Assessment, labels: np.ndarray, dives: int) -> Self:
        """From copies of so many `dives`, each assessed by a machine that saw none of its group."""
        sharpness = _USUAL_SHARPNESS * fit_sharpness(_USUAL_SHARPNESS * unseen.scores, labels)
        best = unseen.scores.argmax(axis=1)
        members = np.eye(unseen.scores.shape[1])[best].T
        weights = members.sum(axis=1, keepdims=True) + _POOLED_CASES

        def class_means(values: np.ndarray) -> np.ndarray:
            return (members @ values + _POOLED_CASES * values.mean(axis=0)) / weights

        usual = class_means(unseen.measures)
        spread = np.sqrt(class_means((unseen.measures - usual[best]) ** 2)) + 1e-6
        most_far_out = max(2 * np.quantile(unseen.far_out, 0.98), _LEAST_FAR_OUT)
        guesses = softmax(sharpness * unseen.scores).tolist()
        unranked = cls(
            sharpness=np.array([sharpness]),
            usual=usual,
            spread=spread,
            held_out=np.empty(0),
            most_far_out=np.array([most_far_out]),
            weak_share=np.array([np.mean([is_weak(dict(enumerate(own))) for own in guesses])]),
            sums_measures=np.array([False]),
        )
        # One value a dive, as its copies cannot back a lower rate of rejection than it can.
        ranks = np.append(np.arange(1, dives) / (dives + 1), 1)
        return replace(unranked, held_out=np.quantile(unranked.nonconformity(unseen), ranks))

    def probabilities(self, assessment: Assessment) -> np.ndarray:
        return softmax(self.sharpness * assessment.scores)

    def nonconformity(self, assessment: Assessment) -> np.ndarray:
        best = assessment.scores.argmax(axis=1)
        z = (assessment.measures - self.usual[best]) / self.spread[best]
        total = z.sum(axis=1) if self.sums_measures[0] else z.max(axis=1)
        return np.where(assessment.far_out > self.most_far_out, total + _UTTERLY_STRANGE, total)

    def limit(self, false_rejection: float) -> float:
        """The nonconformity that this share of ordinary new cases passes (conformal prediction).

        Weak guesses take up to half of that share.
        """
        if not false_rejection:
            return np.inf
        share = max(false_rejection - self.weak_share[0], false_rejection / 2)
        rank = int(np.ceil((len(self.held_out) + 1) * (1 - share))) - 1
        if rank < len(self.held_out):
            return float(self.held_out[rank])
        # Too few cases for that rate: only what is far beyond them all is rejected.
        return float(2 * self.held_out[-1] - np.median(self.held_out))
