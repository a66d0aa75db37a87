"""How well each blade fault, or each pair of them, explains a regression.

The regression is summed up by its information matrix C and score d, the last column of
`information`, so that the log-likelihood of fault parameters f, against none, is dᵀf - ½ fᵀ C f.
The prior of a fault's size is a mixture of Gaussians. One component is f = m + a x, with x standard
normal, and its Bayes factor has a closed form:

    log B = dᵀm - ½ mᵀ C m + ½ slope² / curvature - ½ log curvature
    slope = aᵀ (d - C m),    curvature = 1 + aᵀ C a,    best x = slope / curvature

A pair of components has the same form, with a slope vector and a 2 × 2 curvature.
"""

import math

import numpy as np

from auv_envs.compiled.jit import inlined, kernel
from auv_envs.estimation.balance_model import FAULTS, OFFSET_ADDED, PER_BLADE, SHARE_LOST
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.faults import DETACHMENT, JAM, LOSS, OFFSET

_DEGREE = math.radians(1)
_BROAD = 0.04  # the weight of the component for sizes outside the usual range
_NEGLIGIBLE_NATS = 20.0

# Kind, weight, m and a, over one blade's (share lost, offset, share detached). The weights of a
# loss add up to one, as do those of an offset.
_PRIOR = [
    *((LOSS, 0.24, (lost, 0, 0), (0.09, 0, 0)) for lost in (0.38, 0.56, 0.74, 0.92)),
    (LOSS, _BROAD, (0.6, 0, 0), (0.3, 0, 0)),
    *((OFFSET, 0.16, (0, beta * _DEGREE, 0), (0, _DEGREE, 0)) for beta in (-7, -5, -3, 3, 5, 7)),
    (OFFSET, _BROAD, (0, 0, 0), (0, 12 * _DEGREE, 0)),
    # A blade whose lift differs from the nominal one seems to lose a little more or less than all.
    (JAM, 0.02, (0.9, 0, 0), (0, 14 * _DEGREE, 0)),
    (JAM, 0.1, (1.0, 0, 0), (0, 14 * _DEGREE, 0)),
    (JAM, 0.02, (1.1, 0, 0), (0, 14 * _DEGREE, 0)),
    (DETACHMENT, 0.05, (1, 0, 1), (0.08, 0, 0.08)),
]
_kinds, _weights, _means, _directions = zip(*(_PRIOR * BLADES), strict=True)
BLADE = np.repeat(np.arange(BLADES), len(_PRIOR))
KIND = np.array(_kinds)
WEIGHT = np.array(_weights)
MEAN = np.array(_means, float)
DIRECTION = np.array(_directions, float)
COMPONENTS = len(BLADE)
PAIRS = np.argwhere(BLADE[:, None] < BLADE)
_LOG_WEIGHT = np.log(WEIGHT)


@inlined
def _form(information: np.ndarray, left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    """left[i]ᵀ C right[j], where each vector lies on its component's blade."""
    row, column = PER_BLADE * BLADE[i], PER_BLADE * BLADE[j]
    total = 0.0
    for a in range(PER_BLADE):
        for b in range(PER_BLADE):
            total += left[i, a] * information[row + a, column + b] * right[j, b]
    return total


@inlined
def _parabola(information: np.ndarray, i: int) -> tuple[float, float, float]:
    """A component's weighted log-likelihood at its mean, and its slope and curvature."""
    height = _LOG_WEIGHT[i] - 0.5 * _form(information, MEAN, i, MEAN, i)
    slope = -_form(information, DIRECTION, i, MEAN, i)
    for a in range(PER_BLADE):
        score = information[PER_BLADE * BLADE[i] + a, FAULTS]
        height += MEAN[i, a] * score
        slope += DIRECTION[i, a] * score
    return height, slope, 1 + _form(information, DIRECTION, i, DIRECTION, i)


@inlined
def weigh_single(information: np.ndarray, i: int) -> tuple[float, float]:
    """Component `i`'s weighted log Bayes factor against sound blades, and its best x."""
    height, slope, curvature = _parabola(information, i)
    return height + 0.5 * (slope * slope / curvature - math.log(curvature)), slope / curvature


@inlined
def weigh_simple(information: np.ndarray, blade: int, kind: int) -> float:
    """The log Bayes factor of a blade's loss or offset, within the usual range of sizes."""
    parameter = OFFSET_ADDED if kind == OFFSET else SHARE_LOST
    at = PER_BLADE * blade + parameter
    own_information, score = information[at, at], information[at, FAULTS]
    # The sum of weight × exp(exponent) is kept as total × exp(largest), which cannot overflow.
    largest = -math.inf
    total = 0.0
    for i in range(COMPONENTS // BLADES):
        if KIND[i] == kind and WEIGHT[i] > _BROAD:
            mean, spread = MEAN[i, parameter], DIRECTION[i, parameter]
            curvature = 1 + spread * spread * own_information
            slope = spread * (score - mean * own_information)
            exponent = mean * (score - 0.5 * mean * own_information) + 0.5 * slope**2 / curvature
            weight = WEIGHT[i] / math.sqrt(curvature)
            if exponent > largest:
                total = weight + total * _faded(exponent - largest)
                largest = exponent
            else:
                total += weight * _faded(largest - exponent)
    return largest + math.log(total)


@inlined
def _faded(nats: float) -> float:
    return math.exp(-nats) if nats < _NEGLIGIBLE_NATS else 0.0


@kernel
def weigh_all(information: np.ndarray, log_factors: np.ndarray, positions: np.ndarray) -> None:
    """As `weigh_single`, for each component and then for each of `PAIRS`, which has two x."""
    for i in range(COMPONENTS):
        log_factors[i], positions[i, 0] = weigh_single(information, i)
    for pair in range(len(PAIRS)):
        i, j = PAIRS[pair, 0], PAIRS[pair, 1]
        height_i, slope_i, curvature_i = _parabola(information, i)
        height_j, slope_j, curvature_j = _parabola(information, j)
        height = height_i + height_j - _form(information, MEAN, i, MEAN, j)
        slope_i -= _form(information, DIRECTION, i, MEAN, j)
        slope_j -= _form(information, MEAN, i, DIRECTION, j)
        shared = _form(information, DIRECTION, i, DIRECTION, j)
        determinant = curvature_i * curvature_j - shared * shared
        best_i = (slope_i * curvature_j - slope_j * shared) / determinant
        best_j = (slope_j * curvature_i - slope_i * shared) / determinant
        gain = slope_i * best_i + slope_j * best_j
        log_factors[COMPONENTS + pair] = height + 0.5 * (gain - math.log(determinant))
        positions[COMPONENTS + pair, 0] = best_i
        positions[COMPONENTS + pair, 1] = best_j
