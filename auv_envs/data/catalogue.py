"""From a data set's name or folder to its cases."""

from pathlib import Path

from auv_envs.data.cases import Dataset
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError
from auv_envs.vehicle.description import Vehicle

SIMULATED = ("xrudder-paper", "xrudder-sea", "xrudder-shifted")


def load_dataset(
    data: str | Path | Dataset,
    *,
    vehicle: Vehicle | str | Path | None = None,
    dives: int | None = None,
    schema: Schema | None = None,
) -> Dataset:
    """A simulated data set by name, or a folder of `<class>/*.csv`.

    `dives` resizes `xrudder-sea` and `xrudder-shifted`. A folder's logs are brought to `schema`;
    without one, its first log decides.
    """
    if isinstance(data, Dataset):
        return data
    if dives is not None and data not in SIMULATED[1:]:
        raise InputError(f"the number of dives can be set for {' and '.join(SIMULATED[1:])} only")
    if data in SIMULATED:
        from auv_envs.data import simulated

        if data == "xrudder-paper":
            return simulated.xrudder_paper(Vehicle.load(vehicle))
        build = simulated.xrudder_sea if data == "xrudder-sea" else simulated.xrudder_shifted
        return build(Vehicle.load(vehicle), dives)
    if not Path(data).exists():
        raise InputError(f"{data} is neither a folder nor one of {', '.join(SIMULATED)}")
    from auv_envs.data.folders import read_folder

    return read_folder(Path(data), schema, None if vehicle is None else Vehicle.load(vehicle))
