"""The score and the information of a fault for every possible onset, in one backward pass.

A fault that begins at block k has the signature g with all earlier blocks set to zero. With Q the
inverse covariance of the noise, and U = Q × (whatever is to be projected on), its products are

    Σ_{t ≥ k} g[t] U[t],    and    I[k] = Σ_{t, s ≥ k} g[t] Q[t, s] g[s]

Both follow from the whitening filter's gains (de Jong, 1989). With L = A - K hᵀ:

    U[t] = v[t] / S + Kᵀ r,          r ← A r - h U[t]
    I[k] = I[k+1] + g² (1 / S + Kᵀ N K) + 2 g Kᵀ ρ
    ρ ← Lᵀ (N K g + ρ) - h g / S,    N ← h hᵀ / S + Lᵀ N L
"""

import numpy as np

from auv_envs.compiled.jit import inlined, kernel
from auv_envs.estimation.noise_model import OUTPUT, STATES, decays


def scan_onsets(
    signatures: np.ndarray,
    basis: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    seconds: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The score and the information, each (onsets, signatures), with the nuisance integrated out.

    Args:
        signatures: (blocks, balances, signatures), not whitened.
        basis: Whitened (blocks, balances, columns). The last column is the residual of the fit
            without a fault. The others are the nuisance regressors, scaled so that their
            parameters have a posterior covariance of 1.
        gains: From `whitening_gains`.
        weights: From `whitening_gains`.
        seconds: The length of a block.
    """
    blocks, balances, count = signatures.shape
    columns = basis.shape[2]
    decay = decays(seconds)
    signatures = np.ascontiguousarray(signatures)
    scores = np.zeros((blocks, count))
    information = np.zeros((blocks, count))
    curvature = np.zeros((balances, 2, STATES, STATES))  # N, and room for L's product with it
    _own_information(
        signatures,
        gains,
        weights,
        decay,
        curvature,
        np.zeros((balances, count, STATES)),
        information,
    )
    adjoint = np.zeros((balances, STATES + 1, columns))  # r, then U
    products = np.zeros((count, columns))
    _project(signatures, basis, gains, weights, decay, adjoint, products, scores, information)
    return scores, np.maximum(information, 0)


@inlined
def _loop(gain: np.ndarray, decay: np.ndarray, i: int, j: int) -> float:
    """L[i, j]."""
    return float((decay[i] if i == j else 0.0) - gain[i] * OUTPUT[j])


@inlined
def _times_gain(matrix: np.ndarray, gain: np.ndarray, i: int) -> float:
    return float(matrix[i, 0] * gain[0] + matrix[i, 1] * gain[1] + matrix[i, 2] * gain[2])


@kernel
def _own_information(
    signatures: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    decay: np.ndarray,
    curvature: np.ndarray,
    slopes: np.ndarray,
    information: np.ndarray,
) -> None:
    """Fill `information` with I. `curvature` holds N, and `slopes` holds ρ."""
    blocks, balances, count = signatures.shape
    for k in range(blocks - 1, -1, -1):
        if k + 1 < blocks:
            for s in range(count):
                information[k, s] = information[k + 1, s]
        for axis in range(balances):
            gain, precision = gains[k, axis], weights[k, axis] ** 2
            N, NL = curvature[axis, 0], curvature[axis, 1]
            NK = _times_gain(N, gain, 0), _times_gain(N, gain, 1), _times_gain(N, gain, 2)
            diagonal = precision + gain[0] * NK[0] + gain[1] * NK[1] + gain[2] * NK[2]
            for s in range(count):
                g = signatures[k, axis, s]
                later = _times_gain(slopes[axis], gain, s)
                information[k, s] += g * (g * diagonal + 2 * later)
                for i in range(STATES):
                    passed = decay[i] * (NK[i] * g + slopes[axis, s, i])
                    slopes[axis, s, i] = passed - OUTPUT[i] * (g * diagonal + later)
            for i in range(STATES):
                for j in range(STATES):
                    NL[i, j] = N[i, j] * decay[j] - NK[i] * OUTPUT[j]
            for i in range(STATES):
                for j in range(STATES):
                    N[i, j] = OUTPUT[i] * OUTPUT[j] * precision
                    for m in range(STATES):
                        N[i, j] += _loop(gain, decay, m, i) * NL[m, j]


@kernel
def _project(
    signatures: np.ndarray,
    basis: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    decay: np.ndarray,
    adjoint: np.ndarray,
    products: np.ndarray,
    scores: np.ndarray,
    information: np.ndarray,
) -> None:
    """Fill `scores`, and take from `information` what the nuisance parameters can imitate."""
    blocks, balances, count = signatures.shape
    columns = basis.shape[2]
    for k in range(blocks - 1, -1, -1):
        for axis in range(balances):
            r, gain, weight = adjoint[axis], gains[k, axis], weights[k, axis]
            for j in range(columns):
                later = gain[0] * r[0, j] + gain[1] * r[1, j] + gain[2] * r[2, j]
                r[STATES, j] = weight * basis[k, axis, j] + later
                for i in range(STATES):
                    r[i, j] = decay[i] * r[i, j] - OUTPUT[i] * r[STATES, j]
            for s in range(count):
                g = signatures[k, axis, s]
                if g != 0:
                    for j in range(columns):
                        products[s, j] += g * r[STATES, j]
        for s in range(count):
            imitated = 0.0
            for j in range(columns - 1):
                imitated += products[s, j] ** 2
            scores[k, s] = products[s, columns - 1]
            information[k, s] -= imitated
