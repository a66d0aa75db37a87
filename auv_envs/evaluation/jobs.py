"""Independent fits run side by side, each kept on disk so that an interrupted set resumes."""

import hashlib
import inspect
import json
import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from auv_envs.evaluation.parallel import parallel_map, single_threaded
from auv_envs.source import source_digest
from auv_envs.training import run_folder

OUTCOME = "outcome.json"
logger = logging.getLogger("auvdiag")


@dataclass(frozen=True)
class Job:
    """`work(folder)` gives plain data. `identity` holds all that the result depends on."""

    label: str
    part: str
    identity: Any
    work: Callable[[Path], dict[str, Any]]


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


@dataclass(frozen=True)
class _PlacedJob:
    job: Job
    folder: Path
    key: str  # a digest of the job's identity

    def outcome(self) -> dict[str, Any] | None:
        """The result, if this very job has finished in this folder."""
        try:
            stored = dict(json.loads((self.folder / OUTCOME).read_bytes()))
        except (OSError, TypeError, ValueError):
            return None
        return stored if stored.get("key") == self.key else None


def _place(job: Job, out: Path) -> _PlacedJob:
    """`<label>/<part>`, so that TensorBoard overlays models; other work there is left alone."""
    key = hashlib.sha256(json.dumps(job.identity, default=repr).encode()).hexdigest()[:16]
    plain = _PlacedJob(job, out / folder_name(job.label) / job.part, key)
    is_taken = any((plain.folder / name).exists() for name in (OUTCOME, run_folder.MANIFEST))
    if is_taken and plain.outcome() is None:
        return replace(plain, folder=plain.folder.with_name(f"{job.part}-{key[:8]}"))
    return plain


def _work(placed: _PlacedJob) -> None:
    placed.folder.mkdir(parents=True, exist_ok=True)
    with single_threaded():
        outcome = {"key": placed.key, **placed.job.work(placed.folder)}
    run_folder.write_atomically(placed.folder / OUTCOME, run_folder.to_json(outcome).encode())


def _work_elsewhere(placed: _PlacedJob) -> tuple[Path, dict[str, bytes]]:
    """The job's folder and its files, as a worker may share no disk with anyone."""
    with tempfile.TemporaryDirectory() as scratch:
        _work(replace(placed, folder=Path(scratch)))
        return placed.folder, {path.name: path.read_bytes() for path in Path(scratch).iterdir()}


def _on_cluster(waiting: list[_PlacedJob], scheduler: str) -> Iterator[None]:
    results = parallel_map(_work_elsewhere, waiting, scheduler=scheduler, in_order=False)
    for folder, files in results:
        folder.mkdir(parents=True, exist_ok=True)
        # The manifest marks a run as whole and the outcome a job as done, so they come last.
        for name in sorted(files, key=lambda name: (name == OUTCOME, name == run_folder.MANIFEST)):
            run_folder.write_atomically(folder / Path(name).name, files[name])
        yield


def run_jobs(
    jobs: Sequence[Job],
    out: Path,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
    scheduler: str | None = None,
) -> list[tuple[Path, dict[str, Any]]]:
    """Each job's folder and result. A job gets one thread, so `workers` changes no result."""
    placed = [_place(job, out) for job in jobs]
    # A worker that is reused may have been started in another working directory.
    waiting = [replace(one, folder=one.folder.absolute()) for one in placed if not one.outcome()]
    if len(waiting) < len(jobs):
        logger.info("%d of %d fits are already in %s", len(jobs) - len(waiting), len(jobs), out)
    if waiting:
        if scheduler:
            finishing = _on_cluster(waiting, scheduler)
        else:
            finishing = parallel_map(_work, waiting, workers, in_order=False)
        for done, _ in enumerate(finishing, 1):
            if on_progress:
                on_progress(done / len(waiting))
    return [(one.folder, one.outcome() or {}) for one in placed]
