"""Keeping one dive from standing on both sides of a split."""

import logging

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.errors import InputError

logger = logging.getLogger("auvdiag")


def without_copies(cases: Cases, others: Cases | None = None) -> Cases:
    """The first of each dive among `cases`, unless it is among `others` too."""
    first = {}
    if others is not None:
        first = dict(zip(others.dives, zip(others.names, others.y, strict=True), strict=True))
    kept = []
    for dive, name, label in zip(cases.dives, cases.names, cases.y, strict=True):
        original, original_label = first.setdefault(dive, (name, label))
        if original_label != label:
            raise InputError(f"{name} and {original} are one dive with two labels; remove one")
        if original != name:
            logger.warning("%s is left out: it is a copy of %s", name, original)
        kept.append(original == name)
    return cases.take(np.array(kept))
