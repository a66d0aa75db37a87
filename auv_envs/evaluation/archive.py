"""Judging many cases, on all cores where that is worth starting the processes."""

import functools
import time
from collections.abc import Callable, Iterator

import joblib
import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.diagnosis.runs import Run
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.evaluation.parallel import parallel_map
from auv_envs.evaluation.scoring import judge

_BATCHES = 40  # or 4 a worker, if that is more
_WORTH_WORKERS = 8.0  # s of work left; a worker takes a few to start


def _judged_batches(
    work: Callable[[Cases], list[Verdict]], batches: list[Cases], workers: int | None
) -> Iterator[list[Verdict]]:
    for done, batch in enumerate(batches, 1):
        start = time.perf_counter()
        yield work(batch)
        seconds_left = (time.perf_counter() - start) * (len(batches) - done)
        # The first batch also loads the model's code, so its time says little.
        if done > 1 and seconds_left > _WORTH_WORKERS:
            yield from parallel_map(work, batches[done:], workers)
            return


def judge_archive(
    run: Run,
    cases: Cases,
    alarms: bool,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> list[Verdict]:
    """As `judge`. The other arguments are those of `evaluate`."""
    count = min(max(_BATCHES, 4 * (workers or joblib.cpu_count())), len(cases))
    batches = [cases.take(part) for part in np.array_split(np.arange(len(cases)), count)]
    work = functools.partial(judge, run, alarms=alarms)
    if scheduler:
        results = parallel_map(work, batches, scheduler=scheduler)
    else:
        results = _judged_batches(work, batches, workers)
    verdicts: list[Verdict] = []
    for result in results:
        verdicts += result
        if on_progress:
            on_progress(len(verdicts) / len(cases))
    return verdicts
