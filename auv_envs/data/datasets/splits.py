"""Dividing a data set by dive."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.errors import InputError

SEEDS, FOLDS, FOLD_REPEATS = 5, 5, 3


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    repeat: int
    seed: int
    train: Cases
    test: Cases


def _require_dives(cases: Cases, least: int, purpose: str) -> None:
    for units, count, noun in ((cases.dives, least, "dives"), (cases.groups, 2, "groups")):
        pairs = set() if units is None else set(zip(cases.y, units, strict=True))
        counts = Counter(label for label, _ in pairs)
        if small := sorted(f"{label} has {own}" for label, own in counts.items() if own < count):
            raise InputError(
                f"{purpose} needs {count} {noun} of each class, but {', '.join(small)}"
            )


def _units(cases: Cases) -> np.ndarray | None:
    """What no split may divide, where that is more than one case."""
    units = cases.dives if cases.groups is None else cases.groups
    return units if len(set(units)) < len(cases) else None


def hold_out(cases: Cases, share: float, seed: int = 0) -> tuple[Cases, Cases]:
    """Training and held-out dives; each class gives about `share` and keeps at least one."""
    if not 0 < share < 1:
        raise InputError(f"the holdout must be between 0 and 1, not {share}")
    _require_dives(cases, 2, "a holdout")
    generator, held = np.random.default_rng(seed), np.zeros(len(cases), bool)
    units, classes = _units(cases), np.unique(cases.y)
    for label in classes:
        members = np.flatnonzero(cases.y == label)
        count = np.clip(round(share * len(members)), 1, len(members) - 1)
        if units is None:
            held[generator.choice(members, count, replace=False)] = True
            continue
        for unit in generator.permutation(np.unique(units[members])):
            more = held | (units == unit)
            is_nearer = held[members].sum() + more[members].sum() < 2 * count
            if (is_nearer or not held[members].any()) and len(set(cases.y[~more])) == len(classes):
                held = more
    if not held.any():
        raise InputError("no group can be held out without losing a class; use more groups")
    return cases.take(~held), cases.take(held)


def _folds(cases: Cases, folds: int, repeats: int, seed: int) -> list[tuple[np.ndarray, ...]]:
    from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold

    _require_dives(cases, folds, f"{folds}-fold cross-validation")
    if (units := _units(cases)) is None:
        scheme = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
        return list(scheme.split(cases.y, cases.y))
    if len(set(units)) < folds:
        raise InputError(f"{len(set(units))} groups cannot fill {folds} folds; lower --folds")
    schemes = (
        StratifiedGroupKFold(folds, shuffle=True, random_state=seed + r) for r in range(repeats)
    )
    parts = [part for scheme in schemes for part in scheme.split(cases.y, cases.y, units)]
    for train, test in parts:
        if (lost := set(cases.y) - set(cases.y[train])) or not len(test):
            which = f"every group of {min(lost)}" if lost else "no group"
            raise InputError(f"{which} falls in one fold; change --folds, or record more groups")
    return parts


def splits_of(
    dataset: Dataset, repeats: int | None = None, folds: int = FOLDS, seed: int = 0
) -> list[Split]:
    """The data's own halves under several seeds, or else repeated stratified folds."""
    if dataset.has_test:
        return [
            Split(f"seed-{seed + repeat}", repeat, seed + repeat, dataset.train, dataset.test)
            for repeat in range(repeats or SEEDS)
        ]
    cases = dataset.train
    return [
        Split(
            f"repeat-{index // folds}-fold-{index % folds}",
            index // folds,
            seed + index,
            cases.take(train),
            cases.take(test),
        )
        for index, (train, test) in enumerate(_folds(cases, folds, repeats or FOLD_REPEATS, seed))
    ]
