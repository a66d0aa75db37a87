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


@dataclass(frozen=True, eq=False)
class Calibration:
    """A case's nonconformity is the sum of its measures, as z-scores.

    Args:
        sharpness: Multiplies the scores before a softmax.
        usual: The mean of the measures, as (classes, measures). Only in a run of format 1 does
            it differ between classes: a wide class would let in faults that it does not hold.
        spread: Their standard deviation.
        held_out: The sorted nonconformity of the training cases.
        dives: How many dives those cases are copies of.
        most_far_out: A share of far features that is well above that of nearly all those cases.
        weak_share: The share of those cases that are `unknown` anyway, as weak guesses.
    """

    sharpness: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    held_out: np.ndarray
    dives: np.ndarray
    most_far_out: np.ndarray
    weak_share: np.ndarray

    @classmethod
    def fit(cls, unseen: Assessment, labels: np.ndarray, dives: int) -> Self:
        """From copies of so many `dives`, each assessed by a machine that saw none of its group."""
        sharpness = _USUAL_SHARPNESS * fit_sharpness(_USUAL_SHARPNESS * unseen.scores, labels)
        for_each_class = (unseen.scores.shape[1], 1)
        most_far_out = max(2 * np.quantile(unseen.far_out, 0.98), _LEAST_FAR_OUT)
        guesses = softmax(sharpness * unseen.scores).tolist()
        unranked = cls(
            sharpness=np.array([sharpness]),
            usual=np.tile(unseen.measures.mean(axis=0), for_each_class),
            spread=np.tile(unseen.measures.std(axis=0) + 1e-6, for_each_class),
            held_out=np.empty(0),
            dives=np.array([dives]),
            most_far_out=np.array([most_far_out]),
            weak_share=np.array([np.mean([is_weak(dict(enumerate(own))) for own in guesses])]),
        )
        # A glitch in one training dive must not lift the limit above everything that is far out.
        held_out = unranked.nonconformity(unseen)
        highest = held_out[unseen.far_out <= most_far_out].max()
        return replace(unranked, held_out=np.sort(held_out.clip(max=highest)))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * scores)

    def nonconformity(self, assessment: Assessment) -> np.ndarray:
        best = assessment.scores.argmax(axis=1)
        z = (assessment.measures - self.usual[best]) / self.spread[best]
        total = z.sum(axis=1)
        return np.where(assessment.far_out > self.most_far_out, total + _UTTERLY_STRANGE, total)

    def limit(self, false_rejection: float) -> float:
        """The nonconformity that this share of ordinary new cases passes (conformal prediction).

        Weak guesses take up to half of that share.
        """
        if not false_rejection:
            return np.inf
        share = max(false_rejection - self.weak_share[0], false_rejection / 2)
        # Copies cannot back a lower rate than their dives can.
        if share * (self.dives[0] + 1) < 1:
            return float(2 * self.held_out[-1] - np.median(self.held_out))  # far beyond them all
        rank = int(np.ceil((len(self.held_out) + 1) * (1 - share)))
        return float(self.held_out[min(rank, len(self.held_out)) - 1])
