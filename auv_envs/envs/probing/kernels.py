"""The rules of `XRudderProbe-v0` for one episode."""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import uniform
from auv_envs.envs.probing.transit import (
    INFO_FIELDS,
    MOVES,
    PROBE,
    PROBING_SETTINGS,
    STEPS_PER_DECISION,
    charge_answer,
    charge_move,
    fill_info,
    observed_time,
    probing_command,
)
from auv_envs.envs.readings import squash
from auv_envs.envs.stepping import episode_dtype
from auv_envs.estimation.balance_model import MODEL, PER_BLADE
from auv_envs.estimation.bayes_factors import weigh_simple
from auv_envs.estimation.signature_filter import FILTER, ONSET, take_row
from auv_envs.vehicle.autopilot import track_errors
from auv_envs.vehicle.columns import DELTA, ROLL, SERVOS, P
from auv_envs.vehicle.description import BLADES, DT
from auv_envs.vehicle.faults import CLASSES, HEALTHY, LOSS, draw_fault
from auv_envs.vehicle.simulator import advance, launch

ANSWERS = len(CLASSES)
ACTIONS = (*CLASSES, *MOVES)
OBSERVATIONS = (
    *(f"chance_{name}" for name in CLASSES),
    *(f"log_chance_{name}" for name in CLASSES),
    "log_doubt",
    *(f"tested_{blade + 1}" for blade in range(BLADES)),
    *SERVOS,
    *("depth_error", "heading_error", "roll", "p", "q", "r", "time"),
)
_LOG_CHANCES = OBSERVATIONS.index("log_chance_normal")
_LOG_DOUBT = OBSERVATIONS.index("log_doubt")
_TESTED = OBSERVATIONS.index("tested_1")
_SERVOS = OBSERVATIONS.index("delta1")
_DEPTH_ERROR = OBSERVATIONS.index("depth_error")
_HEADING_ERROR = OBSERVATIONS.index("heading_error")
_ROLL = OBSERVATIONS.index("roll")
_RATES = OBSERVATIONS.index("p")
_TIME = OBSERVATIONS.index("time")
_LOG_FLOOR = math.log(1e-6)  # the log-chance that is observed as -1

SETTINGS = np.dtype(
    [
        *PROBING_SETTINGS,
        ("model", MODEL),
        ("heel", "f8"),  # of the nominal vehicle
        ("filter", FILTER),  # at the start of an episode
        ("onset", ONSET),
    ],
    align=True,
)
EPISODE = episode_dtype(
    [
        ("answer", "i8"),
        ("last_action", "i8"),
        ("chances", "f8", ANSWERS),
        ("filter", FILTER),
        ("onsets", ONSET, (1,)),
    ]
)
INFO = np.dtype(INFO_FIELDS)


@inlined
def restart(episode: Record, settings: Record, observation: np.ndarray, info: Record) -> None:
    sim = episode.sim
    c = settings.model.vehicle
    # Drawn even where it is then replaced, so that a seed's transit does not depend on it.
    _draw_class(sim.tail, settings.sampler, c.limit, sim.scenario_stream)
    if not settings.draws_faults:
        sim.tail = settings.tail
    episode.answer = _class_of(sim.tail)
    episode.last_action = ANSWERS

    heading = uniform(sim.scenario_stream, -math.pi, math.pi)
    sim.mission = settings.mission
    launch(sim, c, settings.sea, heading)
    episode.filter = settings.filter
    episode.onsets[0] = settings.onset
    _take_row(episode, settings)
    _observe(episode, settings, observation)
    fill_info(sim, episode.answer, info)


