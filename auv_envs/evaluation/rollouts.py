"""Scoring any observation-to-action function on an environment's fixed episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator

from auv_envs.envs.episode_sets import FIRST_SEED, Columns, EpisodeSet
from auv_envs.errors import InputError

Policy = Callable[[np.ndarray], Any]


@dataclass(frozen=True, eq=False)
class Rollouts:
    """Each episode's group, such as its kind of fault, and its return and other measures."""

    groups: np.ndarray
    measures: Columns

    def means(self, group: str | None = None) -> dict[str, float]:
        chosen = slice(None) if group is None else self.groups == group
        return {name: float(values[chosen].mean()) for name, values in self.measures.items()}


def episode_set_of(env_id: str) -> EpisodeSet:
    ours = {
        name: spec.vector_entry_point
        for name, spec in gym.registry.items()
        if str(spec.vector_entry_point).startswith("auv_envs.")
    }
    if env_id not in ours:
        raise InputError(f"no environment is named {env_id!r}; there are {', '.join(ours)}")
    creator: Any = load_env_creator(str(ours[env_id]))
    return creator.episode_set()


def score_policy(
    act: Policy,
    env_id: str = "XRudder-v0",
    *,
    batched: bool = False,
    episode_set: int = 0,
    **env_options: Any,
) -> Rollouts:
    """Run `act` on the environment's evaluation episodes.

    Unless `batched`, `act` gets one observation at a time and one episode after another, and its
    `reset()` is called before each episode if it has one. Another `episode_set` than 0 has the
    same conditions under other seeds: tune on those.
    """
    fixed_episodes = episode_set_of(env_id)
    count = len(fixed_episodes.episodes)
    size = count if batched else 1
    env = gym.make_vec(env_id, size, **{**fixed_episodes.env_options, **env_options})
    act_on_all = act if batched else lambda observations: np.asarray(act(observations[0]))[None]
    parts = []
    for first in range(0, count, size):
        getattr(act, "reset", lambda: None)()
        env.reset()
        for index, episode in enumerate(fixed_episodes.episodes[first : first + size]):
            # Seeding adds an environment's index to the seed.
            seed = FIRST_SEED + episode_set * count + first
            options = {**episode.options, "reset_mask": np.arange(size) == index}
            observations, _ = env.reset(seed=seed, options=options)
        parts.append(_play(env, act_on_all, observations, fixed_episodes))
    totals = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    groups = np.array([episode.group for episode in fixed_episodes.episodes])
    return Rollouts(groups, {"return": totals["return"], **fixed_episodes.measures(totals)})


def _play(
    env: gym.vector.VectorEnv, act: Policy, observations: np.ndarray, fixed_episodes: EpisodeSet
) -> Columns:
    """Totals over each environment's first episode."""
    totals: dict[str, Any] = {}
    live = np.ones(env.num_envs, bool)
    while live.any():
        observations, rewards, terminated, truncated, info = env.step(act(observations))
        amounts = {
            "return": rewards,
            "steps": 1,
            "terminated": terminated,
            **fixed_episodes.tally(info),
        }
        for name, amount in amounts.items():
            totals[name] = totals.get(name, 0.0) + live * amount
        live &= ~(terminated | truncated)
    return totals
