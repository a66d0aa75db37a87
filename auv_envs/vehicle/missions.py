"""Whole dives under the autopilot, many at a time."""

import math

import numpy as np

from auv_envs.compiled.jit import Record, kernel
from auv_envs.compiled.randomness import uniform
from auv_envs.compiled.threads import parallel_range
from auv_envs.errors import InputError
from auv_envs.vehicle.autopilot import steer, track_errors
from auv_envs.vehicle.columns import COLUMNS, PITCH, Q, R
from auv_envs.vehicle.description import Vehicle
from auv_envs.vehicle.faults import draw_fault
from auv_envs.vehicle.sea import Sea
from auv_envs.vehicle.simulator import LEG_STEPS, SIMULATION, advance, launch

DIVE_STEPS = 3 * LEG_STEPS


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
                sim.setpoint[0], sim.setpoint[1] = legs[leg, 0], legs[leg, 1]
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
    """Logs of shape (dives, 14, steps), one per tail and seed.

    `legs` holds a depth and a heading for each 20 s, flown from a northward start. Without it
    every dive draws its own mission.
    """
    sims = np.zeros(len(tails), SIMULATION)
    sims["tail"], sims["scenario_stream"][:, 0] = tails, seeds
    logs = np.empty((len(sims), steps, len(COLUMNS)), np.float32)
    mission = np.empty((0, 2)) if legs is None else np.array(legs, float)

    conditions = vehicle.record, sea.record, mission
    parallel_range(
        lambda first, end: _fly(sims[first:end], *conditions, logs[first:end]), len(sims)
    )
    if not np.isfinite(logs[:, -1]).all():
        raise InputError("the simulation diverged; check the vehicle's coefficients and gains")
    return logs.transpose(0, 2, 1)
