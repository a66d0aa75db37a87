"""Dataclasses of arrays as the named arrays of a run."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from auv_envs.training.estimator import Arrays

Part = TypeVar("Part")


def arrays_of(part: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Each field under its own name, after the `prefix`."""
    return {prefix + field.name: getattr(part, field.name) for field in fields(part)}


def stored_in(arrays: Arrays, kind: type[Part], prefix: str = "") -> Part:
    """The dataclass that `arrays_of` stored."""
    dataclass: Any = kind
    return kind(*(arrays[prefix + field.name] for field in fields(dataclass)))
