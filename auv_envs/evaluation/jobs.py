"""Independent fits run side by side, each kept on disk so that an interrupted set resumes."""

import hashlib
import inspect
import json
import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from auv_envs.errors import InputError
from auv_envs.source import source_digest
from auv_envs.training import run_folder

OUTCOME = "outcome.json"
_PATIENCE = 3600  # s, for a batch queue to start a worker
_TURN = threading.Lock()
logger = logging.getLogger("auvdiag")


@dataclass(frozen=True)
class Job:
    """`work(folder)` gives plain data. `identity` holds all that the result depends on."""

    label: str
    part: str
    identity: Any
    work: Callable[[Path], dict[str, Any]]


Waiting = list[tuple[Job, Path, str]]  # with its folder and key


def code_digest(kind: type) -> str:
    """Changes with auvdiag's source, and with the code of a user's class and of its package."""
    digest = hashlib.sha256(source_digest().encode())
    sources: set[Path] = set()
    for base in kind.__mro__[:-1]:
        module = inspect.getmodule(base)
        path = Path(getattr(module, "__file__", None) or "")
        if module is None or not path.is_file():
            # The class was defined in a notebook, where no change could be noticed.
            digest.update(os.urandom(8))
        elif module.__package__:
            package = sys.modules[module.__package__.partition(".")[0]]
            for folder in package.__path__:
                sources.update(Path(folder).rglob("*.py"))
        else:
            sources.add(path)
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def folder_name(text: str) -> str:
    return re.sub(r"[^\w.=-]+", "_", text).strip("._") or "_"


def _stored(folder: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads((folder / OUTCOME).read_bytes()))
    except (OSError, ValueError):
        return None


def _place(job: Job, out: Path) -> tuple[Path, str]:
    """`<label>/<part>`, so that TensorBoard overlays models; other work there is left alone."""
    key = hashlib.sha256(json.dumps(job.identity, default=repr).encode()).hexdigest()[:16]
    folder = out / folder_name(job.label) / job.part
    stored = _stored(folder)
    if stored is not None and stored.get("key") != key:
        folder = folder.with_name(f"{job.part}-{key[:8]}")
    return folder, key


def _work(job: Job, folder: Path, key: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with run_folder.replacing_events(folder):
        outcome = {"key": key, **job.work(folder)}
        run_folder.write_atomically(folder / OUTCOME, run_folder.to_json(outcome).encode())


def run_jobs(
    jobs: Sequence[Job],
    out: Path,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
    scheduler: str | None = None,
) -> list[tuple[Path, dict[str, Any]]]:
    """Each job's folder and result. A job gets one thread, so `workers` changes no result."""
    places = [_place(job, out) for job in jobs]
    waiting = [(job, *at) for job, at in zip(jobs, places, strict=True) if not _stored(at[0])]
    if len(waiting) < len(jobs):
        logger.info("%d of %d fits are already in %s", len(jobs) - len(waiting), len(jobs), out)
    if waiting:
        finishing = _on_cluster(waiting, scheduler) if scheduler else _here(waiting, workers)
        for done, _ in enumerate(finishing, 1):
            if on_progress:
                on_progress(done / len(waiting))
    return [(folder, _stored(folder) or {}) for folder, _ in places]


def _here(waiting: Waiting, workers: int | None) -> Iterator[None]:
    count = min(workers or joblib.cpu_count(), len(waiting))
    with joblib.parallel_config("loky", inner_max_num_threads=1), threadpool_limits(1):
        pool = joblib.Parallel(count, return_as="generator_unordered", batch_size=1)
        yield from pool(joblib.delayed(_work)(job, at.absolute(), key) for job, at, key in waiting)


def _work_elsewhere(index: int, job: Job, key: str) -> tuple[int, dict[str, bytes]]:
    """The files of a job's folder, as a worker may share no disk with anyone."""
    # Seeds are global to a process, so the threads of one worker take turns.
    with _TURN, threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        _work(job, Path(folder), key)
        return index, {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def _on_cluster(waiting: Waiting, scheduler: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install auvdiag with its dask extra") from None
    tasks = (
        joblib.delayed(_work_elsewhere)(index, job, key)
        for index, (job, _, key) in enumerate(waiting)
    )
    with Client(scheduler), joblib.parallel_config("dask", wait_for_workers_timeout=_PATIENCE):
        pool = joblib.Parallel(
            -1, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
        )
        for index, files in pool(tasks):
            folder = waiting[index][1]
            folder.mkdir(parents=True, exist_ok=True)
            for name in sorted(
                files, key=lambda name: (name == OUTCOME, name == run_folder.MANIFEST)
            ):
                run_folder.write_atomically(folder / Path(name).name, files[name])
            yield
