"""Models of healthy logs beside their peers, under one alarm rule and one budget.

python benchmarks/healthy.py torpedo TORPEDO_DIR    trained on healthy/, scored on trials/
python benchmarks/healthy.py alfa ALFA_DIR          cross-validated by group, at 3 alarms an hour
python benchmarks/healthy.py budget                 100 healthy simulated hours, after one
python benchmarks/healthy.py speed                  scoring, after training on ten hours
python benchmarks/healthy.py tune                   the peers' settings, on simulated vehicles

Names of models may follow, to run only those.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from auv_envs.data import load_dataset, load_healthy, read_dive
from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import healthy_parts
from auv_envs.data.datasets.simulated_logs import simulate_logs
from auv_envs.data.datasets.splits import splits_of
from auv_envs.data.readers.schema_detection import infer_schema
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.verdicts import NORMAL, Verdict
from auv_envs.evaluation.events import EventScores, LogOutcome
from auv_envs.training.estimator import Arrays
from auv_envs.vehicle.columns import LOGGED
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.dive_logs import fly_dive
from auv_envs.vehicle.random_vehicles import random_vehicle
from classifiers import (
    AutoencoderDetector,
    HealthyAuto,
    IsolationForestDetector,
    KNNDetector,
    PCADetector,
)
from classifiers.anomaly.peers import Distance, WindowPeer

ALFA_BUDGET = 3.0  # false alarms an hour
ALFA_DEVELOPMENT = "2018-07"  # the month whose faults `auto` was developed on
DIVES_PER_HOUR = 12
DIVE_SECONDS = 3600 / DIVES_PER_HOUR
TUNING_VEHICLES = (0, 1)
SCORING_VEHICLES = (101, 102, 103, 104, 105)
# The column that each of the torpedo's sensor faults spoils, or a part of its name.
SPOILED = {"sensor-rates": "gyro_z", "sensor-depth": "depth", "sensor-velocity": "dvl.v"}


@dataclass(kw_only=True, eq=False)
class PyOD(WindowPeer):
    """One of PyOD's detectors on the peers' windows, with a number of clusters or neighbours."""

    storable: ClassVar[bool] = False

    method: str = "gmm"
    count: int = 4

    def _learn(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        return {"windows": windows}

    def _distance(self, learned: Arrays) -> Distance:
        from pyod.models import gmm, lof

        detector = {
            "gmm": gmm.GMM(n_components=self.count, reg_covar=1e-3, random_state=0),
            "lof": lof.LOF(n_neighbors=self.count),
        }[self.method].fit(learned["windows"].astype(np.float64))
        lowest = detector.decision_scores_.min()

        def distance(windows: np.ndarray) -> np.ndarray:
            # The root makes a log-likelihood a distance, whose tail the alarm rule suits better.
            scores = detector.decision_function(windows.astype(np.float64))
            return np.sqrt(np.maximum(scores - lowest, 0))

        return distance


MODELS: dict[str, Callable[..., Detector]] = {
    "auto": HealthyAuto,
    "iforest": IsolationForestDetector,
    "pca": PCADetector,
    "knn": KNNDetector,
    "autoencoder": AutoencoderDetector,
    "pyod": PyOD,
}
WINDOW_SECONDS = (2.0, 8.0)
GRIDS: dict[str, list[dict[str, Any]]] = {
    "iforest": [{"windows_per_tree": count} for count in (256, 2048)],
    "pca": [{"variance_kept": share} for share in (0.9, 0.99, 0.999)],
    "knn": [{"neighbours": count} for count in (1, 10)],
    "autoencoder": [{"bottleneck_share": share} for share in (0.3, 0.7)],
    "pyod": [
        {"method": "gmm", "count": 1},
        {"method": "gmm", "count": 4},
        {"method": "lof", "count": 20},
    ],
}


def fitted(name: str, healthy: Cases, **parameters: Any) -> Detector:
    model = MODELS[name](schema=healthy.schema, **parameters)
    return model.fit(healthy.X, groups=healthy.groups)


def events(verdicts: Sequence[Verdict], logs: Cases) -> EventScores:
    return EventScores.of([verdict.alarms for verdict in verdicts], logs)


def summary(scores: EventScores) -> str:
    counts = scores.to_dict()
    delay = "none" if counts["median_delay"] is None else f"{counts['median_delay']:.1f} s"
    return (
        f"caught {counts['caught']} of {counts['faults']}, named {counts['named']}, "
        f"median delay {delay}, logs with a false alarm {counts['logs_with_false_alarm']} of "
        f"{counts['logs']}, {counts['false_alarms'] / counts['healthy_hours']:.2f} an hour"
    )


def logs_of(folder: Path, healthy: Cases | None = None) -> Cases:
    logs = load_dataset(folder, schema=healthy.schema if healthy else None).logs
    assert logs is not None, "the labels give no onsets"
    return logs


def simulated_trials(seed: int) -> tuple[Cases, Cases]:
    """A random vehicle's healthy hour, and a trial of each fault, with no word on the channels."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "logs")
        simulate_logs(folder, random_vehicle(seed), DIVES_PER_HOUR, trials=19, seed=seed)
        healthy = load_healthy(folder / "healthy")
        return healthy, logs_of(folder / "trials", healthy)


