"""One vehicle at sea: `launch` starts a dive and `advance` moves it on by one step.

The environments and the data sets all run these two functions on a `SIMULATION` record.
"""

import math

import numpy as np
from numba import literal_unroll

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.compiled.randomness import bits, normal, uniform
from auv_envs.vehicle.autopilot import ERRORS
from auv_envs.vehicle.columns import COLUMNS, DELTA, MEASURED, SENSORS
from auv_envs.vehicle.description import BLADES, COEFFICIENTS, DT, RATE
from auv_envs.vehicle.dynamics import (
    horizontal_to_body,
    lag_share,
    runge_kutta,
    servo_step,
    steady_heel,
    steady_speed,
    trigonometry,
    wrap,
)
from auv_envs.vehicle.faults import BUOYANCY, DETACHMENT, PROPELLER, SYSTEMS, TAIL, growth
from auv_envs.vehicle.sea import CONDITIONS
from auv_envs.vehicle.sensors import HISTORY, measure, update_dropouts

START_DEPTH = 10.0  # m
LEAST_DEPTH = 2.0  # m, of a set-point

# The standard mission.
LEG_STEPS = round(20 * RATE)
DEPTH_STEP = 5.0  # m
HEADING_STEP = math.pi / 2

# The coefficients that `Sea.mismatch` changes. Later keys draw from the extra stream.
UNCERTAIN = (
    *("Xuu", "Yvv", "Zww", "Kpp", "Mqq", "Nrr"),
    *("Yuv", "Zuw", "Yur", "Zuq", "Muw", "Nuv", "Muq", "Nur"),
    *("blade_lift", "Kprop"),
)
_UNCERTAIN_LINEAR = ("Xu", "Yv", "Zw", "Kp", "Mq", "Nr")
_EXTRA_STREAM_KEY = np.uint64(0xD1B54A32D192ED03)  # any constant with well-mixed bits

# How set-points are drawn. A record of zeros stands for the standard mission, at cruise.
MISSION = np.dtype(
    [
        ("leg_steps", "i8"),  # between set-points
        ("depth_step", "f8"),  # m, the largest change either way
        ("heading_step", "f8"),
        ("min_throttle", "f8"),
        ("max_throttle", "f8"),
    ],
    align=True,
)
SIMULATION = np.dtype(
    [
        # A seed gives the same mission and blade faults whatever the noise, and the same noise
        # whatever is drawn from the extra stream: throttles, blindness and system faults.
        ("scenario_stream", "u8", (1,)),
        ("noise_stream", "u8", (1,)),
        ("extra_stream", "u8", (1,)),
        ("steps", "i8"),
        ("state", "f8", 12),  # eta, then nu
        ("sea", CONDITIONS),
        ("current", "f8", 2),  # north, east
        ("gust", "f8", 2),
        ("setpoint", "f8", 2),  # depth, heading
        ("command", "f8", BLADES),  # the last one
        ("throttle_command", "f8"),
        ("throttle", "f8"),
        ("servo_share", "f8"),  # of the way to the command, per step
        ("motor_share", "f8"),
        ("row", "f8", len(COLUMNS)),  # what a log holds: measurements, then servo angles
        ("dropped", "i8", len(SENSORS)),  # silent or blind
        ("silent", "i8", len(SENSORS)),
        ("blind", "i8"),
        ("errors", "f8", len(ERRORS)),
        # The caller sets these four before `launch`.
        ("reads_over_ground", "i8"),
        ("mission", MISSION),
        ("tail", TAIL),
        ("systems", SYSTEMS),
        ("hull", COEFFICIENTS),  # the true ones, with what the system faults have done to them
        ("sound_Xprop", "f8"),
        ("sound_Xun", "f8"),
        ("sound_buoyancy", "f8"),
        ("history", "f8", (HISTORY, len(MEASURED))),  # a ring of past readings
    ],
    align=True,
)


@inlined
def _use_standard_mission(mission: Record) -> None:
    mission.leg_steps = LEG_STEPS
    mission.depth_step = DEPTH_STEP
    mission.heading_step = HEADING_STEP
    mission.min_throttle = mission.max_throttle = 1.0


@inlined
def _next_setpoint(sim: Record) -> None:
    mission = sim.mission
    depth = sim.setpoint[0] + uniform(sim.scenario_stream, -mission.depth_step, mission.depth_step)
    turn = uniform(sim.scenario_stream, -mission.heading_step, mission.heading_step)
    sim.setpoint[0] = LEAST_DEPTH + abs(depth - LEAST_DEPTH)
    sim.setpoint[1] = wrap(sim.setpoint[1] + turn)
    sim.throttle_command = uniform(sim.extra_stream, mission.min_throttle, mission.max_throttle)


