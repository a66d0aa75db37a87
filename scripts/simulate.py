"""The commands that write simulated logs, and the vehicle file to start from."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option, echo

from auvdiag_cli import options, output

if TYPE_CHECKING:
    from auv_envs.vehicle.description import Vehicle

_DATA_SET = "xrudder-sea"
_DIVES = 90
_SECONDS = 300.0


def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the logs in.")],
    data: Annotated[
        str | None, Option(metavar="NAME", help=f"The data set to imitate [{_DATA_SET}].")
    ] = None,
    dives: Annotated[
        int | None, Option(min=1, help=f"Its dives; the nine classes take turns [{_DIVES}].")
    ] = None,
    healthy: Annotated[
        int, Option(min=0, help="Write vehicle-like logs instead: this many healthy dives.")
    ] = 0,
    trials: Annotated[
        int, Option(min=0, help="And this many labelled dives, whose faults start part-way.")
    ] = 0,
    seconds: Annotated[
        float | None, Option(help=f"The length of each vehicle-like dive [{_SECONDS:g}].")
    ] = None,
    labels: Annotated[
        str, Option(metavar="A,B", help="The labels that the trials take in turn [all].")
    ] = "",
    vehicle: options.VehicleFile = None,
    random_vehicle: Annotated[
        bool, Option("--random-vehicle", help="Draw the vehicle at random, from the seed.")
    ] = False,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Write logs of simulated dives: a folder per class, or logs as a vehicle leaves them."""
    is_vehicle_like = healthy > 0 or trials > 0
    if is_vehicle_like and (data is not None or dives is not None):
        raise BadParameter("--data and --dives do not go with --healthy or --trials")
    if seconds is not None and not is_vehicle_like:
        raise BadParameter("--seconds needs --healthy or --trials")
    if labels and not trials:
        raise BadParameter("--labels needs --trials")
    if random_vehicle and vehicle is not None:
        raise BadParameter("give either --vehicle or --random-vehicle")

    from auv_envs.data.datasets.simulated_logs import TRIAL_LABELS, simulate_logs
    from auv_envs.vehicle import random_vehicles
    from auv_envs.vehicle.description import Vehicle

    flown = random_vehicles.random_vehicle(seed) if random_vehicle else Vehicle.load(vehicle)
    if is_vehicle_like:
        length = _SECONDS if seconds is None else seconds
        turns = options.names(labels) or TRIAL_LABELS
        with output.progress_bar("Simulating dives") as on_progress:
            written = simulate_logs(out, flown, healthy, trials, length, turns, seed, on_progress)
    else:
        written = _write_data_set(out, data or _DATA_SET, flown, dives or _DIVES, seed)
    if as_json:
        for path, label in written.items():
            output.emit({"file": str(path), "label": label})
    else:
        output.say(f"Wrote {len(written)} logs to {out}")


def _write_data_set(
    out: Path, data: str, vehicle: "Vehicle", dives: int, seed: int
) -> dict[Path, str]:
    from auv_envs.data.datasets.folders import write_folder
    from auv_envs.data.datasets.simulated import fresh_dives

    with output.progress_bar(f"Simulating {data}") as on_progress:
        cases = fresh_dives(data, vehicle, dives, seed)
        paths = write_folder(cases, out, on_progress)
    if len(cases) < dives:
        output.tell(f"{data} has only {len(cases)} different dives")
    return dict(zip(paths, cases.y, strict=True))


def vehicle() -> None:
    """Print the REMUS 100 file, to start your own vehicle's from."""
    from auv_envs.vehicle.description import REMUS_100

    echo(REMUS_100.read_bytes(), nl=False)
