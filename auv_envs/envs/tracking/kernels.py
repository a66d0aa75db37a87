"""The rules of `XRudder-v0` for one episode."""

import math
from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.compiled.randomness import uniform
from auv_envs.envs.options import Numbers
from auv_envs.envs.random_faults import set_faults
from auv_envs.envs.readings import FIRST_READING, SCALING, squash
from auv_envs.envs.setpoints import LEGS, SETPOINTS, follow_legs
from auv_envs.envs.stepping import episode_dtype
from auv_envs.envs.task import SHARED_SETTINGS
from auv_envs.errors import InputError
from auv_envs.estimation.observer import OBSERVER, observe, reset_observer
from auv_envs.vehicle.autopilot import ERRORS, track_errors
from auv_envs.vehicle.columns import COLUMNS, DELTA, RESIDUALS, SENSORS
from auv_envs.vehicle.description import BLADES, COEFFICIENTS, DT
from auv_envs.vehicle.dynamics import wrap
from auv_envs.vehicle.faults import HEALTHY, growth
from auv_envs.vehicle.simulator import advance, effective_angles, launch

_FIRST_RESIDUAL = FIRST_READING + len(COLUMNS)
_FIRST_FLAG = _FIRST_RESIDUAL + len(RESIDUALS)
_DEPTH, _ROLL, _PITCH, _HEADING = range(2, 6)  # in the true state


@dataclass(frozen=True)
class TrackingCosts(Numbers):
    """The weights of the tracking reward.

    A step earns the weighted mean of `scale / (scale + |error|)` for heading and for depth, times
    `1 - effort × (mean square deflection, as a share of the limit)`.

    Args:
        heading: The weight of heading.
        depth: The weight of depth.
        effort: The share of the reward that full deflection of every blade costs.
        heading_scale: The heading error that halves its part of the reward, in radians.
        depth_scale: The depth error that halves its part, in metres.
    """

    heading: float = 1.0
    depth: float = 1.0
    effort: float = 0.05
    heading_scale: float = math.radians(30)
    depth_scale: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 in (self.heading + self.depth, self.heading_scale, self.depth_scale):
            raise InputError("both scales, and the weight of heading or depth, must be above 0")
        if self.effort > 1:
            raise InputError(f"effort is a share of the reward, at most 1, not {self.effort}")


TRACKING_SETTINGS = [
    *SHARED_SETTINGS,
    ("costs", TrackingCosts.dtype()),
    ("setpoints", SETPOINTS),
    ("vehicle", COEFFICIENTS),
    ("scaling", SCALING),
    ("max_depth_error", "f8"),
    ("max_tilt", "f8"),
]
INFO_FIELDS = [
    ("depth_error", "f8"),
    ("heading_error", "f8"),
    ("setpoint", "f8", 2),
    ("state", "f8", 12),
    ("effective", "f8", BLADES),
    ("alpha", "f8", BLADES),
    ("beta", "f8", BLADES),
    ("fault", "f8", BLADES),
]
SETTINGS = np.dtype(TRACKING_SETTINGS, align=True)
EPISODE = episode_dtype([("observer", OBSERVER), ("legs", LEGS)])
INFO = np.dtype(INFO_FIELDS)


@inlined
def restart(episode: Record, settings: Record, observation: np.ndarray, info: Record) -> None:
    sim = episode.sim
    set_faults(sim, settings, settings.vehicle, settings.vehicle.limit)
    heading = plan_mission(episode, settings)
    launch(sim, settings.vehicle, settings.sea, heading)
    reset_observer(episode.observer)
    _observe(episode, settings, observation)
    fill_info(sim, info)


@inlined
def step(
    episode: Record, settings: Record, action: np.ndarray, observation: np.ndarray, info: Record
) -> tuple[float, bool]:
    sim = episode.sim
    advance(sim, settings.vehicle, command_of(action, settings.vehicle))
    _observe(episode, settings, observation)
    fill_info(sim, info)
    return outcome(sim, settings, info)


@inlined
def plan_mission(episode: Record, settings: Record) -> float:
    """Give an episode its set-points, and return the heading that it starts on."""
    episode.sim.mission = settings.setpoints.mission
    episode.legs = settings.setpoints.legs
    heading = uniform(episode.sim.scenario_stream, -math.pi, math.pi)
    return 0.0 if episode.legs.count > 0 else heading


@inlined
def command_of(action: np.ndarray, c: Record) -> Vector:
    return c.limit * action[0], c.limit * action[1], c.limit * action[2], c.limit * action[3]


@inlined
def outcome(sim: Record, settings: Record, info: Record) -> tuple[float, bool]:
    """The reward, and whether the vehicle has left the envelope."""
    is_submerged = sim.state[_DEPTH] > 0
    is_near = abs(info.depth_error) < settings.max_depth_error
    is_upright = max(abs(sim.state[_ROLL]), abs(sim.state[_PITCH])) < settings.max_tilt
    if is_submerged and is_near and is_upright:
        return _reward(sim, settings, info), False
    return 0.0, True


@inlined
def _reward(sim: Record, settings: Record, info: Record) -> float:
    costs = settings.costs
    on_heading = costs.heading_scale / (costs.heading_scale + abs(info.heading_error))
    on_depth = costs.depth_scale / (costs.depth_scale + abs(info.depth_error))
    on_track = (costs.heading * on_heading + costs.depth * on_depth) / (costs.heading + costs.depth)
    squares = 0.0
    for blade in range(BLADES):
        squares += sim.row[DELTA + blade] ** 2
    return on_track * (1 - costs.effort * squares / (BLADES * settings.vehicle.limit**2))


@inlined
def _observe(episode: Record, settings: Record, observation: np.ndarray) -> None:
    sim = episode.sim
    follow_legs(sim, episode.legs)
    track_errors(sim, settings.vehicle)
    observe(episode.observer, settings.vehicle, sim.row, DT)
    for i in range(len(ERRORS)):
        observation[i] = sim.errors[i]
    for i in range(len(COLUMNS)):
        observation[FIRST_READING + i] = sim.row[i] - settings.scaling.centres[FIRST_READING + i]
    for i in range(len(RESIDUALS)):
        observation[_FIRST_RESIDUAL + i] = episode.observer.residual[i]
    for i in range(_FIRST_FLAG):
        observation[i] = squash(observation[i], settings.scaling.scales[i])
    for i in range(len(SENSORS)):
        observation[_FIRST_FLAG + i] = sim.dropped[i]


@inlined
def fill_info(sim: Record, info: Record) -> None:
    """The truth, which a policy does not see."""
    info.depth_error = sim.setpoint[0] - sim.state[_DEPTH]
    info.heading_error = wrap(sim.setpoint[1] - sim.state[_HEADING])
    info.setpoint[0] = sim.setpoint[0]
    info.setpoint[1] = sim.setpoint[1]
    for i in range(len(sim.state)):
        info.state[i] = sim.state[i]
    effective = effective_angles(sim)
    for blade in range(BLADES):
        grown = growth(sim.tail, blade, sim.steps * DT)
        info.effective[blade] = effective[blade]
        info.alpha[blade] = 1 - grown * sim.tail.loss[blade]
        info.beta[blade] = grown * sim.tail.beta[blade]
        info.fault[blade] = sim.tail.kind[blade] if grown > 0 else HEALTHY
