"""The episodes on which probing policies are scored, and what is measured on them."""

from typing import Any

import numpy as np

from auv_envs.envs.episode_sets import LEVELS, Columns, Episode, EpisodeSet, graded_faults
from auv_envs.envs.variety import hard_episodes
from auv_envs.vehicle.description import BLADES

_EPISODES_PER_CLASS = 100
_FORMATS = {
    "return": ".3f",
    "time (s)": ".2f",
    "probing (°·s)": ".2f",
    "off heading (°·s)": ".2f",
    "off depth (m·s)": ".3f",
}


def probing_episodes() -> EpisodeSet:
    """The 900 episodes of `XRudderProbe-v0`: 100 of each class."""
    episodes = [Episode("healthy", {"faults": []})] * _EPISODES_PER_CLASS
    episodes += [
        Episode(kind, {"faults": graded_faults(kind, blade, index % LEVELS)})
        for kind in ("loss", "offset")
        for blade in range(1, BLADES + 1)
        for index in range(_EPISODES_PER_CLASS)
    ]
    return EpisodeSet(episodes, tally=_tally, measures=_measures, formats=_FORMATS)


def hard_probing_episodes() -> EpisodeSet:
    """The 1,800 episodes of `XRudderProbeHard-v0`."""
    return EpisodeSet(hard_episodes(300), tally=_tally, measures=_measures, formats=_FORMATS)


def _tally(info: dict[str, Any]) -> Columns:
    return {
        "accuracy": info["right"],
        "time (s)": info["seconds"],
        "probing (°·s)": info["effort"],
        "off heading (°·s)": np.degrees(np.abs(info["heading_error"])) * info["seconds"],
        "off depth (m·s)": np.abs(info["depth_error"]) * info["seconds"],
    }


def _measures(totals: Columns) -> Columns:
    return {name: totals[name] for name in ("accuracy", *_FORMATS)}
