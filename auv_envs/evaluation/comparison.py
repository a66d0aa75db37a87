"""Several models on the same splits and seeds."""

import copy
import functools
import hashlib
import itertools
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.conditions import under
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.datasets.splits import FOLDS, Split, splits_of
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.registry import make_model
from auv_envs.diagnosis.runs import Run, settings_of
from auv_envs.errors import InputError
from auv_envs.evaluation.harness import fit_run, judge, scores_of, trainable, unseen
from auv_envs.evaluation.jobs import Job, code_digest, run_jobs
from auv_envs.evaluation.metrics import Scores
from auv_envs.evaluation.statistics import (
    LEVEL,
    calibration_error,
    paired_p_values,
    wilson_interval,
)
from auv_envs.training.tracker import Tracker


@dataclass(frozen=True)
class Entrant:
    """A model under the label that tables show. Only one given by its name is saved."""

    label: str
    model: str | Diagnoser
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def build(self, seed: int) -> Diagnoser:
        parameters = {"random_state": seed, **self.parameters}
        if isinstance(self.model, str):
            return make_model(self.model, **parameters)
        return copy.deepcopy(self.model).set_params(**parameters)


def share_settings(
    known: Mapping[str, Container[str]], settings: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Give each model the settings that it has a parameter for; `MODEL.KEY` addresses one."""
    shares: dict[str, dict[str, Any]] = {name: {} for name in known}
    for key in sorted(settings, key=lambda key: "." in key):  # so that MODEL.KEY wins over KEY
        takers = [name for name in known if key.removeprefix(f"{name}.") in known[name]]
        if not takers:
            raise InputError(f"none of these has a parameter {key}; `auvdiag models` lists them")
        for name in takers:
            shares[name][key.removeprefix(f"{name}.")] = settings[key]
    return shares


def entrants_with(
    names: Sequence[str],
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]] | None = None,
) -> list[Entrant]:
    """A model enters once for each combination of the `grid` values that it has parameters for."""
    known = {name: settings_of(make_model(name)) for name in names}
    shares, grids, entrants = share_settings(known, settings), share_settings(known, grid or {}), []
    for name, own in grids.items():
        for values in itertools.product(*own.values()):
            point = dict(zip(own, values, strict=True))
            label = " ".join([name, *(f"{key}={value}" for key, value in point.items())])
            entrants.append(Entrant(label, name, shares[name] | point))
    return entrants


@dataclass(frozen=True, eq=False)
class Fit:
    split: Split
    folder: Path  # a saved run
    predicted: np.ndarray
    confidence: np.ndarray
    rejected: int
    under: dict[str, list[int]]  # per condition: how many cases were right, rejected and scored
    fit_seconds: float
    verdict_seconds: float
    history: dict[str, list[list[float]]]


@dataclass(frozen=True, eq=False)
class Comparison:
    data: str
    classes: tuple[Any, ...]
    shares_dives: bool
    fits: dict[str, list[Fit]]

    def scores(self, label: str, repeat: int | None = None) -> Scores:
        """Over all of a model's folds and seeds, or over one repeat."""
        fits = [fit for fit in self.fits[label] if repeat in (None, fit.split.repeat)]
        truth = np.concatenate([fit.split.test.y for fit in fits])
        predicted = np.concatenate([fit.predicted for fit in fits])
        return Scores.of(truth, predicted, self.classes, sum(fit.rejected for fit in fits))

    def _per_dive(self, label: str) -> np.ndarray:
        fits = self.fits[label]
        _, dive = np.unique(np.concatenate([f.split.test.dives for f in fits]), return_inverse=True)
        right = np.concatenate([fit.predicted == fit.split.test.y for fit in fits])
        return np.bincount(dive, right) / np.bincount(dive)

    @functools.cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One summary per model. `tied_with` lists those that the dives cannot tell from it."""
        per_dive = np.array([self._per_dive(label) for label in self.fits])
        p_values = paired_p_values(per_dive)
        rows = []
        for (label, fits), chances in zip(self.fits.items(), p_values, strict=True):
            scores, dives = self.scores(label), per_dive.shape[1]
            low, high = wilson_interval(scores.accuracy, dives)
            repeats = sorted({fit.split.repeat for fit in fits})
            right = np.concatenate([fit.predicted == fit.split.test.y for fit in fits])
            confidence = np.concatenate([fit.confidence for fit in fits])
            counts = {key: np.sum([fit.under[key] for fit in fits], 0) for key in fits[0].under}
            others = zip(self.fits, chances, strict=True)
            rows.append(
                {
                    "model": label,
                    **scores.to_dict(),
                    "calibration_error": calibration_error(confidence, right),
                    "under": {
                        key: {"accuracy": float(good / total), "unknown": float(rejected / total)}
                        for key, (good, rejected, total) in counts.items()
                    },
                    "low": low,
                    "high": high,
                    "dives": dives,
                    "shares_dives": self.shares_dives,
                    "accuracy_per_repeat": [self.scores(label, r).accuracy for r in repeats],
                    "tied_with": [other for other, p in others if other != label and p >= LEVEL],
                    "fit_seconds": float(np.median([fit.fit_seconds for fit in fits])),
                    "verdict_seconds": float(np.median([fit.verdict_seconds for fit in fits])),
                }
            )
        return rows


def _counts(run: Run, cases: Cases, condition: str, seed: int) -> list[int]:
    if condition.startswith("data="):
        cases = unseen(run, cases, condition)
    else:
        cases = under(condition, cases, seed)
    scores = scores_of(judge(run, cases), cases.y, ())
    return [scores.confusion.trace(), scores.rejected, len(cases)]


def _fit(
    entrant: Entrant, split: Split, dataset: Dataset, others: dict[str, Cases | None], folder: Path
) -> dict[str, Any]:
    """`others` has the conditions, each with its cases if they are not the split's own."""
    model = entrant.build(split.seed)
    name = entrant.model if isinstance(entrant.model, str) else entrant.label
    with Tracker(folder) as tracker:
        run, verdicts = fit_run(name, model, dataset, split.train, split.test, tracker)
    if model.storable and isinstance(entrant.model, str):
        run.save(folder, overwrite=True)
    seconds = []
    for index in range(min(5, len(split.test))):
        start = time.perf_counter()
        model.diagnose(split.test.X[index : index + 1])
        seconds.append(time.perf_counter() - start)
    return {
        "predicted": [verdict.best for verdict in verdicts],
        "confidence": [verdict.confidence for verdict in verdicts],
        "under": {c: _counts(run, own or split.test, c, split.seed) for c, own in others.items()},
        "rejected": run.metrics["rejected"],
        "fit_seconds": run.metrics["fit_seconds"],
        "verdict_seconds": float(np.median(seconds)),
        "history": tracker.history,
    }


def _digest(cases: Cases) -> str:
    digest = hashlib.sha256(repr((cases.schema.to_dict(), cases.y.tolist())).encode())
    for case in cases.X:
        digest.update(np.ascontiguousarray(case.T).data)
    return digest.hexdigest()


def compare(
    models: Sequence[str | Entrant],
    data: str | Path | Dataset,
    out: str | Path,
    *,
    repeats: int | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    baselines: bool = True,
    conditions: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Comparison:
    """Fit every model on every split, as runs under `out`. Fits that are there are not repeated.

    `baselines` adds the majority class and, for dives, a model of the first row alone. Each fit
    is scored again under each of the `conditions`. `scheduler` is a Dask scheduler's address.
    """
    entrants = [Entrant(model, model) if isinstance(model, str) else model for model in models]
    if len({entrant.label for entrant in entrants}) < len(entrants):
        raise InputError("a model is named twice")
    dataset = trainable(data)
    if baselines:
        names = ["majority", *["first-row"] * (dataset.train.X[0].shape[1] > 1)]
        labels = {entrant.label for entrant in entrants}
        entrants += [Entrant(name, name) for name in names if name not in labels]
    built = [entrant.build(seed) for entrant in entrants]
    splits = splits_of(dataset, repeats, folds, seed)
    # A worker gets its split, and of the data set only what it reports.
    heading = Dataset(dataset.name, dataset.classes, None, shares_dives=dataset.shares_dives)
    # Trying each condition now finds a mistake in it before any training does.
    tried = {condition: under(condition, splits[0].test) for condition in conditions}
    others = {key: cases if key.startswith("data=") else None for key, cases in tried.items()}
    digest = functools.cache(_digest)
    jobs = [
        Job(
            entrant.label,
            split.name,
            [
                *(type(model).__name__, settings_of(model), code_digest(type(model))),
                *(split.seed, digest(split.train), digest(split.test)),
                {key: cases and digest(cases) for key, cases in others.items()},
            ],
            functools.partial(_fit, entrant, split, heading, others),
        )
        for entrant, model in zip(entrants, built, strict=True)
        for split in splits
    ]
    fits: dict[str, list[Fit]] = {entrant.label: [] for entrant in entrants}
    results = run_jobs(jobs, Path(out), workers, on_progress, scheduler)
    for job, split, (folder, result) in zip(jobs, splits * len(entrants), results, strict=True):
        del result["key"]
        result |= {name: np.array(result[name]) for name in ("predicted", "confidence")}
        fits[job.label].append(Fit(split, folder, **result))
    return Comparison(dataset.name, dataset.classes, dataset.shares_dives, fits)
