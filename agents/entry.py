"""How anyone's policies, or anyone's algorithm, enter a comparison."""

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from auv_envs.errors import InputError
from auv_envs.evaluation.rollouts import Rollouts, Wrapper, score_policy
from auv_envs.training.estimator import Parameters
from auv_envs.training.tracker import Tracker


@dataclass(frozen=True)
class Entry:
    """Policies that one method gave, one for each training seed.

    Args:
        name: The method's name in the tables.
        policies: Functions from observation to action, or Stable-Baselines3 models. A function
            that keeps a state needs a `reset()` method, which is called whenever episodes begin.
        batched: Whether the policies take an array with a row for every episode, which is faster.
        wrapper: A function that wraps an environment as the policies expect it, or a list with
            one for each policy. It gets a single environment or, if `batched`, a vector one, and
            may then also return a Stable-Baselines3 `VecEnv`.
        budget: What each policy cost to train and tune, for the tables.
    """

    name: str
    policies: Sequence[Any]
    batched: bool = False
    wrapper: Wrapper | Sequence[Wrapper] | None = None
    budget: str = "not stated"

    def __post_init__(self) -> None:
        if not isinstance(self.policies, Sequence) or not self.policies:
            raise InputError(f"{self.name} needs a list of policies, one for each seed")
        if isinstance(self.wrapper, Sequence) and len(self.wrapper) != len(self.policies):
            raise InputError(f"{self.name} needs one wrapper, or one for each policy")

    def score(self, env_id: str, **options: Any) -> list[Rollouts]:
        """Each policy's scores. `options` are those of `score_policy`."""
        scores = []
        for index, policy in enumerate(self.policies):
            wrapper = self.wrapper[index] if isinstance(self.wrapper, Sequence) else self.wrapper
            scores.append(
                score_policy(policy, env_id, batched=self.batched, wrapper=wrapper, **options)
            )
        return scores


@dataclass(kw_only=True, eq=False)
class PolicyLearner(Parameters, abc.ABC):
    """The base of an algorithm that `policy compare` trains by name.

    Register a subclass in the entry-point group `auvdiag.learners`. Make it a dataclass with
    `kw_only=True, eq=False`, and `--set` can change its fields.

    Args:
        steps: The budget of environment steps.
        random_state: The training seed.
    """

    batched: ClassVar[bool] = False  # as for `Entry`

    steps: int = 1_000_000
    random_state: int | None = 0

    @abc.abstractmethod
    def fit(self, env_id: str, env_options: Mapping[str, Any], tracker: Tracker) -> Any:
        """Train on `gym.make(env_id, **env_options)`, and return a policy as `Entry` takes it."""

    def wrap(self, env: Any) -> Any:
        """The environment as the fitted policy expects it."""
        return env
