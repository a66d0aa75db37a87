"""Relations between signals, and how far a log departs from them.

A relation predicts the middle tap y of its target from a few terms,

    ŷ = b + Σⱼ mⱼ Σₖ cⱼₖ tapₖ(xⱼ),

where xⱼ is an input and mⱼ is 1 or the middle tap of a modulator, such as the speed that scales
a fin's effect. The residual y − ŷ has the variance wᵀφ, with φ as in `variance_features`.

Where an input is missing, or beyond its range in training, ŷ is an interval and not a point. Its
half-width is the doubt, and only the part of a residual that lies outside it counts.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from auv_envs.compiled.jit import inlined, kernel
from classifiers.anomaly.signals import ACTIVITY, EXCESS, MIDDLE, STALENESS, TAPS

Values: TypeAlias = Any  # a number in a kernel, and an array in a fit

NONE = -1  # for a term with no modulator
VARIANCE_FEATURES = 5
MOST_STALENESS = 0.6  # of a target that is judged
RESIDUAL, DOUBT, DEVIATION = range(3)  # rows of a comparison; DEVIATION is the standard deviation

TERM = np.dtype(
    [
        ("input", np.int64),
        ("modulator", np.int64),
        ("weights", np.float32, TAPS),
        ("gain", np.float32),  # the term's spread as a multiple of its input's
        ("reach", np.float32),  # the width of the term's usual range
    ]
)
RELATION = np.dtype(
    [
        ("target", np.int64),
        ("first_term", np.int64),
        ("end_term", np.int64),
        ("bias", np.float32),
        ("variance", np.float32, VARIANCE_FEATURES),
    ]
)


@dataclass(frozen=True)
class Relations:
    """Arrays of `RELATION` and of the `TERM`s that they index."""

    relations: np.ndarray
    terms: np.ndarray

    def compare(self, filtered: np.ndarray) -> np.ndarray:
        """(relations, 3, steps): each residual, its doubt and its standard deviation.

        The residual is NaN where the target is missing.
        """
        compared = np.zeros((len(self.relations), 3, filtered.shape[2]), np.float32)
        work = np.empty((2, filtered.shape[2]), np.float32)
        _compare(filtered, self.relations, self.terms, work, compared)
        return compared


@inlined
def variance_features(
    activity: Values, input_activity: Values, staleness: Values, measured: Values, residual: Values
) -> tuple[Values, ...]:
    """What a residual's variance grows with, besides a constant: movement, a recent start, size.

    A manoeuvre moves both the target and the inputs. A fault often moves only one side, and must
    not excuse itself, so the lesser activity counts, and the lesser of the two sizes.
    """
    squared = staleness * staleness
    return (
        np.minimum(activity, input_activity),
        staleness,
        squared * squared,
        np.minimum(measured**2, (measured - residual) ** 2),
    )


@kernel
def _compare(
    filtered: np.ndarray,
    relations: np.ndarray,
    terms: np.ndarray,
    work: np.ndarray,
    compared: np.ndarray,
) -> None:
    count = filtered.shape[2]
    part, input_activity = work[0], work[1]
    for index in range(len(relations)):
        relation = relations[index]
        target = filtered[relation.target]
        residual, doubt = compared[index, RESIDUAL], compared[index, DOUBT]
        for step in range(count):
            residual[step] = target[MIDDLE, step] - relation.bias
            input_activity[step] = 0

        for number in range(relation.first_term, relation.end_term):
            term = terms[number]
            source = filtered[term.input]
            gain, reach = term.gain, term.reach
            for step in range(count):
                part[step] = 0
            for tap in range(TAPS):
                weight = term.weights[tap]
                for step in range(count):
                    part[step] += weight * source[tap, step]
            if term.modulator != NONE:
                modulator = filtered[term.modulator]
                for step in range(count):
                    staler = abs(modulator[STALENESS, step] - target[STALENESS, step])
                    doubt[step] += abs(part[step]) * modulator[EXCESS, step] + reach * staler
                    part[step] *= modulator[MIDDLE, step]
            for step in range(count):
                residual[step] -= part[step]
            if term.input != relation.target:
                for step in range(count):
                    staler = abs(source[STALENESS, step] - target[STALENESS, step])
                    doubt[step] += gain * source[EXCESS, step] + reach * staler
                for step in range(count):
                    input_activity[step] += gain * gain * source[ACTIVITY, step]

        constant, by_activity = relation.variance[0], relation.variance[1]
        by_size = relation.variance[4]
        by_start, by_early_start = relation.variance[2], relation.variance[3]
        for step in range(count):
            active, start, early_start, size = variance_features(
                target[ACTIVITY, step],
                input_activity[step],
                target[STALENESS, step],
                target[MIDDLE, step],
                residual[step],
            )
            variance = constant + by_activity * active + by_size * size
            variance += by_start * start + by_early_start * early_start
            compared[index, DEVIATION, step] = np.sqrt(variance)
        for step in range(count):
            if target[STALENESS, step] > MOST_STALENESS:
                residual[step] = np.nan
