"""The stretches of logs in which the vehicle is under way, on the filter's clock."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from auv_envs.errors import InputError
from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.vehicle.columns import DEPTH, MEASURED, PITCH, YAW, R, U, W
from auv_envs.vehicle.description import BLADES

FILTER_RATE = 10.0  # Hz, roughly: a whole multiple or fraction of the logs' rate is used
SUBSTEPS = 2  # of the servos, in a step of the filter
LEAST_SECONDS = 20.0  # of a stretch

_LONGEST_GAP = 2.0  # s, without an input or without any reading
_FROZEN_SECONDS = 5.0  # for which no working sensor repeats its reading
_IDLE_SECONDS = 20.0  # for which no autopilot under way leaves all its blades still
_ASSUMED_RPM = 1000.0  # of a vehicle that logs none
_LEAST_THROTTLE = 0.3  # share of the usual rpm
_LEAST_SPEED = 0.25  # m/s
_LEAST_DEPTH = 0.5  # m; the surface has forces of its own


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive steps of one dive.

    Attributes:
        dive: The index of its log.
        start: The time of its first step in that log, in seconds.
        dt: The seconds between steps.
        values: The ten measured channels by step, as the log has them.
        is_new: Where a value is a new reading, and not interpolated, repeated or missing.
        drives: The four blade channels and the rpm, as means over the substeps before each step.
    """

    dive: int
    start: float
    dt: float
    values: np.ndarray
    is_new: np.ndarray
    drives: np.ndarray

    @property
    def seconds(self) -> float:
        return len(self.values) * self.dt

    @functools.cached_property
    def angle_ranges(self) -> list[float]:
        """Of pitch and of heading, without the few widest readings."""
        heading = self.values[:, YAW]
        if np.isnan(heading).all():
            heading = np.nancumsum(self.values[:, R]) * self.dt
        ranges = []
        for angle in (self.values[:, PITCH], heading):
            readings = np.unwrap(angle[~np.isnan(angle)])
            ends = np.quantile(readings, [0.05, 0.95]) if len(readings) else [0.0]
            ranges.append(float(np.ptp(ends)))
        return ranges

    def part(self, first: int, end: int) -> "Stretch":
        return replace(
            self,
            start=self.start + first * self.dt,
            values=self.values[first:end],
            is_new=self.is_new[first:end],
            drives=self.drives[first:end],
        )

    def pieces(self, longest: float) -> list["Stretch"]:
        """The stretch cut into equal parts of at most `longest` seconds."""
        count = math.ceil(self.seconds / longest - 0.01)
        edges = np.linspace(0, len(self.values), count + 1).astype(int)
        return [self.part(first, end) for first, end in itertools.pairwise(edges)]


def joined(pieces: Sequence[Stretch]) -> list[Stretch]:
    """The pieces in the order of the logs, with those that follow one another made whole again."""
    stretches: list[Stretch] = []
    for piece in sorted(pieces, key=lambda piece: (piece.dive, piece.start)):
        last = stretches[-1] if stretches else piece
        gap = piece.start - last.start - last.seconds
        if piece.dive == last.dive and abs(gap) < piece.dt / 2:
            stretches[-1] = replace(
                last,
                values=np.concatenate([last.values, piece.values]),
                is_new=np.concatenate([last.is_new, piece.is_new]),
                drives=np.concatenate([last.drives, piece.drives]),
            )
        else:
            stretches.append(piece)
    return stretches


def total_seconds(stretches: Sequence[Stretch]) -> float:
    return sum(stretch.seconds for stretch in stretches)


def stretches_under_way(logs: Sequence[np.ndarray], layout: LogLayout) -> list[Stretch]:
    """The logs, less their gaps and their time at rest or at the surface."""
    usual_rpm = _usual_rpm(logs, layout)
    stretches = []
    for dive, log in enumerate(logs):
        channels = dict(zip(layout.channels, log, strict=True))
        values = _readings(channels, log.shape[1])
        drives = np.zeros((BLADES + 1, log.shape[1]))
        for index, blade in enumerate(layout.blades):
            if blade.channel is not None:
                drives[index] = channels[blade.channel]
        # A propeller may count its rpm either way round.
        drives[BLADES] = channels.get("rpm", usual_rpm) * np.sign(usual_rpm)

        is_usable = _is_under_way(values, drives, abs(usual_rpm), layout.rate)
        for row in values:
            is_frozen = _lasts(np.diff(row) == 0, _FROZEN_SECONDS, layout.rate)
            row[:-1][is_frozen] = row[1:][is_frozen] = np.nan
        for (rows,) in ndimage.find_objects(ndimage.label(is_usable)[0]):
            if rows.stop - rows.start >= LEAST_SECONDS * layout.rate:
                stretches.append(_on_filter_clock(dive, rows, values, drives, layout))
    return stretches


