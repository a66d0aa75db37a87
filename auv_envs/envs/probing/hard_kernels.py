"""The rules of `XRudderProbeHard-v0` for one episode."""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import uniform
from auv_envs.envs.probing import transit
from auv_envs.envs.probing.trim import start_in_trim
from auv_envs.envs.random_faults import set_faults
from auv_envs.envs.readings import (
    FIRST_READING,
    HARD_OBSERVATIONS,
    SCALING,
    THROTTLE,
    read_hard,
    squash_hard,
)
from auv_envs.envs.stepping import episode_dtype
from auv_envs.envs.variety import Variety, launch_drawn_vehicle
from auv_envs.vehicle.autopilot import track_errors
from auv_envs.vehicle.columns import MEASURED, SENSORS, YAW
from auv_envs.vehicle.description import BLADES, COEFFICIENTS
from auv_envs.vehicle.faults import DRIFT, HEALTHY, PROPELLER
from auv_envs.vehicle.labels import NORMAL, THRUST_LOSS, sensor_label
from auv_envs.vehicle.sensors import SENSOR_INDEX
from auv_envs.vehicle.simulator import advance

PARTS = (
    NORMAL,
    *(f"blade-{blade + 1}" for blade in range(BLADES)),
    THRUST_LOSS,
    *(sensor_label(sensor) for sensor in SENSORS),
)
ANSWERS = len(PARTS)
ACTIONS = (*PARTS, *transit.MOVES, "throttle+", "throttle-")
OBSERVATIONS = (*HARD_OBSERVATIONS, "time")
_FIRST_BLADE = PARTS.index("blade-1")
_THRUST = PARTS.index(THRUST_LOSS)
_FIRST_SENSOR = _THRUST + 1
_FIRST_THROTTLE_MOVE = ACTIONS.index("throttle+")

SETTINGS = np.dtype(
    [
        *transit.PROBING_SETTINGS,
        ("vehicle", COEFFICIENTS),
        ("variety", Variety.dtype()),
        ("scaling", SCALING),
        ("least_age", "f8"),  # s, of a fault when the episode begins
        ("largest_jam", "f8"),
        ("throttle_probe", "f8"),
        ("throttle_effort", "f8"),  # degree-seconds that one such probe counts as
    ],
    align=True,
)
EPISODE = episode_dtype(
    [
        ("last_action", "i8"),
        ("is_right", "i8", ANSWERS),
        ("reading_sums", "f8", len(MEASURED)),  # over the steps of one decision
        ("vehicle", COEFFICIENTS),
    ]
)
INFO = np.dtype([*transit.INFO_FIELDS, ("right_answers", "f8", ANSWERS)])


@inlined
def restart(episode: Record, settings: Record, observation: np.ndarray, info: Record) -> None:
    sim = episode.sim
    set_faults(sim, settings, settings.vehicle, settings.largest_jam)
    _age_faults(sim, settings.least_age)
    _list_right_answers(sim, episode.is_right)
    episode.last_action = ANSWERS

    sim.mission = settings.mission
    heading = uniform(sim.scenario_stream, -math.pi, math.pi)
    episode.vehicle = settings.vehicle
    launch_drawn_vehicle(sim, episode.vehicle, settings, heading)
    start_in_trim(sim)
    track_errors(sim, sim.hull)
    read_hard(sim, observation)
    _finish_observation(episode, settings, observation, info)


@inlined
def step(
    episode: Record, settings: Record, action: int, observation: np.ndarray, info: Record
) -> tuple[float, bool]:
    """The reward, and whether the episode has its answer, or is past the last chance of one."""
    sim = episode.sim
    episode.last_action = action
    if action < ANSWERS or sim.steps >= settings.deadline_steps:
        read_hard(sim, observation)
        _finish_observation(episode, settings, observation, info)
        is_right = action < ANSWERS and episode.is_right[action] != 0
        return transit.charge_answer(settings.costs, is_right, info), True

    throttle_probe = 0.0
    probe = settings.probes[0]
    if action < _FIRST_THROTTLE_MOVE:
        probe = settings.probes[action - ANSWERS]
    elif action == _FIRST_THROTTLE_MOVE:
        throttle_probe = settings.throttle_probe
    else:
        throttle_probe = -settings.throttle_probe
    _fly_one_decision(episode, probe, throttle_probe, observation)
    _finish_observation(episode, settings, observation, info)
    if throttle_probe != 0:
        info.effort = settings.throttle_effort
    return transit.charge_move(settings.costs, probe, info), False


@inlined
def _fly_one_decision(
    episode: Record, probe: np.ndarray, throttle_probe: float, values: np.ndarray
) -> None:
    """Fill `values` as `read_hard` does, with each reading's mean over the steps."""
    sim = episode.sim
    sums = episode.reading_sums
    for channel in range(len(MEASURED)):
        sums[channel] = 0.0
    for _ in range(transit.STEPS_PER_DECISION):
        sim.throttle_command += throttle_probe
        advance(sim, sim.hull, transit.probing_command(sim, sim.hull, probe))
        if sim.steps % sim.mission.leg_steps != 0:  # a new leg has set a throttle of its own
            sim.throttle_command -= throttle_probe
        track_errors(sim, sim.hull)
        for channel in range(len(MEASURED)):
            sums[channel] += sim.row[channel]
    read_hard(sim, values)
    for channel in range(len(MEASURED)):
        if channel != YAW:  # which wraps
            values[FIRST_READING + channel] = sums[channel] / transit.STEPS_PER_DECISION
    values[THROTTLE] += throttle_probe


@inlined
def _finish_observation(
    episode: Record, settings: Record, observation: np.ndarray, info: Record
) -> None:
    sim = episode.sim
    squash_hard(sim, settings.scaling, observation)
    observation[len(HARD_OBSERVATIONS)] = transit.observed_time(sim, settings)
    first_right = 0
    for answer in range(ANSWERS - 1, -1, -1):
        info.right_answers[answer] = episode.is_right[answer]
        if episode.is_right[answer]:
            first_right = answer
    transit.fill_info(sim, first_right, info)


@inlined
def _age_faults(sim: Record, least_age: float) -> None:
    """Turn each onset into one before the episode."""
    for blade in range(BLADES):
        sim.tail.onset[blade] = -least_age - sim.tail.onset[blade]
    systems = sim.systems
    for part in range(len(systems.kind)):
        systems.onset[part] = -least_age - systems.onset[part]
        if systems.kind[part] == DRIFT:
            # What it has added up to so far would not show, and would only be charged for.
            systems.onset[part] = systems.ramp[part] = 0.0


@inlined
def _list_right_answers(sim: Record, is_right: np.ndarray) -> None:
    for answer in range(ANSWERS):
        is_right[answer] = False
    for blade in range(BLADES):
        is_right[_FIRST_BLADE + blade] = sim.tail.kind[blade] != HEALTHY
    is_right[_THRUST] = sim.systems.kind[PROPELLER] != HEALTHY
    for channel in range(len(MEASURED)):
        if sim.systems.kind[channel] != HEALTHY:
            is_right[_FIRST_SENSOR + SENSOR_INDEX[channel]] = True
    is_faulty = False
    for answer in range(1, ANSWERS):
        is_faulty |= is_right[answer] != 0
    is_right[0] = not is_faulty
