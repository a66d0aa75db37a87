"""Training a registered model on a data set, and scoring it on dives that it has not seen."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import load_dataset
from auv_envs.data.datasets.conditions import under
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.datasets.splits import hold_out
from auv_envs.data.schema import Schema, is_normal
from auv_envs.data.transforms.residuals import from_log
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.registry import make_model
from auv_envs.diagnosis.runs import Run, settings_of
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.errors import InputError
from auv_envs.evaluation.metrics import Scores
from auv_envs.training import run_folder
from auv_envs.training.tracker import Tracker

_WATCHED_ROWS = 100_000  # scored at each checkpoint
_JUDGED_TRAINING_CASES = 500
logger = logging.getLogger("auvdiag")


def scores_of(verdicts: Sequence[Verdict], truth: np.ndarray, classes: Sequence[Any]) -> Scores:
    rejected = sum(verdict.reason is not None for verdict in verdicts)
    return Scores.of(truth, [verdict.best for verdict in verdicts], classes, rejected)


def _watch(model: Diagnoser, cases: Cases, part: str, tracker: Tracker) -> list[float]:
    """Log scores on a sample of `cases` at each checkpoint. The list gains the seconds taken."""
    count = min(_WATCHED_ROWS // max(cases.X[0].shape[1], 50) + 1, len(cases))
    sample = cases.take(np.random.default_rng(0).choice(len(cases), count, replace=False))
    seconds = []

    def validate(step: int) -> None:
        start = time.perf_counter()
        scores = Scores.of(sample.y, model.predict(sample.X))
        recalls = zip(scores.classes, scores.recall, scores.support, strict=True)
        values = {f"{part}_recall/{label}": recall for label, recall, n in recalls if n}
        tracker.scalars({f"{part}/accuracy": scores.accuracy, **values}, step)
        seconds.append(time.perf_counter() - start)

    tracker.validate = validate
    return seconds


def trainable(data: str | Path | Dataset) -> Dataset:
    dataset = load_dataset(data)
    if len(dataset.classes) < 2:
        raise InputError(
            f"{dataset.name} has only the class {dataset.classes[0]}; add logs of another"
        )
    if not any(map(is_normal, dataset.classes)):
        logger.warning("No class of %s is named normal, so each counts as a fault", dataset.name)
    return dataset


def fit_run(
    name: str,
    model: Diagnoser,
    dataset: Dataset,
    training: Cases,
    held_out: Cases | None,
    tracker: Tracker,
) -> tuple[Run, list[Verdict]]:
    """Fit on `training`, and judge `held_out`; without one, the scores are the training part's."""
    from auv_envs.evaluation.reports.figures import confusion_figure, pixels_of

    part, judged = ("train", training) if held_out is None else ("validation", held_out)
    if held_out is None and len(training) > _JUDGED_TRAINING_CASES:
        judged = training.take(np.linspace(0, len(training) - 1, _JUDGED_TRAINING_CASES, dtype=int))
    watching = _watch(model, judged, part, tracker)
    start = time.perf_counter()
    model.set_params(schema=training.schema).fit(training.X, training.y, tracker)
    fit_seconds = time.perf_counter() - start - sum(watching)

    verdicts = model.diagnose(judged.X)
    scores = scores_of(verdicts, judged.y, dataset.classes)
    tracker.image(f"{part}/confusion", pixels_of(confusion_figure({name: scores})))
    settings = {"model": name, "data": dataset.name, **settings_of(model)}
    tracker.hyperparameters(settings, {f"final/{part}_accuracy": scores.accuracy})
    metrics = {
        "scored_on": "training" if held_out is None else "held-out",
        "shares_dives": dataset.shares_dives,
        "fit_seconds": fit_seconds,
        **scores.to_dict(),
    }
    return Run(name, model, dataset.name, frozenset(training.dives.tolist()), metrics), verdicts


def train(
    name: str,
    data: str | Path | Dataset,
    out: str | Path,
    *,
    parameters: dict[str, Any] | None = None,
    holdout: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> Run:
    """Fit on the training part, less any holdout, and save the run with its events in `out`."""
    model = make_model(name, **{"random_state": seed, **(parameters or {})})
    if not model.storable:
        raise InputError(f"{name} cannot give its arrays; it can be compared but not saved")
    dataset, out = trainable(data), Path(out)
    training, held_out = dataset.train, None
    if holdout:
        if dataset.shares_dives:
            raise InputError(f"{dataset.name} has one dive a class, so none can be held out")
        training, held_out = hold_out(training, holdout, seed)
    elif dataset.has_test:
        held_out = dataset.test
    run_folder.claim(out, overwrite)
    with run_folder.replacing_events(out), Tracker(out, on_progress) as tracker:
        run, _ = fit_run(name, model, dataset, training, held_out, tracker)
        run.save(out, overwrite)
    return run


def evaluate(
    run: Run | str | Path,
    data: str | Path | Dataset,
    *,
    missing: float = 0.0,
    missing_in: Sequence[str] | None = None,
    conditions: Sequence[str] = (),
    seed: int = 0,
) -> Scores:
    """Score the test part, or a folder without one, leaving out every dive that was trained on.

    `missing` is the share of cells to remove first, in the channels `missing_in` or in all.
    `conditions` are applied after that, in order; their forms are those of `--under`.
    """
    run = run if isinstance(run, Run) else Run.load(run)
    dataset = load_dataset(data, vehicle=run.schema.vehicle, schema=run.schema.logged)
    cases = dataset.test if dataset.has_test else dataset.train
    classes = run.model.classes_.tolist()
    if not set(classes) & set(dataset.classes):
        raise InputError(f"{dataset.name} has none of the run's classes, {classes}")
    if not dataset.shares_dives:
        cases = unseen(run, cases, dataset.name)
    gaps = [f"missing={missing}:{','.join(missing_in or ())}"] * bool(missing or missing_in)
    if any(condition.startswith("data=") for condition in conditions):
        raise InputError("evaluate takes its data set from --data, not from a condition")
    for condition in (*gaps, *conditions):
        cases = under(condition, cases, seed)
    return scores_of(judge(run, cases), cases.y, dataset.classes)


def unseen(run: Run, cases: Cases, name: str) -> Cases:
    seen = np.isin(cases.dives, list(run.trained_on))
    if seen.all():
        raise InputError(
            f"the run was trained on every dive in {name}; "
            "train with --holdout 0.2, or evaluate on other dives"
        )
    if not seen.any():
        return cases
    logger.info("%d dives that the run was trained on are left out", len(set(cases.dives[seen])))
    return cases.take(~seen)


def judge(run: Run, cases: Cases) -> list[Verdict]:
    return run.model.diagnose(_inputs(cases, run.schema))


def _inputs(cases: Cases, schema: Schema) -> Any:
    have = cases.schema.channels, cases.schema.rate
    if have == (schema.channels, schema.rate):
        return cases.X
    if have == (schema.logged.channels, schema.rate):
        return [from_log(log, schema) for log in cases.X]
    raise InputError(
        f"the run needs {', '.join(schema.channels)} at {schema.rate} Hz, "
        f"but the data has {', '.join(have[0])} at {have[1]} Hz"
    )
