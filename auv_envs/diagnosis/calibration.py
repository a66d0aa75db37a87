"""Honest probabilities, by temperature scaling on cases that the model did not learn from.

A model's log-probabilities l become softmax(s · l). The one number s, the sharpness, leaves the
best class as it is (C. Guo et al., "On Calibration of Modern Neural Networks", 2017).
"""

import numpy as np

from auv_envs.training.perceptron import softmax

_LEAST_PROBABILITY = 1e-30
_SHARPNESSES = np.geomspace(1 / 50, 50, 81)
_MOST_CASES = 4000  # plenty to settle one number


def log_of(probabilities: np.ndarray) -> np.ndarray:
    """Logarithms that stay finite where a model rules a class out."""
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY), dtype=np.float64)


def fit_sharpness(logits: np.ndarray, labels: np.ndarray) -> float:
    """The most probable sharpness for held-out (cases, classes) `logits` and their true `labels`.

    The prior on log s is standard normal, so a few cases cannot move it far from 1.
    """
    every = -(-len(labels) // _MOST_CASES)
    logits, labels = logits[::every], labels[::every]
    classes = logits.shape[1]
    # As if one more case had been wrong: a clean record does not mean certainty.
    doubt = 1 / (len(labels) + 1)
    targets = (1 - doubt) * np.eye(classes)[labels] + doubt / classes
    scaled = _SHARPNESSES[:, None, None] * logits
    log_probabilities = log_of(softmax(scaled.reshape(-1, classes))).reshape(scaled.shape)
    log_posterior = (targets * log_probabilities).sum(axis=(1, 2)) - np.log(_SHARPNESSES) ** 2 / 2
    return float(_SHARPNESSES[log_posterior.argmax()])
