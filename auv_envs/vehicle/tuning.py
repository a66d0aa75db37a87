"""Autopilot gains for any vehicle, found by flying a short test mission with each candidate."""

import math

import numpy as np

from auv_envs.errors import InputError
from auv_envs.vehicle.columns import DELTA, DEPTH, RPM, YAW
from auv_envs.vehicle.description import RATE, Vehicle
from auv_envs.vehicle.missions import fly_plan
from auv_envs.vehicle.sea import Sea
from auv_envs.vehicle.simulator import SIMULATION, START_DEPTH

_GAINS = ("heading_kp", "heading_kd", "pitch_kp", "pitch_kd", "depth_kp")
_INTEGRAL_GAIN_OF = {"heading_kp": "heading_ki", "depth_kp": "depth_ki"}
_INTEGRAL_SECONDS = 20.0
# Gains are radians of blade per radian of error, so the same few suit most hulls.
_FIRST_CANDIDATES = np.array(
    [(kp, kd, kp, kd, 0.1) for kp, kd in ((0.5, 0.3), (1, 0.6), (1, 1.5), (2, 1), (2, 2), (3, 4))]
)
_SEARCH_FACTOR = 1.4

_LEG_SECONDS = 30.0
_LEGS = ((START_DEPTH + 3, math.radians(60)), (START_DEPTH + 1, math.radians(20)))
_SETTLED_SECONDS = 5.0  # at the end of each leg
_DEPTH_SCALE = 2.0  # m, which costs as much as
_HEADING_SCALE = math.radians(30)
_SETTLED_WEIGHT = 3.0
_ACTIVITY_COST = 0.5  # per rad/s of mean blade movement
_LARGEST_SETTLED_ERROR = 0.5  # in those scales, added over depth and heading
_TEST_SEA = Sea(current=0, mismatch=0)


def with_tuned_autopilot(vehicle: Vehicle, rounds: int = 12) -> Vehicle:
    """The vehicle with the gains that follow steps of depth and heading best, at all its speeds.

    Args:
        vehicle: Its own gains are not used, but its limits are.
        rounds: The most steps of the search that improves on the best first candidate.

    Raises:
        InputError: No candidate holds depth and heading.
    """
    costs, settled = _scores(vehicle, _FIRST_CANDIDATES)
    best = costs.argmin()
    gains, cost, error = _FIRST_CANDIDATES[best], costs[best], settled[best]
    moves = _SEARCH_FACTOR ** np.vstack([np.eye(len(_GAINS)), -np.eye(len(_GAINS))])
    for _ in range(rounds):
        costs, settled = _scores(vehicle, gains * moves)
        best = costs.argmin()
        if costs[best] >= 0.99 * cost:
            break
        gains, cost, error = gains * moves[best], costs[best], settled[best]
    if not error < _LARGEST_SETTLED_ERROR:
        raise InputError("no autopilot gains were found that hold this vehicle's depth and heading")
    return vehicle.replace(**{key: float(f"{gain:.3g}") for key, gain in _keys(gains).items()})


def _keys(gains: np.ndarray) -> dict[str, np.ndarray]:
    """The keys of the vehicle file, for one row of `_GAINS` or for many."""
    keys = dict(zip(_GAINS, gains.T, strict=True))
    for proportional, integral in _INTEGRAL_GAIN_OF.items():
        keys[integral] = keys[proportional] / _INTEGRAL_SECONDS
    return keys


def _scores(vehicle: Vehicle, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's cost and its error once settled, at the worst of the vehicle's speeds."""
    c = vehicle.record
    vehicles = np.repeat(np.array([c]), len(candidates))
    vehicles["logs_commands"] = True
    for key, gains in _keys(candidates).items():
        vehicles[key] = gains

    leg_steps = round(_LEG_SECONDS * RATE)
    setpoints = np.repeat(_LEGS, leg_steps, axis=0)
    setpoints[0, 1] = 0.0  # the heading to start on
    is_settled = np.arange(len(setpoints)) % leg_steps >= leg_steps - _SETTLED_SECONDS * RATE
    costs, settled_errors = [], []
    for throttle in {c.min_throttle, c.max_throttle}:
        plan = np.column_stack([setpoints, np.full(len(setpoints), throttle)])
        logs = fly_plan(np.zeros(len(vehicles), SIMULATION), vehicles, _TEST_SEA, plan)
        cost, settled = np.zeros((2, len(vehicles)))
        for channel, wanted, scale in (
            (DEPTH, setpoints[:, 0], _DEPTH_SCALE),
            (YAW, setpoints[:, 1], _HEADING_SCALE),
        ):
            is_read = ~np.isnan(logs[:, channel]).all(axis=0)
            errors = np.abs(logs[:, channel, is_read] - wanted[is_read]) / scale
            cost += errors.mean(axis=1)
            settled += errors[:, is_settled[is_read]].mean(axis=1)
        commands = logs[:, DELTA:RPM, ~np.isnan(logs[0, RPM])]
        activity = np.abs(np.diff(commands)).mean(axis=(1, 2)) * c.command_hz
        costs.append(cost + _SETTLED_WEIGHT * settled + _ACTIVITY_COST * activity)
        settled_errors.append(settled)
    # A dive that diverged has NaN.
    return np.nan_to_num(np.max(costs, axis=0), nan=np.inf), np.max(settled_errors, axis=0)
