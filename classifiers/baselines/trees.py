"""Extra trees, fitted by scikit-learn and run from plain arrays."""

from typing import Any

import numpy as np

from auv_envs.training.estimator import Arrays


def export_trees(forest: Any) -> dict[str, np.ndarray]:
    """All trees' nodes in one table, in which a leaf is its own child."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.stack([tree.children_left, tree.children_right], axis=1)
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    return {
        "tree_roots": roots,
        "tree_children": np.concatenate(children).astype(np.int32),
        "tree_features": np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.int32),
        "tree_thresholds": np.concatenate([tree.threshold for tree in trees]),
        "tree_values": np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float32),
    }


def tree_probabilities(arrays: Arrays, features: np.ndarray) -> np.ndarray:
    features, cases = features.astype(np.float32), np.arange(len(features))[:, None]
    nodes = np.tile(arrays["tree_roots"], (len(features), 1))
    while True:
        right = features[cases, arrays["tree_features"][nodes]] > arrays["tree_thresholds"][nodes]
        nodes, before = arrays["tree_children"][nodes, right.view(np.int8)], nodes
        if np.array_equal(nodes, before):
            return arrays["tree_values"][nodes].mean(axis=1, dtype=np.float64)
