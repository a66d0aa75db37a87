"""How a physical value x is observed: as x / (scale + |x|).

That is bounded by ±1, nearly linear below the scale, and invertible.
"""

import numpy as np

from auv_envs.compiled.jit import inlined


@inlined
def squash(value: float, scale: float) -> float:
    return value / (scale + abs(value))


def unsquash(observed: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return scales * observed / (1 - np.abs(observed))
