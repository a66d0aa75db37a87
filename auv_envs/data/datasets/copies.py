"""Keeping one dive from standing on both sides of a split."""

import logging

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.transforms.gaps import interpolate
from auv_envs.errors import InputError

logger = logging.getLogger("auvdiag")
_SAME = 0.005  # of a channel's usual spread: more than rounding in a re-saved file, less than noise


def _identities(X: list[np.ndarray], dives: np.ndarray) -> np.ndarray:
    """The fingerprints, with one for all dives that differ only by rounding."""
    from scipy.spatial import KDTree  # slow to load, and `diagnose` imports this file

    _, distinct, which = np.unique(dives, return_index=True, return_inverse=True)
    spreads = [np.nan_to_num(interpolate(X[i])).std(axis=1) for i in distinct[:200]]
    tolerance = _SAME * np.median(spreads, axis=0)[:, None] + 1e-30
    sketches = [
        np.r_[X[i].shape[1] * 2, np.nan_to_num(_four_rows(X[i]) / tolerance).ravel()]
        for i in distinct
    ]
    identities = dives[distinct]
    for a, b in sorted(KDTree(sketches).query_pairs(1, np.inf)):
        if np.allclose(X[distinct[a]] / tolerance, X[distinct[b]] / tolerance, 0, 1, True):
            identities[b] = identities[a]
    return identities[which]


def _four_rows(dive: np.ndarray) -> np.ndarray:
    return dive[:, np.linspace(0, dive.shape[1] - 1, 4, dtype=int)]


def without_copies(cases: Cases, others: Cases | None = None) -> Cases:
    """The first of each dive among `cases`, unless it is among `others` too."""
    parts = [cases] if others is None else [others, cases]
    dives, names, labels = (
        np.concatenate([getattr(part, field) for part in parts])
        for field in ("dives", "names", "y")
    )
    dives, first = _identities([dive for part in parts for dive in part.X], dives), dict[str, int]()
    originals = [first.setdefault(dive, index) for index, dive in enumerate(dives)][-len(cases) :]
    for name, label, original in zip(cases.names, cases.y, originals, strict=True):
        if labels[original] != label:
            raise InputError(
                f"{name} and {names[original]} are one dive with two labels; remove one"
            )
        if names[original] != name:
            logger.warning("%s is left out: it is a copy of %s", name, names[original])
    return cases.take(names[originals] == cases.names)
