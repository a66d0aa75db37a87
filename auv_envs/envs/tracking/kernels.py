"""The rules of `XRudder-v0`, as kernels that the single and the vector environment share."""

import math

import gymnasium as gym
import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.compiled.randomness import choice, uniform
from auv_envs.estimation.observer import OBSERVER, observe, reset_observer
from auv_envs.vehicle.autopilot import ERRORS, track_errors
from auv_envs.vehicle.columns import COLUMNS, DELTA, RESIDUALS
from auv_envs.vehicle.description import BLADES, COEFFICIENTS, DT, Vehicle
from auv_envs.vehicle.dynamics import wrap
from auv_envs.vehicle.faults import HEALTHY, KINDS, TAIL, draw_fault, growth
from auv_envs.vehicle.sea import CONDITIONS
from auv_envs.vehicle.sensors import SENSORS
from auv_envs.vehicle.simulator import SIMULATION, advance, effective_angles, launch

# Each value x is observed as x / (scale + |x|): bounded, fine near zero, and invertible.
SCALE = np.concatenate(
    [
        [2.0, 0.35, 2.0, 0.3],
        [10.0, 0.2, 0.3, 1.5, 0.3, 0.05, 0.05, 0.2, 0.15, 0.15, 0.25, 0.25, 0.25, 0.25],
        [0.05, 0.05, 0.05, 0.3, 0.05, 0.05, 0.15, 0.025, 0.025],
    ]
)
OBSERVATIONS = (*ERRORS, *COLUMNS, *RESIDUALS, *(f"{sensor}_dropout" for sensor in SENSORS))
_FIRST_COLUMN, _FIRST_RESIDUAL, _FIRST_FLAG = len(ERRORS), len(ERRORS + COLUMNS), len(SCALE)

HEADING_SCALE, DEPTH_SCALE, EFFORT_COST = math.radians(30), 2.0, 0.05
MAX_DEPTH_ERROR, MAX_TILT = 20.0, math.radians(60)
HEALTHY_SHARE, SECOND_FAULT_SHARE, LATEST_ONSET, LONGEST_RAMP = 0.2, 0.1, 30.0, 10.0

# What `info` holds, as places in one array.
TRUTH: dict[str, int | slice] = {
    "depth_error": 0,
    "heading_error": 1,
    "setpoint": slice(2, 4),
    "state": slice(4, 16),
    "effective": slice(16, 20),
    "alpha": slice(20, 24),
    "beta": slice(24, 28),
    "fault": slice(28, 32),
}
TRUTH_SIZE = 32
STATE = np.dtype(
    [(name, SIMULATION[name]) for name in SIMULATION.names or ()] + [("observer", OBSERVER)],
    align=True,
)
HEAD_START = 64  # steps that can be made while another thread wakes

TASK = np.dtype(
    [
        ("vehicle", COEFFICIENTS),
        ("sea", CONDITIONS),
        ("centre", "f8", len(SCALE)),
        ("random_faults", "i8"),
        ("tail", TAIL),  # where the faults are not random
    ],
    align=True,
)


def make_task(vehicle: Vehicle) -> np.ndarray:
    task = np.zeros(1, TASK)
    task["vehicle"] = vehicle.record
    task["centre"][0, OBSERVATIONS.index("u")] = vehicle.cruise_speed
    return task


def spaces() -> tuple[gym.spaces.Box, gym.spaces.Box]:
    observations = gym.spaces.Box(-1, 1, (len(OBSERVATIONS),), np.float32)
    return observations, gym.spaces.Box(-1, 1, (BLADES,), np.float32)


@inlined
def _draw_faults(tail: Record, limit: float, stream: np.ndarray) -> None:
    chance = uniform(stream, 0.0, 1.0)
    count = (chance >= HEALTHY_SHARE) + (chance >= 1 - SECOND_FAULT_SHARE)
    first, gap = choice(stream, BLADES), 1 + choice(stream, BLADES - 1)
    for blade in range(BLADES):
        is_faulty = (count > 0 and blade == first) or (
            count > 1 and blade == (first + gap) % BLADES
        )
        kind = 1 + choice(stream, len(KINDS) - 1)
        draw_fault(tail, blade, kind if is_faulty else HEALTHY, limit, stream)
        tail.onset[blade] = uniform(stream, 0.0, LATEST_ONSET)
        tail.ramp[blade] = max(uniform(stream, -LONGEST_RAMP, LONGEST_RAMP), 0.0)  # half are abrupt


