"""The base of every model that learns from labelled cases."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection, checked_labels
from auv_envs.data.readers.frames import as_arrays
from auv_envs.data.schema import Schema
from auv_envs.diagnosis.examples import Examples, Span
from auv_envs.diagnosis.model import Model
from auv_envs.diagnosis.online import OnlineDiagnoser, follow
from auv_envs.diagnosis.timeline import combine, window_starts
from auv_envs.diagnosis.verdicts import UNKNOWN, Verdict
from auv_envs.diagnosis.windows import OnlineWindowDiagnoser
from auv_envs.training.tracker import Tracker

LONG = 1.6  # times the usual training case; a longer log is judged as a timeline
_SAMPLE_WINDOW = 200  # rows, for a model that was trained on single samples
_WINDOWS_AT_ONCE = 256


@dataclass(kw_only=True, eq=False)
class Diagnoser(Model):
    """A scikit-learn classifier of (channels, steps) cases, in which NaN is a missing value."""

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        """Learn from `labels`, which index `classes_`. A subclass writes this or `_learn`."""
        raise NotImplementedError

    @abc.abstractmethod
    def _probabilities(self, X: Collection) -> np.ndarray: ...

    def _rows_read(self, steps: int) -> int:
        """How many leading rows the model reads of a case that long."""
        return steps

    def _verdicts(self, X: Collection) -> list[Verdict]:
        classes = self.classes_.tolist()
        return [
            Verdict.of(dict(zip(classes, row, strict=True)))
            for row in self._probabilities(X).tolist()
        ]

    def fit(self, X: Any, y: Any, tracker: Tracker | None = None, groups: Any = None) -> Self:
        """Learn from the cases `X` and their labels `y`, and report progress to `tracker`."""
        X, schema = as_arrays(X, self.schema)
        return self.fit_examples(Examples.of_dives(X, y, groups), schema, tracker)

    def fit_timed(
        self,
        logs: Any,
        spans: Sequence[Sequence[Span]],
        groups: Any = None,
        tracker: Tracker | None = None,
    ) -> Self:
        """Learn from whole logs with labelled stretches."""
        logs, schema = as_arrays(logs, self.schema)
        return self.fit_examples(Examples.of_stretches(logs, spans, groups), schema, tracker)

    def fit_examples(
        self, examples: Examples, schema: Schema | None, tracker: Tracker | None = None
    ) -> Self:
        """What `fit` and `fit_timed` share. A model that holds another calls this to fit it."""
        self.check_params()
        self._begin_fit(examples.X, examples.classes, schema)
        if examples.window:
            self.arrays_["shape"][1:] = examples.window
            self.shortest_ = self.usual_steps_ = examples.window
        self._learn(examples, tracker or Tracker())
        return self

    def _learn(self, examples: Examples, tracker: Tracker) -> None:
        if examples.window:
            examples = examples.windows(examples.window, examples.window // 2)
        self._fit(examples.X, examples.labels, tracker)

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

    def _judge(self, X: Collection, alarms: bool) -> list[Verdict]:
        verdicts = self._whole_or_over_time(X)
        if not alarms or self.schema_ is None or self.schema_.is_residuals:
            return verdicts
        return [
            replace(verdict, alarms=follow(self._online(), case, self.rate_))
            for case, verdict in zip(X, verdicts, strict=True)
        ]

    def _whole_or_over_time(self, X: Collection) -> list[Verdict]:
        """A case much longer than the training cases is judged as a timeline."""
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

    def _online(self) -> OnlineDiagnoser:
        assert self.schema_ is not None
        return OnlineWindowDiagnoser(
            self._whole_or_over_time, self.schema_, self._rows_read(self._usual_steps)
        )

    def _over_time(self, case: np.ndarray, window: int) -> Verdict:
        starts, verdicts = window_starts(case.shape[1], window), []
        for some in np.array_split(starts, -(-len(starts) // _WINDOWS_AT_ONCE)):
            verdicts += self._screened([case[:, start : start + window] for start in some])
        return combine(verdicts, starts, window, self.rate_)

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

    def _least_rows(self) -> int:
        return min(self._rows_read(self.shortest_) // 4, 100)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags
