"""Writes the inputs of missions.py and scaling.py: python benchmarks/inputs.py missions|scaling

They are written by a process of their own, because a child's peak memory counts its parent's.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from auv_envs import Fault, Sea, Vehicle
from auv_envs.data.datasets.simulated_logs import simulate_logs
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import RATE
from auv_envs.vehicle.faults import tail_with
from auv_envs.vehicle.missions import fly

_FAULT_SECONDS = 50.0  # at the end of a mission


def write_table(path: str, log: np.ndarray, channels: list[str]) -> None:
    """As `write_log`, but quick enough for a million rows."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    columns = dict(zip(channels, log.astype(np.float32), strict=True))
    pyarrow.csv.write_csv(pa.table({"time": np.arange(log.shape[1]) / RATE, **columns}), path)


def write_mission(path: str, rows: int, seed: int, is_faulty: bool) -> None:
    fault = Fault("offset", 2, beta=0.1, onset=max(rows / RATE - _FAULT_SECONDS, 0))
    tails = np.array([tail_with([fault] if is_faulty else [])])
    (log,) = fly(Vehicle.load(), Sea(), tails, np.array([seed], np.uint64), steps=rows)
    write_table(path, log, list(COLUMNS))


def write_waves(folder: str, dives: int, channels: int, rows: int, classes: list[str]) -> None:
    """Dives of no vehicle, whose class shows in their noise."""
    generator = np.random.default_rng(0)
    for index in range(dives):
        label = index % len(classes)
        noise = generator.normal(size=(channels, rows))
        log = np.sin(np.arange(rows) / 20 + noise[:, :1]) + noise * (0.2 + 0.03 * label)
        names = [f"c{channel}" for channel in range(channels)]
        write_table(f"{folder}/{classes[label]}/{index}.csv", log, names)


def missions() -> None:
    write_mission("million.csv", 1_000_000, 1, is_faulty=True)
    write_mission("minute.csv", 1200, 1, is_faulty=True)
    for seed in range(4):
        write_mission(f"healthy/{seed}.csv", 6000, 2 + seed, is_faulty=False)
    lines = ["[channels]"]
    for name in COLUMNS:
        unit = {"depth": "m", "u": "m/s", "v": "m/s", "w": "m/s"}.get(name, "rad")
        unit = "rad/s" if name in ("p", "q", "r") else unit
        more = ', over = "water"' if name in ("u", "v", "w") else ""
        if name.startswith("delta"):
            more = f", mounting_deg = {90 * int(name[-1]) - 45}"
        lines.append(f'{name} = {{ from = "{name}", unit = "{unit}"{more} }}')
    Path("sensors.toml").write_text("\n".join(lines))


def scaling() -> None:
    write_mission("million.csv", 1_000_000, 1, is_faulty=True)
    write_waves("dives-1000", 1000, 11, 196, ["normal", "a", "b", "c", "d"])
    write_waves("wide", 12, 200, 6000, ["normal"])
    write_waves("wide-labelled", 100, 200, 196, ["normal", "a", "b", "c", "d"])
    simulate_logs("hour", healthy=12, trials=1)
    simulate_logs("ten-hours", healthy=120)


if __name__ == "__main__":
    {"missions": missions, "scaling": scaling}[sys.argv[1]]()
