"""From a kernel machine's scores to probabilities and rejections, by cross-validation."""

from dataclasses import dataclass, replace

import numpy as np

from auv_envs.training.perceptron import softmax
from classifiers.interval_ridge.kernel_ridge import KernelRidge

_FOLDS = 5
_FAR_OUT, _UTTERLY_STRANGE = 0.02, 1000.0
_POOLED_CASES = 3  # that a class's statistics borrow from those of all classes


def _folds(labels: np.ndarray) -> np.ndarray:
    """Consecutive runs of each class, which keeps the windows of one log mostly together."""
    folds = np.zeros(len(labels), int)
    for label in np.unique(labels):
        count = np.sum(labels == label)
        folds[labels == label] = (np.arange(count) * _FOLDS // count + label) % _FOLDS
    return folds


def fit_on_copies(copies: np.ndarray, labels: np.ndarray, classes: int) -> KernelRidge:
    """`copies` is (copies, cases, features): the same cases with different gaps."""
    return KernelRidge.fit(np.concatenate(copies), np.tile(labels, len(copies)), classes)


@dataclass(frozen=True, eq=False)
class Calibration:
    sharpness: np.ndarray
    usual: np.ndarray  # (classes, measures) of nonconformity
    spread: np.ndarray
    held_out: np.ndarray  # the sorted nonconformity of training cases, each judged unseen
    most_far_out: np.ndarray  # share of the features, well above that of nearly all those cases

    @staticmethod
    def fit(copies: np.ndarray, labels: np.ndarray, classes: int) -> "Calibration":
        """Judges the last copy of each case by a machine that saw no copy of it."""
        folds = _folds(labels)
        scores, measures = np.zeros((len(labels), classes)), np.zeros((len(labels), 3))
        far_out = np.zeros(len(labels))
        for fold in np.unique(folds):
            held = folds == fold
            if not held.all():
                machine = fit_on_copies(copies[:, ~held], labels[~held], classes)
                scores[held], measures[held] = machine.judge(copies[-1, held])
                far_out[held] = machine.share_far_out(copies[-1, held])

        # Targets as if one more case had been wrong: a clean record does not mean certainty.
        doubt = 1 / (len(labels) + 1)
        targets = (1 - doubt) * np.eye(classes)[labels] + doubt / classes
        sharpness = max(
            np.geomspace(1, 50, 40), key=lambda s: np.sum(targets * np.log(softmax(s * scores)))
        )
        best = scores.argmax(axis=1)
        members = np.eye(classes)[best].T
        weights = members.sum(axis=1, keepdims=True) + _POOLED_CASES
        usual = (members @ measures + _POOLED_CASES * measures.mean(axis=0)) / weights
        squares = (measures - usual[best]) ** 2
        spread = np.sqrt((members @ squares + _POOLED_CASES * squares.mean(axis=0)) / weights)
        most = np.array([max(2 * np.quantile(far_out, 0.98), _FAR_OUT)])
        partial = Calibration(np.array([sharpness]), usual, spread + 1e-6, np.empty(0), most)
        return replace(partial, held_out=np.sort(partial.nonconformity(scores, measures, far_out)))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * scores)

    def nonconformity(
        self, scores: np.ndarray, measures: np.ndarray, far_out: np.ndarray
    ) -> np.ndarray:
        best = scores.argmax(axis=1)
        total = ((measures - self.usual[best]) / self.spread[best]).sum(axis=1)
        return total + _UTTERLY_STRANGE * (far_out > self.most_far_out)

    def limit(self, false_rejection: float) -> float:
        """The nonconformity that this share of ordinary new cases passes (conformal prediction)."""
        rank = int(np.ceil((len(self.held_out) + 1) * (1 - false_rejection))) - 1
        if rank < len(self.held_out):
            return float(self.held_out[rank])
        # Too few cases for that rate: only what is far beyond them all is rejected.
        return (
            float(2 * self.held_out[-1] - np.median(self.held_out)) if false_rejection else np.inf
        )
