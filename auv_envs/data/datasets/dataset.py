"""A data set: named classes, a training part and perhaps a test part."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.readers.frames import as_arrays
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError


class Dataset:
    """A training part and, where the data comes with one, a test part. Each loads when used.

    Args:
        name: What reports call it.
        classes: In the order of tables and of the quiz's actions.
        train: Loads the training part.
        test: Loads the test part.
        shares_dives: Whether both parts hold samples of the same dives.
        logs: Loads the whole logs, where labels have times.
    """

    def __init__(
        self,
        name: str,
        classes: Iterable[Any],
        train: Callable[[], Cases] | None,
        test: Callable[[], Cases] | None = None,
        *,
        shares_dives: bool = False,
        logs: Callable[[], Cases] | None = None,
    ) -> None:
        self.name = name
        self.classes = tuple(classes)
        self.shares_dives = shares_dives
        self.has_test = test is not None
        self._parts = {"train": train, "test": test}
        self._load_logs = logs

    @staticmethod
    def from_arrays(
        X: Any, y: Any, X_test: Any = None, y_test: Any = None, schema: Schema | None = None
    ) -> "Dataset":
        """A data set of arrays or DataFrames.

        Args:
            X: The training dives: (cases, channels, steps), or a list of arrays or DataFrames.
            y: Their labels.
            X_test: Any test dives.
            y_test: Their labels.
            schema: What the channels mean. DataFrames decide their own.
        """
        X, schema = as_arrays(X, schema)
        train, test = Cases.of_dives(X, y, schema), None
        if X_test is not None:
            test = Cases.of_dives(as_arrays(X_test, schema)[0], y_test, train.schema)
        labels = train.y if test is None else np.concatenate([train.y, test.y])
        return Dataset(
            "arrays",
            np.unique(labels).tolist(),
            lambda: train,
            None if test is None else lambda: test,
        )

    def _load(self, part: str) -> Cases:
        load = self._parts[part]
        if load is None:
            raise InputError(f"{self.name} has no {part} part")
        return load()

    @functools.cached_property
    def train(self) -> Cases:
        return self._load("train")

    @functools.cached_property
    def test(self) -> Cases:
        return self._load("test")

    @functools.cached_property
    def logs(self) -> Cases | None:
        """Where labels have times, the whole logs with their `spans`. `train` is cut from them."""
        return None if self._load_logs is None else self._load_logs()
