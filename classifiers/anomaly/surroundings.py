"""Channels that depend on the track, the water and the current of a mission."""

import numpy as np

from auv_envs.data.readers.column_names import column_of, words_of
from auv_envs.data.schema import Schema

CURRENT = 0.4  # m/s by which a current may change a velocity over the ground
ENOUGH_LOGS = 5  # to show how missions differ

_STILL_SPREAD = CURRENT / 4  # m/s
_VELOCITY_WORDS = {"vx", "vy", "vel", "velocity", "sog"}
_DVL_AXIS_WORDS = {"u", "v", "x", "y", "surge", "sway", "speed", "fwd", "forward", "stbd"}
_OTHER_WORDS = set("water z vz w down up vertical heave angular ang roll pitch yaw".split())
_POSITION_WORDS = set("lat latitude lon longitude north northing east easting".split())
_HEADING_WORDS = {"heading", "course", "bearing"}
_RELATIVE_WORDS = {"rate", "error", "err"}
_WATER_WORDS = {"water", "sea", "seawater", "ctd"}
_TEMPERATURE_WORDS = {"temp", "temperature"}
_BATTERY_WORDS = {"battery", "batt", "volt", "volts", "voltage"}
_PROPERTY_WORDS = {"salinity", "conductivity", "turbidity", "chlorophyll", "oxygen"}


def is_over_ground(schema: Schema, name: str) -> bool:
    """Whether a channel is a horizontal velocity over the ground, or by its name may be one."""
    channel = schema.channel(name)
    if channel.over is not None:
        return channel.over == "ground" and channel.role in ("u", "v")
    words = set(words_of(name))
    is_velocity = bool(words & _VELOCITY_WORDS or ("dvl" in words and words & _DVL_AXIS_WORDS))
    return is_velocity and not words & _OTHER_WORDS


def needs_current_allowance(schema: Schema, name: str, level: np.void, logs: int) -> bool:
    """Whether a channel may be off by `CURRENT` in a healthy log.

    The allowance would hide a wrong scale. So a velocity that is known only by its name gets it
    just where the healthy logs cannot have shown a current: they are few, or it stays near zero.

    Args:
        schema: Describes the channel.
        name: The channel.
        level: The `SIGNAL` of its level.
        logs: How many healthy logs there are.
    """
    if not is_over_ground(schema, name):
        return False
    is_still = abs(level["centre"]) < CURRENT and level["scale"] < _STILL_SPREAD
    return schema.channel(name).over is not None or logs < ENOUGH_LOGS or is_still


def is_bound_to_mission(schema: Schema, name: str, usual: float, logs: int) -> bool:
    """Whether a relation with this channel would hold only on the track and in the sea of training.

    That is so of a horizontal position, a property of the water, a heading that is not known as an
    angle (it jumps at north), and in few logs of the battery and of a sideways velocity over the
    ground.

    Args:
        schema: Describes the channel.
        name: The channel.
        usual: Its median.
        logs: How many healthy logs there are.
    """
    words = set(words_of(column_of(name)))
    if words & (_POSITION_WORDS | _PROPERTY_WORDS):
        return True
    if words & _WATER_WORDS and words & _TEMPERATURE_WORDS:
        return True
    if words & _HEADING_WORDS and not words & _RELATIVE_WORDS:
        return name not in schema.angles
    is_sideways = abs(usual) < CURRENT and is_over_ground(schema, name)
    return (is_sideways or bool(words & _BATTERY_WORDS)) and logs < ENOUGH_LOGS
