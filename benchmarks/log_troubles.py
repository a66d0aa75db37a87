"""Troubles that spoil a healthy X-rudder log while every reading still looks plausible.

Each takes a (channels, steps) log and a generator, and changes the log in place.
"""

from collections.abc import Callable

import numpy as np

from auv_envs.vehicle.columns import (
    CHANNELS_OF,
    COLUMNS,
    DELTA,
    DEPTH,
    PITCH,
    ROLL,
    SERVOS,
    YAW,
    P,
    Q,
    R,
    U,
    V,
    W,
)
from auv_envs.vehicle.description import BLADES, DT, RATE, Vehicle

Generator = np.random.Generator
NOISE = Vehicle.load().record.noise
_GROUPS = [[COLUMNS.index(name) for name in names] for names in (*CHANNELS_OF.values(), SERVOS)]


def _sensor(generator: Generator) -> list[int]:
    return _GROUPS[generator.integers(len(CHANNELS_OF))]


def _readings(generator: Generator) -> list[int]:
    """A whole sensor, or one of its channels."""
    channels = _sensor(generator)
    return channels if generator.random() < 0.4 else [int(generator.choice(channels))]


def _onset(log: np.ndarray, generator: Generator) -> int:
    return 0 if generator.random() < 0.5 else int(generator.uniform(0.1, 0.8) * log.shape[1])


def _signed(generator: Generator, low: float, high: float) -> float:
    return float(generator.choice([-1, 1]) * generator.uniform(low, high))


def late(log: np.ndarray, generator: Generator) -> None:
    channels = _GROUPS[generator.integers(len(_GROUPS))]
    rows = np.maximum(np.arange(log.shape[1]) - generator.integers(1, 11), 0)
    log[channels] = log[channels][:, rows]


def held(log: np.ndarray, generator: Generator) -> None:
    channels = _GROUPS[generator.integers(len(_GROUPS))]
    period = generator.integers(2, 21)
    log[channels] = log[channels][:, np.arange(log.shape[1]) // period * period]


def smoothed(log: np.ndarray, generator: Generator) -> None:
    share = DT / generator.uniform(0.1, 1.0)
    for channel in _sensor(generator):
        values = np.unwrap(log[channel]) if channel == YAW else log[channel]
        for step in range(1, len(values)):
            values[step] = values[step - 1] + share * (values[step] - values[step - 1])
        log[channel] = values


def over_ground(log: np.ndarray, generator: Generator) -> None:
    speed = generator.uniform(0.03, 0.5)
    bearing = generator.uniform(-np.pi, np.pi) - log[YAW]
    ahead, starboard = speed * np.cos(bearing), speed * np.sin(bearing)
    down = ahead * np.sin(log[PITCH])
    log[U] += ahead * np.cos(log[PITCH])
    log[V] += starboard * np.cos(log[ROLL]) + down * np.sin(log[ROLL])
    log[W] += down * np.cos(log[ROLL]) - starboard * np.sin(log[ROLL])


def scaled(log: np.ndarray, generator: Generator) -> None:
    log[_readings(generator), _onset(log, generator) :] *= 1 + _signed(generator, 0.05, 0.4)


def biased(log: np.ndarray, generator: Generator) -> None:
    onset = _onset(log, generator)
    for channel in _readings(generator):
        log[channel, onset:] += NOISE[channel] * _signed(generator, 2, 30)


def drifting(log: np.ndarray, generator: Generator) -> None:
    seconds = np.maximum(np.arange(log.shape[1]) - _onset(log, generator), 0) * DT
    for channel in _readings(generator):
        log[channel] += NOISE[channel] * _signed(generator, 0.1, 2) * seconds


def noisy(log: np.ndarray, generator: Generator) -> None:
    onset, factor = _onset(log, generator), generator.uniform(2, 12)
    for channel in _readings(generator):
        log[channel, onset:] += generator.normal(0, factor * NOISE[channel], log.shape[1] - onset)


def wandering(log: np.ndarray, generator: Generator) -> None:
    for channel in _readings(generator):
        step = NOISE[channel] * generator.uniform(0.05, 0.5)
        log[channel] += np.cumsum(generator.normal(0, step, log.shape[1]))


def humming(log: np.ndarray, generator: Generator) -> None:
    phase = 2 * np.pi * np.arange(log.shape[1]) * DT / generator.uniform(0.5, 12)
    for channel in _readings(generator):
        log[channel] += NOISE[channel] * generator.uniform(2, 15) * np.sin(phase)


def coarse(log: np.ndarray, generator: Generator) -> None:
    for channel in _sensor(generator):
        step = NOISE[channel] * generator.uniform(3, 12)
        log[channel] = np.round(log[channel] / step) * step


def turned(log: np.ndarray, generator: Generator) -> None:
    first = int(generator.choice([U, P]))
    turn = np.radians(generator.uniform(-5, 5, 3))
    log[first : first + 3] -= np.cross(turn, log[first : first + 3].T).T


def other_axes(log: np.ndarray, generator: Generator) -> None:
    z_up = [PITCH, YAW, V, W, Q, R]
    choices = [z_up, [DEPTH, *z_up], [V, W], [Q, R], [int(generator.integers(DELTA))]]
    log[choices[generator.integers(len(choices))]] *= -1


def swapped(log: np.ndarray, generator: Generator) -> None:
    pairs = [[ROLL, PITCH], [V, W], [Q, R], [P, Q], [U, V]]
    pair = pairs[generator.integers(len(pairs))]
    log[pair] = log[pair[::-1]]


def reversed_servos(log: np.ndarray, generator: Generator) -> None:
    log[DELTA + generator.choice(BLADES, generator.integers(1, BLADES + 1), replace=False)] *= -1


def renumbered_servos(log: np.ndarray, generator: Generator) -> None:
    log[DELTA:] = log[DELTA + generator.permutation(BLADES)]


def at_rest(log: np.ndarray, generator: Generator) -> None:
    rows = round(generator.uniform(5, 25) * RATE)
    log[:, rows:] = log[:, :-rows].copy()
    log[:DELTA, :rows] = NOISE[:, None] * generator.normal(size=(DELTA, rows))
    log[[DEPTH, YAW], :rows] += log[[DEPTH, YAW], rows, None]
    log[DELTA:, :rows] = 0


TROUBLES: list[Callable[[np.ndarray, Generator], None]] = [
    *(late, held, smoothed, over_ground, scaled, biased, drifting, noisy, wandering, humming),
    *(coarse, turned, other_axes, swapped, reversed_servos, renumbered_servos, at_rest),
]
