"""Verdicts on many logs, on as many cores as repay their start."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from auv_envs.data.readers.logs import Dive, errors_prefixed_with
from auv_envs.diagnosis.runs import Run
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.errors import InputError

_BATCHES, _MOST_LOGS_A_BATCH = 100, 10  # the run is sent to a worker along with each batch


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
    if len(logs) == 1 and scheduler is None:
        yield _outcome(run, logs[0], keep_dives, Path())
        return
    from auv_envs.evaluation.parallel import map_where_worthwhile  # which takes a while to load

    size = min(len(logs) // _BATCHES + 1, _MOST_LOGS_A_BATCH)
    batches = [logs[first : first + size] for first in range(0, len(logs), size)]
    work = functools.partial(_outcomes, run, Path.cwd(), keep_dives)
    for outcomes in map_where_worthwhile(work, batches, workers, scheduler):
        yield from outcomes


def _outcomes(run: Run, folder: Path, keep_dives: bool, logs: Sequence[Path]) -> list[Outcome]:
    """`folder` is the caller's working directory, which a worker need not share."""
    return [_outcome(run, log, keep_dives, folder) for log in logs]


def _outcome(run: Run, log: Path, keep_dives: bool, folder: Path) -> Outcome:
    try:
        dive = run.read(folder / log)
        with errors_prefixed_with(folder / log):
            verdict = run.diagnose_dive(dive)
    except InputError as error:
        return Outcome(log, error=str(error).replace(str(folder / log), str(log), 1))
    except Exception as error:  # a damaged file can break a format's library in any way
        return Outcome(log, error=f"{log}: could not be judged ({type(error).__name__}: {error})")
    return Outcome(log, verdict, dive if keep_dives else None)
