"""Scoring a researcher's own agent on a quiz."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from auv_envs.errors import InputError
from auv_envs.evaluation.metrics import Scores


def score_agent(
    act: Callable[[np.ndarray], Any],
    env_id: str = "XRudderQuiz-v0",
    *,
    batched: bool = False,
    **env_options: Any,
) -> Scores:
    """Ask `act` every test question exactly once.

    Args:
        act: A function from observation to action.
        env_id: The ID of a quiz.
        batched: Whether `act` takes an array of observations, and gives an array of actions.
        **env_options: As for `gym.make`.

    >>> round(score_agent(lambda observation: 0).balanced_accuracy, 3)
    0.111
    """
    if "Quiz" not in env_id:
        raise InputError(f"{env_id} is not a quiz; score_policy takes any environment")
    quiz = gym.make(env_id, **{"split": "test", **env_options})
    questions = quiz.get_wrapper_attr("questions")
    # Shuffled, so that an agent with a memory learns nothing from the order.
    order = np.random.default_rng(0).permutation(len(questions.answers))
    observations = questions.observations[order]
    given = act(observations) if batched else [act(row) for row in observations]
    actions = np.array(given, object).ravel()
    if len(actions) != len(order) or any(a not in range(len(questions.classes)) for a in actions):
        raise InputError(
            f"the agent must give one action of {quiz.action_space} per observation; "
            "with Stable-Baselines3, take model.predict(observation, deterministic=True)[0]"
        )
    classes = np.asarray(questions.classes)
    predicted = classes[actions.astype(int)]
    return Scores.of(classes[questions.answers[order]], predicted, questions.classes)
