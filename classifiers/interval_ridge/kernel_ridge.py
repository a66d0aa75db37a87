"""Kernel ridge regression on weighted features, with measures of how strange a case is."""

from dataclasses import dataclass

import numpy as np

_LIMIT, _FAR = 3.0, 6.0  # standard deviations
_RIDGE = 0.03
_COMPONENTS = 6


def _fisher_ratios(z: np.ndarray, members: np.ndarray) -> np.ndarray:
    counts = members.sum(axis=0)
    between = counts @ (members.T @ z / counts.clip(1)[:, None] - z.mean(axis=0)) ** 2 / len(z)
    return between / (z.var(axis=0) - between + 0.02)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.exp(a @ b.T - (a * a).sum(axis=1, keepdims=True) / 2 - (b * b).sum(axis=1) / 2)


def _z_scores(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    z = ((features - mean) / scale).clip(-_LIMIT, _LIMIT)
    z[np.isnan(z)] = 0
    return z


def _main_directions(points: np.ndarray) -> np.ndarray:
    """The leading principal axes, by subspace iteration from evenly chosen points."""
    axes = points[np.linspace(0, len(points) - 1, 3 * _COMPONENTS).astype(int)].T
    for _ in range(3):
        axes = points.T @ np.linalg.qr(points @ axes)[0]
    return axes @ np.linalg.eigh(axes.T @ axes)[1][:, -_COMPONENTS:]


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """A feature counts by how well it alone parts the classes, in level or in spread.

    Strangeness is judged in two views of a few principal components each, one of them unweighted:
    an unknown fault may show in features that never parted the known ones.
    """

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    points: np.ndarray
    coefficients: np.ndarray  # (points, classes)
    class_means: np.ndarray
    axes: np.ndarray  # (views, features, components)
    precisions: np.ndarray  # (views, classes, components, components)

    @staticmethod
    def fit(features: np.ndarray, labels: np.ndarray, classes: int) -> "KernelRidge":
        known = ~np.isnan(features)
        count, values = known.sum(axis=0).clip(1), np.where(known, features, 0)
        mean = (values.sum(axis=0, dtype=np.float64) / count).astype(np.float32)
        scale = np.sqrt((((values - mean) * known) ** 2).sum(axis=0) / count).astype(np.float32)
        scale[scale <= 1e-6 * np.abs(mean)] = np.inf
        z, members = _z_scores(features, mean, scale), np.eye(classes, dtype=np.float32)[labels]
        ratios = _fisher_ratios(z, members) + _fisher_ratios(np.abs(z) / 0.6, members) / 2 + 1e-6
        weights = ratios / np.sqrt(ratios**2 @ z.var(axis=0) + 1e-12)
        points = z * weights
        system = _kernel(points, points) + np.diag(np.full(len(z), _RIDGE, np.float32))
        coefficients = np.linalg.solve(system, members - members.mean(axis=0))

        sizes = members.sum(axis=0).clip(1)
        class_means = members.T @ z / sizes[:, None]
        axes = [view[:, None] * _main_directions(z * view) for view in (weights**0, weights)]
        precisions = []
        for view in axes:
            offsets = ((z - class_means[labels]) @ view).astype(np.float64)
            own = np.einsum("nc,ni,nj->cij", members, offsets, offsets) / sizes[:, None, None]
            floor = (1e-6 * (z @ view).var(axis=0).max() + 1e-12) * np.eye(view.shape[1])
            precisions.append(np.linalg.inv(0.6 * own + 0.4 * own.mean(axis=0) + floor))
        fitted = points, coefficients, class_means, np.array(axes), np.array(precisions)
        return KernelRidge(mean, scale, weights, *fitted)

    def judge(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's score, and three measures of how unlike its best class each case is."""
        z = _z_scores(features, self.mean, self.scale)
        scores = _kernel(z * self.weights, self.points) @ self.coefficients
        best = scores.argmax(axis=1)
        offsets = (z - self.class_means[best]) @ self.axes
        distances = np.einsum("vni,vnij,vnj->nv", offsets, self.precisions[:, best], offsets)
        return scores.astype(np.float64), np.c_[np.log(distances + 1e-9), -scores.max(axis=1)]

    def share_far_out(self, features: np.ndarray) -> np.ndarray:
        """Of each case's features. Clipping hides these from `judge`."""
        return (np.abs(features - self.mean) > _FAR * self.scale).mean(axis=1)

    def contributions(self, features: np.ndarray, label: int, rival: int) -> np.ndarray:
        """What each feature adds to the label's lead, on the way from the rival's mean case."""
        end = _z_scores(features, self.mean, self.scale) * self.weights
        start = self.class_means[rival] * self.weights
        middle = (start + end) / 2
        lead = self.coefficients[:, label] - self.coefficients[:, rival]
        pulls = _kernel(middle[None], self.points)[0] * lead
        return (pulls @ self.points - pulls.sum() * middle) * (end - start)
