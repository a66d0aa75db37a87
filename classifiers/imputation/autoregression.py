"""A vector autoregression of a dive's channels, and what it expects in the gaps."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from auv_envs.data.transforms.gaps import interpolate
from auv_envs.data.transforms.scaling import Scaler

ORDER = 4  # rows before that a row is regressed on
ROUNDS = 15  # of stochastic EM
_FITTED_ROWS = 20_000
_PIECE = 1000  # rows that are filled at once
_MARGIN = 100  # rows on either side of a piece that inform it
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
        windows = steps - size // self.channels + 1
        first, later = self._precisions
        for precision, start, end in ((first, 0, 1), (later, 1, windows)):
            own = np.pad(precision, ((0, 0), (0, size)))[cell, cell + distance]
            for row, band in enumerate(own.reshape(-1, self.channels, size)):
                bands[row + start : row + end] += band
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


@dataclass(frozen=True, eq=False)
class Autoregression:
    """That process on z-scores, as the arrays that a run stores. Dives have no wraps in them."""

    mean: np.ndarray
    scale: np.ndarray
    window_mean: np.ndarray
    root: np.ndarray

    @staticmethod
    def fit(
        dives: Iterable[np.ndarray],
        generator: np.random.Generator,
        order: int = ORDER,
        rounds: int = ROUNDS,
    ) -> "Autoregression":
        """From the first dives, through `rounds` of stochastic EM if they have gaps."""
        rows, pieces = order + 1, list[np.ndarray]()
        for dive in dives:
            pieces += np.array_split(dive.T, -(-dive.shape[1] // _PIECE))[: _FITTED_ROWS // _PIECE]
            if sum(map(len, pieces)) >= _FITTED_ROWS:
                break
        scaler = Scaler.fit(np.vstack(pieces))
        pieces = [_padded((piece - scaler.mean) / scaler.scale, rows) for piece in pieces]
        process = _Process.fit([np.nan_to_num(interpolate(piece.T).T) for piece in pieces], rows)
        if any(np.isnan(piece).any() for piece in pieces):
            for _ in range(rounds):
                process = _Process.fit([process.fill(piece, generator) for piece in pieces], rows)
        return Autoregression(scaler.mean, scaler.scale, process.mean, process.root)

    @functools.cached_property
    def _process(self) -> _Process:
        return _Process(self.window_mean, self.root, len(self.mean))

    def fill(self, dive: np.ndarray) -> np.ndarray:
        """A (channels, steps) dive with its expected values in the gaps."""
        scores, parts = (dive.T - self.mean) / self.scale, []
        rows = len(self.window_mean) // len(self.mean)
        for start in range(0, len(scores), _PIECE):
            before = min(start, _MARGIN)
            piece = _padded(scores[start - before : start + _PIECE + _MARGIN], rows)
            parts.append(self._process.fill(piece)[before : before + _PIECE])
        return (np.vstack(parts)[: len(scores)] * self.scale + self.mean).T


def _padded(dive: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(dive, ((0, max(rows - len(dive), 0)), (0, 0)), constant_values=np.nan)
