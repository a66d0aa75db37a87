"""The fixed episodes on which policies are scored. Each environment states its own."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auv_envs.vehicle.faults import MAX_LOSS_ALPHA, MAX_OFFSET, MIN_OFFSET, Fault

Columns = dict[str, np.ndarray]  # one value per episode
FIRST_SEED = 2**40  # beyond any seed that training uses
LEVELS = 25  # severities per blade and kind
_MAX_JAM = math.radians(25)


def graded_faults(kind: str, blade: int, level: int) -> list[Fault]:
    """Severities are evenly spaced over their range, and present from the start."""
    share = level / (LEVELS - 1)
    severity = {
        "loss": {"alpha": MAX_LOSS_ALPHA * share},
        "offset": {
            "beta": (-1) ** (level + blade) * (MIN_OFFSET + share * (MAX_OFFSET - MIN_OFFSET))
        },
        "jam": {"beta": _MAX_JAM * (2 * share - 1)},
    }
    return [] if kind == "healthy" else [Fault(kind, blade, **severity.get(kind, {}))]


@dataclass(frozen=True)
class Episode:
    group: str
    options: Mapping[str, Any] = field(default_factory=dict)  # for reset


@dataclass(frozen=True)
class EpisodeSet:
    episodes: list[Episode]
    env_options: Mapping[str, Any] = field(default_factory=dict)
    # What to add up from each step's info.
    tally: Callable[[dict[str, Any]], Columns] = lambda info: {}
    # The measures, from those totals and the totals `steps` and `terminated`.
    measures: Callable[[Columns], Columns] = lambda totals: {}
    formats: Mapping[str, str] = field(default_factory=dict)
