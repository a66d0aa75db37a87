"""Whole dives under the autopilot, many at a time."""

import math

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined, kernel
from auv_envs.compiled.randomness import uniform
from auv_envs.compiled.threads import parallel_range
from auv_envs.errors import InputError
from auv_envs.vehicle.autopilot import steer, track_errors
from auv_envs.vehicle.columns import COLUMNS, DELTA, LOGGED, PITCH, RPM, Q, R
from auv_envs.vehicle.description import BLADES, Vehicle
from auv_envs.vehicle.dynamics import clip
from auv_envs.vehicle.faults import draw_fault
from auv_envs.vehicle.sea import Sea
from auv_envs.vehicle.sensors import SENSOR_INDEX, is_due
from auv_envs.vehicle.simulator import LEG_STEPS, SIMULATION, advance, launch

DIVE_STEPS = 3 * LEG_STEPS
DIVERGED = "the simulation diverged; check the vehicle's coefficients and gains"


@kernel
def draw_faults(
    tails: np.ndarray, kinds: np.ndarray, blades: np.ndarray, limit: float, streams: np.ndarray
) -> None:
    """Give each tail one fault of the stated kind and blade, at a random severity."""
    for i in range(len(tails)):
        draw_fault(tails[i], blades[i], kinds[i], limit, streams[i])


@kernel
def _fly(sims: np.ndarray, c: Record, sea: Record, legs: np.ndarray, logs: np.ndarray) -> None:
    for i in range(len(sims)):
        sim = sims[i]
        heading = 0.0 if len(legs) else uniform(sim.scenario_stream, -math.pi, math.pi)
        launch(sim, c, sea, heading)
        for step in range(logs.shape[1]):
            if len(legs):
                leg = min(step // LEG_STEPS, len(legs) - 1)
                sim.setpoint[0] = legs[leg, 0]
                sim.setpoint[1] = legs[leg, 1]
            for column in range(len(COLUMNS)):
                logs[i, step, column] = sim.row[column]
            track_errors(sim, c)
            advance(sim, c, steer(c, sim.errors, sim.row[PITCH], sim.row[Q], sim.row[R]))


def fly(
    vehicle: Vehicle,
    sea: Sea,
    tails: np.ndarray,
    seeds: np.ndarray,
    legs: np.ndarray | None = None,
    steps: int = DIVE_STEPS,
) -> np.ndarray:
    """X-rudder logs of shape (dives, 14, steps), at cruise.

    Args:
        vehicle: The nominal vehicle.
        sea: The conditions, which each dive draws its own from.
        tails: One `TAIL` record a dive.
        seeds: One 64-bit word a dive.
        legs: A depth and a heading for each 20 s, flown from a northward start. Without it every
            dive draws its own mission.
        steps: The rows of each log.
    """
    sims = np.zeros(len(tails), SIMULATION)
    sims["tail"] = tails
    sims["scenario_stream"][:, 0] = seeds
    logs = np.empty((len(sims), steps, len(COLUMNS)), np.float32)
    mission = np.empty((0, 2)) if legs is None else np.array(legs, float)

    conditions = vehicle.record, sea.record, mission
    parallel_range(
        lambda first, end: _fly(sims[first:end], *conditions, logs[first:end]), len(sims)
    )
    if not np.isfinite(logs[:, -1]).all():
        raise InputError(DIVERGED)
    return logs.transpose(0, 2, 1)


@inlined
def _log_new_readings(sim: Record, c: Record, row: np.ndarray) -> None:
    for i in range(DELTA):
        sensor = SENSOR_INDEX[i]
        if is_due(sim.steps, c.hz[sensor]) and not sim.dropped[sensor]:
            row[i] = sim.row[i]


@kernel
def _fly_plan(
    sims: np.ndarray, vehicles: np.ndarray, sea: Record, plan: np.ndarray, logs: np.ndarray
) -> None:
    for i in range(len(sims)):
        sim, c = sims[i], vehicles[i]
        launch(sim, c, sea, plan[0, 1])
        command: Vector = (0.0, 0.0, 0.0, 0.0)
        throttle = sim.throttle
        for step in range(len(plan)):
            row = logs[i, step]
            _log_new_readings(sim, c, row)
            sim.setpoint[0] = plan[step, 0]
            sim.setpoint[1] = plan[step, 1]
            track_errors(sim, c)
            if is_due(step, c.command_hz):
                command = steer(c, sim.errors, sim.row[PITCH], sim.row[Q], sim.row[R])
                throttle = plan[step, 2]
                for blade in range(BLADES):
                    servo = sim.row[DELTA + blade]
                    row[DELTA + blade] = clip(command[blade], c.limit) if c.logs_commands else servo
                row[RPM] = c.rpm * (throttle if c.logs_commands else sim.throttle)
            sim.throttle_command = throttle
            advance(sim, c, command)


def fly_plan(sims: np.ndarray, vehicles: np.ndarray, sea: Sea, plan: np.ndarray) -> np.ndarray:
    """Vehicle-like logs of shape (dives, 15, steps), which are NaN between a sensor's readings.

    Args:
        sims: One `SIMULATION` record a dive, with its seed and its faults.
        vehicles: One `COEFFICIENTS` record a dive.
        sea: The conditions, which each dive draws its own from.
        plan: The depth, heading and throttle to hold at each step. Dives start on the first
            heading, and at the first throttle.
    """
    sims["mission"] = len(plan), 0.0, 0.0, plan[0, 2], plan[0, 2]
    sims["reads_over_ground"] = vehicles["velocity_over_ground"]
    logs = np.full((len(sims), len(plan), len(LOGGED)), np.nan, np.float32)
    _fly_plan(sims, vehicles, sea.record, np.ascontiguousarray(plan, float), logs)
    return logs.transpose(0, 2, 1)