@inlined
def step(
    episode: Record, settings: Record, action: int, observation: np.ndarray, info: Record
) -> tuple[float, bool]:
    """The reward, and whether the episode has its answer, or is past the last chance of one."""
    sim = episode.sim
    episode.last_action = action
    is_over = action < ANSWERS or sim.steps >= settings.deadline_steps
    probe = settings.probes[max(action - ANSWERS, 0)]
    if not is_over:
        c = settings.model.vehicle
        for _ in range(STEPS_PER_DECISION):
            advance(sim, c, probing_command(sim, c, probe))
            _take_row(episode, settings)
    _observe(episode, settings, observation)
    fill_info(sim, episode.answer, info)
    if is_over:
        return charge_answer(settings.costs, action == episode.answer, info), True
    return charge_move(settings.costs, probe, info), False


@inlined
def _draw_class(tail: Record, sampler: Record, limit: float, stream: np.ndarray) -> None:
    """One uniform number decides between a healthy tail and each kind on each blade."""
    chance = uniform(stream, 0.0, 1.0)
    kind = HEALTHY
    faulty_blade = 0
    if chance >= sampler.healthy_share:
        share = (chance - sampler.healthy_share) / (1 - sampler.healthy_share)
        kind_index, faulty_blade = divmod(int(share * sampler.kind_count * BLADES), BLADES)
        kind = sampler.kinds[kind_index]
    for blade in range(BLADES):
        draw_fault(tail, blade, kind if blade == faulty_blade else HEALTHY, limit, stream)


@inlined
def _class_of(tail: Record) -> int:
    for blade in range(BLADES):
        if tail.kind[blade] != HEALTHY:
            return 1 + BLADES * (tail.kind[blade] - LOSS) + blade
    return 0


@inlined
def _take_row(episode: Record, settings: Record) -> None:
    sim = episode.sim
    track_errors(sim, settings.model.vehicle)
    take_row(episode.filter, episode.onsets, settings.model, sim.row, sim.steps * DT)


@inlined
def _observe(episode: Record, settings: Record, observation: np.ndarray) -> None:
    sim = episode.sim
    _observe_chances(episode, observation)
    for blade in range(BLADES):
        information = episode.onsets[0].information[PER_BLADE * blade, PER_BLADE * blade]
        observation[_TESTED + blade] = squash(math.sqrt(information), 10.0)
        observation[_SERVOS + blade] = squash(sim.row[DELTA + blade], PROBE)
    observation[_DEPTH_ERROR] = squash(sim.errors[0], 0.2)
    observation[_HEADING_ERROR] = squash(sim.errors[1], 0.05)
    observation[_ROLL] = squash(sim.row[ROLL] - settings.heel, 0.02)
    for axis in range(3):
        observation[_RATES + axis] = squash(sim.row[P + axis], 0.02)
    observation[_TIME] = observed_time(sim, settings)


@inlined
def _observe_chances(episode: Record, observation: np.ndarray) -> None:
    """Each class's posterior probability, from its Bayes factor against a healthy tail."""
    chances = episode.chances  # holds the log Bayes factors at first
    best = 0.0
    for answer in range(ANSWERS):
        chances[answer] = 0.0
        if answer > 0 and episode.sim.steps > 0:
            kind, blade = divmod(answer - 1, BLADES)
            chances[answer] = weigh_simple(episode.onsets[0].information, blade, LOSS + kind)
            best = max(best, chances[answer])
    total = 0.0
    for answer in range(ANSWERS):
        observation[_LOG_CHANCES + answer] = chances[answer] - best
        chances[answer] = math.exp(max(chances[answer] - best, -40))
        total += chances[answer]
    log_total = math.log(total)
    for answer in range(ANSWERS):
        chances[answer] /= total
        observation[answer] = chances[answer]
        log_chance = observation[_LOG_CHANCES + answer] - log_total
        observation[_LOG_CHANCES + answer] = _on_log_scale(log_chance)
    # The best class adds exactly 1 to the total, so the rest is the chance that it is wrong.
    observation[_LOG_DOUBT] = _on_log_scale(math.log(total - 1 + 1e-30) - log_total)


@inlined
def _on_log_scale(log_chance: float) -> float:
    return 1 - 2 * max(log_chance, _LOG_FLOOR) / _LOG_FLOOR
