"""Keeping a dive, and any copy or part of it, from standing on both sides of a split."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.overlaps import (
    EXCERPT_ROWS,
    ExcerptIndex,
    excerpts_of,
    is_copy,
    overlapping_pairs,
)
from auv_envs.errors import InputError

_SKETCH_EXCERPTS = 4096  # that a run stores, in up to 8 MB
logger = logging.getLogger("auvdiag")


def _first_of_its_group(count: int, links: Iterable[tuple[int, int]]) -> np.ndarray:
    """For each of `count` items, the first item that a chain of links leads to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array(list(links), int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(count, count))
    _, group = connected_components(graph, directed=False)
    return np.unique(group, return_index=True)[1][group]


def _links_of_equals(keys: np.ndarray) -> list[tuple[int, int]]:
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return list(enumerate(first[which].tolist()))


def _originals(dives: list[np.ndarray], fingerprints: np.ndarray) -> np.ndarray:
    """For each dive, the first one that is the same from end to end, but for rounding."""
    middles = []
    for dive in dives:
        first = max(dive.shape[1] // 2 - 2 * EXCERPT_ROWS, 0)
        middles.append(dive[:, first : first + 4 * EXCERPT_ROWS])
    candidates = overlapping_pairs(middles, middles)
    copies = [(a, b) for a, b in candidates if a != b and is_copy(dives[a], dives[b])]
    return _first_of_its_group(len(dives), copies + _links_of_equals(fingerprints))


def without_copies(cases: Cases, others: Cases | None = None) -> Cases:
    """The first of each dive among `cases`, unless it shares rows with `others`.

    Args:
        cases: Whole dives.
        others: The test half, which stays whole.
    """
    parts = [cases] if others is None else [others, cases]
    names = np.concatenate([part.names for part in parts])
    labels = np.concatenate([part.y for part in parts])
    dives = [dive for part in parts for dive in part.X]
    originals = _originals(dives, np.concatenate([part.dives for part in parts]))[-len(cases) :]
    for name, label, original in zip(cases.names, cases.y, originals, strict=True):
        if labels[original] != label:
            raise InputError(
                f"{name} and {names[original]} are one dive with two labels; remove one"
            )
        if names[original] != name:
            logger.warning("%s is left out: it is a copy of %s", name, names[original])
    cases = cases.take(names[originals] == cases.names)
    if others is None:
        return cases
    is_shared = shares_rows_with(cases, others)
    for name in cases.names[is_shared]:
        logger.warning("%s is left out: it shares rows with a test dive", name)
    if is_shared.all():
        raise InputError("every training dive shares rows with a test dive; record others")
    return cases.take(~is_shared)


def shares_rows_with(cases: Cases, others: Cases) -> np.ndarray:
    """For each case, whether some stretch of it is also in one of `others`."""
    is_shared = np.isin(cases.dives, others.dives)
    # Both ways round, as a short dive may fall between the excerpts of a long one.
    for own, _ in overlapping_pairs(list(cases.X), others.X):
        is_shared[own] = True
    for _, own in overlapping_pairs(list(others.X), cases.X):
        is_shared[own] = True
    return is_shared


def with_overlaps_grouped(cases: Cases) -> Cases:
    """The cases with `groups` that also hold together any dives that share a stretch of rows."""
    units = cases.dives if cases.groups is None else cases.groups
    pairs = overlapping_pairs(list(cases.X), cases.X)
    across = [(a, b) for a, b in pairs if units[a] != units[b]]
    if not across:
        return cases
    count = len({index for pair in across for index in pair})
    logger.info("%d dives share rows with others, and stay with them in every split", count)
    firsts = _first_of_its_group(len(cases), across + _links_of_equals(units))
    return replace(cases, groups=units[firsts])


def sketch_of(cases: Cases) -> np.ndarray:
    """What a run keeps of its training dives, to know trimmed and rounded copies of them."""
    return excerpts_of(list(cases.X), _SKETCH_EXCERPTS)[0]


def matches_sketch(cases: Cases, sketch: np.ndarray) -> np.ndarray:
    """For each case, whether it shares rows with a dive that the sketch was made of."""
    if len(sketch) == 0:
        return np.zeros(len(cases), bool)
    index = ExcerptIndex(sketch)
    return np.array([bool(index.found_in(case)) for case in cases.X])
