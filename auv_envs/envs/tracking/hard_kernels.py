"""The rules of `XRudderHard-v0` for one episode, where they differ from `XRudder-v0`."""

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.envs.random_faults import set_faults
from auv_envs.envs.readings import read_hard, squash_hard
from auv_envs.envs.setpoints import LEGS, follow_legs
from auv_envs.envs.stepping import episode_dtype
from auv_envs.envs.tracking.kernels import (
    INFO_FIELDS,
    TRACKING_SETTINGS,
    command_of,
    fill_info,
    outcome,
    plan_mission,
)
from auv_envs.envs.variety import Variety, launch_drawn_vehicle
from auv_envs.vehicle.autopilot import track_errors
from auv_envs.vehicle.columns import MEASURED
from auv_envs.vehicle.description import COEFFICIENTS, DT
from auv_envs.vehicle.faults import HEALTHY, PROPELLER, growth
from auv_envs.vehicle.simulator import advance

SETTINGS = np.dtype([*TRACKING_SETTINGS, ("variety", Variety.dtype())], align=True)
EPISODE = episode_dtype([("legs", LEGS), ("vehicle", COEFFICIENTS)])
INFO = np.dtype(
    [
        *INFO_FIELDS,
        ("thrust", "f8"),  # the share that is left
        ("faulty_channels", "f8", len(MEASURED)),  # 1 for each, in the order of the readings
    ]
)


@inlined
def restart(episode: Record, settings: Record, observation: np.ndarray, info: Record) -> None:
    sim = episode.sim
    set_faults(sim, settings, settings.vehicle, settings.vehicle.limit)
    heading = plan_mission(episode, settings)
    episode.vehicle = settings.vehicle
    launch_drawn_vehicle(sim, episode.vehicle, settings, heading)
    _observe(episode, settings, observation, info)


@inlined
def step(
    episode: Record, settings: Record, action: np.ndarray, observation: np.ndarray, info: Record
) -> tuple[float, bool]:
    sim = episode.sim
    advance(sim, sim.hull, command_of(action, sim.hull))
    _observe(episode, settings, observation, info)
    return outcome(sim, settings, info)


@inlined
def _observe(episode: Record, settings: Record, observation: np.ndarray, info: Record) -> None:
    sim = episode.sim
    follow_legs(sim, episode.legs)
    track_errors(sim, settings.vehicle)
    read_hard(sim, observation)
    squash_hard(sim, settings.scaling, observation)

    fill_info(sim, info)
    systems = sim.systems
    time = sim.steps * DT
    info.thrust = 1 - systems.amount[PROPELLER] * growth(systems, PROPELLER, time)
    for channel in range(len(MEASURED)):
        has_begun = time >= systems.onset[channel]
        info.faulty_channels[channel] = systems.kind[channel] != HEALTHY and has_begun
