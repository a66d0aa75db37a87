"""Starting a transit in the steady state that an old fault has left it in.

In straight, level flight the blades give no net force. With blade i at the effective angle

    angle_i = gain_i (alpha_i delta_i + beta_i) + trim_i,    delta = allocation (rudder, stern),

Σ sin(mounting_i) angle_i = 0 and Σ cos(mounting_i) angle_i = 0 fix the rudder and the stern plane.
The blades' drag then sets the speed, and their roll moment the heel. The autopilot's integrals
hold all that, so nothing moves when the episode begins.
"""

import math

from auv_envs.compiled.jit import Record, inlined
from auv_envs.vehicle.columns import DELTA, DEPTH, PITCH, YAW, Q, R
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.dynamics import clip, propeller_forces, steady_speed
from auv_envs.vehicle.faults import DRIFT, PROPELLER, growth
from auv_envs.vehicle.sensors import ideal_readings, measure
from auv_envs.vehicle.simulator import effective_angles

_RIDGE = 1e-6  # keeps the solution finite when two opposite blades are both out


@inlined
def start_in_trim(sim: Record) -> None:
    """Call it after `launch`."""
    hull = sim.hull
    rudder, stern = _balancing_commands(sim)
    for blade in range(BLADES):
        command = hull.allocation[blade, 0] * rudder + hull.allocation[blade, 1] * stern
        sim.command[blade] = sim.row[DELTA + blade] = clip(command, hull.limit)
    _settle_speed_and_heel(sim)
    if sim.systems.kind[DEPTH] == DRIFT:  # the vehicle climbs as fast as its reading sinks
        sim.state[4] = math.asin(clip(sim.systems.amount[DEPTH] / sim.state[6], 0.5))
    _load_integrals(sim, rudder, stern)
    measure(sim)


@inlined
def _balancing_commands(sim: Record) -> tuple[float, float]:
    """Solve [[a, b], [c, d]] (rudder, stern) = -(sideways, downwards) by least squares."""
    hull = sim.hull
    a = b = c = d = sideways = downwards = 0.0
    for blade in range(BLADES):
        grown = growth(sim.tail, blade, 0.0)
        slope = hull.gain[blade] * (1 - grown * sim.tail.loss[blade])
        at_rest = hull.gain[blade] * grown * sim.tail.beta[blade] + hull.trim[blade]
        sine, cosine = hull.sin_mounting[blade], hull.cos_mounting[blade]
        a += sine * slope * hull.allocation[blade, 0]
        b += sine * slope * hull.allocation[blade, 1]
        c += cosine * slope * hull.allocation[blade, 0]
        d += cosine * slope * hull.allocation[blade, 1]
        sideways += sine * at_rest
        downwards += cosine * at_rest
    determinant = a * d - b * c
    inverse = determinant / (determinant * determinant + _RIDGE)
    rudder = (b * downwards - d * sideways) * inverse
    stern = (c * sideways - a * downwards) * inverse
    return clip(rudder, hull.command_limit), clip(stern, hull.command_limit)


@inlined
def _settle_speed_and_heel(sim: Record) -> None:
    hull = sim.hull
    effective = effective_angles(sim)
    total = squares = 0.0
    for blade in range(BLADES):
        angle = hull.gain[blade] * effective[blade] + hull.trim[blade]
        total += angle
        squares += angle * angle
    thrust_left = 1 - sim.systems.amount[PROPELLER] * growth(sim.systems, PROPELLER, 0.0)
    hull.Xprop *= thrust_left
    hull.Xun *= thrust_left

    hull_drag = hull.Xuu
    hull.Xuu -= hull.blade_drag * squares  # for this one solution, the blades count as hull
    speed = steady_speed(hull, sim.throttle)
    hull.Xuu = hull_drag

    _, torque = propeller_forces(hull, speed, sim.throttle)
    torque += hull.radius * hull.blade_lift * speed * speed * total + hull.yg * hull.weight
    sim.state[3] = math.asin(clip(torque / (hull.zg * hull.weight), 1.0))
    sim.state[6] = speed


@inlined
def _load_integrals(sim: Record, rudder: float, stern: float) -> None:
    """Invert `steer` for its integrals, with the set-points at what the sensors read."""
    hull, s = sim.hull, sim.state
    eta = s[0], s[1], s[2], s[3], s[4], s[5]
    read = ideal_readings(hull, eta, (s[6], 0.0, 0.0, 0.0, 0.0, 0.0), 0.0, 0.0)
    sim.setpoint[0] = read[DEPTH]
    sim.setpoint[1] = read[YAW]
    if hull.depth_ki > 0:
        wanted_pitch = read[PITCH] + (hull.pitch_kd * read[Q] - stern) / hull.pitch_kp
        sim.errors[2] = -wanted_pitch / hull.depth_ki
    if hull.heading_ki > 0:
        sim.errors[3] = (hull.heading_kd * read[R] - rudder) / hull.heading_ki
