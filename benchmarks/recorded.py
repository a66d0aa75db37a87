"""`auto` and the imputers on recorded dives: python benchmarks/recorded.py HAIZHE_DIR [SEED]

Seed 0 gives the fixed folds.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from aeon.datasets import load_classification
from peers import QUANT
from sklearn.metrics import r2_score

from auv_envs.data import Dataset, load_dataset, remove_at_random
from auv_envs.data.datasets.splits import splits_of
from auv_envs.data.transforms.gaps import unwrapped
from auv_envs.evaluation import Entrant, compare, make_model
from auv_envs.evaluation.reports.report import Table
from auv_envs.evaluation.reports.summaries import comparison_report
from auvdiag_cli.output import show_table
from classifiers import RFMICE, AutoregressiveImputer, LinearImputer

RATES = "w_row,w_pitch,w_yaw"
CONDITIONS = (
    "shift=0.5",
    "shift=1",
    "shift=2",
    f"missing=0.6:{RATES}",
    f"missing=0.8:{RATES}",
    "missing=0.6",
    "missing=0.8",
    "rows=0.6",
    "bursts=0.2",
    "bursts=0.4",
    "dead=any",
)
SHIPPED_WITH_AEON = ("BasicMotions", "JapaneseVowels")


def accuracy(dataset: Dataset, seed: int, out: Path) -> None:
    models: list[str | Entrant] = ["auto", Entrant("QUANT", QUANT()), "mc-fcnn", "dqn-d"]
    report = comparison_report(compare(models, dataset, out, seed=seed, conditions=CONDITIONS))
    report.write(out)
    for table in report.tables[:2]:
        show_table(table)


def unknown_faults(dataset: Dataset, seed: int) -> None:
    """Each fault class in turn is left out of every training fold."""
    rows = []
    for left_out in (label for label in dataset.classes if label != "Normal"):
        is_flagged, is_normal, is_new = [], [], []
        for split in splits_of(dataset, seed=seed):
            known = split.train.take(split.train.y != left_out)
            model = make_model("auto", schema=known.schema).fit(known.X, known.y)
            labels = [verdict.label for verdict in model.diagnose(split.test.X)]
            is_flagged += [label not in known.y for label in labels]
            is_normal += [label == "Normal" for label in labels]
            is_new += (split.test.y == left_out).tolist()
        caught = np.average(is_flagged, weights=is_new)
        wrongly = np.average(is_flagged, weights=np.logical_not(is_new))
        missed = np.average(is_normal, weights=is_new)
        rows.append({"left out": left_out, "caught": caught, "normal": missed, "false": wrongly})
    means = {key: np.mean([row[key] for row in rows]) for key in ("caught", "normal", "false")}
    show_table(Table("unknown", "Given no class", [*rows, {"left out": "mean", **means}]))


def other_data(out: Path) -> None:
    rows = []
    for name in SHIPPED_WITH_AEON:
        halves = [_aeon_half(name, split) for split in ("train", "test")]
        dataset = Dataset.from_arrays(*halves[0], *halves[1])
        longest = max(case.shape[1] for case in dataset.train.X)
        entrants: list[str | Entrant] = ["auto", Entrant("QUANT", QUANT(length=longest))]
        result = compare(entrants, dataset, out / name)
        scores = {row["model"]: row["accuracy"] for row in result.rows}
        is_tied = "QUANT" in result.rows[0]["tied_with"]
        rows.append({"data": name, "cases": len(dataset.test), **scores, "tied": is_tied})
    show_table(Table("aeon", "The multivariate sets that aeon ships, five seeds", rows))


def _aeon_half(name: str, split: str) -> tuple[Any, Any]:
    return load_classification(name, split=split, load_equal_length=False)


def imputation(dataset: Dataset, seed: int) -> None:
    """Errors on the missing cells, against each channel's variance within a dive."""
    schema, rows = dataset.train.schema, []
    rates = schema.indices(RATES.split(","))
    true = [unwrapped(dive, schema.periods) for dive in dataset.train.X]
    dead = [dive.copy() for dive in true]
    for index, dive in enumerate(dead):
        dive[index % len(dive)] = np.nan
    patterns = {
        "40% of the rates": remove_at_random(true, 0.4, rates, seed),
        "80% of the rates": remove_at_random(true, 0.8, rates, seed),
        "40% of all cells": remove_at_random(true, 0.4, seed=seed),
        "80% of all cells": remove_at_random(true, 0.8, seed=seed),
        "40% in bursts": remove_at_random(true, 0.4, seed=seed, pattern="bursts"),
        "40% of the rows": remove_at_random(true, 0.4, seed=seed, pattern="rows"),
        "a dead channel": dead,
    }
    imputers = {"ours": AutoregressiveImputer(), "RF-MICE": RFMICE(), "linear": LinearImputer()}
    for pattern, gappy in patterns.items():
        row: dict[str, Any] = {"missing": pattern}
        for name, imputer in imputers.items():
            scores: list[list[float]] = [[] for _ in schema.channels]
            for a, b, filled in zip(true, gappy, imputer.fit_transform(gappy), strict=True):
                for channel in np.flatnonzero(np.isnan(b).sum(axis=1) > 1):
                    gaps = np.isnan(b[channel])
                    scores[channel].append(r2_score(a[channel, gaps], filled[channel, gaps]))
            row[name] = float(np.mean([max(np.median(own), -1) for own in scores if own]))
        rows.append(row)
    title = "R² on the missing cells: the mean over channels of the median dive, at least -1"
    show_table(Table("imputers", title, rows, dict.fromkeys(imputers, ".3f")))


if __name__ == "__main__":
    haizhe, fold_seed = load_dataset(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    accuracy(haizhe, fold_seed, Path("runs", f"recorded-{fold_seed}"))
    unknown_faults(haizhe, fold_seed)
    imputation(haizhe, fold_seed)
    other_data(Path("runs", "aeon"))
