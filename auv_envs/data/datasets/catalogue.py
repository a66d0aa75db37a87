"""From a data set's name or folder to its cases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.schema import PLAIN, Dialect, Schema, is_normal
from auv_envs.errors import InputError
from auv_envs.vehicle.description import Vehicle

SIMULATED = ("xrudder-paper", "xrudder-sea", "xrudder-shifted")


def load_dataset(
    data: str | Path | Dataset,
    *,
    vehicle: Vehicle | str | Path | None = None,
    dives: int | None = None,
    schema: Schema | None = None,
    channels: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    degrees: str | Iterable[str] | None = None,
    sensors: str | Path | None = None,
) -> Dataset:
    """Labelled dives. A run remembers `channels`, `columns`, `degrees` and `sensors`.

    Args:
        data: The name of a simulated data set, a folder of class folders, or a labels table or
            its folder.
        vehicle: The vehicle to simulate, or whose physics is to explain the logs.
        dives: The size of `xrudder-sea` or `xrudder-shifted`.
        schema: What to bring the logs to. Without one, they decide it themselves.
        channels: The columns to use, in place of all.
        columns: Maps our names to the logs'.
        degrees: The channels to convert from degrees, or "all".
        sensors: A sensors file, which says what the channels are.
    """
    if isinstance(data, Dataset):
        return data
    if dives is not None and data not in SIMULATED[1:]:
        raise InputError(f"the number of dives can be set for {' and '.join(SIMULATED[1:])} only")
    if data in SIMULATED:
        if channels:
            raise InputError(f"channels can be chosen in a folder of logs, not in {data}")
        dataset = _simulated(str(data), Vehicle.load(vehicle), dives)
        return _for_own_logs(dataset, Dialect.of(columns, degrees), sensors)
    if not Path(data).exists():
        raise InputError(f"{data} is neither a folder nor one of {', '.join(SIMULATED)}")
    from auv_envs.data.datasets.folders import read_folder

    schema_of = _schema_chooser(schema, vehicle, channels, columns, degrees, sensors)
    return read_folder(Path(data), schema_of)


def load_healthy(data: str | Path | Dataset, *, dives: int | None = None, **reading: Any) -> Cases:
    """Healthy dives to learn from.

    Args:
        data: One log, a folder of logs, or labelled data, whose normal training parts are taken.
        dives: The size of a simulated data set, before its faults are left out.
        **reading: `vehicle`, `schema`, `channels`, `columns`, `degrees` and `sensors`, as for
            `load_dataset`.
    """
    from auv_envs.data.datasets import folders

    if isinstance(data, Dataset) or data in SIMULATED or dives or not Path(data).exists():
        dataset = load_dataset(data, dives=dives, **reading)
    else:
        # Columns that are named like the X-rudder's do not make a vehicle a REMUS 100.
        schema_of = _schema_chooser(**reading, assume_vehicle=False)
        if not folders.has_labels(Path(data)):
            return folders.read_unlabelled(Path(data), schema_of)
        dataset = folders.read_folder(Path(data), schema_of)
    return healthy_parts(dataset.train if dataset.logs is None else dataset.logs)


def healthy_parts(cases: Cases) -> Cases:
    """The normal cases. Of logs with `spans`, each normal stretch is a case.

    Args:
        cases: Labelled cases, or whole logs with their spans.
    """
    if cases.spans is None:
        is_healthy = np.array([is_normal(label) for label in cases.y])
        if is_healthy.any():
            return cases.take(is_healthy)
    else:
        parts = []
        for index, spans in enumerate(cases.spans):
            parts += [(index, span) for span in spans if is_normal(span[2])]
        if parts:
            return cases.stretches(parts)
    raise InputError("the data holds nothing healthy: no class is named normal, healthy or ok")


def _schema_chooser(
    schema: Schema | None = None,
    vehicle: Vehicle | str | Path | None = None,
    channels: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    degrees: str | Iterable[str] | None = None,
    sensors: str | Path | None = None,
    assume_vehicle: bool = True,
) -> Callable[[list[Path]], Schema]:
    from auv_envs.data.readers.schema_detection import infer_schema

    dialect = Dialect.of(columns, degrees)
    if schema is not None:
        return lambda logs: _adapted(schema, dialect, sensors)
    hull = None if vehicle is None else Vehicle.load(vehicle)
    return lambda logs: infer_schema(
        logs, hull, channels, dialect, sensors, assume_vehicle=assume_vehicle
    )


def _adapted(schema: Schema, dialect: Dialect, sensors: str | Path | None) -> Schema:
    if sensors is not None:
        from auv_envs.data.readers.sensors_file import read_sensors

        described = read_sensors(sensors)
        schema = schema.with_sensors(described.channels, described.time)
    return schema if dialect == PLAIN else schema.with_dialect(dialect)


def _simulated(name: str, vehicle: Vehicle, dives: int | None) -> Dataset:
    from auv_envs.data.datasets import simulated

    if name == "xrudder-paper":
        return simulated.xrudder_paper(vehicle)
    build = simulated.xrudder_sea if name == "xrudder-sea" else simulated.xrudder_shifted
    return build(vehicle, dives)


def _for_own_logs(dataset: Dataset, dialect: Dialect, sensors: str | Path | None) -> Dataset:
    """A run trained on simulated dives will read the user's logs, as the user describes them."""
    if dialect == PLAIN and sensors is None:
        return dataset

    def train() -> Cases:
        return replace(dataset.train, schema=_adapted(dataset.train.schema, dialect, sensors))

    return Dataset(
        dataset.name,
        dataset.classes,
        train,
        lambda: dataset.test,
        shares_dives=dataset.shares_dives,
    )
