"""Four sensors, each with its mounting, delay, rate, noise, dropouts and faults."""

import math

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.compiled.randomness import normal, uniform
from auv_envs.vehicle.columns import MEASURED, SENSOR_OF, SENSORS, YAW
from auv_envs.vehicle.description import DT, MAX_DELAY, RATE
from auv_envs.vehicle.dynamics import horizontal_to_body, pose_rate, trigonometry, wrap
from auv_envs.vehicle.faults import DRIFT, FROZEN, SCALE, growth

HISTORY = round(MAX_DELAY * RATE) + 2  # rows of past readings, between which a delay interpolates
SENSOR_INDEX = np.array([SENSORS.index(SENSOR_OF[channel]) for channel in MEASURED])
_CHANNELS = len(MEASURED)
_VELOCITY = SENSORS.index("velocity")


@inlined
def _turned(x: float, y: float, z: float, turn: np.ndarray) -> Vector:
    """A vector in the axes of a sensor that is turned by small angles: vector − turn × vector."""
    return (
        x - turn[1] * z + turn[2] * y,
        y - turn[2] * x + turn[0] * z,
        z - turn[0] * y + turn[1] * x,
    )


@inlined
def ideal_readings(c: Record, eta: Vector, nu: Vector, north: float, east: float) -> Vector:
    """The ten measured channels as the mounted sensors read them, without noise or delay.

    `north` and `east` are the current if the velocity is read over the ground, and otherwise 0.
    """
    _, _, depth, phi, theta, psi = eta
    u, v, w, p, q, r = nu
    trig = trigonometry(phi, theta, psi)
    turn = c.attitude_misalignment
    tilt = pose_rate(trig, (0.0, 0.0, 0.0, turn[0], turn[1], turn[2]))
    carried = horizontal_to_body(trig, north, east)
    velocity = _turned(
        u + carried[0],
        v + carried[1] + c.velocity_x * r,
        w + carried[2] - c.velocity_x * q,
        c.velocity_misalignment,
    )
    rates = _turned(p, q, r, c.rates_misalignment)
    sin_theta = trig[2]
    return (
        depth - c.depth_x * sin_theta,
        phi + tilt[3],
        theta + tilt[4],
        psi + tilt[5],
        velocity[0],
        velocity[1],
        velocity[2],
        rates[0] + c.rates_bias[0],
        rates[1] + c.rates_bias[1],
        rates[2] + c.rates_bias[2],
    )


@inlined
def is_due(step: int, hz: float) -> bool:
    """Whether something that happens `hz` times a second happens at this step."""
    return math.floor(step * hz / RATE) != math.floor((step - 1) * hz / RATE)


@inlined
def _is_out_next(was_out: bool, share: float, seconds: float, stream: np.ndarray) -> bool:
    """Step a two-state Markov chain that is out for `share` of the time, `seconds` at a time."""
    failure = DT / seconds * share / (1 - share)
    # A sensor cannot fail more than once a step, so at the extreme its dropouts last longer.
    recovery = DT / seconds / max(1.0, failure)
    draw = uniform(stream, 0.0, 1.0)
    return draw >= recovery if was_out else draw < failure


@inlined
def update_dropouts(sim: Record) -> None:
    """Set `sim.dropped`, from the sea's dropouts and the velocity sensor's blindness."""
    sea, hull = sim.sea, sim.hull
    if sea.dropout > 0:
        for sensor in range(len(SENSORS)):
            sim.silent[sensor] = _is_out_next(
                sim.silent[sensor], sea.dropout, sea.dropout_seconds, sim.noise_stream
            )
    for sensor in range(len(SENSORS)):
        sim.dropped[sensor] = sim.silent[sensor]
    if hull.blind_share > 0:
        sim.blind = _is_out_next(sim.blind, hull.blind_share, hull.blind_seconds, sim.extra_stream)
        sim.dropped[_VELOCITY] |= sim.blind


@inlined
def measure(sim: Record) -> None:
    """Fill `sim.row` from the true state. A sensor without a new reading keeps its last one."""
    hull = sim.hull
    if hull.has_ideal_sensors and not sim.reads_over_ground and not sim.systems.is_faulty:
        # The common case, which the environments' speed rests on.
        for i in range(_CHANNELS):
            value = sim.state[2 + i] + sim.sea.noise * hull.noise[i] * normal(sim.noise_stream)
            if not sim.dropped[SENSOR_INDEX[i]]:
                sim.row[i] = value
    else:
        _measure_with_flaws(sim)
    sim.row[YAW] = wrap(sim.row[YAW])


@inlined
def _measure_with_flaws(sim: Record) -> None:
    hull, s = sim.hull, sim.state
    north = east = 0.0
    if sim.reads_over_ground:
        north = sim.current[0] + sim.gust[0]
        east = sim.current[1] + sim.gust[1]
    eta = s[0], s[1], s[2], s[3], s[4], s[5]
    nu = s[6], s[7], s[8], s[9], s[10], s[11]
    readings = ideal_readings(hull, eta, nu, north, east)
    for i in range(_CHANNELS):
        sim.history[sim.steps % HISTORY, i] = readings[i]
        sensor = SENSOR_INDEX[i]
        # Drawn at every step, so that a seed's noise does not depend on the sensors' rates.
        noise = sim.sea.noise * hull.noise[i] * normal(sim.noise_stream)
        if is_due(sim.steps, hull.hz[sensor]) and not sim.dropped[sensor]:
            sim.row[i] = _with_fault(sim, i, _delayed(sim, i, hull.delay[sensor]) + noise)


@inlined
def _delayed(sim: Record, channel: int, delay: float) -> float:
    """A channel's ideal reading of `delay` seconds ago."""
    steps_back = min(delay * RATE, sim.steps)
    whole = int(steps_back)
    newer = sim.history[(sim.steps - whole) % HISTORY, channel]
    if whole == steps_back:
        return float(newer)
    change = sim.history[(sim.steps - whole - 1) % HISTORY, channel] - newer
    if channel == YAW:
        change = wrap(change)
    return float(newer + (steps_back - whole) * change)


@inlined
def _with_fault(sim: Record, channel: int, value: float) -> float:
    systems = sim.systems
    kind, size = systems.kind[channel], systems.amount[channel]
    time = sim.steps * DT
    elapsed = time - systems.onset[channel]
    if kind == FROZEN and elapsed > 0 and sim.steps > 0:
        return float(sim.row[channel])
    if kind == DRIFT:
        return float(value + size * growth(systems, channel, time) * max(elapsed, 0.0))
    if kind == SCALE:
        return float(value * (1 + (size - 1) * growth(systems, channel, time)))
    return value
