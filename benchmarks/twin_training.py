"""DQN-D and MC-FCNN, trained on a twin alone and scored on the vehicle's own trials.

    python benchmarks/twin_training.py DATA_DIR OUT_DIR [MODEL...]

DATA_DIR holds `healthy/`, `trials/` and `sensors.toml`. OUT_DIR keeps the twin, its simulated logs
and the runs; whatever is already there is used again.
"""

import sys
from pathlib import Path

from auv_envs.data import load_dataset
from auv_envs.data.datasets.simulated_logs import TRIAL_LABELS, simulate_logs
from auv_envs.data.datasets.twins import identify
from auv_envs.diagnosis.runs import Run
from auv_envs.evaluation import harness
from auv_envs.evaluation.events import EventScores
from auv_envs.vehicle.labels import NORMAL, parse_blade_label

TRIALS = 12 * len(TRIAL_LABELS)
SECONDS = 120.0


def report(name: str, run: Run, trials: Path) -> None:
    logs = load_dataset(trials, schema=run.schema.logged).logs
    assert logs is not None
    verdicts = run.model.diagnose(logs.X)
    right = {"blade": 0, "label": 0, "other": 0, "normal": 0}
    totals = dict.fromkeys(right, 0)
    for verdict, label in zip(verdicts, logs.y.tolist(), strict=True):
        fault, found = parse_blade_label(label), parse_blade_label(str(verdict.label))
        kind = "normal" if label == NORMAL else "label" if fault else "other"
        totals[kind] += 1
        right[kind] += verdict.label == label
        if fault:
            totals["blade"] += 1
            right["blade"] += found is not None and found[1] == fault[1]
    events = EventScores.of([verdict.alarms for verdict in verdicts], logs).to_dict()
    del events["per_class"]
    print(name, {kind: f"{right[kind]} of {totals[kind]}" for kind in right}, events, flush=True)


def main(data: Path, out: Path, models: list[str]) -> None:
    twin, simulated = out / "twin.toml", out / "logs"
    out.mkdir(parents=True, exist_ok=True)
    if not twin.exists():
        identify(data / "healthy", data / "sensors.toml").vehicle.save(twin)
    if not simulated.exists():
        simulate_logs(simulated, twin, healthy=0, trials=TRIALS, seconds=SECONDS)
    dataset = load_dataset(simulated / "trials", sensors=simulated / "sensors.toml", vehicle=twin)
    for name in models:
        if not (out / name).exists():
            harness.train(name, dataset, out / name)
        report(name, Run.load(out / name).reading(sensors=data / "sensors.toml"), data / "trials")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["dqn-d", "mc-fcnn"])
