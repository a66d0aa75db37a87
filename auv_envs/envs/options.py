"""Groups of numbers that vary a task, such as its costs. A dictionary may stand for any of them."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.errors import InputError

Group = TypeVar("Group")


def with_changes(name: str, default: Group, given: Any) -> Group:
    """The option `name` as a dataclass. A dictionary changes some fields of `default`."""
    if isinstance(given, type(default)):
        return given
    group: Any = default
    known = [field.name for field in dataclasses.fields(group)]
    if not isinstance(given, Mapping):
        raise InputError(f"{name} must be a dictionary of {', '.join(known)}, not {given!r}")
    for key in given:
        if key not in known:
            raise InputError(f"{name} has no {key!r}; it has {', '.join(known)}")
    try:
        return dataclasses.replace(group, **given)
    except TypeError as error:
        raise InputError(f"{given!r} is not a valid {name}: {error}") from error


def check_number(name: str, value: Any, most: float = math.inf) -> None:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) <= most and math.isfinite(value)):
        bounds = "0 or more" if math.isinf(most) else f"0 to {most:g}"
        raise InputError(f"{name} must be a number, {bounds}, not {value!r}")


@dataclasses.dataclass(frozen=True)
class Numbers:
    """A dataclass of numbers that are not negative, which kernels read as a record."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_number(name, value)

    @classmethod
    def dtype(cls) -> np.dtype:
        return np.dtype([(field.name, "f8") for field in dataclasses.fields(cls)], align=True)

    @property
    def record(self) -> Record:
        return np.array([dataclasses.astuple(self)], self.dtype())[0]
