"""Sideslip and heave speed with less noise than their sensor has.

The hull's lift is regressed on them, and noise in a regressor hides the error of its coefficient.
"""

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.vehicle.columns import U, V, W

_SIDESLIP_SECONDS, _BUOYANCY_SECONDS, _TRIM_SECONDS = 0.25, 5.0, 8.0

FLOW = np.dtype(
    [
        ("v", "f8"),  # smoothed only, as gusts move it in ways that no model predicts
        ("w", "f8"),  # from the heave equation
        ("sinking", "f8"),  # the force that this equation lacks, mostly net weight
        ("trim", "f8"),  # the steady part of w
        ("seconds", "f8"),
    ],
    align=True,
)


@inlined
def follow_flow(flow: Record, c: Record, row: np.ndarray, Z: float, dt: float, sound: bool) -> None:
    """Take in a row and the heave force predicted from it. Unless `sound`, start again there."""
    u, w = row[U], row[W]
    if not sound:
        flow.v, flow.w = row[V], w
        return
    flow.seconds += dt
    flow.v += min(dt / _SIDESLIP_SECONDS, 0.5) * (row[V] - flow.v)
    Z += c.Zww * (flow.w * abs(flow.w) - w * abs(w)) + c.Zuw * u * (flow.w - w) + flow.sinking
    damping = -2 * c.Zww * abs(flow.w) + abs(c.Zuw * u)
    flow.w += dt * Z / (1 / c.inverse_mass[2, 2] + damping * dt / 2)
    flow.sinking += (w - flow.w) * damping * dt / min(_BUOYANCY_SECONDS, 0.4 + flow.seconds / 2)
    flow.trim += (w - flow.trim) * dt / min(_TRIM_SECONDS, flow.seconds)
