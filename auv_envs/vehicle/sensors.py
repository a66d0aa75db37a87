"""Four noisy sensors, each of which can drop out."""

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import normal, uniform
from auv_envs.vehicle.columns import DELTA, YAW
from auv_envs.vehicle.description import DT
from auv_envs.vehicle.dynamics import wrap

SENSORS = ("depth", "attitude", "velocity", "rates")
_SENSOR_OF = np.array([0, 1, 1, 1, 2, 2, 2, 3, 3, 3])
# Standard deviations in m, rad, m/s and rad/s.
NOISE = np.array([0.02, *np.radians([0.1, 0.1, 0.5]), 0.01, 0.01, 0.01, *np.radians([0.1] * 3)])


@inlined
def update_dropouts(sim: Record, sea: Record) -> None:
    """Step a two-state Markov chain per sensor, which is out for the share `sea.dropout`."""
    if sea.dropout == 0:
        return
    failure = DT / sea.dropout_seconds * sea.dropout / (1 - sea.dropout)
    # A sensor cannot fail more than once a step, so at the extreme its dropouts last longer.
    recovery = DT / sea.dropout_seconds / max(1.0, failure)
    for sensor in range(len(SENSORS)):
        draw = uniform(sim.noise_stream, 0.0, 1.0)
        sim.dropped[sensor] = draw >= recovery if sim.dropped[sensor] else draw < failure


@inlined
def measure(sim: Record, sea: Record) -> None:
    """Fill `sim.row` from the true state. A sensor that is out keeps its last value."""
    for i in range(DELTA):
        value = sim.state[2 + i] + sea.noise * NOISE[i] * normal(sim.noise_stream)
        if not sim.dropped[_SENSOR_OF[i]]:
            sim.row[i] = value
    sim.row[YAW] = wrap(sim.row[YAW])
