"""Support vector machines, fitted by scikit-learn and run from plain arrays."""

import functools
import itertools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.diagnosis.row_diagnoser import RowDiagnoser
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.perceptron import softmax
from auv_envs.training.tracker import Tracker

# Candidates for C, and for gamma times the number of channels.
_GRIDS: dict[str, tuple[list[float], list[float]]] = {
    "linear": ([0.1, 1, 10, 100], [1]),
    "poly": ([1, 10, 100, 1000], [1, 4]),
    "rbf": ([1, 10, 100, 1000], [1, 4, 16]),
}
_TUNING_ROWS = 3000
_ITERATIONS = 200_000  # per pair of classes; a large C on overlapping classes would never end


def export_machine(machine: Any) -> dict[str, np.ndarray]:
    """A fitted SVC as its support vectors and one column of weights per pair of classes."""
    ends = np.cumsum(machine.n_support_)
    spans = [slice(end - count, end) for end, count in zip(ends, machine.n_support_, strict=True)]
    weights = np.zeros((ends[-1], len(machine.intercept_)))
    for pair, (i, j) in enumerate(itertools.combinations(range(len(spans)), 2)):
        weights[spans[i], pair] = machine.dual_coef_[j - 1, spans[i]]
        weights[spans[j], pair] = machine.dual_coef_[i, spans[j]]
    sign = -1 if len(spans) == 2 else 1  # scikit-learn turns a binary machine round
    return {
        "vectors": machine.support_vectors_,
        "weights": sign * weights,
        "intercepts": sign * machine.intercept_,
        "gamma": np.array([machine.gamma], float),
    }


def class_scores(arrays: Arrays, kernel: str, rows: np.ndarray, classes: int) -> np.ndarray:
    """Each class's pairwise wins, with summed margins as the tie-break, as in scikit-learn."""
    vectors, weights, gamma = arrays["vectors"], arrays["weights"], arrays["gamma"][0]
    if kernel == "linear":
        margins = rows @ (vectors.T @ weights)
    else:
        lengths, parts = (vectors**2).sum(axis=1), []
        for block in np.array_split(rows.astype(np.float64), -(-len(rows) // 64)):
            products = (gamma * block) @ vectors.T
            if kernel == "poly":
                products += 1
                parts.append((products * products * products) @ weights)
            else:
                products *= 2
                products -= gamma * lengths
                products -= gamma * (block**2).sum(axis=1, keepdims=True)
                parts.append(np.exp(products.clip(-60, out=products), out=products) @ weights)
        margins = np.concatenate(parts)
    margins += arrays["intercepts"]
    first, second = (np.eye(classes)[side] for side in np.triu_indices(classes, 1))
    confidence = margins @ (first - second)
    wins = (margins >= 0) @ first + (margins < 0) @ second
    return wins + confidence / (3 * (np.abs(confidence) + 1))


@dataclass(kw_only=True, eq=False)
class SVM(RowDiagnoser):
    """C, gamma and the softness of the probabilities are chosen on a part of the training rows.

    Args:
        kernel: `linear`, `poly` or `rbf`.
        max_rows: The most rows to draw, as fitting time grows with their square.

    >>> X = np.arange(20.0).reshape(20, 1, 1)
    >>> SVM().fit(X, ["low"] * 10 + ["high"] * 10).predict(X[[2, 17]]).tolist()
    ['low', 'high']
    """

    kernel: str = "rbf"
    max_rows: int = 10_000

    def check_params(self) -> None:
        super().check_params()
        if self.kernel not in _GRIDS:
            raise InputError(f"kernel must be one of {', '.join(_GRIDS)}, not {self.kernel!r}")

    def _machine(self, rows: np.ndarray, labels: np.ndarray, C: float, gamma: float) -> Arrays:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import SVC

        gamma /= rows.shape[1]
        machine = SVC(
            C=C, kernel=self.kernel, gamma=gamma, coef0=1, max_iter=_ITERATIONS, random_state=0
        )
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            return export_machine(machine.fit(rows, labels))

    def _fit_rows(self, rows: np.ndarray, labels: np.ndarray, tracker: Tracker) -> None:
        generator, classes = np.random.default_rng(self.random_state), len(self.classes_)
        members = [np.flatnonzero(labels == label) for label in range(classes)]

        def draw(groups: list[np.ndarray], most: int) -> tuple[np.ndarray, np.ndarray]:
            share = min(most / sum(map(len, groups)), 1)
            at = np.concatenate(
                [generator.permutation(g)[: max(int(share * len(g)), 1)] for g in groups]
            )
            return rows[at], labels[at]

        # Rows come dive by dive, so each class's last quarter is from other dives than the rest.
        early = draw([group[: len(group) - len(group) // 4] for group in members], _TUNING_ROWS)
        late, truth = draw([group[len(group) * 3 // 4 :] for group in members], _TUNING_ROWS)
        grid = list(itertools.product(*_GRIDS[self.kernel]))
        trials = []
        for setting in grid:
            trials.append(class_scores(self._machine(*early, *setting), self.kernel, late, classes))
            tracker.progress(len(trials) / (len(grid) + 4))
        best = int(np.argmax([np.mean(scores.argmax(axis=1) == truth) for scores in trials]))

        def log_loss(sharpness: float) -> float:
            return -np.log(softmax(sharpness * trials[best])[np.arange(len(truth)), truth]).mean()

        self.arrays_["sharpness"] = np.array([min(np.geomspace(0.1, 6, 30), key=log_loss)])
        self.arrays_.update(self._machine(*draw(members, self.max_rows), *grid[best]))

    def _row_probabilities(self, rows: np.ndarray) -> np.ndarray:
        scores = class_scores(self.arrays_, self.kernel, rows, len(self.classes_))
        return softmax(self.arrays_["sharpness"] * scores)


svm_linear = functools.partial(SVM, kernel="linear")
svm_poly = functools.partial(SVM, kernel="poly")
