"""What `auto` makes of X-rudder logs beyond their labels: python benchmarks/blades.py [SEED]

Every dive is simulated afresh, from seeds that no data set uses.
"""

import math
import sys
import time
from typing import Any

import numpy as np

from auv_envs import Fault, Sea, Vehicle
from auv_envs.data import load_dataset
from auv_envs.evaluation import Monitor, Run, Verdict, make_model
from auv_envs.vehicle.columns import COLUMNS, DELTA
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.faults import MAX_LOSS_ALPHA, MAX_OFFSET, MIN_OFFSET, tail_with
from auv_envs.vehicle.missions import DIVE_STEPS, fly

REMUS = Vehicle.load()
GAINS = "depth_kp depth_ki pitch_kp pitch_kd heading_kp heading_ki heading_kd".split()
generator = np.random.default_rng([2027, int(sys.argv[1]) if sys.argv[1:] else 0])
Tails = list[list[Fault]]


def trained(vehicle: Vehicle) -> Run:
    cases = load_dataset("xrudder-sea", vehicle=vehicle).train
    return Run("auto", make_model("auto", schema=cases.schema).fit(cases.X, cases.y))


def drawn(dives: int, blades: int = 1, onsets: tuple[float, float] = (0, 0)) -> Tails:
    """Losses and offsets as in xrudder-sea, on that many blades of each dive."""

    def fault(blade: int) -> Fault:
        onset = generator.uniform(*onsets)
        if generator.random() < 0.5:
            return Fault("loss", blade, alpha=generator.uniform(0, MAX_LOSS_ALPHA), onset=onset)
        beta = generator.choice([-1, 1]) * generator.uniform(MIN_OFFSET, MAX_OFFSET)
        return Fault("offset", blade, beta=beta, onset=onset)

    chosen = (np.sort(generator.choice(4, blades, replace=False)) + 1 for _ in range(dives))
    return [[fault(int(blade)) for blade in own] for own in chosen]


def flown(tails: Tails, vehicle: Vehicle = REMUS, steps: int = DIVE_STEPS) -> np.ndarray:
    seeds = generator.integers(2**64, size=len(tails), dtype=np.uint64)
    return fly(vehicle, Sea(), np.array([tail_with(own) for own in tails]), seeds, steps=steps)


def label_of(faults: list[Fault]) -> str:
    return "+".join(f"{fault.kind}-{fault.blade}" for fault in faults) or "normal"


def judged(
    title: str, run: Run, tails: Tails, vehicle: Vehicle = REMUS, bias: Any = 0
) -> list[Verdict]:
    verdicts = run.model.diagnose(flown(tails, vehicle) + bias)
    right = np.mean([v.label == label_of(own) for v, own in zip(verdicts, tails, strict=True)])
    unknown = np.mean([verdict.reason is not None for verdict in verdicts])
    print(f"{title:<32}{len(tails):>4} dives: {right:6.1%} named, {unknown:6.1%} unknown")
    return verdicts


def severity(run: Run) -> None:
    tails = drawn(900)
    pairs = zip(judged("one blade", run, tails), tails, strict=True)
    named = [(v.faults[0], own[0]) for v, own in pairs if v.label == label_of(own)]
    for kind, name, unit in (("loss", "alpha", 1.0), ("offset", "beta", math.degrees(1))):
        own = [(found, getattr(true, name)) for found, true in named if true.kind == kind]
        errors = [unit * abs(getattr(found, name) - true) for found, true in own]
        spans = [(getattr(found, f"{name}_interval"), true) for found, true in own]
        covered = np.mean([low <= true <= high for (low, high), true in spans])
        print(f"  {name}: median error {np.median(errors):.3f}; 90% intervals cover {covered:.1%}")


def other_conditions(run: Run) -> None:
    def mixed(dives: int) -> Tails:
        return drawn(dives * 8 // 9) + drawn(dives // 9, 0)

    judged("two blades", run, drawn(900, 2))
    angles = np.radians(generator.uniform(-25, 25, 400))
    judged("jam", run, [[Fault("jam", i % 4 + 1, beta=beta)] for i, beta in enumerate(angles)])
    judged("detachment", run, [[Fault("detachment", i % 4 + 1)] for i in range(400)])
    for scale in (0.7, 1.5):
        vehicle = REMUS.replace(**{name: scale * REMUS.record[name] for name in GAINS})
        judged(f"autopilot gains × {scale}", run, mixed(900), vehicle)
    for name, size in (
        ("pitch", math.radians(1)),
        ("r", math.radians(0.3)),
        ("v", 0.027),
        ("w", 0.027),
    ):
        bias = size * (np.array(COLUMNS) == name)[:, None]
        judged(f"a bias of {size:.3f} in {name}", run, mixed(450), bias=bias)
    cross = REMUS.replace(mounting_deg=[0, 90, 180, 270])
    judged("cross tail, trained for it", trained(cross), mixed(900), cross)
    judged("cross tail, not trained for it", run, mixed(450), cross)
    for title, names, scale in (
        ("thrust", ["Xprop"], 0.7),
        ("mass", ["mass", "weight", "buoyancy"], 2),
        ("inertia", ["Ixx", "Iyy", "Izz"], 3),
    ):
        vehicle = REMUS.replace(**{name: scale * REMUS.record[name] for name in names})
        judged(f"another hull: {title} × {scale}", run, mixed(450), vehicle)


def alarms_in(run: Run, log: np.ndarray) -> list[Any]:
    return Monitor(run).extend(np.arange(log.shape[1]) * DT, log)


def monitor(run: Run, hours: int = 100) -> None:
    hour = round(3600 / DT)
    alarms = [a for _ in range(hours) for a in alarms_in(run, flown([[]], steps=hour)[0])]
    print(f"monitor: {len(alarms)} false alarms in {hours} healthy hours", *alarms[:5], sep="\n  ")

    tails, delays = drawn(900, onsets=(20, 120)), []
    for (fault,), log in zip(tails, flown(tails, steps=round(160 / DT)), strict=True):
        first = next((alarm for alarm in alarms_in(run, log) if alarm.fault), None)
        if first and first.label == label_of([fault]) and 0 <= first.time - fault.onset <= 30:
            start = math.ceil(fault.onset / DT)
            moved = np.abs(log[DELTA + fault.blade - 1, start:]) > math.radians(2)
            delays.append(first.time - (start + moved.argmax() * (fault.kind == "loss")) * DT)
    print(f"  {len(delays) / len(tails):.1%} named within 30 s of the onset")
    print(f"  median delay {np.median(delays):.2f} s; 95% within {np.quantile(delays, 0.95):.1f} s")

    log = flown([[]], steps=hour)[0]
    rows, watcher = log.T.tolist(), Monitor(run)
    for title, work in (
        ("in arrays", lambda: alarms_in(run, log)),
        ("row by row", lambda: [watcher.push(row) for row in rows]),
    ):
        began = time.perf_counter()
        work()
        print(f"  {title}: {3600 / (time.perf_counter() - began):,.0f} × real time")


if __name__ == "__main__":
    auto = trained(REMUS)
    severity(auto)
    other_conditions(auto)
    monitor(auto)
