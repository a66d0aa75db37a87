"""The regression of a stretch of log, solved at once, with the healthy parameters integrated out.

After whitening, with H the columns of the steady parameters in units of their prior deviations and
G the signatures of a change f,

    y = H x + G f + noise,    x and the noise standard normal

With I + HᵀH = L Lᵀ and the basis B = H L⁻ᵀ, the information matrix and the score of f are

    C = GᵀG - (BᵀG)ᵀ (BᵀG),    d = Gᵀy - (BᵀG)ᵀ (Bᵀy)

These are the sums that `signature_filter` reaches row by row.
"""

import copy
from dataclasses import dataclass

import numpy as np

from auv_envs.estimation.linearisation import Linearisation
from auv_envs.estimation.noise_model import whitened, whitening_gains
from auv_envs.estimation.onset_scan import scan_onsets
from auv_envs.estimation.parameters import PARAMETERS


@dataclass(frozen=True, eq=False)
class Prior:
    """What is known of a vehicle before a stretch of its log is read.

    Args:
        mean: Of each parameter.
        spread: Each parameter's standard deviation between healthy dives.
        wide_spread: The same for a dive on which the vehicle or its sensors were set up anew.
        noise: The noise table of its balances.
    """

    mean: np.ndarray
    spread: np.ndarray
    wide_spread: np.ndarray
    noise: np.ndarray


class StretchRegression:
    """Weighs changes of the parameters on one linearised stretch.

    Args:
        linear: The stretch.
        prior: The healthy vehicle, and the noise to assume.
        variance_scale: (blocks, balances) factors on the white noise; NaN leaves a block out.

    Attributes:
        is_used: (blocks, balances), false where a block is left out.
        log_likelihood: Of no change, against parameters that all equal their prior mean.
    """

    def __init__(self, linear: Linearisation, prior: Prior, variance_scale: np.ndarray) -> None:
        self.linear = linear
        self._prior = prior
        misses = linear.balances - linear.columns @ prior.mean
        self.is_used = ~np.isnan(misses + variance_scale)
        scale = np.where(self.is_used, variance_scale, np.nan)
        self._gains, self._weights = whitening_gains(
            prior.noise, scale, linear.activity, linear.seconds
        )
        self._columns = self._whitened(linear.columns)
        self._misses = self._whitened(np.where(self.is_used, misses, 0.0)[:, :, None])[:, 0]
        self._gram = self._columns.T @ self._columns
        self._scores = self._misses @ self._columns
        self._integrate_out(prior.spread)

    def with_spread(self, spread: np.ndarray) -> "StretchRegression":
        """The same regression with other prior deviations, at little cost."""
        other = copy.copy(self)
        other._integrate_out(spread)
        return other

    def _integrate_out(self, spread: np.ndarray) -> None:
        self._steady = np.flatnonzero(spread)
        spread = spread[self._steady]
        precision = self._gram[self._steady][:, self._steady] * np.outer(spread, spread)
        factor = np.linalg.cholesky(precision + np.eye(len(spread)))
        self._to_basis = spread[:, None] * np.linalg.inv(factor).T
        explained = self._to_basis.T @ self._scores[self._steady]
        self._residuals = self._misses - self._columns @ self._departures(explained)
        self.log_likelihood = float(explained @ explained / 2 - np.log(factor.diagonal()).sum())

    def _departures(self, weights: np.ndarray) -> np.ndarray:
        """The parameters less their prior mean, for these weights on the basis."""
        departures = np.zeros(PARAMETERS)
        departures[self._steady] = self._to_basis @ weights
        return departures

    def _whitened(self, columns: np.ndarray) -> np.ndarray:
        """As a (blocks × balances, columns) matrix."""
        out = whitened(columns, self._gains, self._weights, self.linear.seconds)
        return out.reshape(-1, columns.shape[2])

    def information(self, onset: int = 0, indices: np.ndarray | None = None) -> np.ndarray:
        """C, with d as its last row and column, for a change at block `onset`.

        With `indices`, only those parameters change, and the others have no information.
        """
        if indices is None:
            indices = np.arange(PARAMETERS)
            signatures, gram = self._columns, self._gram
            imitated = self._to_basis.T @ gram[self._steady]
        else:
            signatures = self._whitened(self.linear.signatures(indices, onset))
            after = signatures[onset * self.is_used.shape[1] :]
            gram = after.T @ after
            imitated = self._to_basis.T @ (self._columns[-len(after) :].T @ after)[self._steady]
        information = np.zeros((PARAMETERS + 1, PARAMETERS + 1))
        information[np.ix_(indices, indices)] = gram - imitated.T @ imitated
        information[indices, -1] = information[-1, indices] = self._residuals @ signatures
        return information

    def scan(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """d and the diagonal of C for those parameters, at every onset.

        A modelled flow is taken to follow a change at once, so this only proposes onsets.
        """
        basis = self._columns[:, self._steady] @ self._to_basis
        basis = np.column_stack([basis, self._residuals]).reshape(*self.is_used.shape, -1)
        signatures = self.linear.columns[:, :, indices]
        return scan_onsets(signatures, basis, self._gains, self._weights, self.linear.seconds)

    def fit(self, effect: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Given a change with this (blocks, balances) effect, fit the steady parameters.

        Returns:
            Their most probable values, the whitened residuals, and the whitened effect. The last
            two are (blocks, balances), and zero where a block is left out.
        """
        signal = self._whitened(effect[:, :, None])[:, 0]
        scores = self._scores - signal @ self._columns
        departures = self._departures(self._to_basis.T @ scores[self._steady])
        steady = self._prior.mean + departures
        residuals = self._misses - signal - self._columns @ departures
        return steady, residuals.reshape(effect.shape), signal.reshape(effect.shape)
