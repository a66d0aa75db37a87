"""Our best model for the data that it is given, labelled or healthy."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.examples import Examples
from auv_envs.diagnosis.model import Model
from auv_envs.diagnosis.online import OnlineDiagnoser, OnlineJudge
from auv_envs.diagnosis.verdicts import ABNORMAL, UNKNOWN, Trace, Verdict
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from auv_envs.vehicle.columns import COLUMNS
from classifiers.anomaly.detector import RelationDetector
from classifiers.anomaly.pairing import (
    OnlinePair,
    paired_trace,
    paired_verdict,
    prefixed,
    unprefixed,
)
from classifiers.interval_ridge.diagnoser import SeriesDiagnoser
from classifiers.networks.bp import BP

SERIES, BLADES, SAMPLES = range(3)  # as runs store them


def _part_settings(whole: Model, parts: int) -> dict[str, Any]:
    """The parameters of one of so many parts, which share the budget and the sensor checks."""
    return {
        "schema": whole.schema_,
        "random_state": whole.random_state,
        "false_alarms_per_hour": whole.false_alarms_per_hour / parts,
        "check_sensors": False,
    }


@dataclass(kw_only=True, eq=False)
class Auto(Diagnoser):
    """Chooses the method for the data, and says which in `training_notes`.

    X-rudder logs labelled by blade fault get the vehicle's physics, and single samples a
    perceptron. Any other dives get interval features, and a detector of healthy behaviour beside
    them, so that `normal` means like the healthy logs and not merely the nearest class.

    Args:
        false_rejection: For interval features: the share of known dives that may be `unknown`.
        max_dives: For interval features: at most this many dives are learned from.

    Its other arguments are those of `Model`.

    Attributes:
        method_: The diagnoser in use.
        check_: The detector beside it, or None.

    >>> noise = np.random.default_rng(0).normal(0, 0.1, (20, 2, 50))
    >>> X = noise + np.repeat([0, 1], 10)[:, None, None]
    >>> Auto().fit(X, ["low"] * 10 + ["high"] * 10).predict(X[[0, 19]]).tolist()
    ['low', 'high']
    """

    false_rejection: float = SeriesDiagnoser.false_rejection
    max_dives: int = SeriesDiagnoser.max_dives

    def _method(self, which: int) -> Diagnoser:
        settings = _part_settings(self, parts=2 if self.check_ else 1)
        if which == SERIES:
            return SeriesDiagnoser(
                false_rejection=self.false_rejection, max_dives=self.max_dives, **settings
            )
        if which == SAMPLES:
            return BP(width=256, **settings)
        from classifiers.model_based.diagnoser import BladeDiagnoser

        return BladeDiagnoser(**settings)

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        self._notes: list[str] = []
        self.check_: RelationDetector | None = None
        if stored := unprefixed("check", arrays):
            self.check_ = RelationDetector(**_part_settings(self, parts=2)).restore([], stored)
        if "method" in arrays:
            self.method_ = self._method(int(arrays["method"][0])).restore(classes, arrays)
        return self

    def _choose(self) -> tuple[int, str]:
        """The method, and why."""
        if self.usual_steps_ == 1:
            return SAMPLES, "Method: a perceptron, because each case is a single row."
        if obstacle := self._obstacle_to_physics():
            return SERIES, f"Method: interval features. The physics is not used, as {obstacle}."
        assert self.schema_ is not None
        note = "Method: the vehicle's physics, because these are X-rudder logs of blade faults."
        if unused := [name for name in self.schema_.channels if name not in COLUMNS]:
            note += f" It does not read {', '.join(unused)}."
        return BLADES, note

    def _obstacle_to_physics(self) -> str | None:
        if self.schema_ is None or not self.schema_.is_xrudder_log:
            channels = self.schema_.channels if self.schema_ else ()
            missing = [name for name in COLUMNS if name not in channels]
            if 0 < len(missing) < len(COLUMNS) / 2:
                return f"the channels lack {', '.join(missing)}"
            return "these are not X-rudder logs of a known vehicle"
        from classifiers.model_based.posterior import can_name

        if foreign := [str(name) for name in self.classes_ if not can_name([name])]:
            return f"it cannot name the class {', '.join(foreign)}"
        if not can_name(self.classes_):
            return "two classes name the same fault"
        return None

    def _learn(self, examples: Examples, tracker: Tracker) -> None:
        which, note = self._choose()
        self._notes = [note]
        if which == SERIES:
            self._fit_check(examples.take(examples.is_healthy))
        self.method_ = self._method(which).fit_examples(examples, self.schema_, tracker)
        self.arrays_.update(self.method_.arrays_, method=np.array([which]))

    def _fit_check(self, healthy: Examples) -> None:
        if len(healthy) == 0:
            self._notes.append("No class is named normal, so healthy behaviour is not learned.")
            return
        try:
            check = RelationDetector(**_part_settings(self, parts=2))
            self.check_ = check.fit(healthy.X, groups=healthy.groups)
        except InputError as error:
            self._notes.append(f"Normal means only the nearest class, as {error}.")
            return
        self._notes.append(
            "A log is normal only if it is also like the healthy ones. That check has half of "
            "the false-alarm budget."
        )
        self.arrays_.update(prefixed("check", check.arrays_))

    def training_notes(self) -> list[str]:
        return [*self._notes, *self.method_.training_notes()]

    def _probabilities(self, X: Collection) -> np.ndarray:
        return self.method_._probabilities(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.method_.predict_proba(X)

    def _judge(self, X: Collection, alarms: bool) -> list[Verdict]:
        verdicts = self.method_._judge(X, alarms)
        if self.check_ is None:
            return verdicts
        for index, verdict in enumerate(verdicts):
            if alarms or is_normal(verdict.label):
                (detected,) = self.check_._judge([X[index]], alarms)
                verdicts[index] = paired_verdict(verdict, detected, UNKNOWN)
        return verdicts

    def _online(self) -> OnlineDiagnoser:
        online = self.method_._online()
        return OnlinePair(online, self.check_._online(), UNKNOWN) if self.check_ else online

    def _trace(self, case: np.ndarray) -> Trace:
        trace = self.method_._trace(case)
        return paired_trace(trace, self.check_._trace(case)) if self.check_ else trace

    def _needed_channels(self) -> list[int]:
        return self.method_._needed_channels()

    def _spare_channels(self) -> int:
        return self.method_._spare_channels()

    def _least_rows(self) -> int:
        return self.method_._least_rows()


@dataclass(kw_only=True, eq=False)
class HealthyAuto(Detector):
    """Learns from healthy logs alone, and says what it chose in `training_notes`.

    Any logs get a `RelationDetector`. Where the channels' roles are known and the logs support a
    twin of the vehicle, that names the failing part too. Its arguments are those of `Model`.

    Attributes:
        detector_: Finds whatever is unlike the healthy logs.
        namer_: Names the part, or None.
    """

    def _new_detector(self) -> RelationDetector:
        return RelationDetector(**_part_settings(self, parts=2 if self.namer_ else 1))

    def _new_namer(self) -> Detector:
        from classifiers.model_based.detector import PartDetector

        return PartDetector(**_part_settings(self, parts=2))

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        self._notes: list[str] = []
        self.namer_: Detector | None = None
        if stored := unprefixed("namer", arrays):
            self.namer_ = self._new_namer().restore(classes, stored)
        if stored := unprefixed("detector", arrays):
            self.detector_ = self._new_detector().restore(classes, stored)
        return self

    def _fit(self, X: Collection, groups: np.ndarray, tracker: Tracker) -> None:
        method = "Method: relations between the channels"
        try:
            self.namer_ = self._new_namer().fit(X, tracker=tracker, groups=groups)
        except InputError as error:
            self._notes = [f"{method}. No twin, so no failing part will be named: {error}."]
        else:
            self._notes = [f"{method}, and a twin of the vehicle that names the failing part."]
            self.arrays_.update(prefixed("namer", self.namer_.arrays_))
        self.detector_ = self._new_detector().fit(X, tracker=tracker, groups=groups)
        self.arrays_.update(prefixed("detector", self.detector_.arrays_))

    def training_notes(self) -> list[str]:
        if self.namer_ is None:
            return [*self._notes, *self.detector_.training_notes()]
        shared = "The twin and the relations each have half of the false-alarm budget."
        return [
            *self._notes,
            *self.namer_.training_notes(),
            shared,
            *self.detector_.training_notes(),
        ]

    def _judge(self, X: Collection, alarms: bool) -> list[Verdict]:
        detected = self.detector_._judge(X, alarms)
        if self.namer_ is None:
            return detected
        pairs = zip(self.namer_._judge(X, alarms), detected, strict=True)
        return [paired_verdict(*pair, nameless=ABNORMAL) for pair in pairs]

    def _online(self) -> OnlineJudge:
        online = self.detector_._online()
        return OnlinePair(self.namer_._online(), online, ABNORMAL) if self.namer_ else online

    def _trace(self, case: np.ndarray) -> Trace:
        trace = self.detector_._trace(case)
        return paired_trace(self.namer_._trace(case), trace) if self.namer_ else trace

    def _needed_channels(self) -> list[int]:
        return self.detector_._needed_channels()

    def _spare_channels(self) -> int:
        return self.detector_._spare_channels()

    def _least_rows(self) -> int:
        return self.detector_._least_rows()
