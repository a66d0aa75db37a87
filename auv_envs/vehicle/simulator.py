"""One vehicle at sea: `launch` starts a dive and `advance` moves it on by one step.

The environments and the data sets all run these two functions on a `SIMULATION` record.
"""

import math

import numpy as np
from numba import literal_unroll

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.compiled.randomness import bits, normal, uniform
from auv_envs.vehicle.autopilot import ERRORS
from auv_envs.vehicle.columns import COLUMNS, DELTA
from auv_envs.vehicle.description import BLADES, COEFFICIENTS, DT, RATE
from auv_envs.vehicle.dynamics import clip, horizontal_to_body, runge_kutta, trigonometry, wrap
from auv_envs.vehicle.faults import DETACHMENT, TAIL, growth
from auv_envs.vehicle.sea import CONDITIONS
from auv_envs.vehicle.sensors import SENSORS, measure, update_dropouts

START_DEPTH = 10.0  # m
LEG_STEPS = round(20 * RATE)  # between set-points
DEPTH_STEP, LEAST_DEPTH = 5.0, 2.0  # m
HEADING_STEP = math.pi / 2
UNCERTAIN = (
    *("Xuu", "Yvv", "Zww", "Kpp", "Mqq", "Nrr"),
    *("Yuv", "Zuw", "Yur", "Zuq", "Muw", "Nuv", "Muq", "Nur"),
    *("blade_lift", "Kprop"),
)

SIMULATION = np.dtype(
    [
        # Two streams, so that a seed gives the same mission and faults whatever the noise.
        ("scenario_stream", "u8", (1,)),
        ("noise_stream", "u8", (1,)),
        ("steps", "i8"),
        ("state", "f8", 12),  # eta, then nu
        ("hull", COEFFICIENTS),  # the true ones
        ("sea", CONDITIONS),
        ("tail", TAIL),
        ("current", "f8", 2),  # north, east
        ("gust", "f8", 2),
        ("setpoint", "f8", 2),  # depth, heading
        ("row", "f8", len(COLUMNS)),  # what a log holds: measurements, then servo angles
        ("dropped", "i8", len(SENSORS)),
        ("errors", "f8", len(ERRORS)),
    ],
    align=True,
)


@inlined
def _next_setpoint(sim: Record) -> None:
    depth = sim.setpoint[0] + uniform(sim.scenario_stream, -DEPTH_STEP, DEPTH_STEP)
    turn = uniform(sim.scenario_stream, -HEADING_STEP, HEADING_STEP)
    sim.setpoint[0] = LEAST_DEPTH + abs(depth - LEAST_DEPTH)
    sim.setpoint[1] = wrap(sim.setpoint[1] + turn)


@inlined
def _clear(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = 0


@inlined
def launch(sim: Record, c: Record, sea: Record, heading: float) -> None:
    """Start a dive at cruise, in conditions drawn from `sim.scenario_stream`."""
    stream = sim.scenario_stream
    sim.noise_stream[0] = bits(stream)
    sim.hull, sim.sea = c, sea
    hull = sim.hull
    for name in literal_unroll(UNCERTAIN):
        hull[name] *= 1 + uniform(stream, -sea.mismatch, sea.mismatch)
    hull.buoyancy *= sea.buoyancy

    speed, bearing = uniform(stream, 0.0, sea.current), uniform(stream, -math.pi, math.pi)
    sim.current[0], sim.current[1] = speed * math.cos(bearing), speed * math.sin(bearing)
    for axis in range(2):
        sim.gust[axis] = sea.gust * normal(sim.noise_stream)

    sim.steps = 0
    for values in (sim.state[:], sim.row[:], sim.errors[:]):
        _clear(values)
    _clear(sim.dropped)
    sim.state[2], sim.state[5] = START_DEPTH, heading
    sim.state[3] = math.asin(clip(hull.Kprop / (hull.zg * hull.weight), 1.0))
    sim.state[6] = math.sqrt(hull.Xprop / -hull.Xuu)
    sim.setpoint[0], sim.setpoint[1] = START_DEPTH, heading
    _next_setpoint(sim)
    measure(sim, sea)


@inlined
def _effective(sim: Record, blade: int) -> float:
    grown, servo = growth(sim.tail, blade, sim.steps * DT), sim.row[DELTA + blade]
    return servo + grown * (sim.tail.beta[blade] - sim.tail.loss[blade] * servo)


@inlined
def effective_angles(sim: Record) -> Vector:
    return _effective(sim, 0), _effective(sim, 1), _effective(sim, 2), _effective(sim, 3)


@inlined
def _detached(sim: Record, blade: int) -> float:
    return (sim.tail.kind[blade] == DETACHMENT) * growth(sim.tail, blade, sim.steps * DT)


@inlined
def _drift(sim: Record, sea: Record) -> None:
    """Carry the vehicle with the water. Only a gust's change is felt, as a change of flow."""
    state, decay = sim.state, DT / sea.gust_seconds
    state[0] += (sim.current[0] + sim.gust[0]) * DT
    state[1] += (sim.current[1] + sim.gust[1]) * DT
    kick = sea.gust * math.sqrt(decay * (2 - decay))
    north = kick * normal(sim.noise_stream) - decay * sim.gust[0]
    east = kick * normal(sim.noise_stream) - decay * sim.gust[1]
    sim.gust[0] += north
    sim.gust[1] += east
    change = horizontal_to_body(trigonometry(state[3], state[4], state[5]), north, east)
    for axis in range(3):
        state[6 + axis] -= change[axis]


@inlined
def advance(sim: Record, c: Record, command: Vector) -> None:
    """Move the servos towards `command`, the vehicle on by `DT`, and read the sensors."""
    start, sea = effective_angles(sim), sim.sea
    detached = _detached(sim, 0), _detached(sim, 1), _detached(sim, 2), _detached(sim, 3)
    for blade in range(BLADES):
        wanted = clip(command[blade], c.limit) - sim.row[DELTA + blade]
        sim.row[DELTA + blade] += clip(wanted, c.rate_limit * DT)
    sim.steps += 1

    s = sim.state
    eta, nu = (s[0], s[1], s[2], s[3], s[4], s[5]), (s[6], s[7], s[8], s[9], s[10], s[11])
    next_eta, next_nu = runge_kutta(sim.hull, eta, nu, start, effective_angles(sim), detached, DT)
    for i in range(6):
        s[i], s[6 + i] = next_eta[i], next_nu[i]
    s[5] = wrap(s[5])
    _drift(sim, sea)

    if sim.steps % LEG_STEPS == 0:
        _next_setpoint(sim)
    update_dropouts(sim, sea)
    measure(sim, sea)
