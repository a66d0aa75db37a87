"""Kernel ridge regression on weighted features, with measures of how strange a case is."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

_LIMIT = 3.0  # standard deviations, at which a feature is clipped
_FAR = 6.0  # standard deviations
_FAR_IF_MAIN = 5.0  # the same for a feature whose prior is 1, which rests on the whole dive
_RIDGE = 0.01
_LEAST_VARIANCE = 0.05  # of a z-score within a class
_EMPHASIS = 1.25  # the exponent a of `_weights`
_LEAST_MERIT = 0.01  # keeps two classes that nothing parts from filling the weights with noise
_POINT_VARIANCE = 1.5  # summed over the features; it sets the kernel's width
_COMPONENTS = 6
_OWN_COVARIANCE = 0.6  # the rest of a class's covariance is the mean over the classes
_NEIGHBOURS = 12  # training cases; about the copies of two dives


def _kernel(first: np.ndarray, second: np.ndarray, second_squares: np.ndarray) -> np.ndarray:
    """exp(−|a − b|² / 2) for each row a of `first` and b of `second`."""
    exponents = first @ second.T
    exponents -= _squares(first)[:, None] / 2
    exponents -= second_squares / 2
    return np.exp(exponents, out=exponents)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.sqrt(_squares(rows))[:, None] + 1e-12)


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


def _weights(
    means: np.ndarray, squares: np.ndarray, variance: np.ndarray, priors: np.ndarray
) -> np.ndarray:
    """How much each feature alone tells one class from another.

    For two classes with variances v and v', and means d apart, a feature has the ratio

        r = ((v + v') / 2 + d² / 4) / √(v v') − 1.

    That is Fisher's ratio if they spread alike, and it also counts a class that differs in its
    spread alone, as a fault of either sign does. With e = (prior · r^a)², a weight's square is the
    sum over the pairs of classes of e / (Σ e)^a, where Σ runs over the features. As a is above 1,
    the pairs that are hardest to part count the most.

    Args:
        means: Of the z-scores, as (classes, features).
        squares: The means of their squares.
        variance: Of each z-score over all classes.
        priors: A factor for each feature.
    """
    variances = squares - means**2 + _LEAST_VARIANCE
    squared = np.full(len(variance), 1e-20)
    for one in range(1, len(means)):
        distances = means[one] - means[:one]
        pooled = (variances[one] + variances[:one]) / 2 + distances**2 / 4
        ratios = (pooled / np.sqrt(variances[one] * variances[:one]) - 1).clip(0)
        merits = (priors * ratios**_EMPHASIS) ** 2
        squared += (merits / (merits.sum(axis=1, keepdims=True) + _LEAST_MERIT) ** _EMPHASIS).sum(0)
    return np.sqrt(_POINT_VARIANCE * squared / (squared @ variance + 1e-30)).astype(np.float32)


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
        far_out: The share of each case's features that lie far out, which clipping hides. It is
            that of all the features or of the main ones, whichever is higher.
    """

    scores: np.ndarray
    measures: np.ndarray
    far_out: np.ndarray


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Scores s(x) = b + Σ_i c_i exp(−|x − x_i|² / 2), fitted to the classes' indicators.

    A point x is a case's z-scores, each weighted by how well it alone parts the classes.
    Strangeness is judged in two views of a few principal components each, one of them unweighted:
    an unknown fault may show in features that never parted the known ones. It is also judged by
    the direction of all the z-scores, as a rough dive of a known class lies further out in a known
    direction, whereas a new fault lies in a new one.

    Args:
        mean: Of each feature.
        scale: Its standard deviation.
        weights: Its weight.
        points: The training cases x_i.
        coefficients: The c_i, as (points, classes).
        intercepts: The b, which are the classes' shares.
        class_means: Of the z-scores, as (classes, features).
        axes: Of the views, as (views, features, components).
        precisions: In the views, as (views, classes, components, components).
        labels: The class of each point. A run of format 1 has none.
        priors: Each feature's factor in a direction. They are 0 in a run of format 1.
    """

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    points: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    class_means: np.ndarray
    axes: np.ndarray
    precisions: np.ndarray
    labels: np.ndarray
    priors: np.ndarray

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, classes: int, priors: np.ndarray
    ) -> Self:
        """From (cases, features), in which NaN counts as the mean, and each feature's prior."""
        mean, scale = _mean_and_scale(features)
        z = _z_scores(features, mean, scale)
        members = np.eye(classes, dtype=np.float32)[labels]
        averaging = members.T / members.sum(axis=0).clip(1)[:, None]
        class_means = averaging @ z
        shares = members.mean(axis=0)
        squares = averaging @ np.square(z)
        variance = (shares @ squares - (shares @ class_means) ** 2).clip(0)
        weights = _weights(class_means[shares > 0], squares[shares > 0], variance, priors)
        points = z * weights
        system = _kernel(points, points, _squares(points))
        system[np.diag_indices(len(system))] += _RIDGE
        coefficients = np.linalg.solve(system, members - shares)

        axes = np.array([_main_directions(z), weights[:, None] * _main_directions(points)])
        precisions = []
        for view in axes:
            seen = z @ view
            floor = 1e-6 * seen.var(axis=0).max() + 1e-12
            precisions.append(
                _class_precisions(seen - (class_means @ view)[labels], members, floor)
            )
        fitted = coefficients, shares, class_means, axes, np.array(precisions)
        return cls(mean, scale, weights, points, *fitted, labels, priors)

    @functools.cached_property
    def _point_squares(self) -> np.ndarray:
        return _squares(self.points)

    @functools.cached_property
    def _directions(self) -> list[np.ndarray]:
        """For each class, those of its training cases."""
        directions = _unit(self.points / self.weights * self.priors)
        return [directions[self.labels == label] for label in range(len(self.class_means))]

    def _likeness(self, z: np.ndarray, best: np.ndarray) -> np.ndarray:
        """The mean cosine between each case and its nearest neighbours in its best class."""
        directions = _unit(z * self.priors)
        likeness = np.empty(len(z))
        for label in np.unique(best):
            cosines = directions[best == label] @ self._directions[label].T
            likeness[best == label] = np.sort(cosines)[:, -_NEIGHBOURS:].mean(axis=1)
        return likeness

    def _scores_at(self, z: np.ndarray) -> np.ndarray:
        kernel = _kernel(z * self.weights, self.points, self._point_squares)
        return kernel @ self.coefficients + self.intercepts

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Those of `assess`, without the cost of its measures."""
        return self._scores_at(_z_scores(features, self.mean, self.scale)).astype(np.float64)

    def assess(self, features: np.ndarray) -> Assessment:
        """Of (cases, features). The measures are a distance in each view, and a low likeness.

        A run of format 1 was calibrated with the best score as its likeness.
        """
        z = _z_scores(features, self.mean, self.scale)
        scores = self._scores_at(z)
        best = scores.argmax(axis=1)
        offsets = (z - self.class_means[best]) @ self.axes
        distances = np.einsum("vni,vnij,vnj->nv", offsets, self.precisions[:, best], offsets)
        likeness = self._likeness(z, best) if len(self.labels) else scores.max(axis=1)
        measures = np.column_stack([np.log(distances + 1e-9), -likeness])
        return Assessment(scores.astype(np.float64), measures, self._far_out(features))

    def _far_out(self, features: np.ndarray) -> np.ndarray:
        """A change of tempo moves only the main features, which the many others would outnumber."""
        deviations = np.abs(features - self.mean)
        is_main = self.priors == 1
        of_all = (deviations > _FAR * self.scale).mean(axis=1)
        is_far_main = (deviations > _FAR_IF_MAIN * self.scale) & is_main
        return np.maximum(of_all, is_far_main.sum(axis=1) / max(is_main.sum(), 1))

    def contributions(self, features: np.ndarray, label: int, rival: int) -> np.ndarray:
        """What each feature adds to the label's lead, on the way from the rival's mean case."""
        end = _z_scores(features, self.mean, self.scale) * self.weights
        start = self.class_means[rival] * self.weights
        middle = (start + end) / 2
        lead = self.coefficients[:, label] - self.coefficients[:, rival]
        terms = _kernel(middle[None], self.points, self._point_squares)[0] * lead
        gradient = terms @ self.points - terms.sum() * middle
        return gradient * (end - start)
