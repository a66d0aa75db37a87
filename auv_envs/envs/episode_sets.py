"""The fixed episodes on which policies are scored. Each environment states its own."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auv_envs.vehicle.faults import MAX_LOSS_ALPHA, MAX_OFFSET, MIN_OFFSET, Fault

Columns = dict[str, np.ndarray]  # one value per episode
FIRST_SEED = 2**40  # beyond any seed that training uses
SHIFTED = "shifted"  # the group whose conditions lie outside those of training
LEVELS = 25  # severities per blade and kind
_MAX_JAM = math.radians(25)


def graded_faults(kind: str, blade: int, level: int) -> list[Fault]:
    """A fault that is there from the start. The levels are evenly spaced over its range."""
    share = level / (LEVELS - 1)
    if kind == "healthy":
        return []
    if kind == "loss":
        return [Fault(kind, blade, alpha=MAX_LOSS_ALPHA * share)]
    if kind == "offset":
        size = MIN_OFFSET + share * (MAX_OFFSET - MIN_OFFSET)
        return [Fault(kind, blade, beta=-size if (level + blade) % 2 else size)]
    if kind == "jam":
        return [Fault(kind, blade, beta=_MAX_JAM * (2 * share - 1))]
    return [Fault(kind, blade)]


@dataclass(frozen=True)
class Episode:
    group: str
    options: Mapping[str, Any] = field(default_factory=dict)  # for reset


@dataclass(frozen=True)
class EpisodeSet:
    """Episodes, and what is measured on them beside the return.

    Args:
        episodes: Each episode's group and options.
        env_options: Options for the environment that plays them.
        tally: Gives what to add up from a step's info.
        measures: Gives the measures from those totals. The totals also hold `steps`, `terminated`
            and `steps_lost`, the steps that termination cut off before the time limit.
        formats: A format specification for each measure that is not a share.
    """

    episodes: list[Episode]
    env_options: Mapping[str, Any] = field(default_factory=dict)
    tally: Callable[[dict[str, Any]], Columns] = lambda info: {}
    measures: Callable[[Columns], Columns] = lambda totals: {}
    formats: Mapping[str, str] = field(default_factory=dict)
