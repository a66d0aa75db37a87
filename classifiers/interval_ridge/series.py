"""The series that features are taken of: a dive's channels, and the relations among them.

A batch is an array (dives, channels, steps) of dives that are equally long.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from auv_envs.data.schema import Schema, is_tilt
from auv_envs.data.transforms.gaps import interpolate, unwrapped

_TIGHT = 0.02  # variance of a unit mix of z-scores below which its channels are redundant
_LEAST_LOADING = 0.15  # of a channel in such a mix
_MOST_RELATIONS = 32

Fill = Callable[[np.ndarray], np.ndarray]  # fills the gaps of one (channels, steps) dive


def _first_known(batch: np.ndarray) -> np.ndarray:
    """The first value along the last axis that is not missing, keeping that axis."""
    return np.take_along_axis(batch, np.isnan(batch).argmin(axis=-1, keepdims=True), axis=-1)


def without_wraps(batch: np.ndarray, schema: Schema | None) -> np.ndarray:
    """A copy in which no angle jumps by a turn, and a heading counts from its first value."""
    batch = batch.astype(np.float64, order="C")
    if schema is None:
        return batch
    for channel, period in enumerate(schema.periods):
        if not period:
            continue
        angles = batch[:, channel]
        if np.fmax.reduce(angles, axis=None) - np.fmin.reduce(angles, axis=None) > period / 2:
            # End to end for speed: the whole turns that this adds to a dive are taken off below.
            angles = unwrapped(angles.reshape(1, -1), [period]).reshape(angles.shape)
        if is_tilt(schema.channels[channel]):
            counts = (~np.isnan(angles)).sum(axis=1, keepdims=True).clip(1)
            mean = np.nansum(angles, axis=1, keepdims=True) / counts
            batch[:, channel] = angles - period * np.rint(mean / period)
        else:
            batch[:, channel] = angles - _first_known(angles)
    return batch


def bridged_by_lines(batch: np.ndarray) -> np.ndarray:
    """Gaps filled by straight lines, and level at either end. An empty channel stays so."""
    if not np.isnan(batch).any():
        return batch
    pinned = batch.copy()
    pinned[..., :1] = _first_known(batch)
    pinned[..., -1:] = _first_known(batch[..., ::-1])
    is_empty = np.isnan(pinned[..., 0])
    # With both ends known, no line runs from one channel to the next, so one call serves all.
    filled = interpolate(pinned.reshape(1, -1)).reshape(batch.shape)
    filled[is_empty] = np.nan
    return filled


@dataclass(frozen=True, eq=False)
class Series:
    """A batch's channels, followed by its relations.

    Args:
        level: Each series' mean, as (dives, series, 1).
        observed: The series less their levels, with NaN for a gap.
        bridged: The same with the gaps filled. Only a series of an empty channel is NaN.
    """

    level: np.ndarray
    observed: np.ndarray
    bridged: np.ndarray


@dataclass(frozen=True, eq=False)
class Relations:
    """Mixes of channels that are steady within a dive.

    Two sensors of one quantity form a relation, whose level shows a fault of either.

    Args:
        relations: The weights, as (relations, channels).
        scales: The spread within a dive of each channel, and then of each relation.
    """

    relations: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, dives: list[np.ndarray]) -> Self:
        """From (channels, steps) dives without wraps."""
        dives = [bridged_by_lines(dive) for dive in dives]
        centred = np.hstack([dive - dive.mean(axis=1, keepdims=True) for dive in dives])
        centred = np.nan_to_num(centred, copy=False)
        scales = centred.std(axis=1)
        varies = scales > 1e-12 + 1e-9 * np.nan_to_num(np.abs(dives[0][:, 0]))
        scores = centred[varies] / scales[varies, None]
        variances, mixes = np.linalg.eigh(scores @ scores.T / centred.shape[1])
        mixes = mixes[:, variances < _TIGHT].T
        mixes[np.abs(mixes) <= _LEAST_LOADING] = 0
        mixes = mixes[mixes.any(axis=1)][:_MOST_RELATIONS]
        relations = np.zeros((len(mixes), len(scales)))
        relations[:, varies] = mixes / scales[varies]
        relation_scales = (relations @ centred).std(axis=1).clip(1e-3)
        return cls(relations, np.concatenate([np.where(varies, scales, 1), relation_scales]))

    @property
    def shares(self) -> np.ndarray:
        """How much of each series belongs to each channel, as (series, channels)."""
        members = np.vstack([np.eye(self.relations.shape[1]), self.relations != 0])
        return members / members.sum(axis=1, keepdims=True).clip(1)

    def series_of(self, batch: np.ndarray, fill: Fill | None = None) -> Series:
        """The series of a batch without wraps. Without `fill`, gaps are bridged by lines."""
        missing = np.isnan(batch)
        if not missing.any():
            observed = bridged = np.concatenate([batch, self.relations @ batch], axis=1)
        else:
            observed, bridged = self._with_gaps(batch, missing, fill)
        level = bridged.mean(axis=2, keepdims=True)
        centred = (bridged - level).astype(np.float32)
        if observed is bridged:
            return Series(level, centred, centred)
        return Series(level, (observed - level).astype(np.float32), centred)

    def _with_gaps(
        self, batch: np.ndarray, missing: np.ndarray, fill: Fill | None
    ) -> tuple[np.ndarray, np.ndarray]:
        members = (self.relations != 0).astype(np.float32)
        is_empty = missing.all(axis=2)
        channels = np.array([fill(dive) for dive in batch]) if fill else bridged_by_lines(batch)
        channels[is_empty] = 0
        mixed = self.relations @ channels
        seen = np.where(members @ missing.astype(np.float32) > 0, np.nan, mixed)
        if not fill:  # straight lines through two channels do not keep their relation
            never_seen = np.isnan(seen).all(axis=2, keepdims=True)
            mixed = np.where(never_seen, mixed, bridged_by_lines(seen))
        channels[is_empty] = np.nan
        mixed[is_empty @ members.T > 0] = np.nan
        return np.concatenate([batch, seen], axis=1), np.concatenate([channels, mixed], axis=1)
