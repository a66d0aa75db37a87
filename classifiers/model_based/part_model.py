"""What the labelled and the healthy-only model share: from a schema and a vehicle to verdicts."""

from dataclasses import astuple, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.datasets.twins import layout_of
from auv_envs.data.schema import Schema
from auv_envs.diagnosis.model import Model
from auv_envs.diagnosis.online import follow
from auv_envs.diagnosis.verdicts import Trace, Verdict
from auv_envs.estimation.log_physics import LogContents
from auv_envs.estimation.stretch_regression import Prior
from auv_envs.training.estimator import Arrays
from auv_envs.vehicle.columns import DELTA, LOGGED, RPM
from auv_envs.vehicle.description import RATE, Vehicle
from classifiers.model_based.analyst import Analyst, Flow
from classifiers.model_based.calibration import calibrate, default_analyst
from classifiers.model_based.judgement import Limits
from classifiers.model_based.online import REVIEW_SECONDS, PartFollower
from classifiers.model_based.summary import Summary

_OPTIONAL = ("depth", "yaw", "u", "v", "w")  # a log in which these are empty can still be judged
_PRIOR_FIELDS = ("mean", "spread", "wide_spread", "noise")


def columns_of(schema: Schema) -> list[int | None]:
    """For each role in `LOGGED`, the index of its channel, or None. Blades can share one."""
    places = {schema.channel(name).role: index for index, name in enumerate(schema.channels)}
    roles: list[str | None] = list(LOGGED)
    roles[DELTA:RPM] = [blade.channel for blade in layout_of(schema).blades]
    return [places.get(role) if role else None for role in roles]


def contents_of(schema: Schema) -> LogContents:
    """What the estimator needs to know of logs with this schema."""
    rate = schema.rate or RATE
    sensor_rates = []
    commands = []
    over_ground = False
    for column in columns_of(schema):
        if column is None:
            sensor_rates.append(0.0)
            commands.append(False)
            continue
        channel = schema.channel(schema.channels[column])
        sensor_rates.append(min(channel.rate or rate, rate))
        commands.append(channel.command)
        over_ground |= channel.over == "ground"
    return LogContents(rate, tuple(sensor_rates), tuple(commands), over_ground)


def _array_name(flow: Flow, field: str) -> str:
    return f"{'measured' if flow.physics.is_flow_measured else 'modelled'}_flow.{field}"


@dataclass(kw_only=True, eq=False)
class PartModel(Model):
    """Names the failing part from the vehicle's physics. Its arguments are those of `Model`."""

    expects_faults: ClassVar[bool]  # as for `Summary`

    def _vehicle(self) -> tuple[Vehicle, bool]:
        """The vehicle file, and whether it was identified from the training logs."""
        assert self.schema_ is not None
        assert self.schema_.vehicle is not None
        return self.schema_.vehicle, False

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        self._analyst: Analyst | None = None
        return super().restore(classes, arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_analyst": None}  # it is rebuilt from `arrays_`

    @property
    def analyst_(self) -> Analyst:
        """The estimator with what training taught it; the vehicle file gives the rest."""
        if self._analyst is None:
            assert self.schema_ is not None
            contents = contents_of(self.schema_)
            vehicle, is_identified = self._vehicle()
            analyst = default_analyst(vehicle, contents, is_identified, self.false_alarms_per_hour)
            flows = tuple(self._taught(flow) for flow in analyst.flows)
            limits = Limits(*map(float, self.arrays_.get("limits", astuple(analyst.limits))))
            self._analyst = replace(analyst, flows=flows, limits=limits)
        return self._analyst

    def _taught(self, flow: Flow) -> Flow:
        names = [_array_name(flow, field) for field in _PRIOR_FIELDS]
        if names[0] not in self.arrays_:
            return flow
        return Flow(flow.physics, Prior(*(self.arrays_[name] for name in names)))

    def _learn_healthy(self, healthy: Collection, groups: np.ndarray) -> bool:
        """Learn from healthy logs, and say whether any of them could be judged."""
        assert self.schema_ is not None
        columns = columns_of(self.schema_)
        logs = []
        for case in healthy:
            absent = np.full(case.shape[1], np.nan)
            logs.append(np.column_stack([absent if at is None else case[at] for at in columns]))
        logs = [log.astype(np.float64, copy=False) for log in logs]
        analyst, limit = calibrate(self.analyst_, logs, groups, self.false_alarms_per_hour)
        if limit is None:
            return False
        for flow in analyst.flows:
            for field in _PRIOR_FIELDS:
                self.arrays_[_array_name(flow, field)] = getattr(flow.prior, field)
        self.arrays_["limits"] = np.array(astuple(analyst.limits))
        self.arrays_["alarm_limit"] = limit.to_array()
        self._analyst = analyst
        return True

    def _needed_channels(self) -> list[int]:
        assert self.schema_ is not None
        return [column for column in columns_of(self.schema_) if column is not None]

    def _spare_channels(self) -> int:
        return len(_OPTIONAL)

    def _new_summary(self) -> Summary:
        assert self.schema_ is not None
        classes = self.classes_.tolist() if self.expects_faults else []
        return Summary(self.schema_.channels, classes, self.rate_, self.expects_faults)

    def _follower(self, summary: Summary, looks: bool = True) -> PartFollower:
        assert self.schema_ is not None
        return PartFollower(self.analyst_, columns_of(self.schema_), summary, looks)

    def _online(self) -> PartFollower:
        return self._follower(self._new_summary())

    def _judge(self, X: Collection, alarms: bool) -> list[Verdict]:
        return [self._verdict(case, alarms) for case in X]

    def _verdict(self, case: np.ndarray, alarms: bool) -> Verdict:
        if not alarms and case.shape[1] <= REVIEW_SECONDS * self.rate_:
            # One analysis of the whole log is enough where it fits.
            follower = self._follower(self._new_summary(), looks=False)
            follow(follower, case, self.rate_)
            verdict = follower.verdict()
            if verdict.reason is None:
                return verdict
        follower = self._online()
        raised = follow(follower, case, self.rate_)
        return replace(follower.verdict(), alarms=raised)

    def _trace(self, case: np.ndarray) -> Trace:
        summary = self._new_summary()
        follow(self._follower(summary), case, self.rate_)
        if not summary.scores:
            return Trace()
        rows, scores = np.transpose(sorted(summary.scores))
        latest = np.searchsorted(rows, np.arange(1, case.shape[1] + 1), "right") - 1
        return Trace(np.where(latest >= 0, scores[latest], np.nan))
