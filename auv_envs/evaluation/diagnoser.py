"""The contract that every model keeps, on either diagnosis path."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from auv_envs.data.cases import Collection, as_collection
from auv_envs.errors import InputError
from auv_envs.evaluation.estimator import Estimator
from auv_envs.evaluation.tracking import Tracker

UNKNOWN = "unknown"
Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Verdict:
    """`label` is the best class, or `unknown` with a `reason`."""

    label: Any
    probabilities: dict[Any, float]
    reason: str | None = None
    rows_judged: int | None = None  # counted from the first row

    @property
    def best(self) -> Any:
        return max(self.probabilities, key=self.probabilities.__getitem__)


@dataclass(kw_only=True, eq=False)
class Diagnoser(Estimator, abc.ABC):
    """A scikit-learn classifier of (channels, steps) cases, in which NaN is a missing value.

    A subclass keeps all that it learns in `arrays_`, which is what a run stores, or else sets
    `storable` to False.
    """

    storable: ClassVar[bool] = True

    @abc.abstractmethod
    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        """Learn from `labels`, which index `classes_`."""

    @abc.abstractmethod
    def _probabilities(self, X: Collection) -> np.ndarray: ...

    def _needed_channels(self) -> list[int]:
        return list(range(self.n_channels_))

    def _judged(self, case: np.ndarray) -> np.ndarray:
        """The leading rows of a case that the model reads."""
        return case

    def fit(self, X: Any, y: Any, tracker: Tracker | None = None) -> Self:
        self.check_params()
        X = as_collection(X)
        if np.shape(y) != (len(X),):
            raise InputError(f"X has {len(X)} cases, but y has shape {np.shape(y)}")
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"training needs at least two classes, and has only {classes[0]}")
        if self.schema is not None and len(self.schema.channels) != len(X[0]):
            raise InputError(
                f"X has {len(X[0])} channels; the schema has {len(self.schema.channels)}"
            )
        shortest = min(self._judged(case).shape[1] for case in X)
        self.restore(classes, {"shape": np.array([len(X[0]), shortest])})
        self._fit(X, labels, tracker or Tracker())
        return self

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        """Become the fitted model that had these `classes_` and `arrays_`."""
        self.classes_ = np.asarray(classes)
        self.arrays_ = dict(arrays)
        self.n_channels_, self.shortest_ = map(int, arrays["shape"])
        return self

    def _checked(self, X: Any) -> Collection:
        if not hasattr(self, "classes_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"fit this {type(self).__name__} first")
        X = as_collection(X)
        if len(X[0]) != self.n_channels_:
            raise InputError(f"X has {len(X[0])} channels; the model has {self.n_channels_}")
        return X

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._probabilities(self._checked(X)).astype(np.float64)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any) -> float:
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def diagnose(self, X: Any) -> list[Verdict]:
        X = self._checked(X)
        classes, needed = self.classes_.tolist(), self._needed_channels()
        verdicts = []
        for case, row in zip(X, self._probabilities(X), strict=True):
            judged = self._judged(case)
            reason = self._objection(judged, needed)
            label = UNKNOWN if reason else classes[row.argmax()]
            probabilities = dict(zip(classes, row.tolist(), strict=True))
            verdicts.append(Verdict(label, probabilities, reason, judged.shape[1]))
        return verdicts

    def _objection(self, case: np.ndarray, needed: list[int]) -> str | None:
        """Why this case cannot be judged, if it cannot."""
        steps, least = case.shape[1], min(self.shortest_ // 4, 100)
        if steps < least:
            return f"only {steps} rows; at least {least} are needed"
        empty = np.isnan(case[needed]).all(axis=1)
        if empty.any():
            names = self.schema.channels if self.schema else range(self.n_channels_)
            return "no values in channel " + ", ".join(
                str(names[i]) for i in np.array(needed)[empty]
            )
        return None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags
