"""From a window of blade evidence to named faults, their odds and their severity."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.verdicts import Finding
from auv_envs.estimation import bayes_factors
from auv_envs.estimation.bayes_factors import BLADE, DIRECTION, KIND, MEAN, PAIRS
from auv_envs.estimation.momentum_regression import FAULTS, PER_BLADE
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.faults import KINDS

SECOND_FAULT_ODDS = 0.02  # of each further fault, against its absence
_Z90 = 1.6449

_MEMBERS = [(i,) for i in range(bayes_factors.COMPONENTS)] + [
    tuple(pair) for pair in PAIRS.tolist()
]
_NAMES = [f"{KINDS[kind]}-{blade + 1}" for kind, blade in zip(KIND, BLADE, strict=True)]
_LABELS, _LABEL_OF = np.unique(
    ["+".join(_NAMES[i] for i in m) for m in _MEMBERS], return_inverse=True
)
LABELS = ["normal", *_LABELS.tolist()]  # such as loss-1, jam-3 or loss-1+offset-2
_ORDER = np.argsort(_LABEL_OF, kind="stable")
_FIRSTS = np.searchsorted(_LABEL_OF[_ORDER], np.arange(len(_LABELS)))
_LOG_PRIOR = np.log(SECOND_FAULT_ODDS) * np.array([len(members) - 1 for members in _MEMBERS])


def spelled(label: Any) -> str:
    """A user's class name in the spelling of `LABELS`."""
    return "normal" if is_normal(label) else str(label).lower().replace("_", "-").replace(" ", "-")


def can_name(classes: Iterable[Any]) -> bool:
    names = [spelled(label) for label in classes]
    return set(names) <= set(LABELS) and len(set(names)) == len(names)


@dataclass(frozen=True, eq=False)
class Explanations:
    products: np.ndarray
    log_odds: np.ndarray  # of each of LABELS, against normal
    _odds: np.ndarray
    _positions: np.ndarray

    @staticmethod
    def of(products: np.ndarray, assumed: np.ndarray | None = None) -> "Explanations":
        """`assumed` are faults that the balances already include."""
        products = np.array(products)
        if assumed is not None:
            shift = np.eye(FAULTS + 1)
            shift[:FAULTS, FAULTS] = assumed
            products = shift.T @ products @ shift
        odds, positions = np.zeros(len(_MEMBERS)), np.zeros((len(_MEMBERS), 2))
        bayes_factors.weigh_all(products, odds, positions)
        odds += _LOG_PRIOR
        by_label = np.logaddexp.reduceat(odds[_ORDER], _FIRSTS)
        return Explanations(products, np.r_[0.0, by_label], odds, positions)

    def _components(self, label: int) -> list[tuple[int, float]]:
        if label == 0:
            return []
        best = np.where(label - 1 == _LABEL_OF, self._odds, -np.inf).argmax()
        return list(zip(_MEMBERS[best], self._positions[best], strict=False))

    def severities(self, label: int) -> np.ndarray:
        """The most probable value of every blade's three fault parameters under a label."""
        values = np.zeros((BLADES, PER_BLADE))
        for i, position in self._components(label):
            values[BLADE[i]] = MEAN[i] + position * DIRECTION[i]
        return values.ravel()

    def unexplained(self, label: int) -> float:
        """The sum of squared, standardised balances that the label's faults leave."""
        weights = np.r_[-self.severities(label), 1]
        return float(weights @ self.products @ weights)

    def _estimate(self, label: int, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Least-squares values and standard errors of some parameters, the others as they are."""
        values = self.severities(label)
        information = self.products[np.ix_(columns, columns)] + np.eye(len(columns))
        covariance = np.linalg.inv(information)
        slope = self.products[columns] @ np.r_[-values, 1]
        return values[columns] + covariance @ slope, np.sqrt(covariance.diagonal())

    def _free_columns(self, label: int) -> list[int]:
        return [PER_BLADE * BLADE[i] + DIRECTION[i].argmax() for i, _ in self._components(label)]

    def findings(self, label: int, onset: float) -> tuple[Finding, ...]:
        columns, findings = self._free_columns(label), []
        estimates = zip(
            self._components(label), columns, *self._estimate(label, columns), strict=True
        )
        for (i, _), column, value, error in estimates:
            kind, blade = KINDS[KIND[i]], int(BLADE[i]) + 1
            low, value, high = (float(value + side * _Z90 * error) for side in (-1, 0, 1))
            if column % PER_BLADE:
                findings.append(
                    Finding(kind, blade, onset, float(kind != "jam"), None, value, (low, high))
                )
            else:
                low, value, high = (min(max(1 - lost, 0.0), 1.0) for lost in (high, value, low))
                findings.append(Finding(kind, blade, onset, value, (low, high), 0.0, None))
        return tuple(findings)

    def untested_blades(self, label: int, least_loss: float) -> list[int]:
        """The other blades, on which a loss of `least_loss` cannot be ruled out."""
        columns, untested = self._free_columns(label), []
        for blade in sorted(set(range(BLADES)) - {column // PER_BLADE for column in columns}):
            values, errors = self._estimate(label, [*columns, PER_BLADE * blade])
            if values[-1] + _Z90 * errors[-1] > least_loss:
                untested.append(blade + 1)
        return untested
