"""Scoring any observation-to-action function on an environment's fixed episodes."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from auv_envs.envs.episode_sets import FIRST_SEED, SHIFTED, Columns, Episode, EpisodeSet
from auv_envs.errors import InputError

Policy = Callable[[np.ndarray], Any]
Wrapper = Callable[[Any], Any]
VALIDATION_SET = 1  # the `episode_set` that our own baselines and agents are tuned on


@dataclass(frozen=True, eq=False)
class Rollouts:
    """What a policy scored.

    Args:
        groups: Each episode's group, such as its kind of fault.
        measures: Each episode's return and other measures, by name.
    """

    groups: np.ndarray
    measures: Columns

    def means(self, group: str | None = None) -> dict[str, float]:
        """The mean of each measure, over one group or over all episodes."""
        if group is not None and group not in self.groups:
            known = ", ".join(dict.fromkeys(self.groups.tolist()))
            raise InputError(f"no episode is in a group {group!r}; there are {known}")
        chosen = slice(None) if group is None else self.groups == group
        return {name: float(values[chosen].mean()) for name, values in self.measures.items()}


def checked_id(env_id: str) -> str:
    """The ID of one of our environments, without the package that Gymnasium allows before it."""
    ours = [
        name
        for name, spec in gym.registry.items()
        if str(spec.vector_entry_point).startswith("auv_envs.")
    ]
    name = env_id.removeprefix("auv_envs:")
    if name not in ours:
        raise InputError(f"no environment is named {env_id!r}; there are {', '.join(ours)}")
    return name


def vector_class_of(env_id: str) -> Any:
    entry_point = str(gym.spec(checked_id(env_id)).vector_entry_point)
    return gym.envs.registration.load_env_creator(entry_point)


def episode_set_of(env_id: str) -> EpisodeSet:
    return vector_class_of(env_id).episode_set()


def score_policy(
    act: Any,
    env_id: str = "XRudder-v0",
    *,
    batched: bool = False,
    wrapper: Wrapper | None = None,
    episode_set: int = 0,
    **env_options: Any,
) -> Rollouts:
    """Run a policy on an environment's fixed episodes.

    Args:
        act: A function from observation to action, or a Stable-Baselines3 model. If it keeps a
            state, give it a `reset()` method, which is called whenever episodes begin.
        env_id: The environment's ID.
        batched: Whether `act` takes an array with a row for every episode. Otherwise it plays
            one episode after another, which is slower.
        wrapper: A function that wraps the environment as `act` expects it. It gets a single
            environment or, if `batched`, a vector one, and may then also return a
            Stable-Baselines3 `VecEnv`. Scores are taken beneath it.
        episode_set: 0 is for reporting. Any other has the same conditions under other seeds, less
            any shifted episodes: tune on those.
        **env_options: As for `gym.make`. They replace the episodes' own faults or sea.
    """
    env_id = checked_id(env_id)
    if episode_set < 0:
        raise InputError(f"episode_set must be 0 or more, not {episode_set}")
    if "autoreset_mode" in env_options:
        raise InputError("autoreset_mode cannot act here: each environment plays one episode")
    fixed = episode_set_of(env_id)
    first_seed = FIRST_SEED + episode_set * len(fixed.episodes)
    episodes = [
        _giving_way_to(env_options, episode)
        for episode in fixed.episodes
        if episode_set == 0 or episode.group != SHIFTED
    ]
    fixed = dataclasses.replace(fixed, episodes=episodes)
    options = {**fixed.env_options, **env_options}
    step_limit = _step_limit(env_id, options)
    if hasattr(act, "predict"):
        act = _Predictions(act)

    if batched:
        env = gym.make_vec(env_id, len(episodes), **options)
        totals = _play_together(act, _FixedEpisodes(env, fixed, first_seed), wrapper)
    else:
        single = gym.make(env_id, **options)
        totals = _play_in_turn(act, _FixedEpisode(single, fixed, first_seed), wrapper)
    totals["steps_lost"] = np.maximum(step_limit - totals["steps"], 0)
    groups = np.array([episode.group for episode in episodes])
    return Rollouts(groups, {"return": totals["return"], **fixed.measures(totals)})


def _giving_way_to(env_options: Mapping[str, Any], episode: Episode) -> Episode:
    options = {name: value for name, value in episode.options.items() if name not in env_options}
    if "faults" in env_options and episode.group != SHIFTED:
        return Episode("given faults", options)
    return Episode(episode.group, options)


def _step_limit(env_id: str, options: Mapping[str, Any]) -> int:
    """The step at which episodes are truncated, or 0 for a task that ends them itself."""
    own_limit = gym.spec(env_id).max_episode_steps
    limit = options.get("max_episode_steps", own_limit)
    if limit in (None, -1):
        if own_limit is not None:
            raise InputError(f"without max_episode_steps, an episode of {env_id} may never end")
        return 0
    return limit


class _Predictions:
    """A Stable-Baselines3 model as a policy, with the state of a recurrent one."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.reset()

    def reset(self) -> None:
        self._state = None

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions, self._state = self._model.predict(observations, self._state, deterministic=True)
        return actions