def _readings(channels: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    """The ten measured channels, with NaN where a sensor is absent or blind."""
    values = np.full((len(MEASURED), rows), np.nan)
    for name, row in zip(MEASURED, values, strict=True):
        if name in channels:
            row[:] = np.where(np.isfinite(channels[name]), channels[name], np.nan)
    # Some velocity sensors read exactly zero while they are blind.
    values[U : W + 1, values[U] == 0] = np.nan
    return values


def _usual_rpm(logs: Sequence[np.ndarray], layout: LogLayout) -> float:
    """The median rpm while the propeller turns, with its sign."""
    if "rpm" not in layout.channels:
        return _ASSUMED_RPM
    rpm = np.concatenate([log[layout.channels.index("rpm")] for log in logs])
    rpm = rpm[np.isfinite(rpm) & (rpm != 0)]
    if not len(rpm):
        raise InputError(
            "rpm is always zero or missing; fix it in the sensors file, or leave it out"
        )
    is_turning = np.abs(rpm) >= _LEAST_THROTTLE * np.quantile(np.abs(rpm), 0.95)
    return float(np.quantile(rpm[is_turning], 0.5, method="nearest"))


def _lasts(condition: np.ndarray, seconds: float, rate: float) -> np.ndarray:
    """Where `condition` holds in a run of more than `seconds`."""
    runs, _ = ndimage.label(condition)
    return condition & (np.bincount(runs)[runs] > seconds * rate)


def _is_under_way(values: np.ndarray, drives: np.ndarray, rpm: float, rate: float) -> np.ndarray:
    is_undriven = _lasts(~np.isfinite(drives).all(axis=0), _LONGEST_GAP, rate)
    is_unseen = _lasts(np.isnan(values).all(axis=0), _LONGEST_GAP, rate)
    blades_are_still = (np.diff(drives[:BLADES], prepend=np.nan) == 0).all(axis=0)
    is_idle = _lasts(blades_are_still, _IDLE_SECONDS, rate)
    is_unpowered = drives[BLADES] < _LEAST_THROTTLE * rpm
    is_slow = _lasts(np.abs(values[U]) < _LEAST_SPEED, _LONGEST_GAP, rate)
    is_surfaced = _lasts(np.abs(values[DEPTH]) < _LEAST_DEPTH, _LONGEST_GAP, rate)
    return ~(is_undriven | is_unseen | is_idle | is_unpowered | is_slow | is_surfaced)


def _on_filter_clock(
    dive: int, rows: slice, values: np.ndarray, drives: np.ndarray, layout: LogLayout
) -> Stretch:
    if layout.rate >= FILTER_RATE:
        rows_per_step = float(round(layout.rate / FILTER_RATE))
    else:
        rows_per_step = 1 / math.ceil(FILTER_RATE / layout.rate - 0.3)
    dt = rows_per_step / layout.rate
    # Steps count from the log's first row, where slow sensors are most likely to have a reading.
    steps = np.arange(math.ceil(rows.start / rows_per_step), int((rows.stop - 1) / rows_per_step))
    places = steps * rows_per_step
    nearest_rows = np.rint(places).astype(int)
    is_on_row = np.isclose(places, nearest_rows, rtol=0, atol=1e-6)

    stepped = np.where(is_on_row, values[:, nearest_rows], np.nan).T
    is_new = ~np.isnan(stepped)
    for column, name in enumerate(MEASURED):
        reading = np.floor(steps[is_on_row] * dt * layout.hz(name) + 1e-6)
        is_new[is_on_row, column] &= np.diff(reading, prepend=-1) > 0

    edges = (steps[0] - 1 + np.arange(SUBSTEPS * len(steps) + 1) / SUBSTEPS) * rows_per_step
    names = [*(blade.channel for blade in layout.blades), "rpm"]
    means = [
        _means_between(drive[rows], edges - rows.start, name in layout.commands)
        for name, drive in zip(names, drives, strict=True)
    ]
    substeps = np.transpose(means).reshape(len(steps), SUBSTEPS, len(names))
    return Stretch(dive, float(steps[0] * dt), dt, stepped, is_new, substeps)


def _means_between(drive: np.ndarray, edges: np.ndarray, is_held: bool) -> np.ndarray:
    """The means between `edges`, in rows, of a command that is held or of a smooth measurement."""
    known = np.flatnonzero(np.isfinite(drive))
    middles = (edges[:-1] + edges[1:]) / 2
    if not is_held:
        return np.interp(middles, known, drive[known])
    times = np.r_[min(edges[0], 0) - 1, known[1:], max(edges[-1], len(drive))]
    integral = np.r_[0, np.cumsum(drive[known] * np.diff(times))]
    return np.diff(np.interp(edges, times, integral)) / np.diff(edges)
