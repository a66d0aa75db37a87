"""From a data set's name or folder to its cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.schema import PLAIN, Dialect, Schema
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
) -> Dataset:
    """A simulated data set by name, a folder of `<class>/*.csv`, or a labels table or its folder.

    `dives` resizes `xrudder-sea` and `xrudder-shifted`. Logs are brought to `schema`; without one,
    they decide it themselves. `channels` chooses among their columns, `columns` maps our names to
    theirs, and `degrees` names the channels to convert, or is "all". A run remembers all three.
    """
    if isinstance(data, Dataset):
        return data
    dialect = Dialect.of(columns, degrees)
    if dives is not None and data not in SIMULATED[1:]:
        raise InputError(f"the number of dives can be set for {' and '.join(SIMULATED[1:])} only")
    if data in SIMULATED:
        if channels:
            raise InputError(f"channels can be chosen in a folder of logs, not in {data}")
        return _with_dialect(_simulated(str(data), Vehicle.load(vehicle), dives), dialect)
    if not Path(data).exists():
        raise InputError(f"{data} is neither a folder nor one of {', '.join(SIMULATED)}")
    from auv_envs.data.datasets.folders import read_folder
    from auv_envs.data.readers.schema_detection import infer_schema

    def schema_of(logs: list[Path]) -> Schema:
        if schema is not None:
            return schema if dialect == PLAIN else schema.with_dialect(dialect)
        hull = None if vehicle is None else Vehicle.load(vehicle)
        return infer_schema(logs, hull, channels, dialect)

    return read_folder(Path(data), schema_of)


def _simulated(name: str, vehicle: Vehicle, dives: int | None) -> Dataset:
    from auv_envs.data.datasets import simulated

    if name == "xrudder-paper":
        return simulated.xrudder_paper(vehicle)
    build = simulated.xrudder_sea if name == "xrudder-sea" else simulated.xrudder_shifted
    return build(vehicle, dives)


def _with_dialect(dataset: Dataset, dialect: Dialect) -> Dataset:
    """A run trained on simulated dives will read the user's logs, in the user's dialect."""

    def train() -> Cases:
        return replace(dataset.train, schema=dataset.train.schema.with_dialect(dialect))

    if dialect == PLAIN:
        return dataset
    parts = train, lambda: dataset.test
    return Dataset(dataset.name, dataset.classes, *parts, shares_dives=dataset.shares_dives)
