"""The troubleshooting quiz of Chen et al. (2025), single and vectorised."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from auv_envs.compiled.jit import kernel
from auv_envs.compiled.randomness import choice
from auv_envs.data.datasets.questions import Questions, load_questions
from auv_envs.data.transforms.scaling import LIMIT
from auv_envs.envs.episode_sets import Episode, EpisodeSet
from auv_envs.envs.rendering import checked_render_mode, paint_bars
from auv_envs.envs.vector import Info, NativeVectorEnv, VectorStep, reseed
from auv_envs.errors import InputError

_SCORED_EPISODES = 100
_METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 4}


@kernel
def _deal(stream: np.ndarray, count: int) -> int:
    return choice(stream, count)


@kernel
def _deal_many(streams: np.ndarray, mask: np.ndarray, count: int, asked: np.ndarray) -> None:
    for i in range(len(asked)):
        if mask[i]:
            asked[i] = choice(streams[i], count)


def _spaces(questions: Questions) -> tuple[gym.spaces.Box, gym.spaces.Discrete]:
    observations = gym.spaces.Box(-LIMIT, LIMIT, questions.observations.shape[1:], np.float32)
    return observations, gym.spaces.Discrete(len(questions.classes))


def _refuse_options(options: dict[str, Any] | None) -> None:
    if options:
        raise InputError(f"unknown option {min(options)!r}; a quiz takes none in reset")


class QuizEnv(gym.Env):
    """`XRudderQuiz-v0`: name the fault behind a randomly drawn sample.

    Observation: nine residuals as z-scores of the training part, clipped to ±10.
    Action: one of nine classes, in the order of `questions.classes`.
    Reward: 1 for the right class, otherwise 0. An answer does not change the next question.
    End: truncated after 100 questions (`max_episode_steps`); never terminated.

    `XRudderSeaQuiz-v0` deals `xrudder-sea`, split by dive. Its observation is ten consecutive
    rows (0.5 s) of nine residuals and four servo angles, flattened row by row.

    Args:
        data: A data set's name, a folder of logs, a `Dataset`, or `(X, y)`.
        render_mode: "rgb_array" for a bar chart of the question, or None.
        **options: `split`, `window`, `servos`, `vehicle` and `dives`, as for `load_questions`.
    """

    metadata = _METADATA

    def __init__(
        self, data: Any = "xrudder-paper", render_mode: str | None = None, **options: Any
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.questions = load_questions(data, **options)
        self.observation_space, self.action_space = _spaces(self.questions)
        self._stream = np.zeros(1, np.uint64)
        self._asked = 0

    def _ask(self) -> np.ndarray:
        self._asked = _deal(self._stream, len(self.questions.answers))
        return self.questions.observations[self._asked].copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        _refuse_options(options)
        super().reset(seed=seed)
        reseed(self, seed, self._stream)
        return self._ask(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(self.questions.classes):
            raise InputError(f"action {action!r} is not in {self.action_space}")
        answer = self.questions.answers.item(self._asked)
        return self._ask(), float(int(action) == answer), False, False, {"answer": answer}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return paint_bars(self.questions.observations[self._asked] / LIMIT)


class QuizVectorEnv(NativeVectorEnv):
    """`QuizEnv`, many at a time. `NativeVectorEnv` and `QuizEnv` explain the arguments."""

    metadata = NativeVectorEnv.metadata | _METADATA

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = 100,
        data: Any = "xrudder-paper",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.questions = load_questions(data, **options)
        super().__init__(num_envs, max_episode_steps, autoreset_mode, *_spaces(self.questions))
        self._streams = np.zeros((num_envs, 1), np.uint64)
        self._asked = np.zeros(num_envs, np.int64)
        self._steps = np.zeros(num_envs, np.int64)
        self._everyone = np.ones(num_envs, bool)

    @staticmethod
    def episode_set() -> EpisodeSet:
        return EpisodeSet([Episode("test")] * _SCORED_EPISODES, {"split": "test"})

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(paint_bars(row / LIMIT) for row in self.questions.observations[self._asked])

    def _ask(self, mask: np.ndarray) -> np.ndarray:
        _deal_many(self._streams, mask, len(self.questions.answers), self._asked)
        return self.questions.observations.take(self._asked, axis=0)

    def _restart(self, mask: np.ndarray, options: dict[str, Any]) -> tuple[np.ndarray, Info]:
        _refuse_options(options)
        self._steps[mask] = 0
        return self._ask(mask), {}

    def _advance(self, actions: np.ndarray) -> VectorStep:
        answers = self.questions.answers.take(self._asked)
        playing = ~self._finished
        rewards = ((actions == answers) & playing).astype(np.float64)
        self._steps += 1
        self._steps[self._finished] = 0
        terminated = np.zeros(self.num_envs, bool)
        truncated = self._steps >= self.max_episode_steps
        info = {"answer": answers, "_answer": playing}
        return self._ask(self._everyone), rewards, terminated, truncated, info
