"""Other packages' methods, in the forms that our harness compares."""

from dataclasses import dataclass

import gymnasium as gym
import miceforest
import numpy as np
import pandas as pd
import torch
from aeon.classification.interval_based import QUANTClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from stable_baselines3 import DQN
from torch import nn

from agents import DQNDPolicy
from auv_envs.data import interpolate
from auv_envs.data.cases import Collection
from auv_envs.evaluation import Diagnoser, Tracker


@dataclass(kw_only=True, eq=False)
class QUANT(Diagnoser):
    """aeon's QUANT, which takes no gaps and one length: dives are bridged, then padded or cut."""

    storable = False
    length: int = 196

    def _even(self, X: Collection) -> np.ndarray:
        steps = np.arange(self.length)
        dives = np.array([interpolate(case).take(steps, axis=1, mode="clip") for case in X])
        return np.nan_to_num(dives)

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        self.quant_ = QUANTClassifier(random_state=self.random_state).fit(self._even(X), labels)

    def _probabilities(self, X: Collection) -> np.ndarray:
        return self.quant_.predict_proba(self._even(X))


class SeparateBranches(nn.Module):
    """MC-FCNN as the paper draws it: one small network for each channel."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, kernel: int) -> nn.Module:
            convolution = nn.Conv1d(inputs, outputs, kernel, padding="same")
            return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())

        self.branches = nn.ModuleList(
            nn.Sequential(block(1, 16, 8), block(16, 32, 5), block(32, 16, 3))
            for _ in range(channels)
        )
        self.head = nn.Linear(16 * channels, classes)

    def forward(self, dives: torch.Tensor) -> torch.Tensor:
        pooled = [branch(dives[:, i : i + 1]).mean(2) for i, branch in enumerate(self.branches)]
        return self.head(torch.cat(pooled, dim=1))

    def fit(self, X: torch.Tensor, y: torch.Tensor, epochs: int, batch_size: int) -> None:
        optimizer = torch.optim.Adam(self.train().parameters(), 0.001, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
        for _ in range(epochs):
            for batch in torch.randperm(len(y)).split(batch_size):
                optimizer.zero_grad()
                nn.functional.cross_entropy(self(X[batch]), y[batch]).backward()
                optimizer.step()
            schedule.step()
        self.eval()


def iterative_imputer(dive: np.ndarray) -> np.ndarray:
    """Four chains of three rounds with 100 trees, averaged."""
    chains = (
        IterativeImputer(RandomForestRegressor(100, random_state=seed), max_iter=3, tol=0)
        for seed in range(4)
    )
    return np.mean([chain.fit_transform(dive.T).T for chain in chains], axis=0)


def miceforest_imputer(dive: np.ndarray) -> np.ndarray:
    """The same sizes, predicting the forest's mean as RF-MICE does."""
    frame = pd.DataFrame(dive.T).rename(columns="c{}".format)
    kernel = miceforest.ImputationKernel(frame, 4, mean_match_candidates=0, random_state=0)
    kernel.mice(3, num_iterations=100)
    return np.mean([kernel.complete_data(chain).to_numpy().T for chain in range(4)], axis=0)


def stock_dqn(seed: int, gamma: float) -> DQN:
    """One environment, and an update of 64 at every step."""
    return DQN(
        DQNDPolicy,
        gym.make("XRudderQuiz-v0"),
        learning_rate=0.003,
        batch_size=64,
        train_freq=1,
        gamma=gamma,
        seed=seed,
    )
