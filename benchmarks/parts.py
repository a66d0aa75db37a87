"""How often `auto`, trained on healthy logs alone, names the failing part.

    python benchmarks/parts.py FOLDER [--without u v w]
    python benchmarks/parts.py --random-vehicles 20

FOLDER holds healthy/, trials/ with its labels.csv, and sensors.toml.
"""

import argparse
import collections
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from auv_envs.data import load_healthy, read_log
from auv_envs.data.datasets.simulated_logs import TRIAL_LABELS, simulate_logs
from auv_envs.evaluation import Verdict, make_model
from auv_envs.vehicle.labels import NORMAL, parse_blade_label
from auv_envs.vehicle.random_vehicles import random_vehicle


class Tally:
    """The outcomes of trials."""

    def __init__(self) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self.delays: list[float] = []
        self.misses: list[str] = []

    def add(self, label: str, onset: float, verdict: Verdict) -> None:
        findings = [*verdict.faults, *(alarm.fault for alarm in verdict.alarms if alarm.fault)]
        blade_fault = parse_blade_label(label)
        kind = "fin" if blade_fault else "healthy" if label == NORMAL else "other"
        self.counts[kind] += 1
        self.counts[f"{kind} label"] += verdict.label == label
        if verdict.label != label:
            self.misses.append(f"{label} as {verdict.label}")
        if blade_fault:
            blamed = {fault.blade for fault in verdict.faults if fault.blade}
            self.counts["fin right"] += blamed == {blade_fault[1]}
        else:
            self.counts["blamed"] += any(fault.blade for fault in findings)
        if label == NORMAL:
            self.counts["false alarms"] += len(verdict.alarms)
        elif named := [alarm for alarm in verdict.alarms if alarm.fault]:
            self.delays.append(named[0].time - onset)

    def __str__(self) -> str:
        counts = self.counts
        delay = np.median(self.delays) if self.delays else np.nan
        return (
            f"fin {counts['fin right']} and label {counts['fin label']} of {counts['fin']}; "
            f"other faults named {counts['other label']} of {counts['other']}; "
            f"normal {counts['healthy label']} of {counts['healthy']}, "
            f"with {counts['false alarms']} alarms; wrongly blamed on a fin {counts['blamed']}; "
            f"median delay {delay:.1f} s\n  missed: {', '.join(self.misses) or 'none'}"
        )


def score(folder: Path, without: list[str], tally: Tally) -> None:
    healthy = load_healthy(folder / "healthy", sensors=folder / "sensors.toml")
    kept = [name for name in healthy.schema.channels if name not in without]
    rows = healthy.schema.indices(kept)
    angles = tuple(name for name in healthy.schema.angles if name in kept)
    schema = replace(healthy.schema, channels=tuple(kept), angles=angles)
    model = make_model("auto", healthy=True, schema=schema).fit([log[rows] for log in healthy.X])
    labels = pd.read_csv(folder / "trials" / "labels.csv")
    for name, label, onset in zip(labels.iloc[:, 0], labels.label, labels.start, strict=True):
        (verdict,) = model.diagnose([read_log(folder / "trials" / name, schema)])
        tally.add(label, onset, verdict)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--without", nargs="+", default=[], help="channels to leave out")
    parser.add_argument("--random-vehicles", type=int, default=0, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=100, help="of the first random vehicle")
    arguments = parser.parse_args()
    tally = Tally()
    if arguments.folder:
        score(arguments.folder, arguments.without, tally)
        print(tally)
    for seed in range(arguments.seed, arguments.seed + arguments.random_vehicles):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "logs")
            simulate_logs(folder, random_vehicle(seed), trials=len(TRIAL_LABELS), seed=seed)
            score(folder, arguments.without, tally)
        print(f"up to vehicle {seed}: {tally}", flush=True)


if __name__ == "__main__":
    main()
