"""The contract that every model keeps, on either diagnosis path."""

import abc
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from auv_envs.data.cases import Collection, checked_labels
from auv_envs.data.readers.frames import as_arrays
from auv_envs.diagnosis.online import OnlineDiagnoser, OnlineWindowDiagnoser
from auv_envs.diagnosis.timeline import combine, window_starts
from auv_envs.diagnosis.verdicts import UNKNOWN, Verdict
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays, Estimator
from auv_envs.training.tracker import Tracker

LONG = 1.6  # times the usual training case; a longer log is judged as a timeline
_SAMPLE_WINDOW = 200  # rows, for a model that was trained on single samples
_WINDOWS_AT_ONCE = 256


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

    def _spare_channels(self) -> int:
        """How many of those may be empty."""
        return 0

    def _rows_read(self, steps: int) -> int:
        """How many leading rows the model reads of a case that long."""
        return steps

    def _verdicts(self, X: Collection) -> list[Verdict]:
        classes = self.classes_.tolist()
        return [
            Verdict.of(dict(zip(classes, row, strict=True)))
            for row in self._probabilities(X).tolist()
        ]

    def fit(self, X: Any, y: Any, tracker: Tracker | None = None) -> Self:
        """Learn from the cases `X` and their labels `y`, and report progress to `tracker`."""
        self.check_params()
        X, schema = as_arrays(X, self.schema)
        y = checked_labels(y, len(X))
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"training needs at least two classes, and has only {classes[0]}; add another"
            )
        if UNKNOWN in classes.tolist():
            raise InputError(f"{UNKNOWN} is the verdict that names no class; rename that class")
        if schema is not None and len(schema.channels) != len(X[0]):
            raise InputError(f"X has {len(X[0])} channels; the schema has {len(schema.channels)}")
        steps = [case.shape[1] for case in X]
        self.restore(classes, {"shape": np.array([len(X[0]), min(steps), int(np.median(steps))])})
        self.schema_ = schema
        self._fit(X, labels, tracker or Tracker())
        return self

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        """Become the fitted model that had these `classes_` and `arrays_`."""
        self.schema_ = self.schema
        self.classes_ = np.asarray(classes)
        self.arrays_ = dict(arrays)
        self.n_channels_, self.shortest_, self.usual_steps_ = map(int, arrays["shape"])
        return self

    def _checked(self, X: Any) -> Collection:
        if not hasattr(self, "classes_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"fit this {type(self).__name__} first")
        X = as_arrays(X, self.schema_)[0]
        if len(X[0]) != self.n_channels_:
            raise InputError(f"X has {len(X[0])} channels; the model has {self.n_channels_}")
        return X

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._probabilities(self._checked(X)).astype(np.float64)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of cases whose best class is their label, weighted by `sample_weight`."""
        predicted = self.predict(X)
        is_right = predicted == checked_labels(y, len(predicted))
        return float(np.average(is_right, weights=sample_weight))

    def diagnose(self, X: Any) -> list[Verdict]:
        """A verdict per case. One much longer than the training cases is judged as a timeline."""
        X = self._checked(X)
        usual = self._usual_steps
        short = [case for case in X if case.shape[1] < LONG * usual]
        verdicts = iter(self._screened(X if len(short) == len(X) else short) if short else [])
        window = self._rows_read(usual)
        return [
            next(verdicts) if case.shape[1] < LONG * usual else self._over_time(case, window)
            for case in X
        ]

    @property
    def _usual_steps(self) -> int:
        return self.usual_steps_ if self.usual_steps_ > 1 else _SAMPLE_WINDOW

    def online(self) -> OnlineDiagnoser:
        """A fresh follower of one log, for `Monitor`."""
        assert self.schema_ is not None
        return OnlineWindowDiagnoser(
            self.diagnose, self.schema_, self._rows_read(self._usual_steps)
        )

    def _over_time(self, case: np.ndarray, window: int) -> Verdict:
        starts, verdicts = window_starts(case.shape[1], window), []
        for some in np.array_split(starts, -(-len(starts) // _WINDOWS_AT_ONCE)):
            verdicts += self._screened([case[:, start : start + window] for start in some])
        return combine(verdicts, starts, window, (self.schema_ and self.schema_.rate) or 1.0)

    def _screened(self, X: Collection) -> list[Verdict]:
        verdicts = self._verdicts(X)
        for index, (case, verdict) in enumerate(zip(X, verdicts, strict=True)):
            steps, read = case.shape[1], self._rows_read(case.shape[1])
            if reason := self.objection(case[:, :read]):
                verdicts[index] = Verdict(UNKNOWN, verdict.probabilities, reason)
            elif read < 0.95 * steps:
                note = f"this model reads the first {read} of the {steps} rows"
                verdicts[index] = replace(verdict, notes=(*verdict.notes, note))
        return verdicts

    def objection(self, case: np.ndarray) -> str | None:
        """Why this case is too short or too empty to judge, if it is."""
        needed = self._needed_channels()
        steps, least = case.shape[1], min(self._rows_read(self.shortest_) // 4, 100)
        if steps < least:
            return f"only {steps} rows; give a log of at least {least}"
        empty = [
            self._channel_name(i) for i in np.array(needed, int)[np.isnan(case[needed]).all(axis=1)]
        ]
        if len(empty) > self._spare_channels():
            return f"no values in channel {', '.join(empty)}; check the sensors and the export"
        return None

    def _channel_name(self, index: int) -> str:
        return self.schema_.channels[index] if self.schema_ else str(index)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags
