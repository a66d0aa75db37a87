"""Running kernels, which release the GIL, on several threads."""

import contextlib
import contextvars
import functools
import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numba

# The cores that this process may use; joblib lowers it in its workers.
THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_thread_limit = contextvars.ContextVar("thread_limit", default=THREADS)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Per process, as threads do not survive a fork. Numba's own pool would forbid forking."""
    return ThreadPoolExecutor(max(THREADS - 1, 1))


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keep `parallel_range` on the calling thread, where other jobs use the other cores."""
    token = _thread_limit.set(1)
    try:
        yield
    finally:
        _thread_limit.reset(token)


def parallel_range(
    work: Callable[[int, int], None], count: int, least: int = 1, lead: int = 0
) -> None:
    """Call `work(first, end)` on consecutive parts of `range(count)`, one part a thread.

    Args:
        work: Handles the items from `first` up to `end`.
        count: The number of items.
        least: The fewest items that are worth a thread of their own.
        lead: How many items more the calling thread takes, as the others need time to wake.
    """
    parts = min(_thread_limit.get(), count // least)
    if parts <= 1:
        work(0, count)
        return
    edges = [lead + (count - lead) * (part + 1) // parts for part in range(parts)]
    others = [_pool(os.getpid()).submit(work, *span) for span in itertools.pairwise(edges)]
    work(0, edges[0])
    for other in others:
        other.result()
