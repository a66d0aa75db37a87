"""The arrays of format-1 diagnosers, brought to the layout of format 2."""

from typing import Any

import numpy as np

_SAMPLE_WINDOW = 200  # rows, as format 1 had it for models of single samples
_GAP_LEVELS = 4
_JUDGES = 3


def from_format_1(parameters: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Change the `arrays` of a model with these `parameters` in place."""
    usual = int(arrays["shape"][2])
    window = usual if usual > 1 else _SAMPLE_WINDOW
    # A convolutional network read only the first rows of a dive, and goes on doing so.
    rows_read = min(window, parameters.get("length", window))
    arrays["windows"] = np.array([window, max(rows_read // 2, 1)])
    if "features0" in arrays:
        _interval_features(arrays)


def _interval_features(arrays: dict[str, np.ndarray]) -> None:
    """Format 1 correlated every pair of series, and kept one table for each share of gaps."""
    arrays["pairs"] = np.array(np.triu_indices(len(arrays["scales"]), 1))
    arrays["usual_gaps"] = np.zeros(1)
    for grade in range(_JUDGES):
        judge = f"judge{grade}."
        arrays[judge + "intercepts"] = np.zeros_like(arrays[judge + "coefficients"][0])
        arrays[judge + "weak_share"] = np.zeros(1)
        arrays[judge + "dives"] = np.array([len(arrays[judge + "held_out"])])
        arrays[judge + "labels"] = np.empty(0, int)
        arrays[judge + "priors"] = np.zeros_like(arrays[judge + "weights"])
    tables = [arrays.pop(f"features{level}") for level in range(_GAP_LEVELS)]
    labels, order = arrays.pop("labels"), arrays.pop("order")
    dives = np.concatenate([np.arange(len(table)) for table in tables])
    arrays["copies.features"] = np.vstack(tables)
    arrays["copies.labels"] = labels[dives]
    arrays["copies.groups"] = order[dives]
    arrays["copies.gap_levels"] = np.arange(_GAP_LEVELS).repeat([len(table) for table in tables])
