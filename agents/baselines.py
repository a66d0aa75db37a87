"""The baselines of each task that need no training, and the tuning of their gains."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from agents.entry import Entry
from agents.fault_aware import FaultAware
from agents.reallocation import TrackingOracle, WithTruth, probing_oracle
from auv_envs.envs.scripted_policies import Autopilot, Listening, Schedule
from auv_envs.evaluation.rollouts import VALIDATION_SET, vector_class_of
from auv_envs.vehicle.description import Vehicle

TRACKING_IDS = ("XRudder-v0", "XRudderHard-v0")
PROBING_IDS = ("XRudderProbe-v0", "XRudderProbeHard-v0")
_CONTROLLERS = ("autopilot", "tuned-pid", "fault-aware", "oracle")
SCRIPTED = {
    "XRudder-v0": _CONTROLLERS,
    "XRudderHard-v0": _CONTROLLERS,
    "XRudderProbe-v0": ("listening", "schedule", "oracle"),
    "XRudderProbeHard-v0": ("oracle",),
}
TUNING_EVALUATIONS = 100  # each plays the validation episodes once
RETUNING_EVALUATIONS = 40  # from values that are already tuned for another method or task

_TUNED = tomllib.loads(Path(__file__).with_name("baselines.toml").read_text("utf-8"))
_GAINS = (
    *("depth_kp", "depth_ki", "pitch_limit_deg", "pitch_kp", "pitch_kd"),
    *("heading_kp", "heading_ki", "heading_kd", "command_limit_deg"),
)
_FIRST_STEP = math.log(2)  # of the search, in the logarithm of each value
_FARTHEST = math.log(100)

Values = dict[str, float]


def tuned_gains(env_id: str, vehicle: Vehicle) -> Values:
    """The gains of `tuned-pid`. They suit REMUS 100, so any other vehicle keeps its own."""
    if vehicle == Vehicle.load():
        return dict(_TUNED[env_id]["tuned-pid"])
    return {}


def scripted_entry(name: str, env_id: str, env_options: Mapping[str, Any]) -> Entry:
    """A baseline of `SCRIPTED`. On a varied task, one that has tuned values is tuned again."""
    vehicle = Vehicle.load(env_options.get("vehicle"))
    if env_id in PROBING_IDS:
        if name == "oracle":
            return Entry(name, [probing_oracle], True, WithTruth, "none")
        script = Listening() if name == "listening" else Schedule()
        return Entry(name, [script], True, budget="2 values tuned on the standard task")
    if name == "autopilot":
        return Entry(name, [Autopilot(vehicle)], True, budget="none")

    # `fault-aware` is the oracle's controller with estimates in place of the truth.
    values = _TUNED[env_id]["oracle" if name == "fault-aware" else name]
    evaluations = TUNING_EVALUATIONS
    if name != "tuned-pid":
        evaluations += RETUNING_EVALUATIONS
    budget = f"{evaluations} evaluations"
    if vehicle != Vehicle.load() or set(env_options) - {"vehicle"}:
        start = values if vehicle == Vehicle.load() else first_values(name, own_gains(vehicle))
        values = tune(name, env_id, env_options, start, RETUNING_EVALUATIONS)
        budget = f"{RETUNING_EVALUATIONS} evaluations on this variation"
    return _controller(name, env_id, vehicle, values, budget)


def own_gains(vehicle: Vehicle) -> Values:
    """A gain of zero is left out, and so stays zero: the search multiplies."""
    return {gain: vehicle.values[gain] for gain in _GAINS if vehicle.values[gain] > 0}


def first_values(name: str, gains: Values) -> Values:
    """All that a controller has to tune, starting from these gains."""
    values = dict(gains)
    if name != "tuned-pid":
        values["heading_priority"] = 2.0
        values["make_up"] = 0.3
    return values


def tune(
    name: str, env_id: str, env_options: Mapping[str, Any], start: Values, evaluations: int
) -> Values:
    """The values with the best mean return on the validation episodes that COBYQA finds."""
    from scipy.optimize import minimize

    vehicle = Vehicle.load(env_options.get("vehicle"))

    def values_at(log_factors: np.ndarray) -> Values:
        return {
            key: float(f"{value * math.exp(log_factor):.3g}")
            for (key, value), log_factor in zip(start.items(), log_factors, strict=True)
        }

    def loss(log_factors: np.ndarray) -> float:
        entry = _controller(name, env_id, vehicle, values_at(log_factors))
        return -entry.score(env_id, episode_set=VALIDATION_SET, **env_options)[0].means()["return"]

    best = minimize(
        loss,
        np.zeros(len(start)),
        method="COBYQA",
        bounds=[(-_FARTHEST, _FARTHEST)] * len(start),
        options={"maxfev": evaluations, "initial_tr_radius": _FIRST_STEP},
    )
    return values_at(best.x)


def _controller(
    name: str, env_id: str, vehicle: Vehicle, values: Values, budget: str = ""
) -> Entry:
    tuned = vehicle.replace(**{key: value for key, value in values.items() if key in _GAINS})
    others = {key: value for key, value in values.items() if key not in _GAINS}
    if name == "tuned-pid":
        return Entry(name, [Autopilot(tuned)], True, budget=budget)
    if name == "fault-aware":
        names = vector_class_of(env_id).task_type.observation_names
        controller = FaultAware(tuned, names, **others)
        return Entry(name, [controller], True, budget=budget)
    oracle = TrackingOracle(tuned, **others)
    return Entry(name, [oracle], True, WithTruth, budget)
