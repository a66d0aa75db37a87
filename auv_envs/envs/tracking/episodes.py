"""The episodes on which tracking policies are scored, and what is measured on them."""

import math
from typing import Any

import numpy as np

from auv_envs.envs.episode_sets import LEVELS, Columns, Episode, EpisodeSet, graded_faults
from auv_envs.envs.variety import hard_episodes
from auv_envs.vehicle.description import BLADES

# The envelope, outside which an episode is terminated.
MAX_DEPTH_ERROR = 20.0  # m
MAX_TILT = math.radians(60)

_FORMATS = {"return": ".1f", "heading error (°)": ".1f", "depth error (m)": ".2f"}


def tracking_episodes() -> EpisodeSet:
    """The 500 episodes of `XRudder-v0`: 100 healthy, and 100 with each kind of fault."""
    episodes = [
        Episode(kind, {"faults": graded_faults(kind, blade, level)})
        for kind in ("healthy", "loss", "offset", "jam", "detachment")
        for blade in range(1, BLADES + 1)
        for level in range(LEVELS)
    ]
    return EpisodeSet(episodes, tally=_tally, measures=_measures, formats=_FORMATS)


def hard_tracking_episodes() -> EpisodeSet:
    """The 600 episodes of `XRudderHard-v0`."""
    return EpisodeSet(hard_episodes(100), tally=_tally, measures=_measures, formats=_FORMATS)


def _tally(info: dict[str, Any]) -> Columns:
    return {name: np.abs(info[name]) for name in ("heading_error", "depth_error")}


def _measures(totals: Columns) -> Columns:
    # Steps lost by leaving the envelope count at the worst error, so that it never pays.
    lost = totals["steps_lost"]
    steps = totals["steps"] + lost
    return {
        "heading error (°)": np.degrees(totals["heading_error"] + lost * math.pi) / steps,
        "depth error (m)": (totals["depth_error"] + lost * MAX_DEPTH_ERROR) / steps,
        "left envelope": totals["terminated"],
    }
