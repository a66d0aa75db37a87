"""Time at rest or at the surface, when a vehicle under way's relations do not apply."""

from collections.abc import Sequence

import numpy as np

from auv_envs.data.readers.column_names import column_of, words_of
from auv_envs.data.schema import Schema
from auv_envs.diagnosis.sensor_limits import LEAST_DIVE_DEPTH, SURFACE_DEPTH, is_depth

CAUSES = ("at rest", "at the surface")
AT_REST, AT_SURFACE = range(len(CAUSES))
UNDER_WAY = -1

_REST_SHARE = 0.2  # of the propeller's usual speed
_LEAST_SHARE_UNDER_WAY = 0.1
_SETTLING_SECONDS = 10.0  # to get under way again
_PROPULSION_WORDS = {"prop", "propeller", "thruster", "motor"}
_SPEED_WORDS = {"speed", "cmd", "command", "throttle"}


def is_propeller(name: str, schema: Schema) -> bool:
    """Whether a channel is the propeller's speed or its command, by its role or by its name."""
    words = set(words_of(column_of(name)))
    is_speed = "rpm" in words or bool(words & _PROPULSION_WORDS and words & _SPEED_WORDS)
    return is_speed or schema.channel(name).role == "rpm"


def learn_idle_bounds(logs: Sequence[np.ndarray], schema: Schema) -> np.ndarray:
    """(causes, channels): the size under which each channel shows each cause, or 0 if it cannot.

    Depth and the propeller are known by their roles, or else by their names.
    """
    bounds = np.zeros((len(CAUSES), len(schema.channels)))
    for index, name in enumerate(schema.channels):
        if not (is_depth(name, schema) or is_propeller(name, schema)):
            continue
        values = np.concatenate([log[index] for log in logs])
        if np.isnan(values).all():
            continue
        low, high = np.nanquantile(values, [0.05, 0.95])
        usual = max(high, -low)
        if is_depth(name, schema):
            bounds[AT_SURFACE, index] = SURFACE_DEPTH if usual > LEAST_DIVE_DEPTH else 0
        elif min(high, -low) < _REST_SHARE * usual:  # one that reverses also steers or hovers
            bounds[AT_REST, index] = _REST_SHARE * usual
    for cause in bounds:
        is_idle = np.concatenate([_is_idle(log, cause) for log in logs])
        if is_idle.mean() > 1 - _LEAST_SHARE_UNDER_WAY:
            cause[:] = 0
    return bounds


def _is_idle(steps: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Whether the channels that can show a cause all do."""
    channels = np.flatnonzero(bounds)
    if len(channels) == 0:
        return np.zeros(steps.shape[1], bool)
    return np.all(np.abs(steps[channels]) < bounds[channels, None], axis=0)


class IdleFilter:
    """Makes a gap of each idle step of one log, and of the settling time after it.

    Args:
        bounds: From `learn_idle_bounds`.
        step_seconds: The length of a step.
    """

    def __init__(self, bounds: np.ndarray, step_seconds: float) -> None:
        self._bounds = bounds
        self._settling = round(_SETTLING_SECONDS / step_seconds)
        self._last_idle = np.full(len(CAUSES), -np.inf)  # counted from the next step

    def blank(self, steps: np.ndarray) -> np.ndarray:
        """Blank these (channels, steps) in place, and give each step's cause or `UNDER_WAY`."""
        positions = np.arange(steps.shape[1])
        causes = np.full(len(positions), UNDER_WAY)
        for cause, bounds in enumerate(self._bounds):
            idle = np.where(_is_idle(steps, bounds), positions, self._last_idle[cause])
            causes[positions - np.maximum.accumulate(idle) <= self._settling] = cause
            self._last_idle[cause] = idle.max(initial=self._last_idle[cause]) - len(positions)
        steps[:, causes != UNDER_WAY] = np.nan
        return causes
