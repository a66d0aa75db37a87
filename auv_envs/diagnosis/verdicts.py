"""What a diagnoser says about a case."""

from dataclasses import asdict, dataclass
from typing import Any

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Finding:
    """A faulty blade, whose effective angle is alpha × servo angle + beta. Intervals are 90%."""

    kind: str
    blade: int
    onset: float  # s from the first row
    alpha: float
    alpha_interval: tuple[float, float] | None  # None where the kind fixes the value
    beta: float  # rad
    beta_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Clue:
    """A channel and a stretch of rows, with its share of what spoke for the label."""

    channel: str
    first_row: int
    end_row: int
    share: float


@dataclass(frozen=True)
class Stretch:
    label: Any
    first_row: int
    end_row: int


@dataclass(frozen=True)
class Verdict:
    """`label` is the most probable one, or `unknown` with a `reason`."""

    label: Any
    probabilities: dict[Any, float]
    reason: str | None = None
    faults: tuple[Finding, ...] = ()
    evidence: tuple[Clue, ...] = ()
    notes: tuple[str, ...] = ()
    timeline: tuple[Stretch, ...] = ()  # of a long log

    @staticmethod
    def of(probabilities: dict[Any, float], reason: str | None = None, **details: Any) -> "Verdict":
        label = UNKNOWN if reason else max(probabilities, key=probabilities.__getitem__)
        return Verdict(label, probabilities, reason, **details)

    @property
    def best(self) -> Any:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def confidence(self) -> float:
        return max(self.probabilities.values())

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
