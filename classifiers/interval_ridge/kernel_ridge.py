"""Kernel ridge regression on weighted features, with measures of how strange a case is."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

_LIMIT = 3.0  # standard deviations, at which a feature is clipped
_FAR = 6.0  # standard deviations
_RIDGE = 0.03
_LEAST_VARIANCE = 0.02  # of a z-score within a class
_COMPONENTS = 6
_OWN_COVARIANCE = 0.6  # the rest of a class's covariance is the mean over the classes


def _kernel(first: np.ndarray, second: np.ndarray, second_squares: np.ndarray) -> np.ndarray:
    """exp(−|a − b|² / 2) for each row a of `first` and b of `second`."""
    exponents = first @ second.T
    exponents -= _squares(first)[:, None] / 2
    exponents -= second_squares / 2
    return np.exp(exponents, out=exponents)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _z_scores(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    z = features - mean
    z /= scale
    z.clip(-_LIMIT, _LIMIT, out=z)
    z[np.isnan(z)] = 0
    return z


def _mean_and_scale(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the known values of each feature. One that is constant gets an infinite scale."""
    is_unknown = ~np.isfinite(features)
    counts = (len(features) - is_unknown.sum(axis=0)).clip(1)
    values = np.where(is_unknown, 0, features)
    mean = (values.sum(axis=0, dtype=np.float64) / counts).astype(np.float32)
    values -= mean
    values[is_unknown] = 0
    scale = np.sqrt(_squares(values.T) / counts).astype(np.float32)
    scale[scale <= 1e-6 * np.abs(mean)] = np.inf
    return mean, scale


def _weights(class_means: np.ndarray, class_squares: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """How much each feature alone tells of the class, scaled so that the variances sum to 1.

    It is the feature's variance over the geometric mean of its variances within the classes, less
    1. That is Fisher's ratio if the classes spread alike, and it also counts a class that differs
    in its spread alone, as a fault of either sign does.
    """
    variance = (shares @ class_squares - (shares @ class_means) ** 2).clip(0)
    within = np.exp(shares @ np.log(class_squares - class_means**2 + _LEAST_VARIANCE))
    ratios = ((variance + _LEAST_VARIANCE) / within - 1).clip(1e-6)
    return ratios / np.sqrt(ratios**2 @ variance + 1e-12)


def _main_directions(points: np.ndarray) -> np.ndarray:
    """The leading principal axes, by subspace iteration from evenly chosen points."""
    axes = points[np.linspace(0, len(points) - 1, 3 * _COMPONENTS).astype(int)].T
    for _ in range(3):
        axes = points.T @ np.linalg.qr(points @ axes)[0]
    return axes @ np.linalg.eigh(axes.T @ axes)[1][:, -_COMPONENTS:]


def _class_precisions(offsets: np.ndarray, members: np.ndarray, floor: float) -> np.ndarray:
    """Each class's inverse covariance, from the cases' offsets to the mean of their class."""
    offsets = offsets.astype(np.float64)
    products = (offsets[:, :, None] * offsets[:, None]).reshape(len(offsets), -1)
    own = members.T @ products / members.sum(axis=0).clip(1)[:, None]
    shrunk = _OWN_COVARIANCE * own + (1 - _OWN_COVARIANCE) * own.mean(axis=0)
    size = offsets.shape[1]
    return np.linalg.inv(shrunk.reshape(-1, size, size) + floor * np.eye(size))


@dataclass(frozen=True, eq=False)
class Assessment:
    """What a `KernelRidge` makes of some cases.

    Args:
        scores: As (cases, classes).
        measures: Of how unlike its best class each is, as (cases, measures).
        far_out: The share of each case's features that lie far out, which clipping hides.
    """

    scores: np.ndarray
    measures: np.ndarray
    far_out: np.ndarray


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Scores s(x) = Σ_i c_i exp(−|x − x_i|² / 2), fitted to the classes' indicators.

    A point x is a case's z-scores, each weighted by how well it alone parts the classes.
    Strangeness is judged in two views of a few principal components each, one of them unweighted:
    an unknown fault may show in features that never parted the known ones.

    Args:
        mean: Of each feature.
        scale: Its standard deviation.
        weights: Its weight.
        points: The training cases x_i.
        coefficients: The c_i, as (points, classes).
        class_means: Of the z-scores, as (classes, features).
        axes: Of the views, as (views, features, components).
        precisions: In the views, as (views, classes, components, components).
    """

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    points: np.ndarray
    coefficients: np.ndarray
    class_means: np.ndarray
    axes: np.ndarray
    precisions: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, classes: int) -> Self:
        """From (cases, features), in which NaN counts as the mean."""
        mean, scale = _mean_and_scale(features)
        z = _z_scores(features, mean, scale)
        members = np.eye(classes, dtype=np.float32)[labels]
        averaging = members.T / members.sum(axis=0).clip(1)[:, None]
        class_means = averaging @ z
        weights = _weights(class_means, averaging @ np.square(z), members.mean(axis=0))
        points = z * weights
        system = _kernel(points, points, _squares(points))
        system[np.diag_indices(len(system))] += _RIDGE
        coefficients = np.linalg.solve(system, members - members.mean(axis=0))

        axes = np.array([_main_directions(z), weights[:, None] * _main_directions(points)])
        precisions = []
        for view in axes:
            seen = z @ view
            floor = 1e-6 * seen.var(axis=0).max() + 1e-12
            precisions.append(
                _class_precisions(seen - (class_means @ view)[labels], members, floor)
            )
        return cls(
            mean, scale, weights, points, coefficients, class_means, axes, np.array(precisions)
        )

    @functools.cached_property
    def _point_squares(self) -> np.ndarray:
        return _squares(self.points)

    def assess(self, features: np.ndarray) -> Assessment:
        """Of (cases, features). The measures are a distance in each view, and a low best score."""
        z = _z_scores(features, self.mean, self.scale)
        scores = _kernel(z * self.weights, self.points, self._point_squares) @ self.coefficients
        best = scores.argmax(axis=1)
        offsets = (z - self.class_means[best]) @ self.axes
        distances = np.einsum("vni,vnij,vnj->nv", offsets, self.precisions[:, best], offsets)
        measures = np.column_stack([np.log(distances + 1e-9), -scores.max(axis=1)])
        far_out = (np.abs(features - self.mean) > _FAR * self.scale).mean(axis=1)
        return Assessment(scores.astype(np.float64), measures, far_out)

    def contributions(self, features: np.ndarray, label: int, rival: int) -> np.ndarray:
        """What each feature adds to the label's lead, on the way from the rival's mean case."""
        end = _z_scores(features, self.mean, self.scale) * self.weights
        start = self.class_means[rival] * self.weights
        middle = (start + end) / 2
        lead = self.coefficients[:, label] - self.coefficients[:, rival]
        terms = _kernel(middle[None], self.points, self._point_squares)[0] * lead
        gradient = terms @ self.points - terms.sum() * middle
        return gradient * (end - start)