def simulated_hours(seed: int, hours: int) -> Cases:
    """A random vehicle's healthy dives, put on one clock by the reader but never written."""
    vehicle = random_vehicle(seed)
    dives = []
    schema = None
    for dive in range(hours * DIVES_PER_HOUR):
        values = fly_dive(vehicle, DIVE_SECONDS, seed=1000 * seed + dive).values
        log = pd.DataFrame(values.T, columns=LOGGED).assign(time=np.arange(values.shape[1]) * DT)
        schema = schema or infer_schema(log, channels=LOGGED)
        dives.append(read_dive(log, schema).values)
    return Cases.of_dives(dives, [NORMAL] * len(dives), schema)


def torpedo(folder: Path, names: Sequence[str]) -> None:
    healthy = load_healthy(folder / "healthy")
    trials = logs_of(folder / "trials", healthy)
    for name in names:
        verdicts = fitted(name, healthy).diagnose(trials.X)
        located = 0
        for verdict, label in zip(verdicts, trials.y, strict=True):
            if label in SPOILED:
                located += any(SPOILED[label] in channel for channel in first_channels(verdict))
        print(f"{name}: {summary(events(verdicts, trials))}, sensors located {located}", flush=True)


def first_channels(verdict: Verdict) -> list[str]:
    """The two channels that a reader of the verdict would look at first."""
    failed = [channel for fault in verdict.faults for channel in fault.channels]
    return list(dict.fromkeys([*failed, *(clue.channel for clue in verdict.evidence)]))[:2]


def alfa(folder: Path, names: Sequence[str]) -> None:
    splits = splits_of(load_dataset(folder), repeats=1)
    for name in names:
        development: list[LogOutcome] = []
        later: list[LogOutcome] = []
        for split in splits:
            model = fitted(name, healthy_parts(split.train), false_alarms_per_hour=ALFA_BUDGET)
            outcomes = events(model.diagnose(split.test.X), split.test).logs
            assert split.test.groups is not None, "the labels give no groups"
            for outcome, group in zip(outcomes, split.test.groups, strict=True):
                part = development if group.startswith(ALFA_DEVELOPMENT) else later
                part.append(outcome)
        parts = {"all": development + later, "development": development, "later": later}
        for title, part in parts.items():
            scores = EventScores(tuple(part))
            caught = {label: one["caught"] for label, one in scores.to_dict()["per_class"].items()}
            print(f"{name}, {title}: {summary(scores)}; caught by class: {caught}", flush=True)


def budget(names: Sequence[str]) -> None:
    """Each of five vehicles is learned from one hour, and then flies twenty more."""
    alarms = dict.fromkeys(names, 0)
    hours = 0
    for seed in SCORING_VEHICLES:
        dives = simulated_hours(seed, 21)
        is_training = np.arange(len(dives)) < DIVES_PER_HOUR
        for name in names:
            verdicts = fitted(name, dives.take(is_training)).diagnose(dives.take(~is_training).X)
            alarms[name] += sum(len(verdict.alarms) for verdict in verdicts)
        hours += 20
        print(f"false alarms in {hours} hours: {alarms}", flush=True)


def speed(names: Sequence[str]) -> None:
    dives = simulated_hours(SCORING_VEHICLES[0], 11)
    is_training = np.arange(len(dives)) >= DIVES_PER_HOUR
    hour = dives.take(~is_training).X
    for name in names:
        started = time.process_time()
        model = fitted(name, dives.take(is_training))
        training = time.process_time() - started
        model.diagnose(hour[:1])
        started = time.process_time()
        model.diagnose(hour)
        scoring = time.process_time() - started
        print(f"{name}: training {training:.1f} s, scoring an hour {scoring:.3f} s", flush=True)


def tune(names: Sequence[str]) -> None:
    vehicles = [simulated_trials(seed) for seed in TUNING_VEHICLES]
    for name in names:
        for settings, seconds in itertools.product(GRIDS.get(name, []), WINDOW_SECONDS):
            outcomes: list[LogOutcome] = []
            for healthy, trials in vehicles:
                model = fitted(name, healthy, window_seconds=seconds, **settings)
                outcomes += events(model.diagnose(trials.X), trials).logs
            scores = summary(EventScores(tuple(outcomes)))
            print(f"{name} {settings} {seconds:g} s: {scores}", flush=True)


def main() -> None:
    recorded = {"torpedo": torpedo, "alfa": alfa}
    generated = {"budget": budget, "speed": speed, "tune": tune}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    protocols = parser.add_subparsers(dest="protocol", required=True)
    for protocol in (*recorded, *generated):
        options = protocols.add_parser(protocol)
        if protocol in recorded:
            options.add_argument("folder", type=Path)
        options.add_argument("models", nargs="*", default=list(MODELS))
    arguments = parser.parse_args()
    if arguments.protocol in recorded:
        recorded[arguments.protocol](arguments.folder, arguments.models)
    else:
        generated[arguments.protocol](arguments.models)


if __name__ == "__main__":
    main()
