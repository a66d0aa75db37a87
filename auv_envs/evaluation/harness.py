"""Training a registered model on a data set, and scoring it on dives that it has not seen."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import load_dataset, load_healthy
from auv_envs.data.datasets.conditions import under
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.datasets.splits import hold_out, scored_part, splittable
from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.runs import Run
from auv_envs.errors import InputError
from auv_envs.evaluation.entrants import model_named
from auv_envs.evaluation.events import EventScores
from auv_envs.evaluation.fitting import fit_run
from auv_envs.evaluation.metrics import Scores
from auv_envs.evaluation.scoring import (
    accuracy_scores,
    event_scores,
    is_scored_by_events,
    judge_in_batches,
    unseen,
)
from auv_envs.training import run_folder
from auv_envs.training.tracker import Tracker

logger = logging.getLogger("auvdiag")


def labelled_data(data: str | Path | Dataset) -> Dataset:
    """The data set, once it is known to have classes to tell apart."""
    dataset = load_dataset(data)
    if len(dataset.classes) < 2:
        raise InputError(
            f"{dataset.name} has only the class {dataset.classes[0]}; add logs of another, "
            "or learn from healthy logs alone with --healthy"
        )
    if not any(map(is_normal, dataset.classes)):
        logger.warning("No class of %s is named normal, so each counts as a fault", dataset.name)
    return dataset


def healthy_data(data: str | Path | Dataset, **reading: Any) -> Dataset:
    """The healthy logs in `data`, as a data set of one class. `reading` is `load_healthy`'s."""
    name = data.name if isinstance(data, Dataset) else str(data)
    cases = load_healthy(data, **reading)
    return Dataset(name, sorted(set(cases.y.tolist())), lambda: cases)


def _divided(dataset: Dataset, holdout: float | None, seed: int) -> tuple[Cases, Cases | None]:
    """The cases to train on, and any to score."""
    if not holdout:
        return splittable(dataset), dataset.test if dataset.has_test else None
    if dataset.shares_dives:
        raise InputError(f"{dataset.name} has one dive a class, so none can be held out")
    return hold_out(splittable(dataset), holdout, seed)


def train(
    name: str,
    data: str | Path | Dataset,
    out: str | Path,
    *,
    healthy: bool = False,
    parameters: dict[str, Any] | None = None,
    holdout: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> Run:
    """Fit a model on the training part of the data, and save the run.

    Args:
        name: A registered model's.
        data: A data set, or its name, folder or labels table. Healthy data may be one log.
        out: The folder for the run and its TensorBoard events.
        healthy: Learn from healthy logs alone. Of labelled data, only the normal parts are used.
        parameters: Those that differ from the model's defaults.
        holdout: The share of the dives to keep unseen, and to score.
        seed: Of the model and of the holdout.
        overwrite: Replace a run that is already in `out`.
        on_progress: Is told the share that is done.
    """
    model = model_named(name, healthy, **{"random_state": seed, **(parameters or {})})
    if not model.storable:
        raise InputError(f"{name} cannot give its arrays; it can be compared but not saved")
    dataset = healthy_data(data) if isinstance(model, Detector) else labelled_data(data)
    training, held_out = _divided(dataset, holdout, seed)
    run_folder.claim(Path(out), overwrite)
    with Tracker(out, on_progress) as tracker:
        run, _ = fit_run(name, model, dataset, training, held_out, tracker)
        run.save(out, overwrite, events=tracker.events)
    return run


def evaluate(
    run: Run | str | Path,
    data: str | Path | Dataset,
    *,
    missing: float = 0.0,
    missing_in: Sequence[str] | None = None,
    conditions: Sequence[str] = (),
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Scores | EventScores:
    """Score the test part, or data without one, leaving out every dive that was trained on.

    Args:
        run: A run, or its folder.
        data: A data set, or its name, folder or labels table.
        missing: The share of the cells to remove first.
        missing_in: The channels that lose them; by default, all.
        conditions: Applied after that, in order, as in "first=10" or "shift=2".
        seed: Of the cells that are removed.
        workers: How many processes judge a large archive; by default, one a core.
        scheduler: The address of a Dask scheduler, whose workers then judge it.
        on_progress: Is told the share that is done.

    Returns:
        `EventScores` for labels with onsets and for a run of healthy logs, and else `Scores`.
    """
    if any(condition.startswith("data=") for condition in conditions):
        raise InputError("evaluate takes its data set from --data, not from a condition")
    run = run if isinstance(run, Run) else Run.load(run)
    dataset = load_dataset(data, vehicle=run.schema.vehicle, schema=run.schema.logged)
    cases = scored_part(dataset)
    by_events = is_scored_by_events(run, cases)
    classes = run.model.classes_.tolist()
    if not by_events and not set(classes) & set(dataset.classes):
        raise InputError(f"{dataset.name} has none of the run's classes, {classes}")
    if not dataset.shares_dives:
        cases = unseen(run, cases, dataset.name)
    if missing or missing_in:
        cases = under(f"missing={missing}:{','.join(missing_in or ())}", cases, seed)
    for condition in conditions:
        cases = under(condition, cases, seed)
    verdicts = judge_in_batches(run, cases, by_events, workers, scheduler, on_progress)
    if by_events:
        return event_scores(verdicts, cases)
    return accuracy_scores(verdicts, cases, dataset.classes)
