"""A PID depth and heading autopilot with minimum-norm allocation to the blades."""

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.vehicle.columns import DEPTH, YAW
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.dynamics import clip, wrap

ERRORS = ("depth_error", "heading_error", "depth_integral", "heading_integral")


@inlined
def track_errors(sim: Record, c: Record) -> None:
    """Update `sim.errors`: set-point less measurement, and its integral near the set-point."""
    depth = sim.setpoint[0] - sim.row[DEPTH]
    heading = wrap(sim.setpoint[1] - sim.row[YAW])
    sim.errors[0] = depth
    sim.errors[1] = heading
    if abs(depth) < c.depth_band:
        sim.errors[2] += depth * DT
    if abs(heading) < c.heading_band:
        sim.errors[3] += heading * DT


@inlined
def steer(c: Record, errors: Record, pitch: float, q: float, r: float) -> Vector:
    """Four blade commands. Positive rudder turns to port; positive stern plane dives."""
    depth_error, depth_integral = errors[0], errors[2]
    heading_error, heading_integral = errors[1], errors[3]
    wanted_pitch = clip(-c.depth_kp * depth_error - c.depth_ki * depth_integral, c.pitch_limit)
    stern = clip(c.pitch_kd * q - c.pitch_kp * (wanted_pitch - pitch), c.command_limit)
    rudder = c.heading_kd * r - c.heading_kp * heading_error - c.heading_ki * heading_integral
    rudder = clip(rudder, c.command_limit)
    return (
        c.allocation[0, 0] * rudder + c.allocation[0, 1] * stern,
        c.allocation[1, 0] * rudder + c.allocation[1, 1] * stern,
        c.allocation[2, 0] * rudder + c.allocation[2, 1] * stern,
        c.allocation[3, 0] * rudder + c.allocation[3, 1] * stern,
    )
