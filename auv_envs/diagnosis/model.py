"""The frame around every model, whether it learned from labels or from healthy logs alone."""

import abc
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from auv_envs.data.cases import Collection, same_form
from auv_envs.data.readers.frames import as_arrays
from auv_envs.data.schema import Schema, check_channel_count
from auv_envs.diagnosis.online import OnlineDiagnoser, follow
from auv_envs.diagnosis.online_residuals import OnlineResiduals, settled_residuals
from auv_envs.diagnosis.sensor_alarms import OnlineWithSensorChecks
from auv_envs.diagnosis.sensor_checks import (
    CheckedLog,
    SensorChecks,
    learn_sensor_limits,
    with_fill_values_marked,
)
from auv_envs.diagnosis.sensor_troubles import Troubles
from auv_envs.diagnosis.verdict_rules import held_to_the_rules, with_troubles
from auv_envs.diagnosis.verdicts import UNKNOWN, Trace, Verdict
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays, Estimator


@dataclass(kw_only=True, eq=False)
class Model(Estimator, abc.ABC):
    """The base of `Diagnoser` and `Detector`: a judge of (channels, steps) logs, NaN for a gap.

    `diagnose`, `online` and `trace` check the sensors, and hand what is sound to a subclass's
    `_judge`, `_online` and `_trace`. A subclass keeps all that it learns in `arrays_`, which is
    what a run stores, or else sets `storable` to False.

    Args:
        schema: The channels' names, rate and roles, and the vehicle.
        random_state: The same seed gives the same fit.
        false_alarms_per_hour: The budget from which alarm limits are set.
        check_sensors: False for a model inside another, which checks the sensors for it.
    """

    storable: ClassVar[bool] = True

    false_alarms_per_hour: float = 0.1
    check_sensors: bool = True

    @abc.abstractmethod
    def _judge(self, X: Collection, alarms: bool) -> list[Verdict]:
        """The model's own verdicts, with the alarms of `_online` at least if `alarms` is set."""

    @abc.abstractmethod
    def _online(self) -> OnlineDiagnoser:
        """A fresh follower of one log."""

    def _trace(self, case: np.ndarray) -> Trace:
        return Trace()

    def _needed_channels(self) -> list[int]:
        """The channels that the model reads."""
        return list(range(self.n_channels_))

    def _spare_channels(self) -> int:
        """How many of those may be empty."""
        return 0

    def _least_rows(self) -> int:
        """The length of the shortest log that can be judged."""
        return 1

    def check_params(self) -> None:
        super().check_params()
        if self.false_alarms_per_hour == 0:
            raise InputError("false_alarms_per_hour must be above 0")

    def _begin_fit(self, X: Collection, classes: Any, schema: Schema | None) -> None:
        """Forget any earlier fit, and learn the shape of the training logs and their sensors."""
        channels = len(X[0])
        check_channel_count(channels)
        if schema is not None and len(schema.channels) != channels:
            raise InputError(f"X has {channels} channels; the schema has {len(schema.channels)}")
        steps = [case.shape[1] for case in X]
        self.restore(classes, {"shape": np.array([channels, min(steps), int(np.median(steps))])})
        self.schema_ = schema
        if self.check_sensors and not self._reads_residuals:
            self.arrays_.update(learn_sensor_limits(X, self._logged, self.false_alarms_per_hour))

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        """Become the fitted model that had these `classes_` and `arrays_`."""
        self.schema_ = self.schema
        self.classes_ = np.asarray(classes)
        self.arrays_ = dict(arrays)
        self._checks: SensorChecks | None = None
        self.n_channels_, self.shortest_, self.usual_steps_ = map(int, arrays["shape"])
        return self

    @property
    def rate_(self) -> float:
        """Rows a second. Without a known rate, a row counts as a second."""
        return (self.schema_ and self.schema_.rate) or 1.0

    @property
    def _reads_residuals(self) -> bool:
        return self.schema_ is not None and self.schema_.is_residuals

    @property
    def _logged(self) -> Schema:
        """The channels that the sensors write."""
        if self.schema_ is None:
            return Schema(tuple(map(self._channel_name, range(self.n_channels_))))
        return self.schema_.logged

    @property
    def _sensor_checks(self) -> SensorChecks:
        if self._checks is None:
            self._checks = SensorChecks(self._logged, self.arrays_)
        return self._checks

    def _screen(self, log: np.ndarray) -> CheckedLog:
        return self._sensor_checks.check(log) if self.check_sensors else CheckedLog(log)

    def _screen_array(self, case: np.ndarray) -> CheckedLog:
        """As `_screen`, for a case that may still hold fill values."""
        return self._screen(with_fill_values_marked(case) if self.check_sensors else case)

    def _checked(self, X: Any) -> Collection:
        """`X` as arrays with the channels that the model was fitted on."""
        if not hasattr(self, "classes_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"fit this {type(self).__name__} first")
        X = as_arrays(X, self.schema_)[0]
        if len(X[0]) != self.n_channels_:
            raise InputError(f"X has {len(X[0])} channels; the model has {self.n_channels_}")
        return X

    def diagnose(self, X: Any, alarms: bool = True) -> list[Verdict]:
        """A verdict for each case.

        Args:
            X: A (cases, channels, steps) array, or a list of arrays or DataFrames.
            alarms: False lets a model leave out the alarms, where they would cost a second pass.
        """
        X = self._checked(X)
        if self._reads_residuals:  # which no sensor wrote
            steps = [case.shape[1] for case in X]
            return list(map(held_to_the_rules, self._judge(X, alarms), steps))
        logs = [self._screen_array(case) for case in X]
        screened = X
        if any(log.found is not None for log in logs):
            screened = same_form((log.values for log in logs), X)
        return list(map(self._framed, self._judge(screened, alarms), X, logs))

    def diagnose_log(self, log: np.ndarray) -> Verdict:
        """The verdict on the logged channels, also for a model that reads their residuals.

        Args:
            log: A (channels, steps) array. One that is too short or too empty is an error.
        """
        checked = self._screen(log)
        if reason := self._refusal(log, checked):
            raise InputError(reason)
        if self._reads_residuals:
            (verdict,) = self._judge([settled_residuals(checked.values, self._logged)], False)
            alarms = follow(self._online_of_logs(), checked.values, self.rate_)
            verdict = replace(verdict, alarms=alarms)
        else:
            (verdict,) = self._judge([checked.values], True)
        return self._framed(verdict, log, checked)

    def _refusal(self, log: np.ndarray, checked: CheckedLog) -> str | None:
        """Why the log is not one that this model can judge, if it is not."""
        if self._reads_residuals:
            return self.objection(settled_residuals(log, self._logged))
        if reason := self.objection(log):
            return reason
        if names := ",".join(checked.in_degrees):
            return (
                f"{names} varies about 57 times as much as in training, as degrees do against "
                f"radians; declare that with --degrees {names}, or convert the log"
            )
        return None

    def _framed(self, verdict: Verdict, log: np.ndarray, checked: CheckedLog) -> Verdict:
        """The model's verdict with the troubles of the sensors, held to the rules."""
        steps = log.shape[1]
        is_suspect = checked.found is not None or checked.in_degrees or steps < self._least_rows()
        if is_suspect and (reason := self._refusal(log, checked)):
            return Verdict(UNKNOWN, verdict.probabilities, reason, judged=0.0)
        if checked.found is not None:
            troubles = Troubles.of(self._sensor_checks, checked)
            needed, spare = self._needed_channels(), self._spare_channels()
            if self._reads_residuals:
                needed, spare = list(range(len(log))), 0
            blind = troubles.blind_stretches(needed, spare)
            verdict = with_troubles(verdict, troubles, checked.alarms, blind)
        return held_to_the_rules(verdict, steps)

    def _online_of_logs(self) -> OnlineDiagnoser:
        online = self._online()
        return OnlineResiduals(self._logged, online) if self._reads_residuals else online

    def online(self) -> OnlineDiagnoser:
        """A fresh follower of the logged channels, for `Monitor`."""
        online = self._online_of_logs()
        return OnlineWithSensorChecks(self._sensor_checks, online) if self.check_sensors else online

    def trace(self, log: np.ndarray) -> Trace:
        """The score over one (channels, steps) log, and the values that the model expected."""
        values = self._screen(log).values
        if self._reads_residuals:
            values = settled_residuals(values, self._logged)
        return self._trace(self._checked([values])[0])

    def training_notes(self) -> list[str]:
        """Sentences for whoever trained the model: what was chosen, left out or assumed."""
        return []

    def objection(self, case: np.ndarray) -> str | None:
        """Why this case is too short or too empty to judge, if it is."""
        steps, least = case.shape[1], self._least_rows()
        if steps < least:
            return f"only {steps} rows; give a log of at least {least}"
        is_empty = np.isnan(case).all(axis=1)
        empty = [self._channel_name(index) for index in self._needed_channels() if is_empty[index]]
        if len(empty) > self._spare_channels():
            return f"no values in channel {', '.join(empty)}; check the sensors and the export"
        return None

    def _channel_name(self, index: int) -> str:
        return self.schema_.channels[index] if self.schema_ else str(index)
