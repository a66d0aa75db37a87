"""An analysis of one stretch, held against the limits of its vehicle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auv_envs.diagnosis.verdicts import Finding
from auv_envs.estimation.reconstruction import GAP
from auv_envs.vehicle.labels import NORMAL
from classifiers.model_based.analysis import Analysis
from classifiers.model_based.explanations import RIVALS
from classifiers.model_based.findings import findings_of, rival_reason
from classifiers.model_based.posterior import (
    IS_ONE_BLADE,
    LABELS,
    labels_with_faults,
    labels_with_parts,
    parts_of,
)

CONFIDENT = 0.8


@dataclass(frozen=True)
class Limits:
    """What healthy logs stay under.

    Args:
        blade: The log odds of one faulty blade. A twin's errors seldom imitate the roll that such a
            fault gives, so this limit can be far lower than the next.
        other: The log odds of anything else.
        misfit: The worst residual, in standard deviations.
    """

    blade: float
    other: float
    misfit: float


@dataclass(frozen=True, eq=False)
class Judgement:
    """An analysis of the rows from `first_row` on, and what may be said of it.

    Args:
        analysis: The weighing.
        first_row: In the log.
        misfit: Why the best explanation does not fit, if it does not.
        limits: Those of the vehicle.
        is_roll_known: Whether the vehicle file has the roll that one blade gives.
    """

    analysis: Analysis
    first_row: int
    misfit: str | None
    limits: Limits
    is_roll_known: bool

    @property
    def label(self) -> str:
        return self.analysis.best.label

    @property
    def chance(self) -> float:
        """That the label's faults are there, with or without another."""
        return float(self.analysis.chances[labels_with_faults(self.label)].sum())

    @property
    def parts(self) -> frozenset[str]:
        return parts_of(self.label)

    @property
    def part_chance(self) -> float:
        """That the label's parts are faulty, whatever the kind of fault."""
        return float(self.analysis.chances[labels_with_parts(self.label)].sum())

    @property
    def onset_row(self) -> int:
        return self.first_row + self.analysis.onset_row

    @property
    def limit(self) -> float:
        """The log odds that the label needs to raise an alarm."""
        return self.limits.blade if IS_ONE_BLADE[LABELS.index(self.label)] else self.limits.other

    @property
    def score(self) -> float:
        """The log odds of a fault, as a multiple of that limit."""
        return max(self.analysis.fault_log_odds, 0.0) / self.limit

    @property
    def is_alarming(self) -> bool:
        return self.misfit is not None or self.score > 1

    @property
    def gap_seconds(self) -> float:
        linear = self.analysis.linear
        return float(np.sum(linear.conditions == GAP) * linear.seconds)

    @property
    def names_part(self) -> bool:
        return self.label != NORMAL and self.label not in RIVALS

    @property
    def may_be_convention(self) -> bool:
        """Other axes or units hold for a whole log, and never look like a blade that fits."""
        is_blade = self.names_part and self.analysis.best.explanation is None
        return self.first_row == 0 and (self.misfit is not None or not is_blade)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        onset = self.onset_row * self.analysis.linear.physics.dt
        return findings_of(self.analysis, onset, self.is_roll_known)

    @property
    def doubt(self) -> str:
        """A sentence on the two most probable labels."""
        others = np.where(labels_with_faults(self.label), -np.inf, self.analysis.log_odds)
        runner_up = LABELS[others.argmax()]
        return f"the motion cannot tell {self.label} from {runner_up}"

    @property
    def reason(self) -> str | None:
        """Why the label cannot be given, if it cannot."""
        if self.misfit is not None:
            return self.misfit
        if self.part_chance < CONFIDENT:
            return self.doubt
        return rival_reason(self.analysis)
