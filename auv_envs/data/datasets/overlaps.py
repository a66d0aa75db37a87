"""Finding the stretches of rows that dives share, also where one of them was rounded.

A few short *excerpts* are taken from each dive, and every stretch of every other dive is looked up
among them in a k-d tree. The time therefore grows with the rows, and not with the pairs of dives.
Two similar dives differ by their sensors' noise, and a copy only by rounding, so a stretch
matches an excerpt only if every value agrees as closely as the two logs can tell.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auv_envs.data.transforms.gaps import interpolate

EXCERPT_ROWS = 16
_ROWS_PER_EXCERPT = 64  # of the dive
_LEAST_EXCERPTS = 4  # of each dive
_MOST_EXCERPTS = 50_000  # in all, which take up to 100 MB
_MOST_CHANNELS = 16  # that are compared
_STEP_SHARE = 0.1  # of a channel's usual change a row, by which resampling may move a value
_LEAST_BITS = 20.0  # of detail in a match; two dives at rest agree, and share nothing
_TREE_DIMENSIONS = 12  # about
_NEIGHBOURS = 3
_RADIUS = 0.1  # root mean square distance, in standard deviations, within which to look
_CHUNK_ROWS = 50_000  # looked up at once


def _compared_rows(dive: np.ndarray) -> np.ndarray:
    """A (channels, steps) dive as (steps, compared channels), without gaps."""
    every = -(-len(dive) // _MOST_CHANNELS)
    return np.nan_to_num(interpolate(dive[::every])).T.astype(np.float32)


def _tolerances(rows: np.ndarray) -> np.ndarray:
    """For each value, how far the value that it was rounded from may lie.

    That is half the way to the channel's neighbouring values, whatever the digits and the unit.
    """
    tolerances = np.zeros_like(rows)
    for channel, values in enumerate(rows.T):
        levels, level_of = np.unique(values, return_inverse=True)
        if len(levels) == 1:
            tolerances[:, channel] = np.inf
            continue
        gaps = np.pad(np.diff(levels), 1, "edge")
        rounding = 0.51 * np.maximum(gaps[:-1], gaps[1:])
        resampling = _STEP_SHARE * np.median(np.abs(np.diff(values)))
        tolerances[:, channel] = np.maximum(rounding, resampling)[level_of]
    return tolerances


def _stretches(rows: np.ndarray) -> np.ndarray:
    """A view of every stretch, as (starts, channels, EXCERPT_ROWS)."""
    return sliding_window_view(rows, EXCERPT_ROWS, axis=0)


def excerpts_of(
    dives: Sequence[np.ndarray], most: int = _MOST_EXCERPTS
) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced excerpts, and the index of the dive that each comes from.

    Args:
        dives: Arrays of shape (channels, steps).
        most: About how many excerpts to take at most, although each dive gives one.

    Returns:
        An array (excerpts, 2, channels, EXCERPT_ROWS) of values and their tolerances, and the
        dives' indices.
    """
    spacing = max(_ROWS_PER_EXCERPT, sum(dive.shape[1] for dive in dives) / most)
    least = min(_LEAST_EXCERPTS, max(most // len(dives), 1))
    parts, owners = [], []
    for index, dive in enumerate(dives):
        if dive.shape[1] < EXCERPT_ROWS:
            continue
        rows = _compared_rows(dive)
        count = max(round(len(rows) / spacing), least)
        shares = (np.arange(count) + 0.5) / count
        starts = np.unique((shares * (len(rows) - EXCERPT_ROWS + 1)).astype(int))
        parts.append(np.stack([_stretches(rows)[starts], _stretches(_tolerances(rows))[starts]], 1))
        owners += [index] * len(starts)
    if not parts:
        return np.empty((0, 2, 0, EXCERPT_ROWS), np.float32), np.empty(0, int)
    return np.concatenate(parts), np.array(owners)


def _is_match(excerpts: np.ndarray, values: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    """Whether each stretch agrees with its excerpt, in enough detail to rule out chance.

    The detail is Σ log₂(|change from row to row| / (2 × tolerance)), over the terms above zero.
    """
    tolerances = np.maximum(tolerances, excerpts[:, 1])
    agrees = (np.abs(values - excerpts[:, 0]) <= tolerances).all(axis=(1, 2))
    changes = np.abs(np.diff(values)) / (2 * tolerances[..., 1:])
    return agrees & (np.log2(changes.clip(min=1)).sum(axis=(1, 2)) >= _LEAST_BITS)


def is_copy(dive: np.ndarray, other: np.ndarray) -> bool:
    """Whether two (channels, steps) dives agree from end to end, as closely as they can tell."""
    if dive.shape != other.shape:
        return False
    rows, other_rows = _compared_rows(dive), _compared_rows(other)
    tolerances = np.maximum(_tolerances(rows), _tolerances(other_rows))
    return bool((np.abs(rows - other_rows) <= tolerances).all())


class ExcerptIndex:
    """Looks dives up among excerpts.

    Args:
        excerpts: As `excerpts_of` gives them. There must be at least one.
    """

    def __init__(self, excerpts: np.ndarray) -> None:
        from scipy.spatial import KDTree  # slow to load, and a verdict does without it

        self._excerpts = excerpts
        values = excerpts[:, 0].astype(np.float64)
        self._centre, spread = values.mean(axis=(0, 2)), values.std(axis=(0, 2))
        self._spread = np.where(spread > 0, spread, np.inf)
        # With few channels, a stretch is described by several means each.
        self._means = 2 ** int(np.log2(max(_TREE_DIMENSIONS / values.shape[1], 1)))
        self._tree = KDTree(np.vstack([self._points(excerpt.T) for excerpt in values]))

    def _points(self, rows: np.ndarray) -> np.ndarray:
        """Each stretch as the means of its parts, in which rounding errors mostly cancel."""
        part, starts = EXCERPT_ROWS // self._means, len(rows) - EXCERPT_ROWS + 1
        sums = np.zeros((len(rows) + 1, rows.shape[1]))
        np.cumsum((rows - self._centre) / self._spread, axis=0, out=sums[1:])
        means = (sums[part:] - sums[:-part]) / part
        return np.hstack([means[first : first + starts] for first in range(0, EXCERPT_ROWS, part)])

    def found_in(self, dive: np.ndarray) -> set[int]:
        """The indices of the excerpts that occur in a (channels, steps) dive."""
        if dive.shape[1] < EXCERPT_ROWS:
            return set()
        rows, found = _compared_rows(dive), set()
        values, tolerances = _stretches(rows), _stretches(_tolerances(rows))
        for starts, candidates in self._near(rows):
            # The first row rules out nearly all candidates, at a fraction of the cost.
            first = self._excerpts[candidates, :, :, 0]
            limits = np.maximum(first[:, 1], tolerances[starts, :, 0])
            is_close = (np.abs(first[:, 0] - rows[starts]) <= limits).all(axis=1)
            starts, candidates = starts[is_close], candidates[is_close]
            is_match = _is_match(self._excerpts[candidates], values[starts], tolerances[starts])
            found.update(candidates[is_match].tolist())
        return found

    def _near(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The first rows of stretches, each with an excerpt that lies near it."""
        radius = _RADIUS * np.sqrt(self._tree.m)
        for first in range(0, len(rows) - EXCERPT_ROWS + 1, _CHUNK_ROWS):
            points = self._points(rows[first : first + _CHUNK_ROWS + EXCERPT_ROWS - 1])
            # Approximate neighbours will do, as a copy is far nearer than any other stretch.
            _, nearest = self._tree.query(points, _NEIGHBOURS, eps=2, distance_upper_bound=radius)
            starts, ranks = np.nonzero(nearest < self._tree.n)
            yield first + starts, nearest[starts, ranks]


def overlapping_pairs(
    sources: Sequence[np.ndarray], dives: Iterable[np.ndarray]
) -> set[tuple[int, int]]:
    """The pairs (index in `sources`, index in `dives`) in which the dive repeats an excerpt."""
    excerpts, owners = excerpts_of(sources)
    if not len(excerpts):
        return set()
    index = ExcerptIndex(excerpts)
    return {
        (int(owners[excerpt]), position)
        for position, dive in enumerate(dives)
        for excerpt in index.found_in(dive)
    }
