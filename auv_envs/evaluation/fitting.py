"""One fit of one model, with its validation curves and its scores."""

import time
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import SIMULATED, healthy_parts
from auv_envs.data.datasets.copies import sketch_of
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.runs import Run, settings_of
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.evaluation.metrics import Scores
from auv_envs.evaluation.scoring import accuracy_scores, event_scores, judge
from auv_envs.training.tracker import Tracker

_VALIDATED_ROWS = 100_000  # scored at each checkpoint
_LEAST_ROWS_A_CASE = 50  # as which a shorter case counts, for its overhead
_SCORED_TRAINING_CASES = 200


class _Validation:
    """Logs a diagnoser's scores on a sample of the cases, each time that it is called."""

    def __init__(self, model: Diagnoser, cases: Cases, part: str, tracker: Tracker) -> None:
        rows = max(cases.X[0].shape[1], _LEAST_ROWS_A_CASE)
        count = min(_VALIDATED_ROWS // rows + 1, len(cases))
        self._sample = cases.take(np.random.default_rng(0).choice(len(cases), count, replace=False))
        self._model, self._part, self._tracker = model, part, tracker
        self.seconds = 0.0  # spent here, which do not count as fitting

    def __call__(self, step: int) -> None:
        start = time.perf_counter()
        scores = Scores.of(self._sample.y, self._model.predict(self._sample.X))
        values = {f"{self._part}/accuracy": scores.accuracy}
        for label, recall, count in zip(scores.classes, scores.recall, scores.support, strict=True):
            if count:
                values[f"{self._part}_recall/{label}"] = recall
        self._tracker.scalars(values, step)
        self.seconds += time.perf_counter() - start


def _fit(model: Diagnoser | Detector, cases: Cases, tracker: Tracker) -> Cases:
    """Fit the model, and give the cases that it learned from."""
    model.set_params(schema=cases.schema)
    if isinstance(model, Detector):
        cases = healthy_parts(cases)
        model.fit(cases.X, tracker=tracker, groups=_groups(cases))
    elif cases.spans is not None:
        model.fit_timed(cases.X, cases.spans, _groups(cases), tracker)
    else:
        model.fit(cases.X, cases.y, tracker, _groups(cases))
    return cases


def _groups(cases: Cases) -> np.ndarray:
    return cases.dives if cases.groups is None else cases.groups


def fit_run(
    name: str,
    model: Diagnoser | Detector,
    dataset: Dataset,
    training: Cases,
    held_out: Cases | None,
    tracker: Tracker,
    by_events: bool = False,
) -> tuple[Run, list[Verdict]]:
    """Fit a model and score it.

    Args:
        name: The model's registered name.
        model: It is fitted in place.
        dataset: Gives the data's name and classes.
        training: The cases to learn from. A detector learns from their normal parts.
        held_out: The cases to score. Without them, accuracy is that on some training cases.
        tracker: Receives the curves and the final scores.
        by_events: Score alarms even where accuracy could be scored.

    Returns:
        The run with its scores, and the verdicts behind those.
    """
    part, scored = "validation", held_out
    validation = None
    if isinstance(model, Diagnoser) and training.spans is None and not by_events:
        if scored is None:
            count = min(len(training), _SCORED_TRAINING_CASES)
            part, scored = (
                "train",
                training.take(np.linspace(0, len(training) - 1, count, dtype=int)),
            )
        tracker.validate = validation = _Validation(model, scored, part, tracker)
    start = time.perf_counter()
    learned_from = _fit(model, training, tracker)
    seconds = time.perf_counter() - start - (validation.seconds if validation else 0.0)

    run = Run(name, model, dataset.name, frozenset(learned_from.dives.tolist()))
    if dataset.name not in SIMULATED:  # those dives exist in no file that could be trimmed
        run.training_sketch = sketch_of(learned_from)
    run.metrics = {
        "scored_on": "training" if held_out is None else "held-out",
        "shares_dives": dataset.shares_dives,
        "fit_seconds": seconds,
        "notes": model.training_notes(),
    }
    verdicts: list[Verdict] = []
    results: dict[str, Any] = {}
    if scored is not None and validation is None:
        verdicts = judge(run, scored, alarms=True)
        run.metrics |= event_scores(verdicts, scored).to_dict()
        results = {f"final/{key}": run.metrics[key] for key in ("caught", "false_alarms")}
    elif scored is not None:
        from auv_envs.evaluation.reports.figures import confusion_figure, pixels_of

        verdicts = judge(run, scored, alarms=False)
        scores = accuracy_scores(verdicts, scored, dataset.classes)
        run.metrics |= scores.to_dict()
        tracker.image(f"{part}/confusion", pixels_of(confusion_figure({name: scores})))
        results = {f"final/{part}_accuracy": scores.accuracy}
    tracker.hyperparameters({"model": name, "data": dataset.name, **settings_of(model)}, results)
    return run, verdicts
