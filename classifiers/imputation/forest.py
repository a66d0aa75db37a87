"""A regression forest that predicts as it grows, and is never stored.

It is scikit-learn's default forest: bootstrap samples, every feature tried at each node, squared
error, and no pruning. The rows to predict are known beforehand, so a branch that none of them
reaches is not grown; columns are sorted once and stay sorted through every split.
"""

from typing import NamedTuple

import numpy as np

from auv_envs.compiled.jit import inlined, kernel
from auv_envs.compiled.randomness import choice

# Unsigned indices spare Numba its check for negative ones.
Index = np.uint64


class _Workspace(NamedTuple):
    features: np.ndarray  # (features, n)
    order: np.ndarray  # each feature's rows, by rising value
    target: np.ndarray
    queries: np.ndarray  # (features, m)
    reciprocal: np.ndarray  # of 0 to n
    weights: np.ndarray  # how often this tree drew each row
    sums: np.ndarray  # weights × target
    rows: np.ndarray  # `order` of the drawn rows; a node is a span of it
    asked: np.ndarray  # (1, m) query numbers; a node has a span of these too
    goes_left: np.ndarray
    spare: np.ndarray
    nodes: np.ndarray  # a stack of the two spans


def forest_predict(
    features: np.ndarray, target: np.ndarray, queries: np.ndarray, trees: int, seed: np.uint64
) -> np.ndarray:
    """Predictions for `queries` (features, m) by a forest fitted on `features` (features, n)."""
    n, m = features.shape[1], queries.shape[1]
    centre = float(target.mean())  # taking it out keeps the sums of squares accurate
    work = _Workspace(
        features=np.ascontiguousarray(features, np.float64),
        order=np.ascontiguousarray(np.argsort(features, kind="stable"), np.uint32),
        target=target.astype(np.float64) - centre,
        queries=np.ascontiguousarray(queries, np.float64),
        reciprocal=1 / np.arange(n + 1).clip(1),
        weights=np.zeros(n, Index),
        sums=np.zeros(n),
        rows=np.zeros((len(features), n + 1), np.uint32),
        asked=np.arange(m, dtype=np.uint32)[None],
        goes_left=np.zeros(max(n, m), np.uint8),
        spare=np.zeros(max(n, m), np.uint32),
        nodes=np.zeros((n + 1, 4), np.int64),
    )
    totals = np.zeros(m)
    _grow_forest(work, trees, np.array([seed], np.uint64), totals)
    return centre + totals / trees


@inlined
def _bootstrap(work: _Workspace, stream: np.ndarray) -> int:
    """Draw a tree's rows, and return how many distinct ones there are."""
    n, drawn = len(work.target), 0
    for row in range(n):
        work.weights[row] = 0
    for _ in range(n):
        work.weights[choice(stream, n)] += Index(1)
    for row in range(n):
        work.sums[row] = work.weights[row] * work.target[row]
    for feature in range(len(work.features)):
        drawn = 0
        for position in range(n):
            sorted_row = work.order[feature, position]
            work.rows[feature, Index(drawn)] = sorted_row
            drawn += work.weights[sorted_row] > 0
    return drawn


@inlined
def _best_split(
    work: _Workspace, start: int, end: int, weight: Index, total: float, feature: int
) -> tuple[int, int]:
    """The feature and the left side's last position, or -1. Ties go to `feature` onwards."""
    best, best_feature, best_position = -1.0, -1, -1
    for _ in range(len(work.features)):
        feature = feature + 1 if feature + 1 < len(work.features) else 0
        line, left_weight, left_sum = Index(feature), Index(0), 0.0
        own_best, own_position = -1.0, -1
        for position in range(start, end - 1):
            row, following = work.rows[line, Index(position)], work.rows[line, Index(position + 1)]
            left_weight += work.weights[row]
            left_sum += work.sums[row]
            gain = left_sum**2 * work.reciprocal[left_weight]
            gain += (total - left_sum) ** 2 * work.reciprocal[weight - left_weight]
            gain *= work.features[line, row] < work.features[line, following]
            own_position = position if gain > own_best else own_position
            own_best = gain if gain > own_best else own_best
        # The margin keeps rounding from deciding a tie. No gain means equal values throughout.
        if own_best > max(best * (1 + 1e-12), 0.0):
            best, best_feature, best_position = own_best, feature, own_position
    return best_feature, best_position


@inlined
def _partition(work: _Workspace, items: np.ndarray, line: int, start: int, end: int) -> int:
    """Move left-going items first, keeping their order, and return where the others begin."""
    left, right = Index(start), Index(0)
    for position in range(start, end):
        item = items[Index(line), Index(position)]
        items[Index(line), left] = work.spare[right] = item
        left += Index(work.goes_left[item])
        right += Index(1 - work.goes_left[item])
    for index in range(right):
        items[Index(line), left + Index(index)] = work.spare[Index(index)]
    return np.int64(left)  # type: ignore[return-value]


@inlined
def _push(work: _Workspace, pending: int, node: tuple[int, int, int, int]) -> int:
    for index in range(4):
        work.nodes[pending, index] = node[index]
    return pending + (node[2] < node[3])  # a node that no query reaches is dropped


@inlined
def _grow_tree(work: _Workspace, stream: np.ndarray, totals: np.ndarray) -> None:
    rows, nodes = work.rows, work.nodes
    pending = _push(work, 0, (0, _bootstrap(work, stream), 0, len(totals)))
    while pending:
        pending -= 1
        start, end = nodes[pending, 0], nodes[pending, 1]
        first_query, end_query = nodes[pending, 2], nodes[pending, 3]
        weight, total, varies = Index(0), 0.0, False
        for position in range(start, end):
            row = rows[0, Index(position)]
            weight += work.weights[row]
            total += work.sums[row]
            varies |= work.target[row] != work.target[rows[0, start]]
        feature = last = -1
        if varies:
            feature, last = _best_split(work, start, end, weight, total, choice(stream, len(rows)))
        if feature < 0:
            for position in range(first_query, end_query):
                totals[work.asked[0, position]] += total * work.reciprocal[weight]
            continue

        threshold = work.features[feature, rows[feature, last]] / 2
        threshold += work.features[feature, rows[feature, last + 1]] / 2
        for position in range(first_query, end_query):
            query = work.asked[0, Index(position)]
            work.goes_left[query] = work.queries[feature, query] <= threshold
        middle = _partition(work, work.asked, 0, first_query, end_query)
        for position in range(start, end):
            work.goes_left[rows[feature, Index(position)]] = position <= last
        for line in range(len(rows)):
            if line != feature:
                _partition(work, rows, line, start, end)
        pending = _push(work, pending, (start, last + 1, first_query, middle))
        pending = _push(work, pending, (last + 1, end, middle, end_query))


@kernel
def _grow_forest(work: _Workspace, trees: int, stream: np.ndarray, totals: np.ndarray) -> None:
    for _ in range(trees):
        _grow_tree(work, stream, totals)
