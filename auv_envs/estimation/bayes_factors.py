"""How well each fault, or each pair of faults, explains a window's evidence.

Severities have mixtures of Gaussians as priors, so every integral is in closed form. A component
is one blade's (share lost, offset, share detached) = mean + direction × a standard normal.
"""

import math

import numpy as np

from auv_envs.compiled.jit import inlined, kernel
from auv_envs.estimation.momentum_regression import FAULTS, PER_BLADE
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.faults import DETACHMENT, JAM, LOSS, OFFSET

_DEGREE = math.radians(1)
_BROAD = 0.04
# Kind, weight, mean and direction. The weights of a loss, and of an offset, add up to one: mostly
# over the data sets' ranges, with a broad component for anything outside them.
_PRIOR = [
    *((LOSS, 0.24, (lost, 0, 0), (0.09, 0, 0)) for lost in (0.38, 0.56, 0.74, 0.92)),
    (LOSS, _BROAD, (0.6, 0, 0), (0.3, 0, 0)),
    *((OFFSET, 0.16, (0, beta * _DEGREE, 0), (0, _DEGREE, 0)) for beta in (-7, -5, -3, 3, 5, 7)),
    (OFFSET, _BROAD, (0, 0, 0), (0, 12 * _DEGREE, 0)),
    # A blade whose lift differs from the nominal one seems to lose a little more or less than all.
    *(
        (JAM, w, (lost, 0, 0), (0, 14 * _DEGREE, 0))
        for lost, w in ((0.9, 0.02), (1, 0.1), (1.1, 0.02))
    ),
    (DETACHMENT, 0.05, (1, 0, 1), (0.08, 0, 0.08)),
]
BLADE = np.repeat(np.arange(BLADES), len(_PRIOR))
KIND, WEIGHT, MEAN, DIRECTION = (np.array(column * BLADES) for column in zip(*_PRIOR, strict=True))
MEAN, DIRECTION = MEAN.astype(float), DIRECTION.astype(float)
LOG_WEIGHT = np.log(WEIGHT)
COMPONENTS = len(BLADE)
PAIRS = np.argwhere(BLADE[:, None] < BLADE)


@inlined
def _form(products: np.ndarray, left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    total = 0.0
    for a in range(PER_BLADE):
        for b in range(PER_BLADE):
            total += (
                left[i, a]
                * products[PER_BLADE * BLADE[i] + a, PER_BLADE * BLADE[j] + b]
                * right[j, b]
            )
    return total


@inlined
def _terms(products: np.ndarray, i: int) -> tuple[float, float, float]:
    """A component's log-likelihood at its mean, and the slope and curvature along its direction."""
    fit, slope = -0.5 * _form(products, MEAN, i, MEAN, i), -_form(products, DIRECTION, i, MEAN, i)
    for a in range(PER_BLADE):
        fit += MEAN[i, a] * products[PER_BLADE * BLADE[i] + a, FAULTS]
        slope += DIRECTION[i, a] * products[PER_BLADE * BLADE[i] + a, FAULTS]
    return LOG_WEIGHT[i] + fit, slope, 1 + _form(products, DIRECTION, i, DIRECTION, i)


@inlined
def weigh_single(products: np.ndarray, i: int) -> tuple[float, float]:
    """A component's weighted log Bayes factor against sound blades, and its best position."""
    fit, slope, curvature = _terms(products, i)
    return fit + 0.5 * (slope * slope / curvature - math.log(curvature)), slope / curvature


@inlined
def weigh_simple(products: np.ndarray, blade: int, kind: int) -> float:
    """The log Bayes factor of a blade's loss or offset within the data sets' ranges."""
    parameter = int(kind == OFFSET)
    at = PER_BLADE * blade + parameter
    information, pull = products[at, at], products[at, FAULTS]
    best, total = -math.inf, 0.0
    for i in range(COMPONENTS // BLADES):
        if KIND[i] == kind and WEIGHT[i] > _BROAD:
            mean, spread = MEAN[i, parameter], DIRECTION[i, parameter]
            curvature = 1 + spread * spread * information
            slope = spread * (pull - mean * information)
            fit = mean * (pull - 0.5 * mean * information) + 0.5 * slope * slope / curvature
            weight = WEIGHT[i] / math.sqrt(curvature)
            if fit > best:
                best, total = fit, weight + total * _faded(fit - best)
            else:
                total += weight * _faded(best - fit)
    return best + math.log(total)


@inlined
def _faded(distance: float) -> float:
    return math.exp(-distance) if distance < 20 else 0.0


@kernel
def weigh_all(products: np.ndarray, odds: np.ndarray, positions: np.ndarray) -> None:
    """As `weigh_single`, for each component and then for each of `PAIRS`."""
    for i in range(COMPONENTS):
        odds[i], positions[i, 0] = weigh_single(products, i)
    for pair in range(len(odds) - COMPONENTS):
        i, j = PAIRS[pair, 0], PAIRS[pair, 1]
        (fit_i, slope_i, curve_i), (fit_j, slope_j, curve_j) = (
            _terms(products, i),
            _terms(products, j),
        )
        slope_i -= _form(products, DIRECTION, i, MEAN, j)
        slope_j -= _form(products, MEAN, i, DIRECTION, j)
        shared = _form(products, DIRECTION, i, DIRECTION, j)
        determinant = curve_i * curve_j - shared * shared
        at_i = (slope_i * curve_j - slope_j * shared) / determinant
        at_j = (slope_j * curve_i - slope_i * shared) / determinant
        fit = fit_i + fit_j - _form(products, MEAN, i, MEAN, j)
        odds[COMPONENTS + pair] = fit + 0.5 * (
            slope_i * at_i + slope_j * at_j - math.log(determinant)
        )
        positions[COMPONENTS + pair, 0], positions[COMPONENTS + pair, 1] = at_i, at_j
