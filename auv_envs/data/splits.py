"""Dividing a data set by dive."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Cases, Dataset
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
    small = [f"{label} has {count}" for label, count in Counter(cases.y).items() if count < least]
    if small:
        raise InputError(f"{purpose} needs {least} dives of each class, but {', '.join(small)}")


def hold_out(cases: Cases, share: float, seed: int = 0) -> tuple[Cases, Cases]:
    """Training and held-out dives; each class gives `share` of its dives and keeps at least one."""
    if not 0 < share < 1:
        raise InputError(f"the holdout must be between 0 and 1, not {share}")
    _require_dives(cases, 2, "a holdout")
    generator, held = np.random.default_rng(seed), np.zeros(len(cases), bool)
    for label in np.unique(cases.y):
        members = np.flatnonzero(cases.y == label)
        count = np.clip(round(share * len(members)), 1, len(members) - 1)
        held[generator.choice(members, count, replace=False)] = True
    return cases.take(~held), cases.take(held)


def splits_of(
    dataset: Dataset, repeats: int | None = None, folds: int = FOLDS, seed: int = 0
) -> list[Split]:
    """The data's own halves under several seeds, or else repeated stratified folds."""
    if dataset.has_test:
        return [
            Split(f"seed-{seed + repeat}", repeat, seed + repeat, dataset.train, dataset.test)
            for repeat in range(repeats or SEEDS)
        ]
    from sklearn.model_selection import RepeatedStratifiedKFold

    cases = dataset.train
    _require_dives(cases, folds, f"{folds}-fold cross-validation")
    scheme = RepeatedStratifiedKFold(
        n_splits=folds, n_repeats=repeats or FOLD_REPEATS, random_state=seed
    )
    return [
        Split(
            f"repeat-{index // folds}-fold-{index % folds}",
            index // folds,
            seed + index,
            cases.take(train),
            cases.take(test),
        )
        for index, (train, test) in enumerate(scheme.split(cases.y, cases.y))
    ]
