"""Scoring a run's verdicts on cases that it was not trained on."""

import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from auv_envs.data.cases import Cases, Collection
from auv_envs.data.datasets.copies import matches_sketch
from auv_envs.data.schema import Schema
from auv_envs.data.transforms.residuals import from_log
from auv_envs.diagnosis.runs import Run
from auv_envs.diagnosis.verdicts import UNKNOWN, Verdict
from auv_envs.errors import InputError
from auv_envs.evaluation.events import EventScores
from auv_envs.evaluation.metrics import Scores
from auv_envs.evaluation.parallel import map_where_worthwhile

_BATCHES = 40  # or four for each worker, if that is more
logger = logging.getLogger("auvdiag")


def is_scored_by_events(run: Run, cases: Cases) -> bool:
    """Accuracy needs a class for each case, from the labels and from the model."""
    return run.healthy or cases.spans is not None


def judge(run: Run, cases: Cases, alarms: bool) -> list[Verdict]:
    return run.model.diagnose(_inputs(cases, run.schema), alarms=alarms)


def judge_in_batches(
    run: Run,
    cases: Cases,
    alarms: bool,
    workers: int | None,
    scheduler: str | None,
    on_progress: Callable[[float], None] | None,
) -> list[Verdict]:
    """As `judge`, with the work spread as the other arguments, those of `evaluate`, ask."""
    count = min(max(_BATCHES, 4 * (workers or joblib.cpu_count())), len(cases))
    batches = [cases.take(part) for part in np.array_split(np.arange(len(cases)), count)]
    work = functools.partial(judge, run, alarms=alarms)
    verdicts: list[Verdict] = []
    for batch in map_where_worthwhile(work, batches, workers, scheduler):
        verdicts += batch
        if on_progress:
            on_progress(len(verdicts) / len(cases))
    return verdicts


def accuracy_scores(verdicts: Sequence[Verdict], cases: Cases, classes: Sequence[Any]) -> Scores:
    rejected = sum(verdict.label == UNKNOWN for verdict in verdicts)
    return Scores.of(cases.y, [verdict.best for verdict in verdicts], classes, rejected)


def event_scores(verdicts: Sequence[Verdict], cases: Cases) -> EventScores:
    return EventScores.of([verdict.alarms for verdict in verdicts], cases)


def unseen(run: Run, cases: Cases, name: str) -> Cases:
    """The cases that share no rows with the run's training dives. `name` is the data set's."""
    seen = np.isin(cases.dives, list(run.trained_on))
    if len(run.training_sketch) and not seen.all():
        seen |= matches_sketch(replace(cases, X=_inputs(cases, run.schema)), run.training_sketch)
    if seen.all():
        raise InputError(
            f"the run was trained on every dive in {name}; "
            "train with --holdout 0.2, or evaluate on other dives"
        )
    if not seen.any():
        return cases
    logger.info("%d dives that the run was trained on are left out", len(set(cases.dives[seen])))
    return cases.take(~seen)


def _inputs(cases: Cases, schema: Schema) -> Collection:
    """The cases as the channels that a model with that schema reads."""
    channels, rate = cases.schema.channels, cases.schema.rate
    if (channels, rate) == (schema.channels, schema.rate):
        return cases.X
    if (channels, rate) == (schema.logged.channels, schema.rate):
        return [from_log(log, schema) for log in cases.X]
    raise InputError(
        f"the run needs {', '.join(schema.channels)} at {schema.rate} Hz, "
        f"but the data has {', '.join(channels)} at {rate} Hz"
    )
