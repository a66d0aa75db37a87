"""Dividing a data set by dive."""

import itertools
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import SIMULATED
from auv_envs.data.datasets.copies import with_overlaps_grouped
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]  # the indices of the training and the test cases

SEEDS = 5  # for data with a test part
FOLDS = 5
FOLD_REPEATS = 3


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    repeat: int
    seed: int
    train: Cases
    test: Cases


def training_part(dataset: Dataset) -> Cases:
    """The training dives. Logs with labelled stretches come whole."""
    return dataset.train if dataset.logs is None else dataset.logs


def scored_part(dataset: Dataset) -> Cases:
    """The test dives, or all dives where the data has no test part."""
    return dataset.test if dataset.has_test else training_part(dataset)


def splittable(dataset: Dataset) -> Cases:
    """The training part, with dives that share rows in one group."""
    if dataset.name in SIMULATED:  # every dive has a seed of its own
        return training_part(dataset)
    return with_overlaps_grouped(training_part(dataset))


def _require_dives(cases: Cases, least: int, purpose: str) -> None:
    for units, needed, noun in ((cases.dives, least, "dives"), (cases.groups, 2, "groups")):
        if units is None:
            continue
        counts = Counter(label for label, _ in set(zip(cases.y, units, strict=True)))
        small = sorted(f"{label} has {count}" for label, count in counts.items() if count < needed)
        if small:
            raise InputError(
                f"{purpose} needs {needed} {noun} of each class, but {', '.join(small)}"
            )


def _units(cases: Cases) -> np.ndarray | None:
    """What no split may divide, where that is more than one case."""
    units = cases.dives if cases.groups is None else cases.groups
    return units if len(set(units)) < len(cases) else None


def hold_out(cases: Cases, share: float, seed: int = 0) -> tuple[Cases, Cases]:
    """Training and held-out dives; each class gives about `share` and keeps at least one."""
    if not 0 < share < 1:
        raise InputError(f"the holdout must be between 0 and 1, not {share}")
    if cases.spans is None:
        _require_dives(cases, 2, "a holdout")
    generator, held = np.random.default_rng(seed), np.zeros(len(cases), bool)
    units, classes = _units(cases), np.unique(cases.y)
    for label in classes:
        members = np.flatnonzero(cases.y == label)
        wanted = np.clip(round(share * len(members)), 1, len(members) - 1)
        if units is None:
            held[generator.choice(members, wanted, replace=False)] = True
            continue
        for unit in generator.permutation(np.unique(units[members])):
            with_unit = held | (units == unit)
            is_nearer = held[members].sum() + with_unit[members].sum() < 2 * wanted
            keeps_every_class = len(set(cases.y[~with_unit])) == len(classes)
            if (is_nearer or not held[members].any()) and keeps_every_class:
                held = with_unit
    if not held.any():
        raise InputError("no group can be held out without losing a class; use more groups")
    return cases.take(~held), cases.take(held)


def _group_folds(cases: Cases, units: np.ndarray, folds: int, seed: int) -> list[Fold]:
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    if len(set(units)) < folds:
        raise InputError(f"{len(set(units))} groups cannot fill {folds} folds; lower --folds")
    can_stratify = max(Counter(cases.y).values()) >= folds
    scheme = StratifiedGroupKFold if can_stratify else GroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        parts = list(scheme(folds, shuffle=True, random_state=seed).split(cases.y, cases.y, units))
    return [(train, test) for train, test in parts if len(test)]


def _folds(cases: Cases, folds: int, repeats: int, seed: int) -> list[list[Fold]]:
    """The folds of each repeat."""
    from sklearn.model_selection import RepeatedStratifiedKFold

    units = _units(cases)
    if cases.spans is not None:
        # A fault that one flight alone shows can still be caught, so no class needs a minimum.
        units = cases.dives if units is None else units
        return [_group_folds(cases, units, folds, seed + repeat) for repeat in range(repeats)]
    _require_dives(cases, folds, f"{folds}-fold cross-validation")
    if units is None:
        scheme = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
        parts = list(scheme.split(cases.y, cases.y))
        return [parts[first : first + folds] for first in range(0, len(parts), folds)]
    passes = [_group_folds(cases, units, folds, seed + repeat) for repeat in range(repeats)]
    for train, _ in itertools.chain(*passes):
        if lost := set(cases.y) - set(cases.y[train]):
            raise InputError(
                f"every group of {min(lost)} falls in one fold; "
                "change --folds, or record more groups"
            )
    return passes


def splits_of(
    dataset: Dataset, repeats: int | None = None, folds: int = FOLDS, seed: int = 0
) -> list[Split]:
    """The data's own halves under several seeds, or else repeated stratified folds."""
    cases = splittable(dataset)
    if dataset.has_test:
        return [
            Split(f"seed-{seed + repeat}", repeat, seed + repeat, cases, dataset.test)
            for repeat in range(repeats or SEEDS)
        ]
    splits: list[Split] = []
    for repeat, parts in enumerate(_folds(cases, folds, repeats or FOLD_REPEATS, seed)):
        for fold, (train, test) in enumerate(parts):
            name, own_seed = f"repeat-{repeat}-fold-{fold}", seed + len(splits)
            splits.append(Split(name, repeat, own_seed, cases.take(train), cases.take(test)))
    return splits
