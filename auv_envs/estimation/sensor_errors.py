"""How each sensor parameter changes the ten readings: error = table × (readings, 1)."""

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.estimation.parameters import AFFINE
from auv_envs.estimation.reconstruction import READINGS
from auv_envs.vehicle.columns import CHANNELS_OF, MEASURED, PITCH, ROLL, SENSORS, U
from auv_envs.vehicle.sensors import ideal_readings

_STEP = 1e-4  # for finite differences


def channels_of(name: str) -> list[int]:
    """The readings that a sensor, or a single channel, stands for."""
    return [MEASURED.index(channel) for channel in CHANNELS_OF.get(name, (name,))]


def _affine_error(parameter: str) -> np.ndarray:
    subject, kind, *axis = parameter.split()
    channels = channels_of(subject)
    table = np.zeros((READINGS, READINGS + 1))
    if kind == "bias":
        table[channels, READINGS] = 1
    elif kind == "scale":
        table[channels, channels] = 1
    elif subject == "attitude":  # turned about z, it mixes roll and pitch
        table[ROLL, PITCH] = 1
        table[PITCH, ROLL] = -1
    else:  # a turned sensor reads vector - turn × vector
        turn = np.eye(3)["xyz".index(axis[0])]
        table[np.ix_(channels, channels)] = -np.cross(turn, np.eye(3)).T
    return table


AFFINE_ERRORS = np.array([_affine_error(parameter) for parameter in AFFINE])
SENSOR_CHANNELS = np.array([np.isin(range(READINGS), channels_of(name)) for name in SENSORS], float)


def mounting_errors(c: Record) -> np.ndarray:
    """The same table for the misalignments, biases and lever arms that a vehicle file states."""

    def read(truth: np.ndarray) -> np.ndarray:
        return np.array(ideal_readings(c, (0.0, 0.0, *truth[:U]), tuple(truth[U:]), 0.0, 0.0))

    at_zero = read(np.zeros(READINGS))
    slopes = np.array([(read(step) - at_zero) / _STEP for step in _STEP * np.eye(READINGS)]).T
    # reading = slopes × truth + at_zero, and the error is the reading less the truth.
    inverse = np.linalg.inv(slopes)
    return np.column_stack([np.eye(READINGS) - inverse, inverse @ at_zero])
