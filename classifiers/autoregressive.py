"""Filling gaps from neighbouring rows and from the other channels at once."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from auv_envs.data.cases import Collection, as_collection
from auv_envs.data.gaps import interpolate, unwrapped, wrapped_like
from auv_envs.data.scaling import Scaler
from auv_envs.errors import InputError
from classifiers.imputers import Imputer

_FITTED_ROWS, _PIECE, _MARGIN = 20_000, 1000, 100  # rows
_SPIKE = 10.0  # times the median squared surprise; beyond it a row counts for less


@dataclass(frozen=True, eq=False)
class _Process:
    """A Gaussian over a dive: one for its first rows, then one for each row given those before."""

    mean: np.ndarray  # of a window of rows, flattened
    root: np.ndarray  # triangular, so that root @ (window - mean) is white, row after row
    channels: int

    @staticmethod
    def fit(dives: list[np.ndarray], rows: int) -> "_Process":
        channels = dives[0].shape[1]
        views = (sliding_window_view(dive.ravel(), rows * channels)[::channels] for dive in dives)
        windows = np.vstack(list(views))
        weights, ridge = np.ones(len(windows)), np.eye(rows * channels)
        for _ in range(2):
            mean = weights @ windows / weights.sum()
            centred = windows - mean
            covariance = (centred.T * weights) @ centred / weights.sum()
            # Few rows cannot support many coefficients, so they are drawn towards zero.
            covariance += (1e-7 + (len(ridge) / len(windows)) ** 2) * ridge
            root = linalg.solve_triangular(np.linalg.cholesky(covariance), ridge, lower=True)
            surprise = ((centred @ root.T) ** 2).sum(axis=1) + 1e-12
            weights = np.minimum(1, _SPIKE * np.median(surprise) / surprise)
        return _Process(mean, root, channels)

    @functools.cached_property
    def _precisions(self) -> tuple[np.ndarray, np.ndarray]:
        """What the first window adds to the dive's precision matrix, and what each later one."""
        last = self.root[-self.channels :]
        return self.root.T @ self.root, last.T @ last

    def _bands(self, steps: int) -> np.ndarray:
        """The precision between each cell and those that follow it, as (cells, distance)."""
        size = len(self.mean)
        cell, distance = np.ogrid[:size, :size]
        bands = np.zeros((steps, self.channels, size))
        for index, precision in enumerate(self._precisions):
            own = np.pad(precision, ((0, 0), (0, size)))[cell, cell + distance]
            for row, band in enumerate(own.reshape(-1, self.channels, size)):
                bands[row + index : row + 1 + index * (steps - size // self.channels)] += band
        return bands.reshape(-1, size)

    def fill(self, dive: np.ndarray, generator: np.random.Generator | None = None) -> np.ndarray:
        """The expected (steps, channels) dive given its values, or with a generator a draw."""
        size, cells = len(self.mean), np.nan_to_num(dive).ravel()
        gaps = np.flatnonzero(np.isnan(dive))
        if not len(gaps):
            return dive
        windows = sliding_window_view(cells, size)[:: self.channels] - self.mean
        first, later = self._precisions
        pulls, slope = np.vstack([windows[:1] @ first, windows[1:] @ later]), np.zeros(dive.shape)
        for row, pull in enumerate(np.split(pulls, size // self.channels, axis=1)):
            slope[row : row + len(pull)] += pull

        width = min(size, len(gaps))
        following = sliding_window_view(np.r_[gaps, np.full(width - 1, cells.size + size)], width)
        distance = following - gaps[:, None]
        bands = self._bands(len(dive))[gaps[:, None], distance.clip(max=size - 1)]
        factor = linalg.cholesky_banded((bands * (distance < size)).T, lower=True)
        halfway = linalg.lapack.dtbtrs(factor, -slope.ravel()[gaps, None], "L")[0]
        if generator is not None:
            halfway += generator.standard_normal(halfway.shape)
        cells[gaps] = linalg.lapack.dtbtrs(factor, halfway, "L", "T")[0][:, 0]
        return cells.reshape(dive.shape)


@dataclass(kw_only=True, eq=False)
class AutoregressiveImputer(Imputer):
    """The expected values under a vector autoregression on the last `order` rows.

    `fit` learns it from dives, through `max_iter` rounds of stochastic EM if they have gaps. It
    can fill a channel that one dive lacks altogether. Unfitted, it learns from what it transforms.

    >>> wave = np.sin(np.arange(200) / 2)
    >>> dive = np.array([wave, np.where(np.arange(200) // 20 == 5, np.nan, np.roll(wave, 1))])
    >>> bool(abs(AutoregressiveImputer().fit_transform([dive])[0][1, 110] - wave[109]) < 0.1)
    True
    """

    order: int = 4
    max_iter: int = 15

    def _unwrapped(self, dive: np.ndarray) -> np.ndarray:
        return unwrapped(dive, self.schema.periods if self.schema else None)

    def _learn(self, X: Collection) -> tuple[Scaler, _Process]:
        generator, rows, pieces = np.random.default_rng(self.random_state), self.order + 1, []
        for index in generator.permutation(len(X)):
            dive = self._unwrapped(X[index]).T
            pieces += np.array_split(dive, -(-len(dive) // _PIECE))[: _FITTED_ROWS // _PIECE]
            if sum(map(len, pieces)) >= _FITTED_ROWS:
                break
        scaler = Scaler.fit(np.vstack(pieces))
        pieces = [_padded((piece - scaler.mean) / scaler.scale, rows) for piece in pieces]
        process = _Process.fit([np.nan_to_num(interpolate(piece.T).T) for piece in pieces], rows)
        for _ in range(self.max_iter * any(np.isnan(piece).any() for piece in pieces)):
            process = _Process.fit([process.fill(piece, generator) for piece in pieces], rows)
        return scaler, process

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self.check_params()
        X = as_collection(X)
        self.scaler_, self.process_ = self._learn(X)
        self.seen_ = np.any([~np.isnan(dive).all(axis=1) for dive in X], axis=0)
        return self

    def _unfillable(self, missing: np.ndarray) -> Any:
        return missing.all(axis=1) & ~getattr(self, "seen_", np.False_)

    def _estimates(self, X: Collection) -> list[np.ndarray]:
        scaler, process = (
            (self.scaler_, self.process_) if hasattr(self, "seen_") else self._learn(X)
        )
        if len(X[0]) != process.channels:
            raise InputError(f"X has {len(X[0])} channels; the imputer has {process.channels}")
        estimates = []
        for dive in X:
            scores = (self._unwrapped(dive).T - scaler.mean) / scaler.scale
            parts = []
            for start in range(0, len(scores), _PIECE):
                before = min(start, _MARGIN)
                piece = _padded(scores[start - before : start + _PIECE + _MARGIN], self.order + 1)
                parts.append(process.fill(piece)[before : before + _PIECE])
            filled = (np.vstack(parts)[: len(scores)] * scaler.scale + scaler.mean).T
            for channel, period in enumerate(self.schema.periods if self.schema else ()):
                filled[channel] = wrapped_like(filled[channel], dive[channel], period)
            estimates.append(filled)
        return estimates


def _padded(dive: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(dive, ((0, max(rows - len(dive), 0)), (0, 0)), constant_values=np.nan)
