"""Numba compilation with a disk cache that cannot serve stale physics."""

import functools
import os
from collections.abc import Callable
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
    """Compile a function that Python calls. Module constants are fixed at the first compile."""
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
