"""What is usual for each channel, learned from training logs that may have bad stretches."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.data.cases import Collection
from auv_envs.data.readers.column_names import column_of, words_of
from auv_envs.data.schema import Schema, is_tilt
from auv_envs.data.transforms.fill_values import fill_values_in, is_fill
from auv_envs.diagnosis.sensor_state import LIMITS
from auv_envs.diagnosis.sensor_values import LIVELY_STEPS, wrapped
from auv_envs.vehicle.columns import SENSOR_OF

LASTING_SECONDS = 10.0
SURFACE_DEPTH = 1.0  # m
LEAST_DIVE_DEPTH = 3.0  # m; a vehicle that stays shallower works at the surface
_DEPTH_WORDS = set("depth m meter meters metre metres meas measured est filtered".split())
# What the training logs show neither this often nor for this share of the time is a bad stretch.
FEWEST_TO_BE_USUAL, USUAL_SHARE = 3, 0.1
_GAP_SECONDS = 2.0
_MISSED_SAMPLES = 3  # of a slow sensor, in an ordinary gap
_UNTRAINED_HOLD_SECONDS = 0.5
_REST_SECONDS = 2.0  # a longer hold is a rest, or else a trouble
_SECONDS_A_REST = 1200.0  # rarer rests than one in this time are bad stretches
_ASSUMED_RATE, _SLOWEST_RATE = 20.0, 3.0  # Hz; slower logs wait for as many rows as these
_SAMPLE_CELLS, _PIECE_ROWS = 4_000_000, 10_000
_FEWEST_STEPS = 20
LARGEST_READING = 1e29  # beyond it lie the fill values of floating-point formats
_FAR_OUT = 10.0  # times the usual span or level, whichever is larger
# Any vehicle can reach these, however calm its training logs were.
_LEAST_REACH = {"velocity": 5.0, "rates": 1.5}  # m/s, rad/s
_NAMES_A_PLACE = re.compile(
    r"depth|press|alt|range|dist|pos|north|east|heading|(?<![a-z])(lat|lon)", re.IGNORECASE
)
_SECONDS_A_SWING = 60.0  # a bounded channel crosses its middle half at least this often
_COARSE_SHARE = 0.02  # of a sensor's values that come twice in a row
# A channel in degrees changes 57 times as much from row to row as one in radians.
STEPS_IN_DEGREES = (25.0, 130.0)  # times the usual step
_LEAST_SPREAD_IN_DEGREES = 10.0  # times the usual spread
_SHIFT_ROWS = 5  # a jump that lasts this long is a change of level, not a spike


def rows_per_second(schema: Schema) -> float:
    """The rows that the checks take for a second, so that no check rests on a few values."""
    return max(schema.rate or _ASSUMED_RATE, _SLOWEST_RATE)


def sensor_of(name: str, schema: Schema) -> str:
    """The sensor that writes a channel, which is the channel itself if it has no such role."""
    return SENSOR_OF.get(schema.channel(name).role or "", name)


def is_depth(name: str, schema: Schema) -> bool:
    """Whether a channel is the vehicle's measured depth, by its role or else by its name."""
    words = set(words_of(column_of(name)))
    return schema.channel(name).role == "depth" or ("depth" in words and words <= _DEPTH_WORDS)


def untrained_limits(schema: Schema) -> np.ndarray:
    """The limits that follow from the channels' roles alone."""
    second = rows_per_second(schema)
    limits = np.zeros(len(schema.channels), LIMITS).view(np.recarray)
    limits.period = [period or 0.0 for period in schema.periods]
    limits.gap = _GAP_SECONDS * second
    limits.hold = _UNTRAINED_HOLD_SECONDS * second
    limits.usual_low, limits.usual_high = -math.inf, math.inf
    limits.low, limits.high = -LARGEST_READING, LARGEST_READING
    limits.lasting = LASTING_SECONDS * second
    for name, own in zip(schema.channels, limits, strict=True):
        channel = schema.channel(name)
        if channel.rate and schema.rate:
            own.gap = max(own.gap, _MISSED_SAMPLES * schema.rate / channel.rate)
        is_actuator = channel.role is not None and channel.role not in SENSOR_OF
        if channel.command or is_actuator:
            own.hold = own.jump = math.inf
        else:
            own.must_vary = channel.role is not None
            own.never_shifts = channel.role in ("roll", "pitch") or is_depth(name, schema)
    return np.asarray(limits).view(LIMITS)


