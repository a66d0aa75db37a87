"""The usual detectors, on sliding windows, under the same alarm rule as ours."""

import abc
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from classifiers.anomaly.base import ScoreDetector
from classifiers.anomaly.online import Scorer
from classifiers.anomaly.pairing import prefixed, unprefixed
from classifiers.anomaly.pieces import Piece
from classifiers.anomaly.steps import turns_of

Distance = Callable[[np.ndarray], np.ndarray]  # from (windows, features) to a score for each

_MOST_WINDOWS = 20_000  # that are learned from
_HIDDEN_LAYERS = 3  # of the autoencoder
_TRAINING_HOPS = 5  # windows that are learned from, in the length of one


class Windows:
    """Each channel's mean, spread and change over the window that ends at each step of one log.

    Args:
        length: Steps in a window.
        turns: See `turns_of`. An angle's mean is its sine.
    """

    def __init__(self, length: int, turns: np.ndarray) -> None:
        self._length = length
        self._turns = turns
        self._recent = np.full((len(turns), length - 1), np.nan)

    def take(self, steps: np.ndarray) -> np.ndarray:
        """(steps, 3 × channels), with NaN for a channel whose window has a gap."""
        values = np.concatenate([self._recent, steps], axis=1)
        self._recent = values[:, steps.shape[1] :].copy()
        total = np.zeros_like(steps)
        squares = np.zeros_like(steps)
        angles = self._turns > 0
        turns = self._turns[angles, None]
        for lag in range(1, self._length):
            change = steps - values[:, self._length - 1 - lag : values.shape[1] - lag]
            change[angles] -= turns * np.rint(change[angles] / turns)
            total += change
            squares += change**2
        mean = steps - total / self._length
        mean[angles] = np.sin(2 * math.pi * mean[angles] / turns)
        variance = squares / self._length - (total / self._length) ** 2
        return np.concatenate([mean, np.sqrt(variance.clip(0)), change]).T


