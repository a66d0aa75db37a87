"""The rules of `XRudderProbe-v0`, as kernels that the single and the vector environment share."""

import math

import gymnasium as gym
import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.compiled.randomness import choice, uniform
from auv_envs.estimation import momentum_regression
from auv_envs.estimation.bayes_factors import weigh_simple
from auv_envs.estimation.momentum_regression import BLOCK_SECONDS, PER_BLADE
from auv_envs.estimation.signature_filter import EVIDENCE, WINDOW, blank_evidence, take_row
from auv_envs.vehicle.autopilot import steer, track_errors
from auv_envs.vehicle.columns import DELTA, PITCH, ROLL, SERVOS, P, Q, R
from auv_envs.vehicle.description import BLADES, DT, Vehicle
from auv_envs.vehicle.dynamics import wrap
from auv_envs.vehicle.faults import CLASSES, HEALTHY, LOSS, TAIL, draw_fault
from auv_envs.vehicle.sea import CONDITIONS
from auv_envs.vehicle.simulator import SIMULATION, START_DEPTH, advance, launch

ANSWERS = len(CLASSES)
_PROBED = ("pattern", *(f"blade-{blade + 1}" for blade in range(BLADES)))
ACTIONS = (*CLASSES, "wait", *(f"{what}{sign}" for what in _PROBED for sign in "+-"))
PROBE = math.radians(5)
HOLD = round(BLOCK_SECONDS / DT)  # simulator steps to a decision
DEADLINE = round(60 / DT)  # simulator steps

WRONG_COST = 20.0
TIME_COST = 0.05  # per second
PROBE_COST = 0.01  # per degree-second, added over the blades
HEADING_COST, DEPTH_COST = 0.01, 0.1  # per degree-second and per metre-second

OBSERVATIONS = (
    *(f"chance_{name}" for name in CLASSES),
    *(f"log_chance_{name}" for name in CLASSES),
    "log_doubt",
    *(f"tested_{blade + 1}" for blade in range(BLADES)),
    *SERVOS,
    *("depth_error", "heading_error", "roll", "p", "q", "r", "time"),
)
_DOUBT, _TESTED, _SERVOS, _MOTION = (
    OBSERVATIONS.index(name) for name in ("log_doubt", "tested_1", "delta1", "depth_error")
)
_LOG_FLOOR = math.log(1e-6)
_KNOWN_NOISE = 20  # blocks of experience that the stated sensor noise counts for

# What `info` holds, as places in one array. `seconds` and `effort` are those of the step.
TRUTH: dict[str, int | slice] = {
    "answer": 0,
    "right": 1,
    "seconds": 2,
    "effort": 3,
    "depth_error": 4,
    "heading_error": 5,
    "state": slice(6, 18),
}
TRUTH_SIZE = 18
HEAD_START = 8  # steps that can be made while another thread wakes

STATE = np.dtype(
    [(name, SIMULATION[name]) for name in SIMULATION.names or ()]
    + [("answer", "i8"), ("action", "i8"), ("decisions", "i8"), ("chances", "f8", ANSWERS)]
    + [("evidence", EVIDENCE), ("windows", WINDOW, (1,))],
    align=True,
)
TASK = np.dtype(
    [
        ("model", momentum_regression.MODEL),
        ("sea", CONDITIONS),
        ("random_faults", "i8"),
        ("tail", TAIL),  # where the faults are not random
        ("heel", "f8"),  # of the nominal vehicle
        ("probes", "f8", (len(ACTIONS), BLADES)),
        ("evidence", EVIDENCE),  # at the start
        ("window", WINDOW),
    ],
    align=True,
)


def make_task(vehicle: Vehicle) -> np.ndarray:
    task, model = np.zeros(1, TASK), momentum_regression.make_model(vehicle)
    evidence = blank_evidence(model)
    evidence.changes, evidence.changes_weight = model.noise, _KNOWN_NOISE
    task["model"], task["evidence"] = model, evidence
    c = vehicle.record
    task["heel"] = math.asin(c.Kprop / (c.zg * c.weight))
    pattern = np.linalg.svd(model.of_blade[: momentum_regression.SURGING])[2][-1]  # gives no moment
    pattern /= pattern[np.abs(pattern).round(6).argmax()]
    probes = [sign * PROBE * unit for unit in (pattern, *np.eye(BLADES)) for sign in (1, -1)]
    task["probes"][0, -len(probes) :] = probes
    return task


def spaces() -> tuple[gym.spaces.Box, gym.spaces.Discrete]:
    observations = gym.spaces.Box(-1, 1, (len(OBSERVATIONS),), np.float32)
    return observations, gym.spaces.Discrete(len(ACTIONS))


@inlined
def _squashed(value: float, scale: float) -> float:
    return value / (scale + abs(value))


@inlined
def _on_log_scale(log_chance: float) -> float:
    return 1 - 2 * max(log_chance, _LOG_FLOOR) / _LOG_FLOOR


