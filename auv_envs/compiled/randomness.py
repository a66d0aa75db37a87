"""Random numbers from one 64-bit word per vehicle.

Each vehicle owns its stream, so a rollout does not depend on its neighbours or on threads.
A stream is a uint64 array of length one, stepped by SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math

import numpy as np

from auv_envs.compiled.jit import inlined

_LAYERS = 256
_TAIL = 3.6541528853610088  # where the tail of a 256-layer ziggurat starts


def _ziggurat_edges() -> np.ndarray:
    """Widths of equal-area layers under the bell curve (Marsaglia and Tsang, 2000)."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < _LAYERS:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


def draw_seed(generator: np.random.Generator) -> np.uint64:
    return generator.integers(2**64, dtype=np.uint64)


@inlined
def bits(stream: np.ndarray) -> np.uint64:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def uniform(stream: np.ndarray, low: float, high: float) -> float:
    return low + (high - low) * float(np.int64(bits(stream) >> np.uint64(11))) * 2.0**-53


@inlined
def choice(stream: np.ndarray, count: int) -> int:
    return int(uniform(stream, 0.0, 1.0) * count)


@inlined
def normal(stream: np.ndarray) -> float:
    """A standard normal draw; the ziggurat needs no logarithm 99 times in 100."""
    while True:
        word = np.int64(bits(stream))
        layer = word & (_LAYERS - 1)
        x = float(word >> 11) * 2.0**-52 * _EDGES[layer]
        if abs(x) < _EDGES[layer + 1]:
            return x
        if layer == 0:
            return math.copysign(_tail(stream), x)
        if uniform(stream, _HEIGHTS[layer], _HEIGHTS[layer + 1]) < math.exp(-0.5 * x * x):
            return x


@inlined
def _tail(stream: np.ndarray) -> float:
    while True:
        beyond = -math.log(uniform(stream, 1.0, 0.0)) / _TAIL
        if -2 * math.log(uniform(stream, 1.0, 0.0)) > beyond * beyond:
            return _TAIL + beyond
