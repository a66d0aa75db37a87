"""How well twins forecast, against a tuned linear ARX model.

    python benchmarks/twin.py random [--vehicles 20] [--keep DIR]
    python benchmarks/twin.py recorded DATA_DIR

DATA_DIR holds `healthy/`, `trials/` and `sensors.toml`. The twin and the ARX model are fitted to
`healthy/`, and forecast the healthy parts of the trials.
"""

import argparse
import dataclasses
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from arx import SCORED, Arx

from auv_envs.data import load_healthy
from auv_envs.data.datasets.simulated_logs import simulate_logs
from auv_envs.data.datasets.twins import layout_of
from auv_envs.estimation.identification.checks import fastest_growth
from auv_envs.estimation.identification.twin import Twin, fit_twin
from auv_envs.vehicle.description import Vehicle
from auv_envs.vehicle.labels import NORMAL
from auv_envs.vehicle.random_vehicles import random_vehicle

UNSEEN_DIVES = 4  # of each random vehicle, beside its twelve healthy ones
SHOWN_UNITS = np.array([180 / np.pi, 180 / np.pi, 1.0])  # of heading, pitch and depth
WITHOUT = {"all sensors": "", "no DVL": "u v w", "no DVL, gyros or rpm": "u v w p q r rpm"}


def compare(
    folder: Path, title: str, without: Sequence[str] = (), truth: Vehicle | None = None
) -> tuple[Twin, np.ndarray]:
    """Print both models' errors. Gives the twin, and its errors over those of the ARX model.

    The errors of the `truth` itself show what noise and gusts leave to any model.
    """
    healthy = load_healthy(folder / "healthy", sensors=folder / "sensors.toml")
    trials = load_healthy(folder / "trials", schema=healthy.schema)
    layout = layout_of(healthy.schema)
    kept = [row for row, name in enumerate(layout.channels) if name not in without]
    layout = dataclasses.replace(layout, channels=tuple(layout.channels[row] for row in kept))
    logs = [log[kept] for log in healthy.X]
    unseen = [log[kept] for log in trials.X]

    began = time.process_time()
    twin = fit_twin(logs, layout)
    seconds = time.process_time() - began
    forecasts = twin.forecast(unseen)
    rows = np.rint(forecasts.times[:, 0] * layout.rate).astype(int)
    arx_errors = Arx(logs, layout).errors(unseen, list(zip(forecasts.dives, rows, strict=True)))
    ours = SHOWN_UNITS * [forecasts.error(name) for name in SCORED]
    theirs = SHOWN_UNITS * [arx_errors[name] for name in SCORED]
    print(
        f"{title:<22} twin {_cells(ours)}   ARX {_cells(theirs)}   ratio {_cells(ours / theirs)}"
        f"   fit {seconds:4.1f} s",
        flush=True,
    )
    if truth is not None:
        exact = dataclasses.replace(twin, vehicle=truth).forecast(unseen)
        print(f"{'':<22} true {_cells(SHOWN_UNITS * [exact.error(name) for name in SCORED])}")
    return twin, ours / theirs


def _cells(values: np.ndarray) -> str:
    return " ".join(f"{value:6.2f}" for value in values)


def random_vehicles(count: int, keep: Path | None) -> None:
    ratios, right_signs = [], 0
    for seed in range(count):
        vehicle = random_vehicle(seed)
        stability = "unstable" if fastest_growth(vehicle.record) > 0 else "stable"
        title = f"{seed}: {vehicle.record.mass:.0f} kg, {stability}"
        with tempfile.TemporaryDirectory() as folder:
            simulate_logs(folder, vehicle, trials=UNSEEN_DIVES, labels=[NORMAL], seed=seed)
            twin, ratio = compare(Path(folder), title, truth=vehicle)
        ratios.append(ratio)
        right_signs += bool((twin.vehicle.record.gain * vehicle.record.gain > 0).all())
        if keep is not None:
            twin.vehicle.save(keep / f"random-{seed}.toml", overwrite=True)
    print(f"median ratio {_cells(np.median(ratios, axis=0))}")
    print(f"worst ratio  {_cells(np.max(ratios, axis=0))}")
    print(f"all three at most half: {(np.max(ratios, axis=1) <= 0.5).sum()} of {count}")
    print(f"all four signs right: {right_signs} of {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    simulated = commands.add_parser("random")
    simulated.add_argument("--vehicles", type=int, default=20)
    simulated.add_argument("--keep", type=Path, help="a folder to save the twins in")
    commands.add_parser("recorded").add_argument("data", type=Path)
    arguments = parser.parse_args()

    print("Errors after 10 s, of heading (°), pitch (°) and depth (m)")
    if arguments.command == "random":
        random_vehicles(arguments.vehicles, arguments.keep)
    else:
        for title, without in WITHOUT.items():
            compare(arguments.data, title, without.split())


if __name__ == "__main__":
    main()
