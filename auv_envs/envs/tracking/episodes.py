"""The 500 episodes on which `XRudder-v0` policies are scored."""

import math
from typing import Any

import numpy as np

from auv_envs.envs.episode_sets import LEVELS, Columns, Episode, EpisodeSet, graded_faults
from auv_envs.envs.tracking.kernels import MAX_DEPTH_ERROR
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.faults import KINDS
from auv_envs.vehicle.missions import DIVE_STEPS


def _tally(info: dict[str, Any]) -> Columns:
    return {name: np.abs(info[name]) for name in ("heading_error", "depth_error")}


def _measures(totals: Columns) -> Columns:
    # Steps lost by leaving the envelope count at the worst error, so that it never pays.
    lost = DIVE_STEPS - totals["steps"]
    return {
        "heading error (°)": np.degrees(totals["heading_error"] + lost * math.pi) / DIVE_STEPS,
        "depth error (m)": (totals["depth_error"] + lost * MAX_DEPTH_ERROR) / DIVE_STEPS,
        "left envelope": totals["terminated"],
    }


def tracking_episodes() -> EpisodeSet:
    episodes = [
        Episode(kind, {"faults": graded_faults(kind, blade, level)})
        for kind in KINDS
        for blade in range(1, BLADES + 1)
        for level in range(LEVELS)
    ]
    formats = {"heading error (°)": ".1f", "depth error (m)": ".2f"}
    return EpisodeSet(episodes, tally=_tally, measures=_measures, formats=formats)
