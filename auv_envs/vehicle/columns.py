"""The columns of an X-rudder log and of its residuals, in SI units and radians."""

MEASURED = ("depth", "roll", "pitch", "yaw", "u", "v", "w", "p", "q", "r")
SERVOS = ("delta1", "delta2", "delta3", "delta4")
COLUMNS = MEASURED + SERVOS
DEPTH, ROLL, PITCH, YAW, U, V, W, P, Q, R, DELTA = range(len(MEASURED) + 1)

RESIDUALS = tuple(f"{name}_residual" for name in "u v w p q r roll pitch yaw".split())
