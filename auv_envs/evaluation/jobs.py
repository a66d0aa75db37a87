"""Independent fits run side by side, each kept on disk so that an interrupted set resumes."""

import hashlib
import inspect
import json
import logging
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from auv_envs.evaluation import store

OUTCOME = "outcome.json"
logger = logging.getLogger("auvdiag")


@dataclass(frozen=True)
class Job:
    """`work(folder)` gives plain data. `identity` holds all that the result depends on."""

    label: str
    part: str
    identity: Any
    work: Callable[[Path], dict[str, Any]]


def source_digest(kind: type) -> str:
    """Changes when the code of a class or of its bases does, so that it is fitted again."""
    digest = hashlib.sha256()
    for base in kind.__mro__:
        path = getattr(inspect.getmodule(base), "__file__", None)
        if path and Path(path).is_file():
            digest.update(Path(path).read_bytes())
        elif base is not object:  # defined in a notebook, where no change could be noticed
            digest.update(os.urandom(8))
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
    with store.replacing_events(folder):
        outcome = {"key": key, **job.work(folder)}
        store.write_atomically(folder / OUTCOME, store.to_json(outcome).encode())


def run_jobs(
    jobs: Sequence[Job],
    out: Path,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> list[tuple[Path, dict[str, Any]]]:
    """Each job's folder and result. A job gets one thread, so `workers` changes no result."""
    places = [_place(job, out) for job in jobs]
    waiting = [(job, *at) for job, at in zip(jobs, places, strict=True) if not _stored(at[0])]
    if len(waiting) < len(jobs):
        logger.info("%d of %d fits are already in %s", len(jobs) - len(waiting), len(jobs), out)
    if waiting:
        _in_parallel(waiting, workers or joblib.cpu_count(), on_progress)
    return [(folder, _stored(folder) or {}) for folder, _ in places]


def _in_parallel(
    waiting: list[tuple[Job, Path, str]], workers: int, on_progress: Callable[[float], None] | None
) -> None:
    with joblib.parallel_config("loky", inner_max_num_threads=1), threadpool_limits(1):
        pool = joblib.Parallel(
            min(workers, len(waiting)), return_as="generator_unordered", batch_size=1
        )
        tasks = (joblib.delayed(_work)(job, folder.absolute(), key) for job, folder, key in waiting)
        for done, _ in enumerate(pool(tasks), 1):
            if on_progress:
                on_progress(done / len(waiting))
