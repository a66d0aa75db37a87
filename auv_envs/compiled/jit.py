"""Numba compilation with a disk cache that cannot serve stale physics."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import platformdirs
from numba.extending import register_jitable

from auv_envs.source import source_digest

# A row of a structured array. Numba reads its fields as attributes.
Record: TypeAlias = Any
Vector: TypeAlias = tuple[float, ...]
Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config  # its settings are made at run time

# The cores that this process may use; joblib lowers it in its workers.
THREADS: int = _config.NUMBA_NUM_THREADS

# Kernels allocate nothing, so they run without reference counts, which would dominate small loops.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_compile = functools.partial(numba.njit, nogil=True, **_OPTIONS)


@functools.cache
def _cache_folder() -> Path | None:
    """A writable folder named after all of auvdiag's source, or None.

    Numba only notices a change in a function's own file, not in the files that it calls into.
    """
    root = _config.CACHE_DIR or platformdirs.user_cache_dir("auvdiag")
    folder = Path(root, source_digest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    folder = _cache_folder()
    if folder is None:
        return cast(Function, _compile(function))
    # Numba reads the setting as it decorates, so other code's caches stay where they were.
    users_folder, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
    try:
        return cast(Function, _compile(function, cache=True))
    finally:
        _config.CACHE_DIR = users_folder


def inlined(function: Function) -> Function:
    """Mark a function for use inside kernels. Called from Python, it runs uncompiled."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Per process, as threads do not survive a fork. Numba's own pool would forbid forking."""
    return ThreadPoolExecutor(max(THREADS - 1, 1))


def in_shares(work: Callable[[int, int], None], count: int, least: int = 1, lead: int = 0) -> None:
    """Call `work(first, end)` on consecutive shares of `range(count)`, one per thread.

    The calling thread takes `lead` items more than the others.
    """
    shares = max(1, min(THREADS, count // least))
    edges = [0, *(lead + (count - lead) * (share + 1) // shares for share in range(shares))]
    others = [_helpers(os.getpid()).submit(work, *span) for span in itertools.pairwise(edges[1:])]
    work(0, edges[1])
    for other in others:
        other.result()