@inlined
def _clear(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = 0


@inlined
def _draw_hull(sim: Record, c: Record, sea: Record) -> None:
    sim.hull = c
    hull = sim.hull
    for name in literal_unroll(UNCERTAIN):
        hull[name] *= 1 + uniform(sim.scenario_stream, -sea.mismatch, sea.mismatch)
    _vary_linear_drag(hull, sea.mismatch, sim.extra_stream)
    hull.buoyancy *= sea.buoyancy
    sim.sound_Xprop = hull.Xprop
    sim.sound_Xun = hull.Xun
    sim.sound_buoyancy = hull.buoyancy
    sim.servo_share = lag_share(hull.servo_lag, DT)
    sim.motor_share = lag_share(hull.motor_lag, DT)


@inlined
def _vary_linear_drag(hull: Record, mismatch: float, stream: np.ndarray) -> None:
    for name in literal_unroll(_UNCERTAIN_LINEAR):
        hull[name] *= 1 + uniform(stream, -mismatch, mismatch)


@inlined
def _draw_water(sim: Record, sea: Record) -> None:
    sim.sea = sea
    speed = uniform(sim.scenario_stream, 0.0, sea.current)
    bearing = uniform(sim.scenario_stream, -math.pi, math.pi)
    sim.current[0] = speed * math.cos(bearing)
    sim.current[1] = speed * math.sin(bearing)
    for axis in range(2):
        sim.gust[axis] = sea.gust * normal(sim.noise_stream)


@inlined
def launch(sim: Record, c: Record, sea: Record, heading: float) -> None:
    """Start a dive in steady flight, in conditions drawn from `sim.scenario_stream`."""
    sim.noise_stream[0] = bits(sim.scenario_stream)
    sim.extra_stream[0] = sim.noise_stream[0] ^ _EXTRA_STREAM_KEY
    _draw_hull(sim, c, sea)
    _draw_water(sim, sea)

    sim.steps = sim.blind = 0
    for values in (sim.state[:], sim.row[:], sim.errors[:], sim.command[:]):
        _clear(values)
    _clear(sim.dropped)
    _clear(sim.silent)

    if sim.mission.leg_steps == 0:
        _use_standard_mission(sim.mission)
    sim.setpoint[0] = START_DEPTH
    sim.setpoint[1] = heading
    _next_setpoint(sim)
    sim.throttle = sim.throttle_command
    sim.state[2] = START_DEPTH
    sim.state[3] = steady_heel(sim.hull, sim.throttle)
    sim.state[5] = heading
    sim.state[6] = steady_speed(sim.hull, sim.throttle)
    measure(sim)


@inlined
def _effective(sim: Record, blade: int) -> float:
    grown = growth(sim.tail, blade, sim.steps * DT)
    servo = sim.row[DELTA + blade]
    return servo + grown * (sim.tail.beta[blade] - sim.tail.loss[blade] * servo)


@inlined
def effective_angles(sim: Record) -> Vector:
    """The four servo angles after their faults."""
    return _effective(sim, 0), _effective(sim, 1), _effective(sim, 2), _effective(sim, 3)


@inlined
def _detached(sim: Record, blade: int) -> float:
    if sim.tail.kind[blade] != DETACHMENT:
        return 0.0
    return growth(sim.tail, blade, sim.steps * DT)


@inlined
def _apply_system_faults(sim: Record) -> None:
    systems, time = sim.systems, sim.steps * DT
    thrust_left = 1 - systems.amount[PROPELLER] * growth(systems, PROPELLER, time)
    sim.hull.Xprop = thrust_left * sim.sound_Xprop
    sim.hull.Xun = thrust_left * sim.sound_Xun
    buoyancy_lost = systems.amount[BUOYANCY] * growth(systems, BUOYANCY, time)
    sim.hull.buoyancy = sim.sound_buoyancy - buoyancy_lost


@inlined
def _drift(sim: Record) -> None:
    """Carry the vehicle with the water. Only a gust's change is felt, as a change of flow."""
    state = sim.state
    state[0] += (sim.current[0] + sim.gust[0]) * DT
    state[1] += (sim.current[1] + sim.gust[1]) * DT
    decay = DT / sim.sea.gust_seconds
    kick = sim.sea.gust * math.sqrt(decay * (2 - decay))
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
    start = effective_angles(sim)
    detached = _detached(sim, 0), _detached(sim, 1), _detached(sim, 2), _detached(sim, 3)
    if sim.systems.is_faulty:
        _apply_system_faults(sim)
    for blade in range(BLADES):
        sim.command[blade] = command[blade]
        servo = sim.row[DELTA + blade]
        sim.row[DELTA + blade] = servo_step(c, servo, command[blade], sim.servo_share, DT)
    sim.throttle += sim.motor_share * (sim.throttle_command - sim.throttle)
    sim.steps += 1

    s = sim.state
    eta = s[0], s[1], s[2], s[3], s[4], s[5]
    nu = s[6], s[7], s[8], s[9], s[10], s[11]
    end = effective_angles(sim)
    next_eta, next_nu = runge_kutta(sim.hull, eta, nu, start, end, detached, DT, sim.throttle)
    for i in range(6):
        s[i] = next_eta[i]
        s[6 + i] = next_nu[i]
    s[5] = wrap(s[5])
    _drift(sim)

    if sim.steps % sim.mission.leg_steps == 0:
        _next_setpoint(sim)
    update_dropouts(sim)
    measure(sim)
