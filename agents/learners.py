"""Stable-Baselines3 algorithms with their settings. The defaults are tuned for the quiz.

A learner trains on a vector environment and gives its policy as the arrays of a ReLU network.
Imports sit inside the methods, because a trained policy needs neither PyTorch nor SB3.
"""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from auv_envs.errors import InputError
from auv_envs.training.estimator import Estimator
from auv_envs.training.perceptron import export_layers
from auv_envs.training.seeding import seeded, torch_device
from auv_envs.training.tracker import Tracker

Layers = dict[str, np.ndarray]


@dataclass(kw_only=True, eq=False)
class Learner(Estimator, abc.ABC):
    action_spaces: ClassVar[tuple[type, ...]] = (gym.spaces.Discrete, gym.spaces.Box)

    steps: int = 200_000
    n_envs: int = 64
    width: int = 128  # of each of the two hidden layers
    learning_rate: float = 0.003  # at the start; it falls linearly to zero
    gamma: float = 0.0  # in the quiz, an answer has no bearing on the next question
    device: str = "cpu"  # to train on; the trained policy always runs on the CPU

    @abc.abstractmethod
    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        """`network` is its `policy_kwargs`; `common` holds arguments that all algorithms take."""

    def _layers(self, policy: Any) -> Layers:
        """The network from observation to action scores; this one is an actor-critic's."""
        return export_layers([*policy.mlp_extractor.policy_net, policy.action_net])

    def learn(
        self,
        env: gym.vector.VectorEnv,
        tracker: Tracker,
        keep: Callable[[Layers], None],
        shape: Callable[[np.ndarray, dict[str, Any]], np.ndarray] | None = None,
        stride: int = 1,
    ) -> None:
        """Train, and hand the network to `keep` before each of the tracker's checkpoints.

        `stride` is the number of environment steps that one step of `env` stands for.
        """
        from torch import nn

        from agents.sb3_callback import Training
        from agents.vec_env import SB3VecEnv

        def checkpoint(step: int) -> None:
            keep(self._layers(algorithm.policy))
            tracker.checkpoint(step)

        adapted = SB3VecEnv(env, shape, with_info=False)
        with seeded(self.random_state) as seed:
            algorithm = self._algorithm(
                adapted,
                {
                    "net_arch": [self.width] * 2,
                    "activation_fn": nn.ReLU,
                    "optimizer_kwargs": {"fused": True},
                },
                learning_rate=lambda remaining: self.learning_rate * max(remaining, 0.0),
                gamma=self.gamma,
                seed=seed,
                device=torch_device(self.device),
            )
            # Environment i takes seed + i, so neighbouring seeds would share most episodes.
            adapted.seed(seed * env.num_envs)
            Training(self.steps, stride, tracker, checkpoint).run(algorithm)


@dataclass(kw_only=True, eq=False)
class ReplayLearner(Learner):
    batch_size: int = 512
    buffer_size: int = 200_000
    n_steps: int = 1  # rewards summed before bootstrapping
    train_freq: int = 1  # steps of all environments between updates

    def _replay(self) -> dict[str, Any]:
        names = ("batch_size", "buffer_size", "n_steps", "train_freq")
        return {"learning_starts": self.batch_size, **{name: getattr(self, name) for name in names}}


@dataclass(kw_only=True, eq=False)
class DQNLearner(ReplayLearner):
    action_spaces = (gym.spaces.Discrete,)

    target_update_interval: int = 10_000
    epsilon_start: float = 1.0
    epsilon_min: float = 0.05
    epsilon_decay: float = 0.99  # per finished episode, counted over all environments

    def epsilon(self, episodes: int) -> float:
        return max(self.epsilon_min, self.epsilon_start * self.epsilon_decay**episodes)

    def _classes(self) -> tuple[Any, Any, dict[str, Any]]:
        """The algorithm, its policy, and that policy's own arguments."""
        from stable_baselines3 import DQN

        return DQN, "MlpPolicy", {}

    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        algorithm, policy, extra = self._classes()
        model = algorithm(
            policy,
            env,
            policy_kwargs=network | extra,
            target_update_interval=self.target_update_interval,
            **self._replay(),
            **common,
        )
        model.exploration_schedule = lambda remaining: self.epsilon(env.episodes)
        return model

    def _layers(self, policy: Any) -> Layers:
        return export_layers(policy.q_net.q_net)


@dataclass(kw_only=True, eq=False)
class DQNDLearner(DQNLearner):
    dropout: float = 0.2

    def check_params(self) -> None:
        super().check_params()
        if self.dropout >= 1:
            raise InputError(f"dropout must be below 1, not {self.dropout}")

    def _classes(self) -> tuple[Any, Any, dict[str, Any]]:
        from stable_baselines3 import DQN

        from agents.dropout_policy import DQNDPolicy

        return DQN, DQNDPolicy, {"dropout": self.dropout}


@dataclass(kw_only=True, eq=False)
class QRDQNLearner(DQNLearner):
    n_quantiles: int = 8

    def _classes(self) -> tuple[Any, Any, dict[str, Any]]:
        from sb3_contrib import QRDQN

        return QRDQN, "MlpPolicy", {"n_quantiles": self.n_quantiles}

    def _layers(self, policy: Any) -> Layers:
        layers = export_layers(policy.quantile_net.quantile_net)
        # A Q-value is the mean of its quantiles, and that folds into the last layer.
        for name in list(layers)[-2:]:
            values = layers[name]
            layers[name] = values.reshape(self.n_quantiles, -1, *values.shape[1:]).mean(axis=0)
        return layers


@dataclass(kw_only=True, eq=False)
class A2CLearner(Learner):
    steps: int = 600_000
    n_steps: int = 4
    gae_lambda: float = 0.95
    ent_coef: float = 0.2
    initial_std: float = 1.0  # of continuous actions

    def _on_policy(self, network: dict[str, Any]) -> dict[str, Any]:
        return {
            "policy_kwargs": {**network, "log_std_init": float(np.log(self.initial_std))},
            **{name: getattr(self, name) for name in ("n_steps", "gae_lambda", "ent_coef")},
        }

    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        from stable_baselines3 import A2C

        return A2C("MlpPolicy", env, use_rms_prop=False, **self._on_policy(network), **common)


@dataclass(kw_only=True, eq=False)
class PPOLearner(A2CLearner):
    steps: int = 400_000
    n_steps: int = 32
    ent_coef: float = 0.05
    batch_size: int = 512
    n_epochs: int = 4

    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        from stable_baselines3 import PPO

        updates: dict[str, Any] = {"batch_size": self.batch_size, "n_epochs": self.n_epochs}
        return PPO("MlpPolicy", env, **updates, **self._on_policy(network), **common)


@dataclass(kw_only=True, eq=False)
class SACLearner(ReplayLearner):
    action_spaces = (gym.spaces.Box,)

    ent_coef: float = 0.005
    tau: float = 0.01

    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        from stable_baselines3 import SAC

        own: dict[str, Any] = {"ent_coef": self.ent_coef, "tau": self.tau, "policy_kwargs": network}
        return SAC("MlpPolicy", env, **own, **self._replay(), **common)

    def _layers(self, policy: Any) -> Layers:
        return export_layers([*policy.actor.latent_pi, policy.actor.mu]) | {"tanh": np.ones(1)}


LEARNERS: dict[str, type[Learner]] = {
    "dqn-d": DQNDLearner,
    "dqn": DQNLearner,
    "qrdqn": QRDQNLearner,
    "ppo": PPOLearner,
    "a2c": A2CLearner,
    "sac": SACLearner,
}
