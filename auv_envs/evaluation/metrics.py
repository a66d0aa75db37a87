"""Scores, all derived from one confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.data.schema import is_normal


def _ratio(part: Any, whole: Any) -> Any:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)


@dataclass(frozen=True, eq=False)
class Scores:
    """Accuracy, precision, recall and F1, overall and for each class.

    Args:
        classes: The labels of the rows and columns.
        confusion: Counts of cases, with a row for each true class.
        rejected: How many cases were judged unknown. They count under their best class.
    """

    classes: tuple[Any, ...]
    confusion: np.ndarray
    rejected: int = 0

    @staticmethod
    def of(truth: Any, predicted: Any, classes: Sequence[Any] = (), rejected: int = 0) -> "Scores":
        """From each case's true and predicted label. `classes` come first, in their order."""
        truth, predicted = np.asarray(truth).tolist(), np.asarray(predicted).tolist()
        classes = (*classes, *sorted({*truth, *predicted} - set(classes)))
        index = {label: position for position, label in enumerate(classes)}
        confusion = np.zeros((len(classes), len(classes)), int)
        np.add.at(confusion, ([index[t] for t in truth], [index[p] for p in predicted]), 1)
        return Scores(classes, confusion, rejected)

    @property
    def support(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def precision(self) -> np.ndarray:
        return _ratio(self.confusion.diagonal(), self.confusion.sum(axis=0))

    @property
    def recall(self) -> np.ndarray:
        return _ratio(self.confusion.diagonal(), self.support)

    @property
    def f1(self) -> np.ndarray:
        return _ratio(2 * self.confusion.diagonal(), self.support + self.confusion.sum(axis=0))

    @property
    def balanced_accuracy(self) -> float:
        return float(self.recall[self.support > 0].mean())

    @property
    def macro(self) -> dict[str, float]:
        """Means over the true classes: a verdict may name one that the data does not have."""
        occurs = self.support > 0
        return {
            name: float(getattr(self, name)[occurs].mean())
            for name in ("precision", "recall", "f1")
        }

    @property
    def detection(self) -> dict[str, float] | None:
        """Any fault against normal, with a fault as the positive; None without a normal class."""
        faulty = np.array([not is_normal(label) for label in self.classes])
        if faulty.all():
            return None
        sides = np.stack([~faulty, faulty]).astype(int)
        binary = Scores(("normal", "fault"), sides @ self.confusion @ sides.T)
        return {"accuracy": binary.accuracy, **binary._of_class(1)}

    def _of_class(self, index: int) -> dict[str, float]:
        return {name: float(getattr(self, name)[index]) for name in ("precision", "recall", "f1")}

    def to_dict(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "cases": int(self.confusion.sum()),
            "rejected": self.rejected,
            "macro": self.macro,
            "fault_versus_normal": self.detection,
            "per_class": {
                str(label): {**self._of_class(index), "cases": int(self.support[index])}
                for index, label in enumerate(self.classes)
            },
            "classes": list(self.classes),
            "confusion": self.confusion.tolist(),
        }