@dataclass(kw_only=True, eq=False)
class WindowPeer(ScoreDetector):
    """A detector of unusual windows. A subclass gives `_learn` and `_distance`.

    Args:
        window_seconds: The length of a window.

    Its other arguments are those of `Model`.
    """

    window_seconds: float = 2.0

    @abc.abstractmethod
    def _learn(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        """What to keep of these standardised (windows, features)."""

    @abc.abstractmethod
    def _distance(self, learned: Arrays) -> Distance:
        """How far standardised windows lie from the healthy ones."""

    @property
    def _window_steps(self) -> int:
        return max(round(self.window_seconds / self._step_seconds), 2)

    def _windows(self) -> Windows:
        return Windows(self._window_steps, turns_of(self._schema.periods))

    def _fit_pieces(self, pieces: list[Piece], tracker: Tracker) -> list[np.ndarray]:
        windows = [self._windows().take(piece.steps) for piece in pieces]
        held_out = [np.empty(0)] * len(pieces)
        folds = 1 + max(piece.fold for piece in pieces)
        for fold in range(folds):
            tracker.progress(fold / (folds + 1))
            others = [
                some for some, piece in zip(windows, pieces, strict=True) if piece.fold != fold
            ]
            distance = self._standardised_distance(self._fit_windows(others))
            for index, piece in enumerate(pieces):
                if piece.fold == fold:
                    held_out[index] = distance(windows[index])
        learned = self._fit_windows(windows)
        self.arrays_.update(prefixed("peer", learned))
        self.distance_ = self._standardised_distance(learned)
        return held_out

    def _fit_windows(self, parts: list[np.ndarray]) -> dict[str, np.ndarray]:
        windows = np.concatenate(parts)
        windows = windows[~np.isnan(windows).all(axis=1)]
        if len(windows) < 2 * self._window_steps:
            raise InputError("the healthy logs hold too few windows without a gap")
        hop = max(self._window_steps // _TRAINING_HOPS, math.ceil(len(windows) / _MOST_WINDOWS))
        present = np.ma.masked_invalid(windows[::hop])
        centre = present.mean(axis=0).filled(0)
        spread = present.std(axis=0).filled(0)
        spread[spread <= 1e-9 * np.abs(centre)] = np.inf  # a constant feature says nothing
        standardised = ((present - centre) / spread).filled(0).astype(np.float32)
        return {"centre": centre, "spread": spread, **self._learn(standardised)}

    def _standardised_distance(self, learned: Arrays) -> Distance:
        distance = self._distance(learned)

        def of(windows: np.ndarray) -> np.ndarray:
            standardised = np.nan_to_num((windows - learned["centre"]) / learned["spread"])
            scores = distance(standardised.astype(np.float32))
            return np.where(np.isnan(windows).all(axis=1), np.nan, scores)

        return of

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        if learned := unprefixed("peer", arrays):
            self.distance_ = self._standardised_distance(learned)
        return self

    def _scorer(self) -> Scorer:
        return _WindowScorer(self._windows(), self.distance_)


@dataclass(frozen=True)
class _WindowScorer(Scorer):
    windows: Windows
    distance: Distance

    def take(self, steps: np.ndarray) -> np.ndarray:
        if steps.shape[1] == 0:
            return np.empty(0)
        return self.distance(self.windows.take(steps))


@dataclass(kw_only=True, eq=False)
class IsolationForestDetector(WindowPeer):
    """scikit-learn's isolation forest. A run keeps the windows, and grows the trees again.

    Args:
        trees: How many.
        windows_per_tree: The size of each tree's sample.
    """

    trees: int = 100
    windows_per_tree: int = 256

    def _learn(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        seed = np.random.default_rng(self.random_state).integers(2**31, size=1)
        return {"windows": windows, "seed": seed}

    def _distance(self, learned: Arrays) -> Distance:
        from sklearn.ensemble import IsolationForest

        forest = IsolationForest(
            n_estimators=self.trees,
            max_samples=min(self.windows_per_tree, len(learned["windows"])),
            random_state=int(learned["seed"][0]),
        ).fit(learned["windows"])
        return lambda windows: -forest.score_samples(windows)


@dataclass(kw_only=True, eq=False)
class PCADetector(WindowPeer):
    """The distance from the span of the principal components.

    Args:
        variance_kept: The share of the variance that those components hold.
    """

    variance_kept: float = 0.999

    def _learn(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        variances, axes = np.linalg.eigh(windows.T @ windows)
        is_minor = np.cumsum(variances) <= (1 - self.variance_kept) * variances.sum()
        is_minor[0] = True
        return {"minor_axes": np.ascontiguousarray(axes[:, is_minor])}

    def _distance(self, learned: Arrays) -> Distance:
        return lambda windows: np.linalg.norm(windows @ learned["minor_axes"], axis=1)


@dataclass(kw_only=True, eq=False)
class KNNDetector(WindowPeer):
    """The mean distance to the nearest healthy windows.

    Args:
        neighbours: How many.
    """

    neighbours: int = 1

    def _learn(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        return {"windows": windows}

    def _distance(self, learned: Arrays) -> Distance:
        from sklearn.neighbors import NearestNeighbors

        count = min(self.neighbours, len(learned["windows"]))
        index = NearestNeighbors(n_neighbors=count).fit(learned["windows"])
        return lambda windows: index.kneighbors(windows)[0].mean(axis=1)


@dataclass(kw_only=True, eq=False)
class AutoencoderDetector(WindowPeer):
    """The error of a small perceptron that rebuilds each window through a bottleneck.

    Args:
        width: The units on either side of the bottleneck.
        bottleneck_share: The bottleneck's units, as a share of the features.
        epochs: Passes over the healthy windows.
    """

    width: int = 64
    bottleneck_share: float = 0.7
    epochs: int = 30

    def _learn(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        bottleneck = math.ceil(self.bottleneck_share * windows.shape[1])
        network = MLPRegressor(
            hidden_layer_sizes=(self.width, bottleneck, self.width),
            learning_rate_init=3e-3,
            max_iter=self.epochs,
            random_state=self.random_state,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the epochs are a budget
            network.fit(windows, windows)
        learned = {}
        for layer, weights in enumerate(network.coefs_):
            learned[f"weights{layer}"] = weights
            learned[f"biases{layer}"] = network.intercepts_[layer]
        return learned

    def _distance(self, learned: Arrays) -> Distance:
        def error(windows: np.ndarray) -> np.ndarray:
            hidden = windows
            for layer in range(_HIDDEN_LAYERS):
                hidden = np.maximum(
                    hidden @ learned[f"weights{layer}"] + learned[f"biases{layer}"], 0
                )
            rebuilt = (
                hidden @ learned[f"weights{_HIDDEN_LAYERS}"] + learned[f"biases{_HIDDEN_LAYERS}"]
            )
            return np.linalg.norm(rebuilt - windows, axis=1)

        return error
