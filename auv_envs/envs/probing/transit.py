"""What the probing tasks share: their probes, their costs and their info."""

import math
from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.envs.options import Numbers
from auv_envs.envs.task import SHARED_SETTINGS
from auv_envs.vehicle.autopilot import steer
from auv_envs.vehicle.columns import PITCH, Q, R
from auv_envs.vehicle.description import BLADES, DT, Vehicle
from auv_envs.vehicle.dynamics import wrap
from auv_envs.vehicle.simulator import MISSION

DECISION_SECONDS = 0.25
STEPS_PER_DECISION = round(DECISION_SECONDS / DT)
DEADLINE = 60.0  # s
PROBE = math.radians(5)

_PROBED = ("pattern", *(f"blade-{blade + 1}" for blade in range(BLADES)))
# The actions that follow the answers.
MOVES = ("wait", *(f"{what}{sign}" for what in _PROBED for sign in "+-"))


@dataclass(frozen=True)
class ProbingCosts(Numbers):
    """What a probing episode is charged for.

    Args:
        wrong: For a wrong answer.
        time: Per second.
        probe: Per degree-second of probing, added over the blades.
        heading: Per degree-second off heading.
        depth: Per metre-second off depth.
    """

    wrong: float = 20.0
    time: float = 0.05
    probe: float = 0.01
    heading: float = 0.01
    depth: float = 0.1


PROBING_SETTINGS = [
    *SHARED_SETTINGS,
    ("costs", ProbingCosts.dtype()),
    ("mission", MISSION),
    ("deadline_steps", "i8"),
    ("probes", "f8", (len(MOVES), BLADES)),  # what each move adds to the autopilot's commands
]
INFO_FIELDS = [
    ("answer", "f8"),
    ("right", "f8"),
    ("seconds", "f8"),  # that the step took
    ("effort", "f8"),  # degree-seconds of probing in the step
    ("depth_error", "f8"),
    ("heading_error", "f8"),
    ("state", "f8", 12),
]


def probes_of(vehicle: Vehicle) -> np.ndarray:
    """The blade angles of each of `MOVES`."""
    c = vehicle.record
    moments = np.stack([c.sin_mounting, c.cos_mounting, np.ones(BLADES)])
    pattern = np.linalg.svd(moments)[2][-1]  # the null vector, which gives no moment
    pattern /= pattern[np.abs(pattern).round(6).argmax()]
    probes = [np.zeros(BLADES)]
    for direction in (pattern, *np.eye(BLADES)):
        probes += [PROBE * direction, -PROBE * direction]
    return np.array(probes)


@inlined
def probing_command(sim: Record, c: Record, probe: np.ndarray) -> Vector:
    own = steer(c, sim.errors, sim.row[PITCH], sim.row[Q], sim.row[R])
    return own[0] + probe[0], own[1] + probe[1], own[2] + probe[2], own[3] + probe[3]


@inlined
def fill_info(sim: Record, answer: int, info: Record) -> None:
    """The truth, as after a step that took no time."""
    info.answer = answer
    info.right = info.seconds = info.effort = 0.0
    info.depth_error = sim.setpoint[0] - sim.state[2]
    info.heading_error = wrap(sim.setpoint[1] - sim.state[5])
    for i in range(len(sim.state)):
        info.state[i] = sim.state[i]


@inlined
def observed_time(sim: Record, settings: Record) -> float:
    """From 0 to 1 at the deadline, and finest at the start."""
    return math.sqrt(min(sim.steps / settings.deadline_steps, 1))


def decisions_taken(observations: np.ndarray) -> np.ndarray:
    """How far each episode has come, from `observed_time`, the last value of an observation."""
    return np.rint(observations[..., -1] ** 2 * DEADLINE / DECISION_SECONDS).astype(int)


@inlined
def charge_answer(costs: Record, is_right: bool, info: Record) -> float:
    """The reward of an answer. Whether it is right goes into `info`."""
    info.right = is_right
    return 0.0 if is_right else -costs.wrong


@inlined
def charge_move(costs: Record, probe: np.ndarray, info: Record) -> float:
    """The reward of a move. Its time and its effort go into `info`."""
    info.seconds = DECISION_SECONDS
    for blade in range(BLADES):
        info.effort += math.degrees(abs(probe[blade])) * DECISION_SECONDS
    off_depth = costs.depth * abs(info.depth_error)
    off_heading = costs.heading * math.degrees(abs(info.heading_error))
    return -(costs.time + off_depth + off_heading) * DECISION_SECONDS - costs.probe * info.effort
