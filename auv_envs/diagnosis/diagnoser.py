"""The base of every model that learns from labelled cases."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from auv_envs.data.cases import Collection, Span, checked_labels
from auv_envs.data.readers.frames import as_arrays
from auv_envs.data.schema import Schema, is_normal
from auv_envs.diagnosis.alarms import AlarmLimit
from auv_envs.diagnosis.calibration import log_of
from auv_envs.diagnosis.evidence import EvidenceRule, HeldOutCase
from auv_envs.diagnosis.examples import LONGEST_WINDOW, Examples
from auv_envs.diagnosis.model import Model
from auv_envs.diagnosis.online import OnlineDiagnoser, follow
from auv_envs.diagnosis.verdicts import UNKNOWN, Clue, Trace, Verdict
from auv_envs.diagnosis.windows import (
    LONG,
    OnlineWindowDiagnoser,
    WindowedModel,
    closing_alarms,
)
from auv_envs.training.perceptron import softmax
from auv_envs.training.tracker import Tracker

_SAMPLE_WINDOW = 200  # rows, for a model that was trained on single samples
_LONGEST_WHOLE_DIVE = 4 * LONGEST_WINDOW  # rows
_HOPS_IN_A_DIVE_WINDOW = 2
_HOPS_IN_A_TIMED_WINDOW = 4  # more, since these runs are for faults that begin under way
_ROWS_ALWAYS_ENOUGH = 100


@dataclass(kw_only=True, eq=False)
class Diagnoser(Model):
    """A scikit-learn classifier of (channels, steps) cases, in which NaN is a missing value.

    A subclass writes `_fit` and `_probabilities`, for cases of about one window. This base holds
    some training dives out, calibrates the probabilities and sets the alarm limit on them, and
    judges a longer log window by window. Its arguments are those of `Model`.
    """

    learns_from_any_length: ClassVar[bool] = False  # True if `_fit` needs no windows cut for it

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        """Learn from `labels`, which index `classes_`. A subclass writes this or `_learn`."""
        raise NotImplementedError

    @abc.abstractmethod
    def _probabilities(self, X: Collection) -> np.ndarray:
        """The model's own (cases, classes) probabilities, before calibration."""

    def _classify_windows(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`_probabilities` for windows of a long log, and which are unlike every class."""
        return self._probabilities(windows), np.zeros(len(windows), bool)

    def _clues(self, case: np.ndarray, label: int) -> tuple[Clue, ...]:
        """The channels and rows of one window that speak for a class."""
        return ()

    def _verdicts(self, X: Collection) -> list[Verdict]:
        """Verdicts on cases that are judged whole."""
        classes = self.classes_.tolist()
        rows = self._calibrated(self._probabilities(X)).tolist()
        return [Verdict.of(dict(zip(classes, row, strict=True))) for row in rows]

    def _window_for(self, rows: int) -> int:
        """The window of a model whose training cases are usually that long."""
        if rows == 1:
            return _SAMPLE_WINDOW
        return rows if rows <= _LONGEST_WHOLE_DIVE else LONGEST_WINDOW

    def fit(self, X: Any, y: Any, tracker: Tracker | None = None, groups: Any = None) -> Self:
        """Learn from cases with one label each.

        Args:
            X: A (cases, channels, steps) array, or a list of arrays or DataFrames.
            y: A label for each case.
            tracker: Is told the progress.
            groups: A name for each case. Cases of one name, such as the dives of a day, are
                held out together.
        """
        X, schema = as_arrays(X, self.schema)
        return self.fit_examples(Examples.of_dives(X, y, groups), schema, tracker)

    def fit_timed(
        self,
        logs: Any,
        spans: Sequence[Sequence[Span]],
        groups: Any = None,
        tracker: Tracker | None = None,
    ) -> Self:
        """Learn from logs in which a fault may begin or end part-way.

        Args:
            logs: As `X` for `fit`.
            spans: For each log, its `(first_row, end_row, label)` stretches, the normal ones too.
            groups: A name for each log, as for `fit`.
            tracker: Is told the progress.
        """
        logs, schema = as_arrays(logs, self.schema)
        return self.fit_examples(Examples.of_stretches(logs, spans, groups), schema, tracker)

    def fit_examples(
        self, examples: Examples, schema: Schema | None, tracker: Tracker | None = None
    ) -> Self:
        """What `fit` and `fit_timed` share. A model that holds another calls this to fit it."""
        self.check_params()
        self._begin_fit(examples.X, examples.classes, schema)
        hops = _HOPS_IN_A_DIVE_WINDOW
        if examples.window:
            hops = _HOPS_IN_A_TIMED_WINDOW
            self.arrays_["shape"][1:] = self.shortest_ = self.usual_steps_ = examples.window
        window = self._window_for(self.usual_steps_)
        self.arrays_["windows"] = np.array([window, max(window // hops, 1)])
        self._learn(examples, tracker or Tracker())
        return self

    def _learn(self, examples: Examples, tracker: Tracker) -> None:
        """Fit on most of the examples, and calibrate on the rest."""
        is_held = examples.to_hold_out(np.random.default_rng(self.random_state))
        training = examples.take(~is_held)
        if not self.learns_from_any_length:
            training, _ = self._cut(training)
        self._fit(training.X, training.labels, tracker)
        self._calibrate(self._held_out(examples.take(is_held), self._probabilities))

    def _cut(self, examples: Examples) -> tuple[Examples, np.ndarray]:
        """The examples as a log would be judged, and how many windows each became."""
        rule = self._rule()
        return examples.windows(rule.window, rule.hop, whole_below=LONG * rule.window)

    def _held_out(
        self, examples: Examples, classify: Callable[[Collection], np.ndarray]
    ) -> list[HeldOutCase]:
        """What `classify`, which did not learn from the examples, makes of their windows."""
        if not len(examples):
            return []
        windows, counts = self._cut(examples)
        parts = np.split(classify(windows.X), counts.cumsum()[:-1])
        cases = zip(examples.X, examples.labels, parts, strict=True)
        return [HeldOutCase(label, case.shape[1], part) for case, label, part in cases]

    def _calibrate(self, held_out: Sequence[HeldOutCase]) -> None:
        self.arrays_.update(self._rule().fit(held_out, self.false_alarms_per_hour))

    def _rule(self) -> EvidenceRule:
        return EvidenceRule.stored_in(self.arrays_, self.classes_, self.rate_)

    def _calibrated(self, probabilities: np.ndarray) -> np.ndarray:
        return softmax(self._rule().window_sharpness * log_of(probabilities))

    def training_notes(self) -> list[str]:
        notes = super().training_notes()
        if "alarm_limit" in self.arrays_:
            notes.append(f"{AlarmLimit.from_array(self.arrays_['alarm_limit']).backing()}.")
        elif any(map(is_normal, self.classes_)) and self.usual_steps_ > 1:
            notes.append("No healthy dive was held out, so the alarm limit is not set from data.")
        return notes

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities as (cases, classes), in the order of `classes_`."""
        X = self._checked(X)
        if all(map(self._is_judged_whole, X)):
            return self._calibrated(self._probabilities(X))
        verdicts = self._judge(X, alarms=False)
        return np.array([list(verdict.probabilities.values()) for verdict in verdicts])

    def predict(self, X: Any) -> np.ndarray:
        """The best class of each case, even where its verdict would be `unknown`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of cases whose best class is their label, weighted by `sample_weight`."""
        predicted = self.predict(X)
        is_right = predicted == checked_labels(y, len(predicted))
        return float(np.average(is_right, weights=sample_weight))

    def _is_judged_whole(self, case: np.ndarray) -> bool:
        return bool(case.shape[1] < LONG * self.arrays_["windows"][0])

    def _judge(self, X: Collection, alarms: bool) -> list[Verdict]:
        short = [case for case in X if self._is_judged_whole(case)]
        if len(short) == len(X):
            return self._judge_whole(X)
        whole = iter(self._judge_whole(short) if short else [])
        return [
            next(whole) if self._is_judged_whole(case) else self._judge_over_time(case)
            for case in X
        ]

    def _judge_whole(self, X: Collection) -> list[Verdict]:
        verdicts = []
        for case, verdict in zip(X, self._verdicts(X), strict=True):
            if reason := self.objection(case):
                verdicts.append(Verdict(UNKNOWN, verdict.probabilities, reason))
            else:
                alarms = closing_alarms(verdict, case.shape[1], self.rate_)
                verdicts.append(replace(verdict, alarms=alarms))
        return verdicts

    def _judge_over_time(self, case: np.ndarray) -> Verdict:
        follower = OnlineWindowDiagnoser(self._windowed())
        alarms = follow(follower, case, self.rate_)
        return replace(follower.verdict(), alarms=alarms)

    def _windowed(self) -> WindowedModel:
        return WindowedModel(
            rule=self._rule(),
            dive_rows=self.usual_steps_,
            needed_channels=self._needed_channels(),
            spare_channels=self._spare_channels(),
            classify=self._classify_windows,
            explain=self._clues,
            judge_whole=lambda case: self._judge_whole([case])[0],
        )

    def _online(self) -> OnlineDiagnoser:
        return OnlineWindowDiagnoser(self._windowed())

    def _trace(self, case: np.ndarray) -> Trace:
        if self._is_judged_whole(case):
            return Trace()
        score = np.full(case.shape[1], np.nan)
        hop = self._rule().hop

        def record(last_rows: np.ndarray, scores: np.ndarray) -> None:
            for row, value in zip(last_rows, scores, strict=True):
                score[row : row + hop] = value

        follow(OnlineWindowDiagnoser(self._windowed(), record), case, self.rate_)
        return Trace(score)

    def _least_rows(self) -> int:
        shortest = min(self.shortest_, int(self.arrays_["windows"][0]))
        return min(shortest // 4, _ROWS_ALWAYS_ENOUGH)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.target_tags.required = True
        return tags
