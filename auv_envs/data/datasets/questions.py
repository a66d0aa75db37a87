"""The questions of a quiz: scaled rows and their answers."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.datasets.catalogue import SIMULATED, load_dataset
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.datasets.splits import hold_out
from auv_envs.data.transforms.rows import rows_of
from auv_envs.data.transforms.scaling import LIMIT, Scaler
from auv_envs.errors import InputError
from auv_envs.vehicle.description import Vehicle

FOLDER_TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Questions:
    observations: np.ndarray  # (questions, values), within ±LIMIT
    answers: np.ndarray  # indices into `classes`
    classes: tuple[Any, ...]

    def __deepcopy__(self, memo: dict[int, Any]) -> "Questions":
        # Gymnasium deep-copies an environment's arguments, and these never change.
        return self


def load_questions(
    data: Any,
    split: str = "train",
    window: int = 1,
    servos: bool = False,
    vehicle: Vehicle | str | Path | None = None,
    dives: int | None = None,
) -> Questions:
    """One part of `data` as questions, always scaled by the training part's statistics.

    Args:
        data: A data set's name, a folder, a `Dataset`, `(X, y)` where `X` holds rows or cases, or
            questions that are already made.
        split: "train" or "test". A folder without halves has a fifth of its dives held out.
        window: The consecutive rows in one question.
        servos: Whether an X-rudder log's rows hold the servo angles beside the residuals.
        vehicle: The vehicle that is simulated, or that X-rudder logs come from.
        dives: How many dives to simulate, in place of the usual number.
    """
    if split not in ("train", "test"):
        raise InputError(f"split must be 'train' or 'test', not {split!r}")
    if window < 1:
        raise InputError(f"window must be at least 1, not {window}")
    if isinstance(data, tuple | Questions) and (vehicle is not None or dives is not None):
        raise InputError("vehicle and dives cannot act on data that is given as arrays")
    if isinstance(data, Questions):
        if split != "train" or window != 1 or servos:
            raise InputError("split, window and servos cannot act on questions that are made")
        return data
    if isinstance(data, str) and data in SIMULATED:
        return _simulated(data, split, window, servos, Vehicle.load(vehicle), dives)
    if isinstance(data, tuple):
        X, y = data
        is_rows = np.ndim(X if hasattr(X, "shape") else [X[0]]) == 2
        dataset = Dataset.from_arrays(np.asarray(X)[:, :, None] if is_rows else X, y)
    else:
        dataset = load_dataset(data, vehicle=vehicle, dives=dives)
        if not dataset.has_test and not isinstance(data, Dataset):
            train, test = hold_out(dataset.train, FOLDER_TEST_SHARE)
            dataset = Dataset(dataset.name, dataset.classes, lambda: train, lambda: test)
    return _ask(dataset, dataset, split, window, servos)


@functools.lru_cache(maxsize=2)
def _simulated(
    name: str, split: str, window: int, servos: bool, vehicle: Vehicle, dives: int | None
) -> Questions:
    dataset = reference = load_dataset(name, vehicle=vehicle, dives=dives)
    if name == "xrudder-shifted":  # has no training part; agents meet it after xrudder-sea
        reference = load_dataset("xrudder-sea", vehicle=vehicle, dives=dives)
    return _ask(dataset, reference, split, window, servos)


def _ask(dataset: Dataset, reference: Dataset, split: str, window: int, servos: bool) -> Questions:
    cases = getattr(dataset, split)
    training = reference.train
    rows, counts = rows_of(cases.X, cases.schema, window, servos)
    training_rows = rows
    if cases is not training:
        training_rows, _ = rows_of(training.X, training.schema, window, servos)
    if not len(rows) or not len(training_rows):
        raise InputError(f"no case of {dataset.name} is as long as the window of {window} steps")
    action = {label: index for index, label in enumerate(dataset.classes)}
    answers = np.repeat([action[label] for label in cases.y], counts)
    observations = Scaler.fit(training_rows)(rows, LIMIT).reshape(len(rows), -1)
    return Questions(observations, answers, dataset.classes)