def learned_limits(X: Collection, schema: Schema) -> np.ndarray:
    """The limits of the channels of these logs. How long a trouble may last is not yet set."""
    limits = untrained_limits(schema)
    pieces = _sample(X)
    piece_of_row = np.repeat(np.arange(len(pieces)), [piece.shape[1] for piece in pieces])
    second = rows_per_second(schema)
    for index, own in enumerate(limits.view(np.recarray)):
        values = np.concatenate([piece[index] for piece in pieces], dtype=np.float64)
        values[is_fill(values, fill_values_in(values))] = np.nan
        _learn_gaps(own, values, piece_of_row)
        series = _Series.of(values, piece_of_row, own.period)
        if len(series.sizes) < _FEWEST_STEPS:
            if len(series.values) > len(pieces):  # it is constant, rather than single samples
                own.hold = own.jump = math.inf
            continue
        series = _without_dropouts(series, own.period)
        name = schema.channels[index]
        _learn_range(own, series, name, schema)
        if is_depth(name, schema) and np.quantile(np.abs(series.values), 0.95) > LEAST_DIVE_DEPTH:
            own.surface = SURFACE_DEPTH
        channel = schema.channel(name)
        _learn_holds(own, series, second, min((channel.rate or second) / second, 1))
        if not channel.command:
            _learn_jumps(own, series)
    return limits


def _sample(X: Collection) -> Sequence[np.ndarray]:
    """Pieces from all over the logs, few enough to be quick."""
    pieces = []
    for case in X:
        for first in range(0, case.shape[1], _PIECE_ROWS):
            pieces.append(case[:, first : first + _PIECE_ROWS])
    cells = sum(piece.size for piece in pieces)
    count = math.ceil(len(pieces) * min(_SAMPLE_CELLS / cells, 1))
    chosen = np.random.default_rng(0).permutation(len(pieces))[:count]
    return [pieces[index] for index in chosen]


