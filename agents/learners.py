"""What a learner is, and Stable-Baselines3's algorithms as learners. Defaults suit the quiz.

A learner trains on a vector environment and gives its policy as the arrays of a ReLU network.
Imports sit inside the methods, because a trained policy needs neither PyTorch nor SB3.
"""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from agents.progress import Layers, Training
from auv_envs.errors import InputError
from auv_envs.training.estimator import Estimator
from auv_envs.training.perceptron import export_layers
from auv_envs.training.seeding import seeded, torch_device
from auv_envs.training.tracker import Tracker


@dataclass(kw_only=True, eq=False)
class Learner(Estimator, abc.ABC):
    """An algorithm with its settings.

    Args:
        steps: The budget of environment steps.
        n_envs: The environments that are stepped together.
        learning_rate: At the start. It falls linearly to zero.
    """

    action_spaces: ClassVar[tuple[type, ...]] = (gym.spaces.Discrete, gym.spaces.Box)

    steps: int = 200_000
    n_envs: int = 64
    learning_rate: float = 0.003

    def learn(
        self,
        env: gym.vector.VectorEnv,
        tracker: Tracker,
        keep: Callable[[Layers], None],
        **options: Any,
    ) -> None:
        """Train for `steps`. The arguments and the options are those of `Training`."""
        self._train(Training(env, self.steps, tracker, keep, **options))

    @abc.abstractmethod
    def _train(self, training: Training) -> None: ...


@dataclass(kw_only=True, eq=False)
class SB3Learner(Learner):
    """The base of Stable-Baselines3's algorithms.

    Args:
        width: The units in each of the network's two hidden layers.
        gamma: The discount. In the quiz, an answer has no bearing on the next question.
        device: Where to train. The trained policy always runs on the CPU.
    """

    width: int = 128
    gamma: float = 0.0
    device: str = "cpu"

    @abc.abstractmethod
    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        """`network` is its `policy_kwargs`; `common` holds arguments that all algorithms take."""

    def _layers(self, policy: Any) -> Layers:
        """The network from observation to action scores; this one is an actor-critic's."""
        return export_layers([*policy.mlp_extractor.policy_net, policy.action_net])

    def _train(self, training: Training) -> None:
        from torch import nn

        from agents.sb3_callback import Reporting
        from agents.vec_env import SB3VecEnv

        env = SB3VecEnv(training.env, training.shape, with_info=False)
        network = {
            "net_arch": [self.width] * 2,
            "activation_fn": nn.ReLU,
            "optimizer_kwargs": {"fused": True},
        }
        with seeded(self.random_state) as seed:
            algorithm = self._algorithm(
                env,
                network,
                learning_rate=lambda remaining: self.learning_rate * max(remaining, 0.0),
                gamma=self.gamma,
                seed=seed,
                device=torch_device(self.device),
            )
            # Environment i takes seed + i, so neighbouring seeds would share most episodes.
            # A resumed training must not play its first episodes again either.
            env.seed(seed * env.num_envs + training.step)
            Reporting(training, env, lambda: self._layers(algorithm.policy)).run(algorithm)


@dataclass(kw_only=True, eq=False)
class ReplayLearner(SB3Learner):
    """An algorithm that learns from a replay buffer.

    Args:
        batch_size: Transitions in an update.
        buffer_size: Transitions that the buffer holds.
        n_steps: Rewards that are summed before bootstrapping.
        train_freq: Steps of all environments between two updates.
    """

    batch_size: int = 512
    buffer_size: int = 200_000
    n_steps: int = 1
    train_freq: int = 1

    def _replay(self) -> dict[str, Any]:
        return {
            "learning_starts": self.batch_size,
            "batch_size": self.batch_size,
            "buffer_size": self.buffer_size,
            "n_steps": self.n_steps,
            "train_freq": self.train_freq,
        }


@dataclass(kw_only=True, eq=False)
class DQNLearner(ReplayLearner):
    """Deep Q-learning, with an ε that falls by episode, as in the DQN-D paper.

    Args:
        target_update_interval: Steps between two copies to the target network.
        epsilon_start: The first chance of a random action.
        epsilon_min: The least that it falls to.
        epsilon_decay: Multiplies it for each finished episode, counted over all environments.
    """

    action_spaces = (gym.spaces.Discrete,)

    target_update_interval: int = 10_000
    epsilon_start: float = 1.0
    epsilon_min: float = 0.05
    epsilon_decay: float = 0.99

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
    """Deep Q-learning with dropout.

    Args:
        dropout: The share of hidden units that each training pass drops.
    """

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
    """Quantile-regression DQN.

    Args:
        n_quantiles: Of each action's return.
    """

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
class A2CLearner(SB3Learner):
    """Advantage actor-critic.

    Args:
        n_steps: Steps of each environment in a rollout.
        gae_lambda: The λ of generalised advantage estimation.
        ent_coef: The weight of the entropy bonus.
        initial_std: The first standard deviation of continuous actions.
    """

    steps: int = 600_000
    n_steps: int = 4
    gae_lambda: float = 0.95
    ent_coef: float = 0.2
    initial_std: float = 1.0

    def _on_policy(self, network: dict[str, Any]) -> dict[str, Any]:
        return {
            "policy_kwargs": {**network, "log_std_init": float(np.log(self.initial_std))},
            "n_steps": self.n_steps,
            "gae_lambda": self.gae_lambda,
            "ent_coef": self.ent_coef,
        }

    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        from stable_baselines3 import A2C

        return A2C("MlpPolicy", env, use_rms_prop=False, **self._on_policy(network), **common)


@dataclass(kw_only=True, eq=False)
class PPOLearner(A2CLearner):
    """Proximal policy optimisation.

    Args:
        batch_size: Transitions in an update.
        n_epochs: Passes over each rollout.
    """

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
    """Soft actor-critic.

    Args:
        ent_coef: The weight of the entropy bonus, which stays fixed.
        tau: The share by which each update moves the target networks.
    """

    action_spaces = (gym.spaces.Box,)

    ent_coef: float = 0.005
    tau: float = 0.01

    def _algorithm(self, env: Any, network: dict[str, Any], **common: Any) -> Any:
        from stable_baselines3 import SAC

        own: dict[str, Any] = {"ent_coef": self.ent_coef, "tau": self.tau, "policy_kwargs": network}
        return SAC("MlpPolicy", env, **own, **self._replay(), **common)

    def _layers(self, policy: Any) -> Layers:
        return export_layers([*policy.actor.latent_pi, policy.actor.mu]) | {"tanh": np.ones(1)}
