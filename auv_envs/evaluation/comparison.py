"""Fitting several models on the same splits and seeds."""

import functools
import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import load_dataset
from auv_envs.data.datasets.conditions import under
from auv_envs.data.datasets.copies import shares_rows_with
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.datasets.splits import FOLDS, Split, scored_part, splits_of, splittable
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.runs import Run, settings_of
from auv_envs.diagnosis.verdicts import UNKNOWN, Verdict
from auv_envs.errors import InputError
from auv_envs.evaluation.comparison_results import Comparison, Fit
from auv_envs.evaluation.entrants import Entrant, entrants_with, share_settings  # noqa: F401
from auv_envs.evaluation.fitting import fit_run
from auv_envs.evaluation.harness import healthy_data, labelled_data
from auv_envs.evaluation.jobs import Job, code_digest, run_jobs
from auv_envs.evaluation.scoring import accuracy_scores, event_scores, judge, unseen
from auv_envs.training.tracker import Tracker

_TIMED_VERDICTS = 5
logger = logging.getLogger("auvdiag")


@dataclass(frozen=True)
class _Protocol:
    """What all fits of a comparison share. It travels to the workers."""

    dataset: Dataset  # only its name and classes, without the cases
    healthy: bool
    by_events: bool
    conditions: dict[str, Cases | None]  # each with its cases, unless they are the split's own


def _outcomes(verdicts: list[Verdict], cases: Cases) -> list[dict[str, Any]]:
    return [asdict(log) for log in event_scores(verdicts, cases).logs]


def _scored_under(condition: str, run: Run, split: Split, protocol: _Protocol) -> list[Any]:
    other_data = protocol.conditions[condition]
    if other_data is None:
        cases = under(condition, split.test, split.seed)
    else:
        cases = unseen(run, other_data, condition)
    verdicts = judge(run, cases, alarms=protocol.by_events)
    if protocol.by_events:
        return _outcomes(verdicts, cases)
    scores = accuracy_scores(verdicts, cases, ())
    return [scores.confusion.trace(), scores.rejected, len(cases)]


def _fit(entrant: Entrant, split: Split, protocol: _Protocol, folder: Path) -> dict[str, Any]:
    """Fit, score and save one model, and give the fields of its `Fit`."""
    model = entrant.build(split.seed, protocol.healthy)
    name = entrant.model if isinstance(entrant.model, str) else entrant.label
    with Tracker(folder) as tracker:
        run, verdicts = fit_run(
            name, model, protocol.dataset, split.train, split.test, tracker, protocol.by_events
        )
        if model.storable and isinstance(entrant.model, str):
            run.save(folder, overwrite=True, events=tracker.events)
    seconds = []
    for index in range(min(_TIMED_VERDICTS, len(split.test))):
        start = time.perf_counter()
        model.diagnose(split.test.X[index : index + 1], alarms=protocol.by_events)
        seconds.append(time.perf_counter() - start)
    return {
        "predicted": [verdict.best for verdict in verdicts],
        "confidence": [verdict.confidence for verdict in verdicts],
        "rejected": sum(verdict.label == UNKNOWN for verdict in verdicts),
        "events": _outcomes(verdicts, split.test) if protocol.by_events else [],
        "under": {key: _scored_under(key, run, split, protocol) for key in protocol.conditions},
        "fit_seconds": run.metrics["fit_seconds"],
        "verdict_seconds": float(np.median(seconds)),
        "history": tracker.history,
    }


def _digest(cases: Cases | None) -> str | None:
    if cases is None:
        return None
    groups = None if cases.groups is None else cases.groups.tolist()
    description = cases.schema.to_dict(), cases.y.tolist(), groups, cases.spans
    digest = hashlib.sha256(repr(description).encode())
    for case in cases.X:
        digest.update(np.ascontiguousarray(case.T).data)
    return digest.hexdigest()


def _with_baselines(entrants: list[Entrant], dataset: Dataset) -> list[Entrant]:
    names = ["majority"]
    if dataset.train.X[0].shape[1] > 1:
        names.append("first-row")
    labels = {entrant.label for entrant in entrants}
    return entrants + [Entrant(name, name) for name in names if name not in labels]


