"""A digest of auvdiag's own source, which keys every cache so that none outlives an edit."""

import functools
import hashlib
from pathlib import Path

_PACKAGES = ("auv_envs", "agents", "classifiers")
_SUFFIXES = (".py", ".toml")


@functools.cache
def source_digest() -> str:
    """The SHA-256 of every module and settings file in the three library packages."""
    # By path and not by import: a user's own folder named `agents` may hide ours.
    root = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted((root / package).rglob("*")):
            if path.suffix in _SUFFIXES and path.is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()
