"""Running kernels, which release the GIL, on several threads."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

# The cores that this process may use; joblib lowers it in its workers.
THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Per process, as threads do not survive a fork. Numba's own pool would forbid forking."""
    return ThreadPoolExecutor(max(THREADS - 1, 1))


def parallel_range(
    work: Callable[[int, int], None], count: int, least: int = 1, lead: int = 0
) -> None:
    """Call `work(first, end)` on consecutive shares of `range(count)`, one per thread.

    The calling thread takes `lead` items more than the others.
    """
    shares = max(1, min(THREADS, count // least))
    edges = [0, *(lead + (count - lead) * (share + 1) // shares for share in range(shares))]
    others = [_helpers(os.getpid()).submit(work, *span) for span in itertools.pairwise(edges[1:])]
    work(0, edges[1])
    for other in others:
        other.result()
