"""What `auto` makes of X-rudder logs beyond their labels: python benchmarks/blades.py [PART ...]

Every dive is simulated afresh, from seeds that no data set uses.
"""

import argparse
import collections
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from log_troubles import TROUBLES

from auv_envs import Fault, Sea, Vehicle
from auv_envs.data import load_dataset
from auv_envs.evaluation import Verdict, make_model
from auv_envs.vehicle.columns import COLUMNS, DELTA, YAW, U, W
from auv_envs.vehicle.description import BLADES, DT
from auv_envs.vehicle.dynamics import wrap
from auv_envs.vehicle.faults import MAX_LOSS_ALPHA, MAX_OFFSET, MIN_OFFSET, tail_with
from auv_envs.vehicle.missions import DIVE_STEPS, fly

REMUS = Vehicle.load()
GAINS = "depth_kp depth_ki pitch_kp pitch_kd heading_kp heading_ki heading_kd".split()
DEGREE = math.radians(1)
Tails = list[list[Fault]]


def label_of(faults: list[Fault]) -> str:
    return "+".join(fault.label for fault in faults) or "normal"


def trained(vehicle: Vehicle) -> Any:
    cases = load_dataset("xrudder-sea", vehicle=vehicle).train
    return make_model("auto", schema=cases.schema).fit(cases.X, cases.y)


