"""Our best diagnoser for the data that it is given."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.online import OnlineDiagnoser
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from classifiers.interval_ridge.diagnoser import SeriesDiagnoser
from classifiers.networks.bp import BP

SERIES, BLADES, SAMPLES = range(3)  # as runs store them


@dataclass(kw_only=True, eq=False)
class Auto(Diagnoser):
    """Bayesian inference for X-rudder logs labelled by blade fault, interval features for any
    other dives, and a perceptron for single samples. `method_` is the one in use.

    The parameters are those of `SeriesDiagnoser`, and bear on it alone.

    >>> noise = np.random.default_rng(0).normal(0, 0.1, (20, 2, 50))
    >>> X = noise + np.repeat([0, 1], 10)[:, None, None]
    >>> Auto().fit(X, ["low"] * 10 + ["high"] * 10).predict(X[[0, 19]]).tolist()
    ['low', 'high']
    """

    false_rejection: float = SeriesDiagnoser.false_rejection
    max_dives: int = SeriesDiagnoser.max_dives

    def _method(self, which: int) -> Diagnoser:
        if which == SERIES:
            return SeriesDiagnoser(**self.get_params()).set_params(schema=self.schema_)
        if which == SAMPLES:
            return BP(width=256, schema=self.schema_, random_state=self.random_state)
        from classifiers.model_based.diagnoser import BladeDiagnoser

        return BladeDiagnoser(schema=self.schema_, random_state=self.random_state)

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        which = SAMPLES if self.usual_steps_ == 1 else SERIES
        if which == SERIES and self.schema_ is not None and self.schema_.is_xrudder_log:
            from classifiers.model_based.posterior import can_name

            which = BLADES if can_name(self.classes_) else SERIES
        self.method_ = self._method(which)
        self.method_.fit(X, self.classes_[labels], tracker)
        self.arrays_ = {**self.method_.arrays_, "method": np.array([which])}

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        if "method" in arrays:
            self.method_ = self._method(int(arrays["method"][0])).restore(classes, arrays)
        return self

    def _probabilities(self, X: Collection) -> np.ndarray:
        return self.method_.predict_proba(X)

    def diagnose(self, X: Any) -> list[Verdict]:
        X = self._checked(X)
        return self.method_.diagnose(X)

    def objection(self, case: np.ndarray) -> str | None:
        return self.method_.objection(case)

    def online(self) -> OnlineDiagnoser:
        return self.method_.online()
