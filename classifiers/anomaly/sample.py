"""What the healthy logs show of each channel, and a sample of their filtered signals."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auv_envs.data.schema import Schema
from classifiers.anomaly.idle import is_propeller
from classifiers.anomaly.pieces import Piece
from classifiers.anomaly.relations import MOST_STALENESS
from classifiers.anomaly.signals import (
    ACTIVITY,
    LEVEL,
    MIDDLE,
    RATE,
    SIGNAL,
    STALENESS,
    TAPS,
    FilterBank,
)
from classifiers.anomaly.steps import turns_of
from classifiers.anomaly.surroundings import ENOUGH_LOGS, is_bound_to_mission, is_over_ground

_MOST_SAMPLES = 6000
_RANGE_QUANTILES = (0.005, 0.995)
_LEAST_VARIATION = 1e-5  # as a share of a signal's size; less is rounding
_ROUNDING = 1e-12  # what arithmetic leaves of a zero
_MOST_SCALES = 30.0  # a sampled value further out is clipped
_HEADING = re.compile("yaw|head|course|bearing|psi", re.IGNORECASE)
_STEPWISE_SECONDS = 5.0  # a channel that changes less often than this is a setting
_STEPWISE_SHARE = 0.2  # or, in a slow log, than this share of its steps


@dataclass(frozen=True, eq=False)
class Sample:
    """Evenly spread steps of the signals that vary.

    Args:
        signals: An array of `SIGNAL`.
        filtered: As `FilterBank.take` gives.
        folds: The fold of each step, in rising order.
        pieces: The piece of each step.
        is_chosen: By channel: whether it is a command, a setting or a mode. An operator or an
            autopilot may choose anything, so only the vehicle's answer is predicted.
        is_propeller: By channel: whether it is the propeller's speed or its command.
        is_blurred_speed: By channel: whether it is a speed over the ground, in logs so few that
            the current may hide how it follows from the propeller.
    """

    signals: np.ndarray
    filtered: np.ndarray
    folds: np.ndarray
    pieces: np.ndarray
    is_chosen: np.ndarray
    is_propeller: np.ndarray
    is_blurred_speed: np.ndarray

    def present(self, signal: int) -> np.ndarray:
        """At each step, whether the signal can be judged."""
        return self.filtered[signal, STALENESS] <= MOST_STALENESS


def draw_sample(pieces: Sequence[Piece], schema: Schema, step_seconds: float) -> Sample:
    """Describe the signals of these pieces, and filter each piece from its own start."""
    signals = _candidate_signals(pieces, schema)
    stride = math.ceil(sum(piece.steps.shape[1] for piece in pieces) / _MOST_SAMPLES)
    parts = []
    skipped = 0
    for piece in pieces:
        filtered = FilterBank(signals, step_seconds).take(piece.steps)
        parts.append(filtered[:, :, skipped::stride].copy())
        skipped = (skipped - piece.steps.shape[1]) % stride
    numbers = np.repeat(np.arange(len(pieces)), [part.shape[2] for part in parts])
    filtered = np.concatenate(parts, axis=2)
    varies = [_standardise(signal, rows) for signal, rows in zip(signals, filtered, strict=True)]
    kept = np.flatnonzero(varies)
    folds = np.array([piece.fold for piece in pieces])[numbers]
    is_command = np.array([schema.channel(name).command for name in schema.channels])
    is_chosen = is_command | _is_stepwise(pieces, step_seconds)
    propellers = np.array([is_propeller(name, schema) for name in schema.channels])
    are_few = len({piece.log for piece in pieces}) < ENOUGH_LOGS
    if are_few and not (propellers & is_chosen).any():
        is_chosen |= propellers  # with no command logged, only the mission's habits predict it
    speeds = np.array([are_few and is_over_ground(schema, name) for name in schema.channels])
    return Sample(signals[kept], filtered[kept], folds, numbers, is_chosen, propellers, speeds)


def _candidate_signals(pieces: Sequence[Piece], schema: Schema) -> np.ndarray:
    """The rate of every channel that may enter a relation, and its level unless it is a heading."""
    logs = len({piece.log for piece in pieces})
    signals = []
    for channel, turn in enumerate(turns_of(schema.periods)):
        values = np.concatenate([piece.steps[channel] for piece in pieces])
        values = values[~np.isnan(values)]
        name = schema.channels[channel]
        if len(values) == 0 or is_bound_to_mission(schema, name, float(np.median(values)), logs):
            continue
        signals.append((channel, RATE, turn, 0.0, 1.0, -np.inf, np.inf))
        if turn:
            values = (values + turn / 2) % turn - turn / 2
        is_round = turn > 0 and np.quantile(np.abs(values), 0.9) > turn / 6
        if not (is_round or (turn > 0 and _HEADING.search(name))):
            signals.append((channel, LEVEL, turn, np.median(values), 1.0, -np.inf, np.inf))
    return np.array(signals, SIGNAL)


def _standardise(signal: np.void, filtered: np.ndarray) -> bool:
    """Give a signal and its filtered rows a unit spread, unless it has none."""
    middle = filtered[MIDDLE, filtered[STALENESS] <= MOST_STALENESS].astype(np.float64)
    if len(middle) == 0:
        return False
    low, high = np.quantile(middle, _RANGE_QUANTILES)
    if high - low <= max(_LEAST_VARIATION * max(abs(low), abs(high)), _ROUNDING):
        return False
    scale = middle.clip(low, high).std()
    signal["scale"] = scale
    signal["low"] = low / scale
    signal["high"] = high / scale
    filtered[:TAPS] = (filtered[:TAPS] / scale).clip(-_MOST_SCALES, _MOST_SCALES)
    filtered[ACTIVITY] /= scale**2
    return True


def _is_stepwise(pieces: Sequence[Piece], step_seconds: float) -> np.ndarray:
    changes = np.zeros(len(pieces[0].steps))
    chances = np.zeros_like(changes)
    for piece in pieces:
        differences = np.abs(np.diff(piece.steps, axis=1))
        changes += (differences > 0).sum(axis=1)
        chances += (differences >= 0).sum(axis=1)
    return changes < chances * min(step_seconds / _STEPWISE_SECONDS, _STEPWISE_SHARE)
