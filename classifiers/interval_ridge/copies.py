"""Copies of the training dives that start late or have gaps, and the judges fitted on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auv_envs.data.transforms.gaps import remove_at_random
from auv_envs.diagnosis.examples import Examples, folds_of
from classifiers.interval_ridge.calibration import Calibration
from classifiers.interval_ridge.features import Features
from classifiers.interval_ridge.kernel_ridge import Assessment, KernelRidge

# A late copy lacks one of these shares of the dive's first rows.
_LATE_STARTS = np.array([[0, 0], [0.02, 0.05], [0.09, 0.14], [0.19, 0.25]])
_GAP_SHARES = (0.0, 0.5, 0.75, 0.85)  # of the cells, at each gap level


@dataclass(frozen=True)
class _Grade:
    """A judge for dives with up to `most_gaps`. It is calibrated on the last of its `levels`."""

    most_gaps: float
    levels: tuple[int, ...]


_GRADES = (_Grade(0.3, (0,)), _Grade(0.65, (0, 1)), _Grade(1.0, (1, 3, 2)))


def grade_for(gaps: float) -> int:
    """The grade of the judge for this share of missing cells."""
    return sum(gaps > grade.most_gaps for grade in _GRADES[:-1])


def _late_copies(
    examples: Examples, count: int, generator: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """So many copies and their dives' indices, with the dives and the late starts taking turns."""
    turns, dives = np.divmod(np.arange(count), len(examples))
    # The dives come class by class in turn, so their order must not decide the first start.
    first_start = generator.integers(len(_LATE_STARTS), size=len(examples))
    shares = _LATE_STARTS[(first_start[dives] + turns) % len(_LATE_STARTS)]
    shares = shares[np.arange(count), generator.integers(shares.shape[1], size=count)]
    copies = []
    for dive, share in zip(dives, shares, strict=True):
        values = examples.X[dive]
        copies.append(values[:, int(share * values.shape[1]) :])
    return copies, dives


@dataclass(frozen=True, eq=False)
class Judge:
    """A machine, and its calibration."""

    machine: KernelRidge
    calibration: Calibration


@dataclass(frozen=True, eq=False)
class Copies:
    """A run keeps these, so that it can fit a judge for a dive with many gaps or a dead channel.

    Args:
        features: As (copies, features).
        labels: The class of each copy's dive.
        groups: The group of its dive.
        gap_levels: Which of `_GAP_SHARES` it has lost.
    """

    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    gap_levels: np.ndarray

    @classmethod
    def of(
        cls, examples: Examples, features: Features, most: int, generator: np.random.Generator
    ) -> Self:
        """Copies of the first examples, so that no judge learns from much more than `most`."""
        tables, dives, levels = [], [], []
        for level, share in enumerate(_GAP_SHARES):
            turns = 2 if level else len(_LATE_STARTS)
            count = min(turns * len(examples), most // 3 if level else most)
            copies, own = _late_copies(examples, max(count, len(examples.classes)), generator)
            if share:
                copies = list(remove_at_random(copies, share, seed=int(generator.integers(2**31))))
            tables.append(features.describe(copies))
            dives.append(own)
            levels.append(np.full(len(own), level))
        source = np.concatenate(dives)
        labels, groups = examples.labels[source], examples.groups[source]
        return cls(np.vstack(tables), labels, groups, np.concatenate(levels))

    def fit_judge(
        self, grade: int, lost: np.ndarray, classes: int
    ) -> tuple[Judge, list[tuple[np.ndarray, KernelRidge]]]:
        """Fit the judge of a grade, without the features in the mask `lost`.

        Returns:
            The judge, and for each fold its groups and the machine that saw none of them.
        """
        levels = _GRADES[grade].levels
        rows = np.flatnonzero(np.isin(self.gap_levels, levels))
        features, labels, groups = self.features[rows], self.labels[rows], self.groups[rows]
        features[:, lost] = np.nan
        machine = KernelRidge.fit(features, labels, classes)

        folds = folds_of(labels, groups)
        is_calibrating = self.gap_levels[rows] == levels[-1]
        fold_machines, parts, truth = [], [], []
        for fold in np.unique(folds):
            is_held = folds == fold
            # A single group cannot be held out, and is judged by the machine that knows it.
            own = machine
            if not is_held.all():
                own = KernelRidge.fit(features[~is_held], labels[~is_held], classes)
                fold_machines.append((np.unique(groups[is_held]), own))
            parts.append(own.assess(features[is_held & is_calibrating]))
            truth.append(labels[is_held & is_calibrating])
        unseen = Assessment(
            np.vstack([part.scores for part in parts]),
            np.vstack([part.measures for part in parts]),
            np.concatenate([part.far_out for part in parts]),
        )
        return Judge(machine, Calibration.fit(unseen, np.concatenate(truth))), fold_machines