def _healthy_against_trials(
    healthy: str | Path | Dataset, data: str | Path | Dataset, repeats: int | None, seed: int
) -> tuple[Dataset, list[Split]]:
    """The scored data set, and a split for each seed that trains on the healthy logs."""
    training = splittable(healthy_data(healthy))
    schema = training.schema
    dataset = load_dataset(data, vehicle=schema.vehicle, schema=schema.logged)
    trials = scored_part(dataset)
    is_shared = shares_rows_with(trials, training)
    if is_shared.all():
        raise InputError(f"every log of {dataset.name} shares rows with the healthy logs")
    if is_shared.any():
        logger.info("%d logs that share rows with the healthy ones are left out", is_shared.sum())
    test = trials.take(~is_shared)
    return dataset, [
        Split(f"seed-{seed + repeat}", repeat, seed + repeat, training, test)
        for repeat in range(repeats or 1)
    ]


def _jobs(entrants: list[Entrant], splits: list[Split], protocol: _Protocol) -> list[Job]:
    digest = functools.cache(_digest)
    conditions = {key: digest(cases) for key, cases in protocol.conditions.items()}
    jobs = []
    for entrant in entrants:
        model = entrant.build(0, protocol.healthy)
        method = type(model).__name__, settings_of(model), code_digest(type(model))
        for split in splits:
            data = split.seed, digest(split.train), digest(split.test)
            identity = [method, data, conditions, protocol.by_events]
            work = functools.partial(_fit, entrant, split, protocol)
            jobs.append(Job(entrant.label, split.name, identity, work))
    return jobs


def compare(
    models: Sequence[str | Entrant],
    data: str | Path | Dataset,
    out: str | Path,
    *,
    healthy: bool | str | Path | Dataset = False,
    repeats: int | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    baselines: bool = True,
    conditions: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Comparison:
    """Fit every model on every split. Fits that are already in `out` are not repeated.

    Alarms are scored, in place of accuracy, if the labels have onsets or a model is a detector.

    Args:
        models: Registered names, or entrants.
        data: A labelled data set, or its name, folder or labels table.
        out: The folder that gets a run for each model and split.
        healthy: True makes every model learn from the normal parts of the training folds alone.
            Healthy logs make it learn from those, and all of `data` is then scored.
        repeats: Seeds for data with a test part, or else passes over the folds.
        folds: For data without a test part.
        seed: The first one.
        baselines: Add the majority class and a model of the first row, where accuracy is scored.
        conditions: Each fit is scored again under each, as in "first=10" or "shift=2".
        workers: How many fits run at once; by default, one a core.
        scheduler: The address of a Dask scheduler, whose workers then do the fits.
        on_progress: Is told the share that is done.
    """
    entrants = [Entrant(model, model) if isinstance(model, str) else model for model in models]
    if len({entrant.label for entrant in entrants}) < len(entrants):
        raise InputError("a model is named twice")
    built = [entrant.build(seed, bool(healthy)) for entrant in entrants]
    by_events = any(isinstance(model, Detector) for model in built)
    if isinstance(healthy, bool):
        dataset = labelled_data(data)
        by_events = by_events or dataset.logs is not None
        splits = splits_of(dataset, repeats or (1 if by_events else None), folds, seed)
    else:
        dataset, splits = _healthy_against_trials(healthy, data, repeats, seed)
    if baselines and not by_events:
        entrants = _with_baselines(entrants, dataset)

    # Trying each condition now finds a mistake in it before any training does.
    tried = {condition: under(condition, splits[0].test) for condition in conditions}
    protocol = _Protocol(
        Dataset(dataset.name, dataset.classes, None, shares_dives=dataset.shares_dives),
        bool(healthy),
        by_events,
        {key: cases if key.startswith("data=") else None for key, cases in tried.items()},
    )
    jobs = _jobs(entrants, splits, protocol)
    results = run_jobs(jobs, Path(out), workers, on_progress, scheduler)
    fits: dict[str, list[Fit]] = {entrant.label: [] for entrant in entrants}
    for job, split, (folder, result) in zip(jobs, splits * len(entrants), results, strict=True):
        del result["key"]
        result |= {name: np.array(result[name]) for name in ("predicted", "confidence")}
        fits[job.label].append(Fit(split, folder, **result))
    return Comparison(dataset.name, dataset.classes, dataset.shares_dives, fits, by_events)