class Trials:
    """Draws dives and judges them. `share` scales the number of dives in every trial."""

    def __init__(self, seed: int, share: float) -> None:
        self.generator = np.random.default_rng([2027, seed])
        self.share = share
        self.model = trained(REMUS)

    def count(self, dives: int) -> int:
        return math.ceil(dives * self.share)

    def drawn(self, dives: int, blades: int = 1, onsets: tuple[float, float] = (0, 0)) -> Tails:
        """Losses and offsets as in xrudder-sea, on that many blades of each dive."""
        generator = self.generator

        def fault(blade: int) -> Fault:
            onset = generator.uniform(*onsets)
            if generator.random() < 0.5:
                return Fault("loss", blade, alpha=generator.uniform(0, MAX_LOSS_ALPHA), onset=onset)
            beta = generator.choice([-1, 1]) * generator.uniform(MIN_OFFSET, MAX_OFFSET)
            return Fault("offset", blade, beta=beta, onset=onset)

        tails = []
        for _ in range(self.count(dives)):
            chosen = np.sort(generator.choice(BLADES, blades, replace=False)) + 1
            tails.append([fault(int(blade)) for blade in chosen])
        return tails

    def mixed(self, dives: int) -> Tails:
        return self.drawn(dives * 8 // 9) + self.drawn(dives // 9, blades=0)

    def flown(self, tails: Tails, vehicle: Vehicle = REMUS, steps: int = DIVE_STEPS) -> np.ndarray:
        seeds = self.generator.integers(2**64, size=len(tails), dtype=np.uint64)
        return fly(vehicle, Sea(), np.array([tail_with(own) for own in tails]), seeds, steps=steps)

    def judged(
        self, title: str, tails: Tails, logs: np.ndarray | None = None, model: Any = None
    ) -> list[Verdict]:
        logs = self.flown(tails) if logs is None else logs
        verdicts: list[Verdict] = (model or self.model).diagnose(logs, alarms=False)
        right = np.mean([v.label == label_of(own) for v, own in zip(verdicts, tails, strict=True)])
        unknown = np.mean([verdict.reason is not None for verdict in verdicts])
        print(f"{title:<34}{len(tails):>4} dives: {right:6.1%} named, {unknown:6.1%} unknown")
        return verdicts


def severity(trials: Trials) -> None:
    tails = trials.drawn(900)
    pairs = zip(trials.judged("one blade", tails), tails, strict=True)
    named = [(v.faults[0], own[0]) for v, own in pairs if v.label == label_of(own)]
    for kind, name, unit in (("loss", "alpha", 1.0), ("offset", "beta", DEGREE)):
        own = [(found, getattr(true, name)) for found, true in named if true.kind == kind]
        errors = [abs(getattr(found, name) - true) / unit for found, true in own]
        spans = [(getattr(found, f"{name}_interval"), true) for found, true in own]
        covered = np.mean([low <= true <= high for (low, high), true in spans])
        print(f"  {name}: median error {np.median(errors):.3f}; 90% intervals cover {covered:.1%}")


def faults(trials: Trials) -> None:
    trials.judged("two blades", trials.drawn(900, blades=2))
    blades = np.resize(np.arange(BLADES) + 1, trials.count(400)).tolist()
    angles = trials.generator.uniform(-25, 25, len(blades)) * DEGREE
    jams = [[Fault("jam", blade, beta=beta)] for blade, beta in zip(blades, angles, strict=True)]
    trials.judged("jam", jams)
    trials.judged("detachment", [[Fault("detachment", blade)] for blade in blades])


def conditions(trials: Trials) -> None:
    for scale in (0.7, 1.5):
        vehicle = REMUS.replace(**{name: scale * REMUS.record[name] for name in GAINS})
        tails = trials.mixed(900)
        trials.judged(f"autopilot gains × {scale}", tails, trials.flown(tails, vehicle))
    for name, size in (("pitch", DEGREE), ("r", 0.3 * DEGREE), ("v", 0.027), ("w", 0.027)):
        tails = trials.mixed(450)
        logs = trials.flown(tails)
        logs[:, COLUMNS.index(name)] += size
        trials.judged(f"a bias of {size:.3f} in {name}", tails, logs)
    cross = REMUS.replace(mounting_deg=[0, 90, 180, 270])
    tails = trials.mixed(900)
    trials.judged("cross tail, trained for it", tails, trials.flown(tails, cross), trained(cross))


def hulls(trials: Trials) -> None:
    others = {"a cross tail": REMUS.replace(mounting_deg=[0, 90, 180, 270])}
    for title, names, scale in (
        ("thrust", ["Xprop"], 0.7),
        ("mass", ["mass", "weight", "buoyancy"], 2),
        ("inertia", ["Ixx", "Iyy", "Izz"], 3),
    ):
        scaled = {name: scale * REMUS.record[name] for name in names}
        others[f"{title} × {scale}"] = REMUS.replace(**scaled)
    for title, vehicle in others.items():
        tails = trials.mixed(90)
        verdicts = trials.judged(f"another hull: {title}", tails, trials.flown(tails, vehicle))
        print(f"  {dict(collections.Counter(verdict.label for verdict in verdicts))}")


def tilted(trials: Trials) -> None:
    """The velocity sensor is tilted by 1°, in ten healthy minutes and in the dives to judge."""

    def with_tilt(logs: np.ndarray) -> np.ndarray:
        logs[:, W] += DEGREE * logs[:, U]
        return logs

    model = make_model("auto", healthy=True, schema=trials.model.schema_)
    model.fit(with_tilt(trials.flown([[]] * 10)))
    tails = trials.mixed(450)
    trials.judged("tilted, after ten healthy minutes", tails, with_tilt(trials.flown(tails)), model)


def troubles(trials: Trials) -> None:
    logs = trials.flown([[]] * trials.count(1000))
    kinds = [TROUBLES[index % len(TROUBLES)] for index in range(len(logs))]
    for log, trouble in zip(logs, kinds, strict=True):
        trouble(log, trials.generator)
        log[YAW] = np.vectorize(wrap)(log[YAW])
    labels: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    blamed = 0
    for verdict, trouble in zip(trials.model.diagnose(logs), kinds, strict=True):
        findings = [*verdict.faults, *(alarm.fault for alarm in verdict.alarms if alarm.fault)]
        has_blade = any(finding.blade is not None for finding in findings)
        blamed += has_blade
        labels[trouble.__name__]["a blade" if has_blade else verdict.label] += 1
    print(f"troubles: a blade is blamed in {blamed} of {len(logs)} healthy dives")
    for name, counts in labels.items():
        print(f"  {name:<18}{dict(counts.most_common())}")


def monitor(trials: Trials) -> None:
    hours, alarms = trials.count(100), []
    for _ in range(hours):
        alarms += trials.model.diagnose(trials.flown([[]], steps=round(3600 / DT)))[0].alarms
    print(f"monitor: {len(alarms)} false alarms in {hours} healthy hours", *alarms[:5], sep="\n  ")

    tails, delays = trials.drawn(900, onsets=(20, 120)), []
    logs = trials.flown(tails, steps=round(160 / DT))
    for (fault,), log, verdict in zip(tails, logs, trials.model.diagnose(logs), strict=True):
        first = next((alarm for alarm in verdict.alarms if alarm.fault), None)
        if first and first.label == fault.label and 0 <= first.time - fault.onset <= 30:
            start = math.ceil(fault.onset / DT)
            if fault.kind == "loss" and fault.blade:  # it counts from the blade first passing 2°
                start += int(np.argmax(np.abs(log[DELTA + fault.blade - 1, start:]) > 2 * DEGREE))
            delays.append(first.time - start * DT)
    print(f"  {len(delays) / len(tails):.1%} of {len(tails)} named within 30 s of the onset")
    print(f"  median delay {np.median(delays):.2f} s; 95% within {np.quantile(delays, 0.95):.1f} s")


PARTS: dict[str, Callable[[Trials], None]] = {
    part.__name__: part for part in (severity, faults, conditions, hulls, tilted, troubles, monitor)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of dives")
    arguments = parser.parse_args()
    all_trials = Trials(arguments.seed, arguments.share)
    for part in arguments.parts or PARTS:
        PARTS[part](all_trials)
