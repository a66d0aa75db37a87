"""Reinforcement-learning agents as diagnosers: each plays the quiz inside `fit`."""

from dataclasses import dataclass

import numpy as np

from agents import learners
from auv_envs.data.datasets.questions import Questions
from auv_envs.diagnosis.row_diagnoser import RowDiagnoser
from auv_envs.training.perceptron import forward, softmax
from auv_envs.training.tracker import Tracker


@dataclass(kw_only=True, eq=False)
class QuizAgent(learners.SB3Learner, RowDiagnoser):
    """Learns to name each row's class in the quiz. Its probabilities are those of its policy.

    Args:
        questions_per_episode: The length of one quiz.
    """

    questions_per_episode: int = 100

    def _fit_rows(self, rows: np.ndarray, labels: np.ndarray, tracker: Tracker) -> None:
        from auv_envs.envs.quiz.env import QuizVectorEnv

        questions = Questions(rows, labels, tuple(self.classes_))
        quiz = QuizVectorEnv(self.n_envs, self.questions_per_episode, questions)
        self.learn(quiz, tracker, self.arrays_.update)

    def _row_probabilities(self, rows: np.ndarray) -> np.ndarray:
        return softmax(forward(self.arrays_, rows))


class QValueAgent(QuizAgent):
    def _row_probabilities(self, rows: np.ndarray) -> np.ndarray:
        # A Q-value estimates the chance of being right. A softmax of such values would be flat.
        values = forward(self.arrays_, rows)
        chances = np.maximum(values, 0)
        hopeless = ~chances.any(axis=1)
        chances[hopeless, values[hopeless].argmax(axis=1)] = 1
        return chances / chances.sum(axis=1, keepdims=True)


@dataclass(kw_only=True, eq=False)
class DQND(learners.DQNDLearner, QValueAgent):
    """DQN with dropout.

    C. Chen, X. Gao, Y. Li, X. Chen, J. Cao and Y. Zhang, "Deep Reinforcement Learning Approach for
    X-rudder AUVs Fault Diagnosis Based on Deep Q-network", J. Marine Sci. Appl., 2025.

    Args:
        dropout: The share of hidden units that each update drops.
        batch_size: Answers in an update.
        buffer_size: The latest answers that are kept to draw from.
        n_steps: Rewards that are summed before bootstrapping.
        train_freq: Steps of all the quizzes between updates.
        target_update_interval: Answers between copies to the target network.
        epsilon_start: The share of random answers at first.
        epsilon_min: The least that it falls to.
        epsilon_decay: Its factor for each finished quiz.

    >>> X = np.array([[[0.0]], [[1.0]]])
    >>> DQND(steps=5000).fit(X, ["low", "high"]).predict(X).tolist()
    ['low', 'high']
    """


@dataclass(kw_only=True, eq=False)
class DQNAgent(learners.DQNLearner, QValueAgent):
    """DQN-D without the dropout."""


@dataclass(kw_only=True, eq=False)
class QRDQNAgent(learners.QRDQNLearner, QValueAgent):
    """Quantile regression DQN."""


@dataclass(kw_only=True, eq=False)
class PPOAgent(learners.PPOLearner, QuizAgent):
    """Proximal policy optimisation."""


@dataclass(kw_only=True, eq=False)
class A2CAgent(learners.A2CLearner, QuizAgent):
    """Advantage actor-critic."""