def _amounts(fixed: EpisodeSet, reward: Any, terminated: Any, info: dict[str, Any]) -> Columns:
    """What one step adds to its episode's totals."""
    return {"return": reward, "steps": np.ones(()), "terminated": terminated, **fixed.tally(info)}


class _FixedEpisodes(VectorWrapper):
    """Gives each environment its fixed episode, and adds up that episode alone."""

    def __init__(self, env: VectorEnv, fixed: EpisodeSet, first_seed: int) -> None:
        super().__init__(env)
        self._fixed = fixed
        self._first_seed = first_seed
        self.totals: dict[str, Any] = {}
        self.playing = np.ones(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        if options and "reset_mask" in options:  # a wrapper restarts the finished ones
            return self.env.reset(options=options)
        self.totals = {}
        self.playing[:] = True
        observations, info = self.env.reset(seed=self._first_seed)
        for index, episode in enumerate(self._fixed.episodes):
            if episode.options:
                alone = np.arange(self.num_envs) == index
                # Seeding adds an environment's index to the seed.
                observations, info = self.env.reset(
                    seed=self._first_seed, options={**episode.options, "reset_mask": alone}
                )
        return observations, {**info, **{name: self.playing.copy() for name in _masks(info)}}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for name, amount in _amounts(self._fixed, rewards, terminated, info).items():
            self.totals[name] = self.totals.get(name, 0.0) + np.where(self.playing, amount, 0.0)
        self.playing &= ~(terminated | truncated)
        return observations, rewards, terminated, truncated, info


def _masks(info: dict[str, Any]) -> list[str]:
    return [name for name in info if name.startswith("_")]


class _FixedEpisode(gym.Wrapper):
    """Plays the fixed episode at `index`, and adds it up."""

    def __init__(self, env: gym.Env, fixed: EpisodeSet, first_seed: int) -> None:
        super().__init__(env)
        self.fixed = fixed
        self._first_seed = first_seed
        self.index = 0
        self.totals: dict[str, Any] = {}
        self.is_playing = False

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.totals = {}
        self.is_playing = True
        own_options = dict(self.fixed.episodes[self.index].options)
        return self.env.reset(seed=self._first_seed + self.index, options=own_options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self.is_playing:
            for name, amount in _amounts(self.fixed, reward, terminated, info).items():
                self.totals[name] = self.totals.get(name, 0.0) + amount
        if terminated or truncated:
            self.is_playing = False
        return observation, reward, terminated, truncated, info


def _begin(act: Policy, env: Any) -> Any:
    """Reset the policy and the environment, and give the first observation."""
    if hasattr(act, "reset"):
        act.reset()
    if isinstance(env, gym.Env | VectorEnv):
        return env.reset()[0]
    return env.reset()  # Stable-Baselines3's gives no info


def _wrapped(env: Any, wrapper: Wrapper | None) -> Any:
    return env if wrapper is None else wrapper(env)


def _play_together(act: Policy, recorder: _FixedEpisodes, wrapper: Wrapper | None) -> Columns:
    env = _wrapped(recorder, wrapper)
    observations = _begin(act, env)
    while recorder.playing.any():
        observations = env.step(act(observations))[0]
    return recorder.totals


def _play_in_turn(act: Policy, recorder: _FixedEpisode, wrapper: Wrapper | None) -> Columns:
    env = _wrapped(recorder, wrapper)
    played = []
    for index in range(len(recorder.fixed.episodes)):
        recorder.index = index
        observation = _begin(act, env)
        while recorder.is_playing:
            observation = env.step(act(observation))[0]
        played.append(recorder.totals)
    return {name: np.array([totals[name] for totals in played]) for name in played[0]}