@kernel
def _publish(sim: Record, task: Record, observation: np.ndarray, truth: np.ndarray) -> None:
    track_errors(sim, task.vehicle)
    observe(sim.observer, task.vehicle, sim.row, DT)
    for i in range(_FIRST_FLAG):
        if i < _FIRST_COLUMN:
            value = sim.errors[i]
        elif i < _FIRST_RESIDUAL:
            value = sim.row[i - _FIRST_COLUMN]
        else:
            value = sim.observer.residual[i - _FIRST_RESIDUAL]
        observation[i] = value - task.centre[i]
    for i in range(_FIRST_FLAG):
        observation[i] /= np.float32(SCALE[i]) + abs(observation[i])
    for i in range(len(SENSORS)):
        observation[_FIRST_FLAG + i] = sim.dropped[i]

    truth[0], truth[1] = sim.setpoint[0] - sim.state[2], wrap(sim.setpoint[1] - sim.state[5])
    truth[2], truth[3] = sim.setpoint[0], sim.setpoint[1]
    for i in range(12):
        truth[4 + i] = sim.state[i]
    effective = effective_angles(sim)
    for blade in range(BLADES):
        grown = growth(sim.tail, blade, sim.steps * DT)
        truth[16 + blade] = effective[blade]
        truth[20 + blade] = 1 - grown * sim.tail.loss[blade]
        truth[24 + blade] = grown * sim.tail.beta[blade]
        truth[28 + blade] = sim.tail.kind[blade] * (grown > 0)


@kernel
def restart(
    sims: np.ndarray, i: int, tasks: np.ndarray, observation: np.ndarray, truth: np.ndarray
) -> None:
    sim, task = sims[i], tasks[0]
    # Drawn even where they are then replaced, so that a seed's mission does not depend on them.
    _draw_faults(sim.tail, task.vehicle.limit, sim.scenario_stream)
    if not task.random_faults:
        sim.tail = task.tail
    launch(sim, task.vehicle, task.sea, uniform(sim.scenario_stream, -math.pi, math.pi))
    reset_observer(sim.observer)
    _publish(sim, task, observation, truth)


@kernel
def step(
    sims: np.ndarray,
    i: int,
    tasks: np.ndarray,
    action: np.ndarray,
    observation: np.ndarray,
    truth: np.ndarray,
) -> tuple[float, bool]:
    """The reward, and whether the vehicle has left the envelope."""
    sim, task = sims[i], tasks[0]
    limit = task.vehicle.limit
    command = limit * action[0], limit * action[1], limit * action[2], limit * action[3]
    advance(sim, task.vehicle, command)
    _publish(sim, task, observation, truth)

    depth, roll, pitch, depth_error = sim.state[2], sim.state[3], sim.state[4], abs(truth[0])
    if not (depth > 0 and depth_error < MAX_DEPTH_ERROR and max(abs(roll), abs(pitch)) < MAX_TILT):
        return 0.0, True
    effort = 0.0
    for blade in range(BLADES):
        effort += sim.row[DELTA + blade] ** 2
    on_heading = HEADING_SCALE / (HEADING_SCALE + abs(truth[1]))
    on_depth = DEPTH_SCALE / (DEPTH_SCALE + depth_error)
    return (on_heading + on_depth) / 2 * (1 - EFFORT_COST * effort / (BLADES * limit**2)), False


@kernel
def step_many(
    sims: np.ndarray,
    tasks: np.ndarray,
    max_steps: int,
    actions: np.ndarray,
    finished: np.ndarray,
    observations: np.ndarray,
    truths: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    first: int,
    end: int,
) -> None:
    for i in range(first, end):
        if finished[i]:
            restart(sims, i, tasks, observations[i], truths[i])
            rewards[i], terminated[i] = 0.0, False
        else:
            rewards[i], terminated[i] = step(sims, i, tasks, actions[i], observations[i], truths[i])
        truncated[i] = sims[i].steps >= max_steps
        finished[i] = terminated[i] or truncated[i]


@kernel
def restart_many(
    sims: np.ndarray,
    tasks: np.ndarray,
    mask: np.ndarray,
    observations: np.ndarray,
    truths: np.ndarray,
) -> None:
    for i in range(len(sims)):
        if mask[i]:
            restart(sims, i, tasks, observations[i], truths[i])
