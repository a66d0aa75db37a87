"""Dives as arrays, and labelled cases made of them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from auv_envs.data.schema import Schema
from auv_envs.errors import InputError

# (cases, channels, steps), or a list of (channels, steps) arrays of unequal length.
Collection: TypeAlias = np.ndarray | list[np.ndarray]
Span: TypeAlias = tuple[int, int, str]  # first row, end row, label


class DiveList(list[np.ndarray]):
    """Dives that carry their schema from one step of a scikit-learn pipeline to the next."""

    def __init__(self, dives: Iterable[np.ndarray], schema: Schema) -> None:
        super().__init__(dives)
        self.schema = schema


def as_collection(X: Any) -> Collection:
    """Check an input in the one place that does so, and give it as floats."""
    try:
        cases = _floats(X) if getattr(X, "ndim", 0) == 3 else [_floats(case) for case in X]
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold arrays of numbers: {error}") from error
    if len(cases) == 0:
        raise InputError("X holds no cases")
    for index, case in enumerate(cases if isinstance(cases, list) else cases[:1]):
        if case.ndim != 2 or case.size == 0:
            raise InputError(
                f"X must be (cases, channels, steps), but case {index} has shape {case.shape}; "
                "for one dive pass [dive], and for single samples X[:, :, None]"
            )
        if len(case) != len(cases[0]):
            raise InputError(f"case {index} has {len(case)} channels; case 0 has {len(cases[0])}")
    if any(np.isinf(part).any() for part in (cases if isinstance(cases, list) else [cases])):
        raise InputError("X holds infinity; mark a missing value as NaN")
    return cases


def _floats(values: Any) -> np.ndarray:
    array = np.asarray(values.T if hasattr(values, "columns") else values)
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)


def checked_labels(y: Any, cases: int) -> np.ndarray:
    """One class label for each case, from a sequence or a single column."""
    import pandas as pd

    # As objects, because NumPy turns a NaN among strings into the class "nan".
    is_missing = pd.isna(np.asarray(y, object))
    if np.shape(is_missing) not in ((cases,), (cases, 1)):
        raise InputError(f"X has {cases} cases, but y has shape {np.shape(is_missing)}")
    if is_missing.any():
        raise InputError(f"case {is_missing.argmax()} has no label; label it or leave it out")
    labels = np.asarray(y).ravel()
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise InputError("y holds continuous values, and a diagnoser needs class labels")
    return labels


def same_form(cases: Iterable[np.ndarray], like: Collection) -> Collection:
    return list(cases) if isinstance(like, list) else np.stack(list(cases))


def fingerprint(dive: np.ndarray) -> str:
    """A dive's identity: it follows the values, whatever the file's name and layout."""
    return hashlib.sha256(np.ascontiguousarray(dive.T, np.float32).data).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Cases:
    """Inputs and labels. `dives`, `names` and `groups` serve splitting and scoring only.

    Args:
        X: The (channels, steps) array of each case.
        y: The label of each case.
        schema: What the channels mean.
        dives: The fingerprint of each case's dive.
        names: The log that each case came from.
        groups: Such as a day or a vehicle, which no split may divide.
        spans: For whole logs with timed labels, the stretches that cover each log, in order.
    """

    X: Collection
    y: np.ndarray
    schema: Schema
    dives: np.ndarray
    names: np.ndarray
    groups: np.ndarray | None = None
    spans: list[list[Span]] | None = None

    @staticmethod
    def of_dives(X: Any, y: Any, schema: Schema | None = None, names: Any = None) -> "Cases":
        X = as_collection(X)
        y = checked_labels(y, len(X))
        schema = schema or Schema(tuple(f"channel{index}" for index in range(len(X[0]))))
        names = [f"case {index}" for index in range(len(X))] if names is None else names
        dives = np.array([fingerprint(case) for case in X])
        return Cases(X, y, schema, dives, np.asarray(names))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, selection: np.ndarray) -> "Cases":
        """The cases at these indices, or where this mask is true."""
        at = np.arange(len(self))[selection]
        X = [self.X[index] for index in at] if isinstance(self.X, list) else self.X[at]
        groups = None if self.groups is None else self.groups[at]
        spans = None if self.spans is None else [self.spans[index] for index in at]
        return Cases(X, self.y[at], self.schema, self.dives[at], self.names[at], groups, spans)

    def stretches(self, parts: list[tuple[int, Span]]) -> "Cases":
        """A case for each stretch, which is given with the index of its log."""
        sources = self.take(np.array([index for index, _ in parts]))
        X = [self.X[index][:, first:end] for index, (first, end, _) in parts]
        y = np.array([label for _, (_, _, label) in parts])
        return replace(sources, X=X, y=y, spans=None)
