"""Copies of the training dives that are trimmed or have gaps, and the judges fitted on them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auv_envs.data.transforms.gaps import remove_at_random
from auv_envs.diagnosis.examples import Examples, folds_of
from classifiers.interval_ridge.calibration import Calibration
from classifiers.interval_ridge.features import Features
from classifiers.interval_ridge.kernel_ridge import Assessment, KernelRidge

# The shares of a dive's rows that a copy lacks, at its start and at its end.
_TRIMS = np.array([[0, 0], [0.03, 0.17], [0.08, 0], [0.12, 0.08], [0.2, 0], [0.08, 0.25]])
_GAP_SHARES = (0.0, 0.5, 0.75, 0.85)  # of the cells, at each gap level
_GAPPY_TURNS = 2  # copies of a dive at each level but the first


@dataclass(frozen=True)
class _Grade:
    """A judge for dives with up to `most_gaps`. It is calibrated on the last of its `levels`."""

    most_gaps: float
    levels: tuple[int, ...]


_GRADES = (_Grade(0.3, (0,)), _Grade(0.65, (0, 1)), _Grade(1.0, (1, 3, 2)))


def grade_for(gaps: float) -> int:
    """The grade of the judge for this share of missing cells."""
    return sum(gaps > grade.most_gaps for grade in _GRADES[:-1])


def trimmed_copies(examples: Examples, count: int, generator: np.random.Generator) -> Examples:
    """So many copies that start late or end early. The dives take turns, as do each one's trims."""
    turns, dives = np.divmod(np.arange(count), len(examples))
    first_trims = generator.integers(len(_TRIMS), size=len(examples))
    trims = _TRIMS[(first_trims[dives] + turns) % len(_TRIMS)]
    copies = []
    for dive, trim in zip(dives, trims, strict=True):
        steps = examples.X[dive].shape[1]
        start, early = (trim * steps).astype(int)
        copies.append(examples.X[dive][:, start : steps - early])
    return replace(examples, X=copies, labels=examples.labels[dives], groups=examples.groups[dives])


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
        cls,
        examples: Examples,
        features: Features,
        most: int,
        trim: bool,
        generator: np.random.Generator,
    ) -> Self:
        """Copies of the first examples, so that no judge learns from much more than `most`.

        Windows that were cut from longer logs start anywhere already, and need no `trim`.
        """
        tables, parts = [], []
        for share in _GAP_SHARES:
            count = max(most // 3 if share else most, len(examples.classes))
            if trim:
                turns = _GAPPY_TURNS if share else len(_TRIMS)
                part = trimmed_copies(examples, min(count, turns * len(examples)), generator)
            else:
                part = examples.take(np.arange(min(count, len(examples))))
            seed = int(generator.integers(2**31))
            X = remove_at_random(part.X, share, seed=seed) if share else part.X
            tables.append(features.describe(X))
            parts.append(part)
        return cls(
            np.vstack(tables),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.arange(len(parts)).repeat([len(part) for part in parts]),
        )

    def fit_judge(
        self, grade: int, priors: np.ndarray, classes: int
    ) -> tuple[Judge, list[tuple[np.ndarray, KernelRidge]]]:
        """Fit the judge of a grade, without the features whose prior is 0.

        Returns:
            The judge, and for each fold its groups and the machine that saw none of them.
        """
        levels = _GRADES[grade].levels
        rows = np.flatnonzero(np.isin(self.gap_levels, levels))
        features, labels, groups = self.features[rows], self.labels[rows], self.groups[rows]
        features[:, priors == 0] = np.nan
        machine = KernelRidge.fit(features, labels, classes, priors)

        folds = folds_of(labels, groups)
        is_calibrating = self.gap_levels[rows] == levels[-1]
        fold_machines, parts, truth = [], [], []
        for fold in np.unique(folds):
            is_held = folds == fold
            # A single group cannot be held out, and is judged by the machine that knows it.
            own = machine
            if not is_held.all():
                own = KernelRidge.fit(features[~is_held], labels[~is_held], classes, priors)
                fold_machines.append((np.unique(groups[is_held]), own))
            parts.append(own.assess(features[is_held & is_calibrating]))
            truth.append(labels[is_held & is_calibrating])
        unseen = Assessment(
            np.vstack([part.scores for part in parts]),
            np.vstack([part.measures for part in parts]),
            np.concatenate([part.far_out for part in parts]),
        )
        dives = max(len(np.unique(groups)), len(unseen.scores) // len(_TRIMS))
        return Judge(machine, Calibration.fit(unseen, np.concatenate(truth), dives)), fold_machines
