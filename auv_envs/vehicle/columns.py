"""The columns of an X-rudder log and of its residuals, in SI units and radians."""

MEASURED = ("depth", "roll", "pitch", "yaw", "u", "v", "w", "p", "q", "r")
SERVOS = ("delta1", "delta2", "delta3", "delta4")
COLUMNS = MEASURED + SERVOS
DEPTH, ROLL, PITCH, YAW, U, V, W, P, Q, R, DELTA = range(len(MEASURED) + 1)

# A vehicle-like log also holds the propeller's speed.
LOGGED = (*COLUMNS, "rpm")
RPM = len(COLUMNS)

CHANNELS_OF = {
    "depth": ("depth",),
    "attitude": ("roll", "pitch", "yaw"),
    "velocity": ("u", "v", "w"),
    "rates": ("p", "q", "r"),
}
SENSORS = tuple(CHANNELS_OF)
SENSOR_OF = {channel: sensor for sensor in SENSORS for channel in CHANNELS_OF[sensor]}

RESIDUALS = tuple(f"{name}_residual" for name in "u v w p q r roll pitch yaw".split())
