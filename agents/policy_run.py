"""A trained policy, which is stored as a run and acts without PyTorch."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from agents.algorithms import PROBE_CLASSIFIER, build
from agents.features import Features
from agents.presentation import corrected
from agents.probe_classifier import ProbeThenClassify, moves_of
from agents.progress import Layers
from auv_envs.envs.scripted_policies import Autopilot
from auv_envs.evaluation.rollouts import Rollouts, score_policy, vector_class_of
from auv_envs.training import run_folder
from auv_envs.training.perceptron import forward
from auv_envs.vehicle.description import Vehicle

_STORED = ("algorithm", "env_id", "discrete", "parameters", "metrics")
_STORED_SINCE_FORMAT_2 = ("env_options", "autopilot_gains")


@dataclass(eq=False)
class PolicyRun:
    """A trained policy. Call it on one observation, or on an array with a row for each episode.

    A policy with `memory` among its parameters keeps a state: call `reset` when episodes begin.

    Args:
        algorithm: The name that it was trained under.
        env_id: The environment that it was trained on.
        vehicle: The vehicle that it was trained on.
        discrete: Whether its actions are choices.
        parameters: Every setting of its training.
        arrays: Its network.
        metrics: Its means over the validation episodes.
        env_options: How the task was varied for its training, beside the vehicle.
        autopilot_gains: Where the autopilot that it corrects differs from the vehicle's own.
    """

    algorithm: str
    env_id: str
    vehicle: Vehicle
    discrete: bool
    parameters: dict[str, Any]
    arrays: Layers = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    env_options: dict[str, Any] = field(default_factory=dict)
    autopilot_gains: dict[str, Any] = field(default_factory=dict)

    def __call__(self, observations: np.ndarray) -> Any:
        observations = np.asarray(observations, np.float32)
        if self.algorithm == PROBE_CLASSIFIER:
            return self._probe(observations)
        outputs = forward(self.arrays, self._features.update(observations))
        if self.discrete:
            return outputs.argmax(axis=-1)
        actions = np.tanh(outputs) if "tanh" in self.arrays else outputs.clip(-1, 1)
        if self.autopilot is None:
            return actions
        return corrected(self.autopilot, observations, actions).clip(-1, 1)

    def reset(self) -> None:
        """Forget the observations so far."""
        self._features.forget()

    @property
    def budget(self) -> str:
        """What its training cost, for a table."""
        budget = f"{self.parameters['steps']:,} steps"
        if self.env_options:
            budget += f" with other {', '.join(self.env_options)}"
        return budget

    @functools.cached_property
    def autopilot(self) -> Autopilot | None:
        """The autopilot that the network corrects, if it does."""
        if not self.parameters.get("correct_autopilot"):
            return None
        return Autopilot(self.vehicle.replace(**self.autopilot_gains))

    @functools.cached_property
    def _features(self) -> Features:
        _, presentation = build(self.algorithm, self.parameters)
        return presentation.features(self.env_id)

    @functools.cached_property
    def _probe(self) -> ProbeThenClassify:
        action_names = vector_class_of(self.env_id).action_names
        return ProbeThenClassify(moves_of(self.parameters["probe"], action_names), self.arrays)

    def score(self, episode_set: int = 0) -> Rollouts:
        """Score it on the task as it was trained. `episode_set` is as for `score_policy`."""
        options = {"vehicle": self.vehicle, **self.env_options}
        return score_policy(self, self.env_id, batched=True, episode_set=episode_set, **options)

    def save(
        self, folder: str | Path, overwrite: bool = False, events: Sequence[str] | None = None
    ) -> None:
        """Write the run.

        Args:
            folder: Where to.
            overwrite: Whether a run that is already there may be replaced.
            events: The names of the TensorBoard files in the folder that belong to this run.
        """
        run_folder.claim(Path(folder), overwrite)
        fields = {name: getattr(self, name) for name in _STORED + _STORED_SINCE_FORMAT_2}
        fields["vehicle"] = self.vehicle.to_dict()
        run_folder.save(Path(folder), "policy", fields, self.arrays, events)

    @staticmethod
    def load(folder: str | Path) -> "PolicyRun":
        """Read the run that `policy train` or `save` wrote to `folder`."""
        with run_folder.opened(Path(folder), "policy") as (stored, arrays):
            fields = {name: stored[name] for name in _STORED}
            fields |= {name: stored.get(name, {}) for name in _STORED_SINCE_FORMAT_2}
            return PolicyRun(**fields, vehicle=Vehicle(stored["vehicle"]), arrays=arrays)
