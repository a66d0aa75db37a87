"""Spreading independent work over this machine's cores, or over a Dask cluster."""

import contextlib
import importlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from auv_envs.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER_PATIENCE = 3600  # s, for a batch queue to start a worker
_WORTH_WORKERS = 8.0  # s of work left; a worker takes a few to start
_TURN = threading.Lock()


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextlib.contextmanager
def single_threaded() -> Iterator[None]:
    """Give a block one thread, in our kernels and in the numerical libraries."""
    from auv_envs.compiled.threads import one_thread

    # A limit reaches only the libraries that are loaded. Our own workers start with one thread.
    if os.environ.get("OMP_NUM_THREADS") != "1":
        importlib.import_module("torch")
        importlib.import_module("sklearn")
    # Seeds and thread limits are global to a process, so the threads of a worker take turns.
    with _TURN, _one_torch_thread(), threadpool_limits(1), one_thread():
        yield


def parallel_map(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int | None = None,
    scheduler: str | None = None,
    in_order: bool = True,
) -> Iterator[Result]:
    """`work(item)` for each item, as the results come in.

    Args:
        work: A function that can be pickled. It is sent with each item.
        items: The pieces of work.
        workers: How many processes to use; by default, one a core. One means this process.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
        in_order: Whether a result waits for those of earlier items.
    """
    tasks = (joblib.delayed(work)(item) for item in items)
    options: dict[str, Any] = {
        "return_as": "generator" if in_order else "generator_unordered",
        "batch_size": 1,
    }
    if scheduler is None:
        count = max(min(workers or joblib.cpu_count(), len(items)), 1)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            yield from joblib.Parallel(count, **options)(tasks)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install auvdiag with its dask extra") from None
    backend = {"backend": "dask", "wait_for_workers_timeout": _WORKER_PATIENCE}
    with Client(scheduler), joblib.parallel_config(**backend):
        yield from joblib.Parallel(-1, pre_dispatch="all", **options)(tasks)


def map_where_worthwhile(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """As `parallel_map`, but by default other processes start only once the work proves long."""
    if workers or scheduler:
        yield from parallel_map(work, items, workers, scheduler)
        return
    for done, item in enumerate(items, 1):
        start = time.perf_counter()
        result = work(item)
        seconds_left = (time.perf_counter() - start) * (len(items) - done)
        yield result
        # The first item also loads the code that it needs, so its time says little.
        if done > 1 and seconds_left > _WORTH_WORKERS:
            yield from parallel_map(work, items[done:])
            return
