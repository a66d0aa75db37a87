"""A trained ReLU network as plain arrays, which predict without PyTorch."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from auv_envs.training.estimator import Arrays


def export_layers(modules: Iterable[Any]) -> dict[str, np.ndarray]:
    """The weights of the linear layers among some PyTorch modules, in order."""
    layers = [module for module in modules if hasattr(module, "in_features")]
    return {
        f"{name}{index}": getattr(layer, name).detach().cpu().numpy().copy()
        for index, layer in enumerate(layers)
        for name in ("weight", "bias")
    }


def forward(arrays: Arrays, rows: np.ndarray) -> np.ndarray:
    """The network's outputs for some rows, from the arrays that `export_layers` gives."""
    for index in range(sum(name.startswith("weight") for name in arrays)):
        if index:
            np.maximum(rows, 0, out=rows)
        rows = rows @ arrays[f"weight{index}"].T
        rows += arrays[f"bias{index}"]
    return rows


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