@kernel
def _publish(sim: Record, task: Record, observation: np.ndarray, truth: np.ndarray) -> None:
    products, chances = sim.windows[0].products, sim.chances
    chances[0] = best = total = 0.0
    for answer in range(1, ANSWERS):
        kind, blade = divmod(answer - 1, BLADES)
        chances[answer] = weigh_simple(products, blade, LOSS + kind) if sim.steps else 0.0
        best = max(best, chances[answer])
    for answer in range(ANSWERS):
        observation[ANSWERS + answer] = chances[answer] - best
        chances[answer] = math.exp(max(chances[answer] - best, -40))
        total += chances[answer]
    log_total = math.log(total)
    for answer in range(ANSWERS):
        observation[answer] = chances[answer] = chances[answer] / total
        observation[ANSWERS + answer] = _on_log_scale(observation[ANSWERS + answer] - log_total)
    observation[_DOUBT] = _on_log_scale(math.log(total - 1 + 1e-30) - log_total)
    for blade in range(BLADES):
        information = products[PER_BLADE * blade, PER_BLADE * blade]
        observation[_TESTED + blade] = _squashed(math.sqrt(information), 10.0)
        observation[_SERVOS + blade] = _squashed(sim.row[DELTA + blade], PROBE)
    observation[_MOTION] = _squashed(sim.errors[0], 0.2)
    observation[_MOTION + 1] = _squashed(sim.errors[1], 0.05)
    observation[_MOTION + 2] = _squashed(sim.row[ROLL] - task.heel, 0.02)
    for axis in range(3):
        observation[_MOTION + 3 + axis] = _squashed(sim.row[P + axis], 0.02)
    observation[_MOTION + 6] = math.sqrt(min(sim.steps / DEADLINE, 1))

    truth[0], truth[1], truth[2], truth[3] = sim.answer, 0.0, 0.0, 0.0
    truth[4], truth[5] = sim.setpoint[0] - sim.state[2], wrap(sim.setpoint[1] - sim.state[5])
    for i in range(12):
        truth[6 + i] = sim.state[i]


@kernel
def _take_row(sim: Record, task: Record) -> None:
    track_errors(sim, task.model.vehicle)
    take_row(sim.evidence, sim.windows, task.model, sim.row, sim.steps * DT)


@kernel
def restart(
    sims: np.ndarray, i: int, tasks: np.ndarray, observation: np.ndarray, truth: np.ndarray
) -> None:
    sim, task = sims[i], tasks[0]
    c, stream = task.model.vehicle, sim.scenario_stream
    # Drawn even where it is then replaced, so that a seed's voyage does not depend on it.
    kind, faulty = divmod(choice(stream, ANSWERS) + BLADES - 1, BLADES)
    for blade in range(BLADES):
        draw_fault(sim.tail, blade, kind if blade == faulty else HEALTHY, c.limit, stream)
    if not task.random_faults:
        sim.tail = task.tail
    sim.answer = sim.decisions = 0
    for blade in range(BLADES):
        if sim.tail.kind[blade] != HEALTHY:
            sim.answer = BLADES * (sim.tail.kind[blade] - LOSS) + blade + 1
    heading = uniform(stream, -math.pi, math.pi)
    launch(sim, c, task.sea, heading)
    sim.setpoint[0], sim.setpoint[1] = START_DEPTH, heading
    sim.evidence, sim.windows[0], sim.action = task.evidence, task.window, ANSWERS
    _take_row(sim, task)
    _publish(sim, task, observation, truth)


@kernel
def step(
    sims: np.ndarray,
    i: int,
    tasks: np.ndarray,
    action: int,
    observation: np.ndarray,
    truth: np.ndarray,
) -> tuple[float, bool]:
    """The reward, and whether the episode has its answer, or is past the last chance of one."""
    sim, task = sims[i], tasks[0]
    sim.action, sim.decisions = action, sim.decisions + 1
    if action < ANSWERS or sim.steps >= DEADLINE:
        _publish(sim, task, observation, truth)
        truth[1] = action == sim.answer
        return WRONG_COST * (truth[1] - 1), True

    c, probe, heading = task.model.vehicle, task.probes[action], sim.setpoint[1]
    for _ in range(HOLD):
        own = steer(c, sim.errors, sim.row[PITCH], sim.row[Q], sim.row[R])
        command = own[0] + probe[0], own[1] + probe[1], own[2] + probe[2], own[3] + probe[3]
        advance(sim, c, command)
        sim.setpoint[0], sim.setpoint[1] = START_DEPTH, heading  # a transit has no new legs
        _take_row(sim, task)
    _publish(sim, task, observation, truth)
    truth[2] = BLOCK_SECONDS
    for blade in range(BLADES):
        truth[3] += math.degrees(abs(probe[blade])) * BLOCK_SECONDS
    off_track = DEPTH_COST * abs(truth[4]) + HEADING_COST * math.degrees(abs(truth[5]))
    return -(TIME_COST + off_track) * BLOCK_SECONDS - PROBE_COST * truth[3], False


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
        truncated[i] = sims[i].decisions >= max_steps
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
