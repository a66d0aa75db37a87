"""What the sensor checks make of troubles, and of logs that have none.

python benchmarks/sensor_troubles.py troubled [--dives N] [--seed N]
python benchmarks/sensor_troubles.py healthy DATA [--sensors FILE] [--budget PER_HOUR]
"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from auv_envs import Sea, Vehicle
from auv_envs.data import load_dataset, load_healthy
from auv_envs.diagnosis.sensor_checks import SensorChecks, learn_sensor_limits
from auv_envs.evaluation import Verdict, make_model
from auv_envs.vehicle.columns import CHANNELS_OF, COLUMNS, SENSORS
from auv_envs.vehicle.description import RATE
from auv_envs.vehicle.faults import tail_with
from auv_envs.vehicle.labels import parse_blade_label, sensor_label
from auv_envs.vehicle.missions import fly

FOLDS = 5
SHORT_SECONDS = (0.5, 6.0)
ONSET_SECONDS = (5.0, 35.0)

# Each takes a channel's values over the stretch, and the deviation of its noise.
Trouble = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


def spikes(values: np.ndarray, noise: float, generator: np.random.Generator) -> np.ndarray:
    sizes = noise * generator.uniform(30, 300, len(values)) * generator.choice([-1, 1], len(values))
    return np.where(generator.random(len(values)) < 0.1, values + sizes, values)


def clipped(values: np.ndarray, noise: float, generator: np.random.Generator) -> np.ndarray:
    return np.clip(values, *np.quantile(values, [0.35, 0.65]))


def flickering(values: np.ndarray, noise: float, generator: np.random.Generator) -> np.ndarray:
    is_out = np.repeat(generator.random(len(values)) < 0.5, 10)[: len(values)]
    return np.where(is_out, 0.0, values)


TROUBLES: dict[str, Trouble] = {
    "frozen": lambda values, noise, generator: np.full_like(values, values[0]),
    "dead": lambda values, noise, generator: np.full_like(values, np.nan),
    "zeroed": lambda values, noise, generator: np.zeros_like(values),
    "fill value": lambda values, noise, generator: np.full_like(values, -7777),
    "spiking": spikes,
    "clipped": clipped,
    "flickering": flickering,
    "garbage": lambda values, noise, generator: generator.normal(0, 300 * noise, len(values)),
    "jumped": lambda values, noise, generator: values + noise * generator.uniform(100, 500),
}


def with_trouble(
    log: np.ndarray, trouble: Trouble, is_lasting: bool, generator: np.random.Generator
) -> str:
    """Spoil one channel of a sensor, or all of them, in place, and give the sensor."""
    sensor = SENSORS[generator.integers(len(SENSORS))]
    channels = list(CHANNELS_OF[sensor])
    if generator.random() < 0.5:
        channels = [channels[generator.integers(len(channels))]]
    first = round(RATE * generator.uniform(*ONSET_SECONDS))
    end = log.shape[1] if is_lasting else first + round(RATE * generator.uniform(*SHORT_SECONDS))
    for channel in channels:
        values = log[COLUMNS.index(channel)]
        noise = float(np.median(np.abs(np.diff(values))))
        values[first:end] = trouble(values[first:end], noise, generator)
    return sensor


def outcome(verdict: Verdict, sensor: str) -> str:
    labels = [verdict.label, *(alarm.label for alarm in verdict.alarms)]
    if any(parse_blade_label(part) for label in labels for part in label.split("+")):
        return "blade"
    if verdict.label == sensor_label(sensor):
        return "sensor"
    return verdict.label if verdict.label in ("normal", "unknown") else "other"


def troubled(dives: int, seed: int) -> None:
    """`auto`, trained on xrudder-sea, on fresh healthy dives that have one trouble each."""
    generator = np.random.default_rng([13, seed])
    training = load_dataset("xrudder-sea").train
    model = make_model("auto", schema=training.schema).fit(training.X, training.y)
    seeds = generator.integers(2**64, size=dives, dtype=np.uint64)
    logs = fly(Vehicle.load(), Sea(), np.array([tail_with([])] * dives), seeds)
    kinds = [(name, is_lasting) for is_lasting in (False, True) for name in TROUBLES]
    counts = {kind: Counter[str]() for kind in kinds}
    for index, log in enumerate(logs):
        name, is_lasting = kinds[index % len(kinds)]
        sensor = with_trouble(log, TROUBLES[name], is_lasting, generator)
        counts[name, is_lasting][outcome(model.diagnose([log])[0], sensor)] += 1
    columns = ("normal", "sensor", "unknown", "other", "blade")
    print(f"{'':20}" + "".join(f"{column:>9}" for column in columns))
    for (name, is_lasting), count in counts.items():
        title = f"{'lasting' if is_lasting else 'short'} {name}"
        print(f"{title:20}" + "".join(f"{count[column]:9}" for column in columns))
    print(f"{sum(count['blade'] for count in counts.values())} of {dives} dives got a blade")


def healthy(data: Path, sensors: Path | None, budget: float) -> None:
    """The checks alone on healthy logs, each with the limits that other logs gave."""
    cases = load_healthy(data, sensors=sensors)
    groups = np.arange(len(cases)) if cases.groups is None else cases.groups
    folds = np.unique(groups, return_inverse=True)[1] % FOLDS
    alarms = cells = set_aside = 0
    for fold in np.unique(folds):
        limits = learn_sensor_limits(cases.take(folds != fold).X, cases.schema, budget)
        checks = SensorChecks(cases.schema, limits)
        held_out = cases.take(folds == fold)
        for name, log in zip(held_out.names, held_out.X, strict=True):
            checked = checks.check(log)
            for alarm in checked.alarms:
                print(f"{name}: {alarm.fault}")
            alarms += len(checked.alarms)
            cells += log.size
            set_aside += np.isnan(checked.values).sum() - np.isnan(log).sum()
    minutes = cells / len(cases.schema.channels) / (cases.schema.rate or 1) / 60
    print(f"{len(cases)} logs, {minutes:.0f} minutes: {alarms} alarms")
    print(f"{set_aside / cells:.3%} of the values were set aside")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    on_troubled = commands.add_parser("troubled")
    on_troubled.add_argument("--dives", type=int, default=1008)
    on_troubled.add_argument("--seed", type=int, default=0)
    on_healthy = commands.add_parser("healthy")
    on_healthy.add_argument("data", type=Path)
    on_healthy.add_argument("--sensors", type=Path)
    on_healthy.add_argument("--budget", type=float, default=0.1)
    arguments = parser.parse_args()
    if arguments.command == "troubled":
        troubled(arguments.dives, arguments.seed)
    else:
        healthy(arguments.data, arguments.sensors, arguments.budget)


if __name__ == "__main__":
    main()
