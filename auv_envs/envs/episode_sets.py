"""The fixed episodes on which policies are scored. Each environment states its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Columns = dict[str, np.ndarray]  # one value per episode
FIRST_SEED = 2**40  # beyond any seed that training uses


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
