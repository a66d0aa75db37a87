"""Summaries of a dive's channels over nested intervals of time, whatever the vehicle."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import Schema, is_tilt
from auv_envs.data.transforms.gaps import interpolate, unwrapped

# As shares of the dive: halves down to eighths, then finer ones at the ends, where a vehicle
# answers its first commands and where it has settled.
_EVEN = [(i / 2**depth, (i + 1) / 2**depth) for depth in range(4) for i in range(2**depth)]
_ENDS = [(0, 1 / 64), (0, 1 / 32), (1 / 32, 1 / 16), (0, 1 / 16), (1 / 16, 1 / 8), (15 / 16, 1)]
_SPANS = np.array(_EVEN + _ENDS)
_START = len(_EVEN)
_LAGS = (1, 2, 4, 8, 16)
_TIGHT = 0.02  # variance of a unit mix of z-scores below which its channels are redundant
_LEAST_LOADING = 0.15
_SAMPLE = 300  # dives that set the scales

Fill = Callable[[np.ndarray], np.ndarray]


def plain(case: np.ndarray, schema: Schema | None) -> np.ndarray:
    """The case without wraps, and with headings counted from their first value."""
    if schema is None:
        return case.astype(np.float64)
    case = unwrapped(case, schema.periods)
    for name, angles, period in zip(schema.channels, case, schema.periods, strict=True):
        if period and len(known := angles[~np.isnan(angles)]):
            whole_turns = period * np.rint(known.mean() / period)
            angles -= whole_turns if is_tilt(name) else known[0]
    return case


@dataclass(frozen=True, eq=False)
class Intervals:
    """Besides the channels, it follows each relation: a mix that is steady within a dive.

    Two sensors of one quantity form a relation, whose level shows a fault of either.
    """

    relations: np.ndarray  # (relations, channels)
    scales: np.ndarray  # of the channels, then of the relations
    steps: np.ndarray  # the dives' common length, or 0 where intervals stretch with each dive

    @staticmethod
    def fit(X: Collection, schema: Schema | None) -> "Intervals":
        sample = [interpolate(plain(case, schema)) for case in X[:: -(-len(X) // _SAMPLE)]]
        centred = np.nan_to_num(np.hstack([case - case.mean(1, keepdims=True) for case in sample]))
        scales = centred.std(axis=1)
        varies = scales > 1e-9 * np.nan_to_num(np.abs(sample[0][:, 0]))
        scores = centred[varies] / scales[varies, None]
        variances, mixes = np.linalg.eigh(scores @ scores.T / centred.shape[1])
        mixes = mixes[:, variances < _TIGHT].T
        relations = np.zeros((len(mixes), len(scales)))
        relations[:, varies] = mixes * (np.abs(mixes) > _LEAST_LOADING) / scales[varies]
        scales = np.r_[np.where(varies, scales, 1), (relations @ centred).std(axis=1).clip(1e-3)]
        low, usual, high = np.percentile([case.shape[1] for case in X], [25, 50, 75])
        return Intervals(relations, scales, np.array([int(usual) * (high < 1.05 * low)]))

    def rows_of(self, spans: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The first row and the end of each span."""
        length = int(self.steps[0]) or steps
        first = (spans[:, 0] * length).astype(int).clip(max=steps - 1)
        end = np.where(spans[:, 1] == 1, steps, np.ceil(spans[:, 1] * length).astype(int))
        return first, end.clip(first + 1, steps)

    def _series(self, case: np.ndarray, fill: Fill | None) -> tuple[np.ndarray, np.ndarray]:
        """The channels and relations as observed, and with their gaps bridged."""
        missing, members = np.isnan(case), self.relations != 0
        dead = missing.all(axis=1, keepdims=True)
        bridged = np.where(dead, np.nan, fill(case)) if fill else interpolate(case)
        mixed = self.relations @ np.nan_to_num(bridged)
        seen = np.where(members @ missing, np.nan, mixed)
        if not fill:  # straight lines through two channels do not keep their relation
            mixed = np.where(np.isnan(seen).all(axis=1, keepdims=True), mixed, interpolate(seen))
        mixed[members @ dead[:, 0]] = np.nan
        return np.vstack([case, seen]), np.vstack([bridged, mixed])

    def describe(
        self, case: np.ndarray, schema: Schema | None, fill: Fill | None = None
    ) -> np.ndarray:
        """One vector of features, with NaN for those that the gaps leave open."""
        observed, bridged = self._series(plain(case, schema), fill)
        steps, floor = case.shape[1], 1e-3 * self.scales[:, None]
        level = bridged.mean(axis=1, keepdims=True)
        centred, known = bridged - level, ~np.isnan(observed)
        # Levels come from the bridged series. Spreads do not, as bridging smooths them away.
        seen = np.where(known, centred, 0)
        sums = np.zeros((5, len(centred), steps + 1))
        np.cumsum([centred, centred * np.arange(steps), known, seen, seen**2], 2, out=sums[..., 1:])
        first, end = self.rows_of(_SPANS, steps)
        total, moment, count, seen_total, squares = sums[..., end] - sums[..., first]
        rows = end - first
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / rows
            slope = (moment / rows - mean * (first + end - 1) / 2) * 12 / (rows**2 - 1)
            spread = np.sqrt((squares - seen_total**2 / count).clip(0) / (count - 1))
            changes = [np.abs(observed[:, lag:] - observed[:, :-lag]) for lag in _LAGS]
            roughness = [np.nansum(c, axis=1) / (c == c).sum(axis=1) for c in changes]
            roughness = np.log(np.transpose(roughness) + floor)
            units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        own = [
            mean + level,
            np.where(rows > 1, slope, np.nan),
            np.log(np.where(count > 1, spread, np.nan) + floor),
            mean[:, :_START] - mean[:, _START, None],
            roughness,
            np.diff(roughness),
        ]
        return np.r_[np.hstack(own).ravel(), (units @ units.T)[self._pairs]].astype(np.float32)

    @functools.cached_property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        return np.triu_indices(len(self.scales), 1)

    @functools.cached_property
    def origins(self) -> tuple[np.ndarray, np.ndarray]:
        """Per feature: its share in each channel, and its span of the dive."""
        members = np.vstack([np.eye(self.relations.shape[1]), self.relations != 0])
        members /= members.sum(axis=1, keepdims=True).clip(1)
        own = np.vstack([_SPANS, _SPANS, _SPANS, _EVEN, [(0, 1)] * (2 * len(_LAGS) - 1)])
        one, other = self._pairs
        shares = np.vstack([members.repeat(len(own), 0), (members[one] + members[other]) / 2])
        return shares, np.vstack([np.tile(own, (len(members), 1)), np.tile([0, 1], (len(one), 1))])