@dataclass(frozen=True)
class _Series:
    """One channel's values over all pieces, without the gaps."""

    values: np.ndarray
    pieces: np.ndarray
    steps: np.ndarray  # from the value before; NaN at the start of a piece
    sizes: np.ndarray  # of the steps that are changes

    @staticmethod
    def of(values: np.ndarray, pieces: np.ndarray, period: float) -> "_Series":
        is_known = ~np.isnan(values)
        values, pieces = values[is_known], pieces[is_known]
        steps = wrapped(np.diff(values, prepend=np.nan), period)
        steps = np.where(np.diff(pieces, prepend=-1) == 0, steps, np.nan)
        return _Series(values, pieces, steps, np.abs(steps[np.abs(steps) > 0]))

    def holds(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each run of equal values starts, and its length."""
        starts = np.flatnonzero(self.steps != 0)
        return starts, np.diff(starts, append=len(self.values))


def _learn_gaps(limits: Record, values: np.ndarray, pieces: np.ndarray) -> None:
    rows = np.flatnonzero(~np.isnan(values))
    intervals = np.diff(rows)[np.diff(pieces[rows]) == 0]
    if len(intervals):
        limits.gap = max(limits.gap, _MISSED_SAMPLES * np.median(intervals))
    covered = np.minimum(intervals, limits.gap).sum() + len(np.unique(pieces[rows]))
    if covered < len(values) / 2:  # such as a GPS, which is silent under water
        limits.gap = math.inf


def _without_dropouts(series: _Series, period: float) -> _Series:
    """Leave out the zeros that a sensor drops to while it is blind."""
    starts, lengths = series.holds()
    is_sudden = np.abs(series.steps[starts]) > 10 * np.median(series.sizes)
    is_dropout = np.repeat((series.values[starts] == 0) & (lengths > 1) & is_sudden, lengths)
    if not 0 < is_dropout.mean() < 0.25:
        return series
    return _Series.of(np.where(is_dropout, np.nan, series.values), series.pieces, period)


def _learn_holds(limits: Record, series: _Series, second: float, samples_a_row: float) -> None:
    starts, lengths = series.holds()
    usual = np.median(lengths)
    is_rest = lengths > max(_REST_SECONDS * second, 10 * usual)
    # A value at which the channel rests and that it never passes is the limit of an actuator.
    rests_at_limit = np.isin(
        series.values[starts[is_rest]], [series.values.min(), series.values.max()]
    )
    rests_often = is_rest.sum() >= max(
        FEWEST_TO_BE_USUAL, len(series.values) / second / _SECONDS_A_REST
    )
    rests_long = usual > _REST_SECONDS * second or lengths[is_rest].sum() > USUAL_SHARE * len(
        series.values
    )
    if rests_at_limit.any() or rests_often or rests_long:
        limits.hold = math.inf
    if math.isfinite(limits.hold):
        limits.hold = 2 * lengths[~is_rest].max()
    limits.must_vary = math.isfinite(limits.hold)
    limits.least_activity = np.median(series.sizes) / 10
    # Interpolation hides a coarse sensor's resolution, except in the values that it repeats.
    repeated = np.unique(series.values[starts[lengths > 1]])
    if len(repeated) > 1 and np.mean(lengths > 1) > _COARSE_SHARE:
        single_steps = LIVELY_STEPS * np.diff(repeated).min() * samples_a_row
        limits.least_activity = max(limits.least_activity, single_steps)


def _learn_jumps(limits: Record, series: _Series) -> None:
    common, rare = np.quantile(series.sizes, [0.99, 0.999])
    limits.jump = min(10 * common, 3 * rare)
    limits.motion = min(limits.jump, limits.usual_spread)
    jumps = np.flatnonzero(np.abs(series.steps) > limits.jump)
    before = series.values.take(jumps - _SHIFT_ROWS, mode="clip")
    after = series.values.take(jumps + _SHIFT_ROWS, mode="clip")
    shifts = np.abs(wrapped(after - before, limits.period)) > limits.jump
    if shifts.sum() >= FEWEST_TO_BE_USUAL:  # such as a set-point, or the distance to a waypoint
        limits.jump = math.inf


def _learn_range(limits: Record, series: _Series, name: str, schema: Schema) -> None:
    limits.usual_step = np.median(series.sizes)
    limits.usual_spread = _spread(series.values)
    role = schema.channel(name).role
    sensor = sensor_of(name, schema)
    if limits.period:
        is_bounded = is_tilt(role or name)
    elif _NAMES_A_PLACE.search(role or name):
        is_bounded = False
    else:
        is_bounded = role is not None or _swings_often(series, rows_per_second(schema))
    if not is_bounded:  # a new level is ordinary for a depth, a heading or a position
        return
    low, high = np.quantile(series.values, [0.001, 0.999])
    limits.usual_low = low - (high - low) / 4
    limits.usual_high = high + (high - low) / 4
    reach = max(_FAR_OUT * max(high - low, abs(low), abs(high)), limits.period)
    if role is not None:
        reach = max(reach, _LEAST_REACH.get(sensor, 0.0))
    limits.low, limits.high = low - reach, high + reach


def looks_like_degrees(limits: Record, values: np.ndarray) -> bool:
    """Whether a channel varies, all through a log, as if in degrees where training had radians."""
    values = values[~np.isnan(values)]
    sizes = np.abs(np.diff(values))
    sizes = sizes[sizes > 0] / limits["usual_step"]
    least, most = STEPS_IN_DEGREES
    if len(sizes) < _FEWEST_STEPS or not least < np.median(sizes) < most:
        return False
    is_so_from_the_start = np.median(sizes[:_FEWEST_STEPS]) > least / 4
    spread = _spread(values) / _LEAST_SPREAD_IN_DEGREES
    return is_so_from_the_start and spread > limits["usual_spread"]


def _spread(values: np.ndarray) -> float:
    """The span of the middle 80% of the values."""
    low, high = np.quantile(values, [0.1, 0.9])
    return float(high - low)


def _swings_often(series: _Series, second: float) -> bool:
    lower, upper = np.quantile(series.values, [0.25, 0.75])
    outer = np.flatnonzero((series.values < lower) | (series.values > upper))
    changes_side = np.diff(series.values[outer] > upper)
    swings = np.sum(changes_side & (np.diff(series.pieces[outer]) == 0))
    pieces = series.pieces[-1] + 1
    return swings >= max(2 * pieces, len(series.values) / second / _SECONDS_A_SWING, 10)
