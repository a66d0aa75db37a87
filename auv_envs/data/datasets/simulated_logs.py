"""Simulated logs as a vehicle leaves them: a folder of streams a dive, and a sensors file."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auv_envs.data.readers.sensors_file import ROLE_UNITS, write_sensors
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import CHANNELS_OF, SERVOS
from auv_envs.vehicle.description import BLADES, Vehicle
from auv_envs.vehicle.dive_logs import STREAMS, DiveLog, check_seconds, fly_dive, random_fault
from auv_envs.vehicle.faults import SYSTEM_LABELS, Fault
from auv_envs.vehicle.labels import NORMAL, blade_label

TRIAL_LABELS = (
    NORMAL,
    *(
        blade_label(kind, blade)
        for kind in ("loss", "offset", "jam")
        for blade in range(1, BLADES + 1)
    ),
    *SYSTEM_LABELS,
)
MAX_TOTAL_SECONDS = 1000 * 3600.0  # about 10 GB of files
_ONSETS = (0.3, 0.6)  # shares of a trial's length
_HEALTHY, _TRIALS = "healthy", "trials"


def simulate_logs(
    out: str | Path,
    vehicle: Vehicle | str | Path | None = None,
    healthy: int = 12,
    trials: int = 0,
    seconds: float = 300.0,
    labels: Sequence[str] = TRIAL_LABELS,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda share: None,
) -> dict[Path, str]:
    """Write `healthy/`, `trials/` with its `labels.csv`, `sensors.toml` and `vehicle.toml`.

    Args:
        out: A folder that is new or empty.
        vehicle: The vehicle, or its file. None is REMUS 100.
        healthy: The number of dives without a fault.
        trials: The number of labelled dives, in which any fault starts part-way.
        seconds: The length of each dive.
        labels: The labels that the trials take in turn.
        seed: The same seed gives the same logs, and more dives leave the first ones unchanged.
        on_progress: Called with the share that is written.

    Returns:
        The folder of each dive, with its label.
    """
    out = Path(out)
    vehicle = Vehicle.load(vehicle)
    _check_request(out, healthy, trials, seconds, labels)
    dives: dict[Path, tuple[Fault | None, int]] = {}
    for number in range(healthy):
        dives[_dive_folder(out / _HEALTHY, number, healthy)] = None, _dive_seed(seed, 0, number)
    table = []
    for number in range(trials):
        folder = _dive_folder(out / _TRIALS, number, trials)
        dive_seed = _dive_seed(seed, 1, number)
        fault = _trial_fault(labels[number % len(labels)], vehicle, seconds, dive_seed)
        dives[folder] = fault, dive_seed
        table.append({"file": folder.name, **_label_row(fault)})

    for done, (folder, (fault, dive_seed)) in enumerate(dives.items(), 1):
        _write_streams(folder, fly_dive(vehicle, seconds, fault, seed=dive_seed), vehicle)
        on_progress(done / len(dives))
    if table:
        pd.DataFrame(table).to_csv(out / _TRIALS / "labels.csv", index=False, float_format="%.6g")
    write_sensors(out / "sensors.toml", sensors_tables(vehicle), "What these simulated logs hold.")
    vehicle.save(out / "vehicle.toml", "The true vehicle behind these simulated logs.")
    return {folder: fault.label if fault else NORMAL for folder, (fault, _) in dives.items()}


def sensors_tables(vehicle: Vehicle) -> dict[str, Any]:
    """The contents of the sensors file for a vehicle's logs. It gives away no blade's sign."""
    c = vehicle.record
    channels: dict[str, dict[str, Any]] = {}
    for stream, names in STREAMS.items():
        for name in _logged(names, vehicle):
            channels[name] = {"from": f"{stream}.{name}", "unit": ROLE_UNITS[name]}
            if name in CHANNELS_OF["velocity"]:
                channels[name]["over"] = "ground" if c.velocity_over_ground else "water"
            if name in (*SERVOS, "rpm"):
                channels[name]["command"] = bool(c.logs_commands)
            if name in SERVOS:
                channels[name]["mounting_deg"] = vehicle.values["mounting_deg"][SERVOS.index(name)]
    return {"axes": "FRD", "channels": channels}


def _logged(channels: Sequence[str], vehicle: Vehicle) -> list[str]:
    """The channels, less the blades that the vehicle does not have."""
    absent = [name for name, gain in zip(SERVOS, vehicle.record.gain, strict=True) if gain == 0]
    return [name for name in channels if name not in absent]


def _check_request(
    out: Path, healthy: int, trials: int, seconds: float, labels: Sequence[str]
) -> None:
    check_seconds(seconds)
    if min(healthy, trials) < 0 or healthy + trials == 0:
        raise InputError("ask for at least one healthy dive or trial")
    if (healthy + trials) * seconds > MAX_TOTAL_SECONDS:
        raise InputError(f"at most {MAX_TOTAL_SECONDS / 3600:,.0f} hours are simulated at a time")
    if trials and not labels:
        raise InputError("the trials need at least one label")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; name another folder")


def _dive_folder(parent: Path, number: int, count: int) -> Path:
    digits = max(2, len(str(count - 1)))
    return parent / f"dive{number:0{digits}}"


def _dive_seed(seed: int, part: int, number: int) -> int:
    return int(np.random.SeedSequence([seed, part, number]).generate_state(1, np.uint64)[0])


def _trial_fault(label: str, vehicle: Vehicle, seconds: float, seed: int) -> Fault | None:
    if label == NORMAL:
        return None
    generator = np.random.default_rng([seed, 1])  # apart from the draws of the dive itself
    onset = round(seconds * generator.uniform(*_ONSETS), 1)
    return random_fault(label, vehicle, onset, int(generator.integers(2**63)))


def _label_row(fault: Fault | None) -> dict[str, Any]:
    if fault is None:
        return {"label": NORMAL, "start": None, "size": None}
    size = fault.size
    if fault.alpha is not None:
        size = fault.alpha
    if fault.beta is not None:
        size = math.degrees(fault.beta)
    return {"label": fault.label, "start": fault.onset, "size": size}


def _write_streams(folder: Path, log: DiveLog, vehicle: Vehicle) -> None:
    folder.mkdir(parents=True)
    for stream, (times, values) in log.streams().items():
        names = _logged(list(values), vehicle)
        np.savetxt(
            folder / f"{stream}.csv",
            np.column_stack([times, *(values[name] for name in names)]),
            fmt=["%.2f", *["%.6g"] * len(names)],
            delimiter=",",
            header=",".join(["time", *names]),
            comments="",
        )
