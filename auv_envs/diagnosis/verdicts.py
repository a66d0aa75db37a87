"""What a model says about a log: verdicts, alarms and their parts."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from auv_envs.vehicle.labels import NORMAL as NORMAL
from auv_envs.vehicle.labels import blade_label, sensor_label

ABNORMAL = "abnormal"  # unlike the healthy logs, with no part to name
UNKNOWN = "unknown"

Interval = tuple[float, float]  # holds the true value with a probability of 90%


@dataclass(frozen=True)
class Finding:
    """A faulty component, with the fault's onset and size.

    Args:
        kind: How it fails, such as `loss`, `offset`, `jam`, `frozen` or `drift`.
        blade: The blade's number, from 1, or None for another component.
        onset: Seconds from the first row.
        alpha: A blade's effective angle is alpha × servo angle + beta.
        alpha_interval: None where the kind fixes the value.
        beta: In radians.
        beta_interval: None where the kind fixes the value.
        component: `blade`, `thrust`, `buoyancy` or `sensor`.
        sensor: `depth`, `attitude`, `velocity` or `rates`, or else the name of a channel.
        channels: The channels that a faulty sensor writes.
        size: The size of a fault that is not a blade's, in `unit`.
        size_interval: Its interval, where the method gives one.
        unit: Such as `N` or `m/s`; None for a share or a factor.
    """

    kind: str
    blade: int | None = None
    onset: float = 0.0
    alpha: float | None = None
    alpha_interval: Interval | None = None
    beta: float | None = None
    beta_interval: Interval | None = None
    component: str = "blade"
    sensor: str | None = None
    channels: tuple[str, ...] = ()
    size: float | None = None
    size_interval: Interval | None = None
    unit: str | None = None

    @property
    def label(self) -> str:
        """Such as `loss-2`, `thrust-loss` or `sensor-depth`."""
        if self.blade is not None:
            return blade_label(self.kind, self.blade)
        if self.sensor is not None:
            return sensor_label(self.sensor)
        return f"{self.component}-{self.kind}"


@dataclass(frozen=True)
class Clue:
    """A channel and a stretch of rows that spoke for the label.

    Args:
        channel: The channel's name.
        first_row: The first row of the stretch, from 0.
        end_row: The row after its last.
        share: Its share of all that spoke for the label.
        deviation: The measured less the expected value, where the model expects one.
        unit: The unit of `deviation`, where the channel's is known.
    """

    channel: str
    first_row: int
    end_row: int
    share: float
    deviation: float | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Stretch:
    """Rows from `first_row` up to `end_row`, with their label or why they were not judged."""

    label: Any
    first_row: int
    end_row: int


@dataclass(frozen=True)
class Alarm:
    """A fault, raised as soon as the rows show it.

    Args:
        time: When it was raised, in seconds from the first row.
        onset: When the fault seems to have begun.
        label: As a verdict's. It is `unknown` where there is a `reason`.
        probability: Of the label, where the model gives one.
        fault: The component, where the model names one.
        reason: Why the model can name nothing.
        channels: The channels most at fault, the worst first.
    """

    time: float
    onset: float
    label: Any
    probability: float | None = None
    fault: Finding | None = None
    reason: str | None = None
    channels: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        if self.fault:
            fields.update(blade=self.fault.blade, kind=self.fault.kind)
        return fields


@dataclass(frozen=True)
class Verdict:
    """What a model says of one log.

    Args:
        label: A class, `abnormal`, a finding's label, or `unknown` with a `reason`.
        probabilities: Of each class. A model of healthy logs may give none.
        reason: Why the label is `unknown`.
        faults: The components at fault.
        evidence: The channels and rows that spoke for the label, the strongest first.
        notes: What else the reader should know, as sentences.
        timeline: The labels of a long log over time.
        alarms: Exactly those that a `Monitor` raises on this log.
        judged: The share of the rows that were judged.
        unjudged: The other rows, each stretch labelled with the cause.
        score: The worst evidence of a fault as a multiple of its alarm limit, if there is one.
    """

    label: Any
    probabilities: dict[Any, float] = field(default_factory=dict)
    reason: str | None = None
    faults: tuple[Finding, ...] = ()
    evidence: tuple[Clue, ...] = ()
    notes: tuple[str, ...] = ()
    timeline: tuple[Stretch, ...] = ()
    alarms: tuple[Alarm, ...] = ()
    judged: float = 1.0
    unjudged: tuple[Stretch, ...] = ()
    score: float | None = None

    @staticmethod
    def of(probabilities: dict[Any, float], reason: str | None = None, **details: Any) -> "Verdict":
        """The verdict for the most probable class, or `unknown` if there is a `reason`."""
        label = UNKNOWN if reason else max(probabilities, key=probabilities.__getitem__)
        return Verdict(label, probabilities, reason, **details)

    @property
    def best(self) -> Any:
        """The most probable class whatever the label, or the label if there are no classes."""
        return max(self.probabilities, key=self.probabilities.__getitem__, default=self.label)

    @property
    def confidence(self) -> float:
        """The probability of the best class, or 0 if there are no classes."""
        return max(self.probabilities.values(), default=0.0)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "alarms": [alarm.to_dict() for alarm in self.alarms]}


@dataclass(frozen=True, eq=False)
class Trace:
    """What a model saw over one log, to draw. Arrays have a value a row, or NaN.

    Args:
        score: The evidence of a fault as a multiple of its alarm limit, if the model has one.
        expected: By channel, the values that a healthy vehicle would have logged.
    """

    score: np.ndarray | None = None
    expected: dict[str, np.ndarray] = field(default_factory=dict)
