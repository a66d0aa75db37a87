"""The base of every model that learns from healthy logs alone."""

import abc
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection, checked_labels
from auv_envs.data.readers.frames import as_arrays
from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.model import Model
from auv_envs.diagnosis.online import OnlineJudge, follow
from auv_envs.diagnosis.verdicts import ABNORMAL, NORMAL, Verdict
from auv_envs.errors import InputError
from auv_envs.training.tracker import Tracker


@dataclass(kw_only=True, eq=False)
class Detector(Model):
    """A scikit-learn-style estimator that needs no labels. A subclass gives `_fit` and `_online`.

    Its arguments are those of `Model`.
    """

    @abc.abstractmethod
    def _fit(self, X: Collection, groups: np.ndarray, tracker: Tracker) -> None:
        """Learn from healthy logs. Logs with equal `groups` stay on one side of an inner split."""

    @abc.abstractmethod
    def _online(self) -> OnlineJudge: ...

    def fit(
        self, X: Any, y: Any = None, tracker: Tracker | None = None, groups: Any = None
    ) -> Self:
        """Learn what healthy logs are like.

        Args:
            X: A (cases, channels, steps) array, or a list of arrays or DataFrames.
            y: If given, only the cases that it labels as normal are used.
            tracker: Receives the progress.
            groups: For each case, the day or vehicle that it shares with others.
        """
        self.check_params()
        X, schema = as_arrays(X, self.schema)
        groups = np.arange(len(X)) if groups is None else np.asarray(groups)
        if groups.shape != (len(X),):
            raise InputError(f"X has {len(X)} cases, but groups has shape {groups.shape}")
        if y is not None:
            healthy = np.flatnonzero([is_normal(label) for label in checked_labels(y, len(X))])
            if len(healthy) == 0:
                raise InputError("no case is labelled normal, so there is nothing to learn from")
            X = [X[index] for index in healthy]
            groups = groups[healthy]
        self._begin_fit(X, [ABNORMAL, NORMAL], schema)
        self._fit([self._screen_array(case).values for case in X], groups, tracker or Tracker())
        return self

    def _judge(self, X: Collection, alarms: bool) -> list[Verdict]:
        verdicts = []
        for case in X:
            online = self._online()
            raised = follow(online, case, self.rate_)
            verdicts.append(replace(online.verdict(), alarms=raised))
        return verdicts

    def predict(self, X: Any) -> np.ndarray:
        """The label of each case's verdict."""
        return np.array([verdict.label for verdict in self.diagnose(X, alarms=False)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of cases that are called normal just when their label in `y` is."""
        predicted = self.predict(X)
        is_healthy = np.array([is_normal(label) for label in checked_labels(y, len(predicted))])
        return float(np.average((predicted == NORMAL) == is_healthy, weights=sample_weight))
