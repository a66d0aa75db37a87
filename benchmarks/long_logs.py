"""Interval features on ten-minute simulated logs: python benchmarks/long_logs.py [TRAINING_DIVES]

`auto` learns from 60 s dives with only the motion and servo channels, so it cannot use the physics.
"""

import sys

import numpy as np

from auv_envs.data import Schema
from auv_envs.data.datasets.simulated import sea_dives
from auv_envs.evaluation import make_model
from auv_envs.evaluation.reports.report import Table
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import RATE, Vehicle
from auv_envs.vehicle.faults import CLASSES, Fault, tail_with
from auv_envs.vehicle.missions import fly
from auv_envs.vehicle.sea import AT_SEA
from auvdiag_cli.output import show_table

CHANNELS = tuple(name for name in COLUMNS if name not in ("depth", "yaw"))
LOG_SECONDS = 600
HEALTHY_LOGS = 60
LOGS_OF_A_FAULT = 12
SEED = 1313


def faults_of(label: str, generator: np.random.Generator) -> list[Fault]:
    """The fault of a class, at a severity drawn as in `xrudder-sea`."""
    if label == "normal":
        return []
    kind, blade = label.split("-")
    if kind == "loss":
        return [Fault(kind, int(blade), alpha=generator.uniform(0, 0.7))]
    beta = np.radians(generator.uniform(2, 8)) * generator.choice([-1, 1])
    return [Fault(kind, int(blade), beta=beta)]


def main(training_dives: int) -> None:
    vehicle = Vehicle.load()
    generator = np.random.default_rng(SEED)
    channels = [COLUMNS.index(name) for name in CHANNELS]
    training = sea_dives(vehicle, AT_SEA, training_dives, "train")
    model = make_model("auto", schema=Schema(CHANNELS, RATE, ("roll", "pitch")))
    model.fit(np.asarray(training.X)[:, channels], training.y)

    faulty = [label for label in CLASSES if label != "normal"]
    rows = []
    for name, truth in (
        ("healthy", ["normal"] * HEALTHY_LOGS),
        ("faulty", faulty * LOGS_OF_A_FAULT),
    ):
        tails = np.array([tail_with(faults_of(label, generator)) for label in truth])
        seeds = generator.integers(2**63, size=len(truth), dtype=np.uint64)
        logs = fly(vehicle, AT_SEA, tails, seeds, steps=int(LOG_SECONDS * RATE))
        verdicts = model.diagnose(logs[:, channels])
        labels = np.array([verdict.label for verdict in verdicts])
        rows.append(
            {
                "logs": f"{len(truth)} {name}",
                "right": np.mean(labels == truth),
                "normal": np.mean(labels == "normal"),
                "unknown": np.mean(labels == "unknown"),
                "abnormal": np.mean(labels == "abnormal"),
                "with an alarm": np.mean([bool(verdict.alarms) for verdict in verdicts]),
            }
        )
    show_table(Table("long-logs", f"Trained on {training_dives} dives", rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 360)
