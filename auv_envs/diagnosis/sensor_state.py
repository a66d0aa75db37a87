"""The records that the sensor checks work on. Times are in rows, the rest in the log's units."""

import math

import numpy as np

# What a value is found to be. From DEAD on it is a trouble, and the model gets a gap in its place.
SOUND, SHORT_GAP, DEAD, FROZEN, ZEROED, SATURATED, SPIKING, OFFSET, OUT_OF_RANGE = range(9)
TROUBLE_NAMES = {
    DEAD: "dead",
    FROZEN: "frozen",
    ZEROED: "zeroed",
    SATURATED: "saturated",
    SPIKING: "spiking",
    OFFSET: "offset",
    OUT_OF_RANGE: "out of range",
}

# What is usual for one channel. Infinity switches a check off.
LIMITS = np.dtype(
    [
        ("period", "f8"),  # the full turn of an angle, or 0
        ("gap", "f8"),  # the longest ordinary gap
        ("hold", "f8"),  # the most repeats of one value
        ("must_vary", "?"),
        ("least_activity", "f8"),  # with steps smaller than this, the channel may come to rest
        ("jump", "f8"),  # the largest ordinary step, or 0 to go by the log alone
        ("never_shifts", "?"),  # no vehicle can jump to a new level of it
        ("surface", "f8"),  # the depth above which a diving vehicle is afloat; 0 for other channels
        ("motion", "f8"),  # a distance from the first value that noise does not reach, or 0
        ("usual_step", "f8"),
        ("usual_spread", "f8"),
        ("usual_low", "f8"),
        ("usual_high", "f8"),
        ("low", "f8"),  # no value of a working sensor is lower
        ("high", "f8"),
        ("lasting", "f8"),  # the level of trouble at which the sensor has failed
        ("has_usual_trouble", "?"),  # such as a DVL's blind spells
    ],
    align=True,
)

# What one channel has done so far in a log.
CHANNEL = np.dtype(
    [
        ("first", "f8"),
        ("previous", "f8"),
        ("lowest", "f8"),
        ("highest", "f8"),
        ("gap", "i8"),  # rows since the previous value
        ("missed", "i8"),  # rows without a value so far
        ("changes", "i8"),
        ("has_moved", "?"),
        # Repeated values
        ("repeats", "i8"),
        ("last_hold", "f8"),  # how many times the value before came
        ("usual_hold", "f8"),
        ("is_stuck", "?"),
        # Steps
        ("last_step", "f8"),
        ("resolution", "f8"),  # the smallest step so far
        ("activity", "f8"),  # the running mean of the steps' size
        ("reversals", "f8"),  # the running share of steps that go the other way
        # After a jump
        ("offset", "f8"),  # the sum of the jumps
        ("calm", "f8"),  # rows since the latest, or since the values resumed
        ("doubt", "f8"),  # calm rows before the new level is believed
        ("is_shift_barred", "?"),  # the level before the jump was sure, and it cannot have shifted
        ("unrest", "f8"),  # the running share of steps that are jumps
        # Trouble over time
        ("trouble", "u1"),  # the latest one
        ("troubled_until", "f8"),  # row
        ("level", "f8"),  # rows of trouble, less what sound rows have made up for
        ("onset", "i8"),  # row
        ("has_failed", "?"),
        ("fails_now", "?"),  # in the latest row
    ],
    align=True,
)
CHANNEL_AT_START = {
    "previous": math.nan,
    "lowest": math.inf,
    "highest": -math.inf,
    "last_hold": math.inf,
    "resolution": math.inf,
}

# What the channels of a log show together.
LOG = np.dtype(
    [
        ("row", "i8"),
        ("second", "f8"),  # rows
        ("rpm", "i8"),  # the index of that channel, or -1
        ("depth", "i8"),  # the index of the channel that shows the surface, or -1
        ("last_change", "i8"),  # the row of any channel's latest change
        ("jumps", "i8"),  # channels that jump in this row
        ("is_noisy", "?"),  # a simulation without noise may hold any value exactly
        ("still_to_move", "i8"),  # channels, before the vehicle is known to have left its rest
        ("is_motor_off", "?"),
        ("is_at_surface", "?"),
        ("has_trouble", "?"),
    ],
    align=True,
)
