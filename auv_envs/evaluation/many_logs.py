"""Verdicts on many logs, on as many cores as repay their start."""

import functools
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from auv_envs.data.readers.logs import Dive, errors_prefixed_with
from auv_envs.diagnosis.runs import Run
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.errors import InputError

_WORTH_SPREADING_SECONDS = 6.0  # of work left; a worker takes about two to start
_BATCHES_A_CORE = 8  # the run is sent along with each batch
_MOST_LOGS_A_BATCH = 50


@dataclass(frozen=True, eq=False)
class Outcome:
    """What became of one log: a `verdict`, or else the `error` that says why it got none."""

    log: Path
    verdict: Verdict | None = None
    dive: Dive | None = None
    error: str | None = None


def diagnose_logs(
    run: Run,
    logs: Sequence[Path],
    workers: int | None = None,
    scheduler: str | None = None,
    keep_dives: bool = False,
) -> Iterator[Outcome]:
    """The outcome of each log, in their order. No log can cost another its verdict.

    Args:
        run: The run that judges them.
        logs: Files, or folders that each hold one dive.
        workers: How many processes to use. By default the first logs are judged in this one, and
            the others on all cores if they would take long.
        scheduler: The address of a Dask scheduler, whose workers can open the same paths.
        keep_dives: Whether each outcome holds the values that were read.
    """
    done = 0
    began = 0.0
    is_spread = scheduler is not None or (workers or 1) > 1
    while done < len(logs) and not is_spread:
        yield _outcome(run, logs[done], keep_dives)
        done += 1
        if done == 1:  # which paid for loading the model's code
            began = time.perf_counter()
        elif workers is None and len(logs) - done > 1:
            seconds_a_log = (time.perf_counter() - began) / (done - 1)
            is_spread = seconds_a_log * (len(logs) - done) > _WORTH_SPREADING_SECONDS
    if done < len(logs):
        yield from _spread(run, logs[done:], workers, scheduler, keep_dives)


def _spread(
    run: Run, logs: Sequence[Path], workers: int | None, scheduler: str | None, keep_dives: bool
) -> Iterator[Outcome]:
    from auv_envs.evaluation.parallel import parallel_map

    batch_count = _BATCHES_A_CORE * (workers or os.cpu_count() or 1)
    size = min(math.ceil(len(logs) / batch_count), _MOST_LOGS_A_BATCH)
    batches = [logs[first : first + size] for first in range(0, len(logs), size)]
    work = functools.partial(_outcomes, run, Path.cwd(), keep_dives)
    for outcomes in parallel_map(work, batches, workers, scheduler):
        yield from outcomes


def _outcomes(run: Run, folder: Path, keep_dives: bool, logs: Sequence[Path]) -> list[Outcome]:
    """`folder` is the caller's working directory, which a worker need not share."""
    return [_outcome(run, log, keep_dives, folder) for log in logs]


def _outcome(run: Run, log: Path, keep_dives: bool, folder: Path = Path()) -> Outcome:
    try:
        dive = run.read(folder / log)
        with errors_prefixed_with(folder / log):
            verdict = run.diagnose_dive(dive)
    except InputError as error:
        return Outcome(log, error=str(error).replace(str(folder / log), str(log), 1))
    except Exception as error:  # a damaged file can break a format's library in any way
        return Outcome(log, error=f"{log}: could not be judged ({type(error).__name__}: {error})")
    return Outcome(log, verdict, dive if keep_dives else None)
