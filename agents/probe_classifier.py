"""The supervised baseline of the probing tasks: a fixed probe, and then a classifier's answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from agents.learners import Learner
from agents.progress import Layers, State, Training
from auv_envs.envs.probing.transit import DEADLINE, DECISION_SECONDS, decisions_taken
from auv_envs.errors import InputError
from auv_envs.training.perceptron import export_layers, forward
from auv_envs.training.seeding import seeded

_MOST_DECISIONS = round(DEADLINE / DECISION_SECONDS)
_LEAST_SPREAD = 0.01  # of a feature, so that standardising does not blow up a near-constant one


def moves_of(probe: Sequence[Sequence[Any]], action_names: Sequence[str]) -> np.ndarray:
    """The action at each decision, from pairs of a move's name and how often it is made."""
    known = action_names[action_names.index("wait") :]
    moves: list[int] = []
    for part in probe:
        is_pair = isinstance(part, list | tuple) and len(part) == 2
        if not (is_pair and part[0] in known and part[1] in range(1, _MOST_DECISIONS + 1)):
            raise InputError(
                f"probe must list [move, count] pairs; the moves are {', '.join(known)}"
            )
        moves += [action_names.index(part[0])] * int(part[1])
    if not 0 < len(moves) <= _MOST_DECISIONS:
        raise InputError(f"a probe must last 1 to {_MOST_DECISIONS} decisions, not {len(moves)}")
    return np.array(moves)


def features_of(trajectories: np.ndarray) -> np.ndarray:
    """The start, each change since, and what stood still, from (episodes, steps, values)."""
    first = trajectories[:, 0]
    changes = (trajectories[:, 1:] - first[:, None]).reshape(len(first), -1)
    unchanged = (trajectories[:, 1:] == trajectories[:, :-1]).mean(axis=1, dtype=np.float32)
    return np.hstack([first, changes, unchanged])


class ProbeThenClassify:
    """The policy. It reads the time from each observation, so it needs no `reset`."""

    def __init__(self, moves: np.ndarray, layers: Layers) -> None:
        self._moves = moves
        self._layers = layers
        self._trajectories = np.empty((0, 0, 0), np.float32)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = np.atleast_2d(observations)
        shape = len(rows), len(self._moves) + 1, rows.shape[1]
        if self._trajectories.shape != shape:
            self._trajectories = np.zeros(shape, np.float32)
        decisions = np.minimum(decisions_taken(rows), len(self._moves))
        self._trajectories[np.arange(len(rows)), decisions] = rows
        actions = self._moves.take(decisions, mode="clip")
        is_due = decisions == len(self._moves)
        if is_due.any():
            scores = forward(self._layers, features_of(self._trajectories[is_due]))
            actions[is_due] = scores.argmax(axis=1)
        return actions.reshape(np.shape(observations)[:-1])


@dataclass(kw_only=True, eq=False)
class ProbeClassifierLearner(Learner):
    """Trains a network on simulated probes, with their right answers as labels.

    Args:
        probe: Pairs of a move's name and the number of decisions for which it is made.
        width: The units in each of the network's two hidden layers.
        batch_size: Episodes in an update.
        n_epochs: Passes over each round of `n_envs` fresh episodes.
    """

    action_spaces = (gym.spaces.Discrete,)

    steps: int = 2_000_000
    n_envs: int = 2048
    probe: Sequence[Sequence[Any]] = (("pattern+", 2),)
    width: int = 128
    batch_size: int = 256
    n_epochs: int = 2

    def _train(self, training: Training) -> None:
        import torch
        from torch import nn

        env: Any = training.env
        moves = moves_of(self.probe, env.action_names)
        state = dict(training.start.state)
        with seeded(self.random_state) as seed:
            env.reset(seed=seed * env.num_envs + training.step)
            features, is_right = _probe_all(training, moves)
            if not state:
                state["centres"] = features.mean(axis=0)
                state["spreads"] = np.maximum(features.std(axis=0), _LEAST_SPREAD)
            network = nn.Sequential(
                nn.Linear(features.shape[1], self.width),
                nn.ReLU(),
                nn.Linear(self.width, self.width),
                nn.ReLU(),
                nn.Linear(self.width, is_right.shape[1]),
            )
            if training.start.state:
                network.load_state_dict({n: torch.tensor(state[n]) for n in network.state_dict()})
            optimiser = torch.optim.Adam(network.parameters(), fused=True)
            share_before = training.start.step / training.steps
            while share_before < 1:
                optimiser.param_groups[0]["lr"] = self.learning_rate * (1 - share_before)
                standardised = (features - state["centres"]) / state["spreads"]
                loss = self._fit_round(network, optimiser, standardised, is_right)
                training.report({"train/loss": loss})
                if training.is_checkpoint_due:
                    for name, weights in network.state_dict().items():
                        state[name] = weights.numpy().copy()
                    training.checkpoint(_on_raw_features(network, state), state.copy)
                share_before = training.share
                if share_before < 1:
                    features, is_right = _probe_all(training, moves)

    def _fit_round(
        self, network: Any, optimiser: Any, features: np.ndarray, is_right: np.ndarray
    ) -> float:
        """The loss is minus the log of the probability of all right answers together."""
        import torch

        inputs, is_wrong = torch.from_numpy(features), torch.from_numpy(~is_right)
        for _ in range(self.n_epochs):
            for batch in torch.randperm(len(inputs)).split(self.batch_size):
                log_chances = network(inputs[batch]).log_softmax(dim=1)
                loss = -log_chances.masked_fill(is_wrong[batch], -np.inf).logsumexp(dim=1).mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        return float(loss.detach())


def _probe_all(training: Training, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features of a new episode in each environment, and which answers are right for it."""
    env: Any = training.env
    first, info = env.reset()
    later = [env.step(np.full(env.num_envs, move))[0] for move in moves]
    training.step += env.num_envs * (len(moves) + 1)  # the answer is a step too
    if "right_answers" in info:
        is_right = info["right_answers"] > 0
    else:
        is_right = info["answer"][:, None] == np.arange(env.action_names.index("wait"))
    return features_of(np.stack([first, *later], axis=1)), is_right


def _on_raw_features(network: Any, state: State) -> Layers:
    """The network, with the standardisation folded into its first layer."""
    layers = export_layers(network)
    layers["weight0"] /= state["spreads"]
    layers["bias0"] -= layers["weight0"] @ state["centres"]
    return layers
