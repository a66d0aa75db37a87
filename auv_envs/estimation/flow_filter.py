"""Sideslip and heave speed with less noise than their sensor has.

The hull's lift is regressed on them, and noise in a regressor hides the error of its coefficient.
Gusts move the sideslip in ways that no model predicts, so it is only smoothed. The heave speed
follows its own equation, with a slowly learned force for what that equation lacks:

    dv̂/dt = (v - v̂) / τ_v
    m₃₃ dŵ/dt = Z(ŵ) + sinking,    d(sinking)/dt = -∂Z/∂w × (w - ŵ) / τ_w
"""

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.vehicle.columns import U, V, W

_SIDESLIP_SECONDS = 0.25  # τ_v
_BUOYANCY_SECONDS = 5.0  # τ_w
_FIRST_BUOYANCY_SECONDS = 0.4  # τ_w at the start of a log, from which it grows
_TRIM_SECONDS = 8.0

FLOW = np.dtype(
    [
        ("v", "f8"),
        ("w", "f8"),
        ("sinking", "f8"),  # N, mostly net weight
        ("trim", "f8"),  # m/s, the steady part of w
        ("seconds", "f8"),
    ],
    align=True,
)


@inlined
def restart_flow(flow: Record, row: np.ndarray) -> None:
    """Start again from a row's own readings."""
    flow.v = row[V]
    flow.w = row[W]


@inlined
def follow_flow(flow: Record, c: Record, row: np.ndarray, heave_force: float, dt: float) -> None:
    """Take in a row, and the heave force predicted from its readings."""
    u, w = row[U], row[W]
    flow.seconds += dt
    flow.v += min(dt / _SIDESLIP_SECONDS, 0.5) * (row[V] - flow.v)

    linear = c.Zw + c.Zuw * u
    force = heave_force + c.Zww * (flow.w * abs(flow.w) - w * abs(w)) + linear * (flow.w - w)
    damping = -2 * c.Zww * abs(flow.w) + abs(linear)
    mass = 1 / c.inverse_mass[2, 2]
    flow.w += dt * (force + flow.sinking) / (mass + damping * dt / 2)

    memory = min(_BUOYANCY_SECONDS, _FIRST_BUOYANCY_SECONDS + flow.seconds / 2)
    flow.sinking += (w - flow.w) * damping * dt / memory
    flow.trim += (w - flow.trim) * dt / min(_TRIM_SECONDS, flow.seconds)
