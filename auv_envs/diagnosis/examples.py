"""What a diagnoser learns from: labelled cases, and the windows and folds made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection, Span, checked_labels
from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.verdicts import UNKNOWN
from auv_envs.errors import InputError

FOLDS = 5
LONGEST_WINDOW = 1200  # rows
_LEAST_WINDOW = 20
_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 60  # groups of a class; more would teach little about two numbers


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled cases to learn from: whole dives, or the stretches of logs labelled in time.

    Args:
        X: The (channels, steps) cases.
        classes: The labels that occur, sorted.
        labels: Each case's index in `classes`.
        groups: A whole number for each case. No split parts the cases of one group.
        window: For stretches, the number of rows to judge at once. None for whole dives.
    """

    X: Collection
    classes: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    window: int | None = None

    @classmethod
    def of_dives(cls, X: Collection, y: Any, groups: Any = None) -> Self:
        """Cases with one label each. Without `groups`, each stands alone."""
        classes, labels = np.unique(checked_labels(y, len(X)), return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"training needs at least two classes, and has only {classes[0]}; add another"
            )
        if UNKNOWN in classes.tolist():
            raise InputError(f"{UNKNOWN} is the verdict that names no class; rename that class")
        return cls(X, classes, labels, _numbered(groups, len(X)))

    @classmethod
    def of_stretches(
        cls, logs: Collection, spans: Sequence[Sequence[Span]], groups: Any = None
    ) -> Self:
        """One case for each span of each log.

        The window is half as long as the shorter faults, so that several fit inside a new one. A
        fault's case begins half a window early, so that its onset is learned too.
        """
        if len(spans) != len(logs):
            raise InputError(f"there are {len(logs)} logs, but spans for {len(spans)}")
        window = _window_for_faults(spans)
        stretches, names, sources = [], [], []
        for index, log in enumerate(logs):
            for first, end, label in spans[index]:
                if not 0 <= first < end <= log.shape[1]:
                    raise InputError(f"rows {first} to {end} do not lie within log {index}")
                lead = 0 if is_normal(label) else min(window // 2, first)
                stretches.append(log[:, first - lead : end])
                names.append(label)
                sources.append(index)
        if not stretches:
            raise InputError("no log has a labelled span")
        examples = cls.of_dives(stretches, names, _numbered(groups, len(logs))[sources])
        return replace(examples, window=window)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_healthy(self) -> np.ndarray:
        """Which cases have a label that means normal."""
        return np.array([is_normal(label) for label in self.classes])[self.labels]

    def take(self, selection: np.ndarray) -> Self:
        """The cases at these indices, or where this mask is true."""
        chosen = np.arange(len(self))[selection]
        X = [self.X[index] for index in chosen] if isinstance(self.X, list) else self.X[chosen]
        return replace(self, X=X, labels=self.labels[chosen], groups=self.groups[chosen])

    def windows(self, rows: int, hop: int, whole_below: float) -> tuple[Self, np.ndarray]:
        """Overlapping windows as cases of their own, and how many each case gave.

        A window keeps its case's group. A case of fewer than `whole_below` rows is not cut.
        """
        views, counts = [], []
        for case in self.X:
            if case.shape[1] < whole_below:
                own = [case]
            else:
                last = case.shape[1] - rows
                own = [case[:, start : start + rows] for start in (*range(0, last, hop), last)]
            views += own
            counts.append(len(own))
        if len(views) == len(self):
            return self, np.array(counts)
        labels, groups = self.labels.repeat(counts), self.groups.repeat(counts)
        return replace(self, X=views, labels=labels, groups=groups), np.array(counts)

    def to_hold_out(self, generator: np.random.Generator) -> np.ndarray:
        """Which cases to keep from a fit: whole groups, and never most of a class."""
        is_held = np.zeros(len(self), bool)
        sizes = np.bincount(self.labels)
        for label in np.argsort(sizes, kind="stable"):
            is_member = self.labels == label
            own_groups = generator.permutation(np.unique(self.groups[is_member]))
            wanted = min(round(_HELD_OUT_SHARE * len(own_groups)), _MOST_HELD_OUT)
            for group in own_groups:
                if len(np.unique(self.groups[is_member & is_held])) >= wanted:
                    break
                with_group = is_held | (self.groups == group)
                if (2 * np.bincount(self.labels[with_group], minlength=len(sizes)) <= sizes).all():
                    is_held = with_group
        return is_held


def folds_of(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each case's fold for cross-validation. A group lies in one fold, and a class spreads evenly.

    Neighbouring groups share a fold, as dives that follow each other are the most alike.
    """
    fold_of_group = np.full(groups.max() + 1, -1)
    for label in np.argsort(np.bincount(labels), kind="stable"):  # rare classes choose first
        own_groups = np.unique(groups[labels == label])
        free = own_groups[fold_of_group[own_groups] < 0]
        fold_of_group[free] = (np.arange(len(free)) * FOLDS // max(len(free), 1) + label) % FOLDS
    return fold_of_group[groups]


def _window_for_faults(spans: Sequence[Sequence[Span]]) -> int:
    lengths = [end - first for first, end, label in chain(*spans) if not is_normal(label)]
    shorter_fault = np.percentile(lengths, 25) if lengths else 0
    return int(np.clip(shorter_fault / 2, _LEAST_WINDOW, LONGEST_WINDOW))


def _numbered(groups: Any, cases: int) -> np.ndarray:
    if groups is None:
        return np.arange(cases)
    if np.shape(groups) != (cases,):
        raise InputError(f"X has {cases} cases, but groups has shape {np.shape(groups)}")
    # In order of appearance, since names such as fingerprints sort at random.
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups])
