"""Policy search by evolution strategies.

T. Salimans, J. Ho, X. Chen, S. Sidor and I. Sutskever, "Evolution Strategies as a Scalable
Alternative to Reinforcement Learning", 2017.

Each generation draws n directions e ~ N(0, I) in the space of the weights w, and plays one episode
with w + σe and the same episode with w − σe. Adam then climbs the estimated gradient

    g = 1/n Σ f(R(w + σe) − R(w − σe)) e,

where R is the return and f caps large differences. It suits the tracking tasks, in which the noise
that PPO adds to every action hides what fine steering is worth. Here each policy is deterministic,
and the luck of an episode cancels within its pair.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from agents.learners import Learner
from agents.progress import Layers, State, Training
from auv_envs.errors import InputError

_MOMENTUM = 0.9  # Adam's two decay rates
_SQUARES_DECAY = 0.99
_CAP = 2.0  # a difference counts for at most this many times their median size


@dataclass(kw_only=True, eq=False)
class EvolutionLearner(Learner):
    """Evolution strategies with mirrored pairs, for continuous actions.

    Args:
        n_envs: Twice the number of directions in a generation.
        hidden: The width of each hidden layer. With none the policy is linear, and the search
            needs far fewer episodes.
        noise: σ, the standard deviation of the change to each weight.
    """

    action_spaces = (gym.spaces.Box,)

    steps: int = 200_000_000
    n_envs: int = 512
    hidden: Sequence[int] = ()
    learning_rate: float = 0.01
    noise: float = 0.03

    def check_params(self) -> None:
        super().check_params()
        if self.n_envs % 2 or self.noise == 0:
            raise InputError("es plays in pairs, so it needs an even n_envs and a noise above 0")
        is_list = isinstance(self.hidden, list | tuple)
        if not (is_list and all(isinstance(width, int) and width > 0 for width in self.hidden)):
            raise InputError(f"hidden must list widths, as in [32, 32], not {self.hidden!r}")

    def _train(self, training: Training) -> None:
        seed: Any = np.random.SeedSequence(self.random_state).entropy
        state = dict(training.start.state) or self._first_state(training.env, seed)
        while training.share < 1:
            # Seeded by its number, a generation is the same whether or not training was resumed.
            generator = np.random.default_rng([seed, int(state["generation"]) + 1])
            learning_rate = self.learning_rate * (1 - training.share)
            gradient = self._gradient(training, _layers_in(state), generator)
            _adam_step(state, gradient, learning_rate)
            training.report({"train/learning_rate": learning_rate})
            if training.is_checkpoint_due:
                training.checkpoint(_layers_in(state), state.copy)

    def _first_state(self, env: Any, seed: Any) -> State:
        """He's initialisation, with a last layer of zeros, so that the first actions are zero."""
        generator = np.random.default_rng(seed)
        inputs, outputs = env.single_observation_space.shape[0], env.single_action_space.shape[0]
        sizes = [inputs, *self.hidden, outputs]
        layers = {}
        for index, (before, after) in enumerate(itertools.pairwise(sizes)):
            spread = math.sqrt(2 / before) if index < len(sizes) - 2 else 0.0
            layers[f"weight{index}"] = spread * generator.standard_normal((after, before), "f4")
            layers[f"bias{index}"] = np.zeros(after, np.float32)
        state = {"generation": np.array(0), **layers}
        for name, values in layers.items():
            state[f"mean/{name}"] = np.zeros_like(values)
            state[f"squares/{name}"] = np.zeros_like(values)
        return state

    def _gradient(
        self, training: Training, layers: Layers, generator: np.random.Generator
    ) -> Layers:
        pairs = training.env.num_envs // 2
        changes = {
            name: self.noise * generator.standard_normal((pairs, *values.shape), "f4")
            for name, values in layers.items()
        }
        episode_seeds = np.repeat(generator.integers(2**31, size=pairs), 2)
        fitness = _play_once(training, layers, changes, episode_seeds.tolist())
        differences = fitness[0::2] - fitness[1::2]
        typical = np.median(np.abs(differences)) + np.finfo(float).tiny
        weights = np.tanh(differences / (_CAP * typical)).astype(np.float32) / (pairs * self.noise)
        return {name: np.tensordot(weights, change, 1) for name, change in changes.items()}


def _layers_in(state: State) -> Layers:
    return {name: state[name] for name in sorted(state) if name.startswith(("weight", "bias"))}


def _play_once(
    training: Training, layers: Layers, changes: Layers, episode_seeds: list[int]
) -> np.ndarray:
    """The shaped return of each environment's one episode."""
    env = training.env
    seeds: Any = episode_seeds
    observations, _ = env.reset(seed=seeds)
    returns = np.zeros(env.num_envs)
    fitness = np.zeros(env.num_envs)
    playing = np.ones(env.num_envs, bool)
    while playing.any():
        actions = _mirrored_forward(layers, changes, observations).clip(-1, 1)
        observations, rewards, terminated, truncated, info = env.step(actions)
        returns[playing] += rewards[playing]
        if training.shape:
            rewards = training.shape(rewards, info)
        fitness[playing] += rewards[playing]
        playing &= ~(terminated | truncated)
        training.step += env.num_envs * training.stride
    training.returns += returns.tolist()
    return fitness


def _mirrored_forward(layers: Layers, changes: Layers, rows: np.ndarray) -> np.ndarray:
    """Row 2k goes through the network plus change k, and row 2k + 1 through it minus that."""
    for index in range(len(layers) // 2):
        if index:
            np.maximum(rows, 0, out=rows)
        weight, bias = f"weight{index}", f"bias{index}"
        in_pairs = rows.reshape(-1, 2, rows.shape[1])
        change = in_pairs @ changes[weight].mT + changes[bias][:, None]
        change[:, 1] *= -1
        rows = rows @ layers[weight].T + layers[bias] + change.reshape(len(rows), -1)
    return rows


def _adam_step(state: State, gradient: Layers, learning_rate: float) -> None:
    state["generation"] = state["generation"] + 1
    count = int(state["generation"])
    for name, slope in gradient.items():
        mean = _MOMENTUM * state[f"mean/{name}"] + (1 - _MOMENTUM) * slope
        squares = _SQUARES_DECAY * state[f"squares/{name}"] + (1 - _SQUARES_DECAY) * slope**2
        state[f"mean/{name}"] = mean
        state[f"squares/{name}"] = squares
        size = np.sqrt(squares / (1 - _SQUARES_DECAY**count)) + 1e-8
        state[name] = state[name] + learning_rate * mean / (1 - _MOMENTUM**count) / size
