"""Control policies: trained with their tuned settings, stored as runs, and run without PyTorch."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from agents.autopilot_correction import Corrections, corrected
from agents.learners import LEARNERS, Layers, Learner
from auv_envs.diagnosis.runs import settings_of
from auv_envs.envs.scripted_policies import Autopilot
from auv_envs.errors import InputError
from auv_envs.evaluation.rollouts import Rollouts, episode_set_of, score_policy
from auv_envs.training import run_folder
from auv_envs.training.estimator import Parameters
from auv_envs.training.perceptron import forward
from auv_envs.training.tracker import Tracker
from auv_envs.vehicle.description import Vehicle

_TUNED = tomllib.loads(Path(__file__).with_name("tuned.toml").read_text("utf-8"))
VALIDATION_SET = 1  # the evaluation conditions, under other seeds


@dataclass(eq=False)
class PolicyRun:
    """A trained policy. Call it on one observation or on an array of them."""

    algorithm: str
    env_id: str
    vehicle: Vehicle
    discrete: bool
    parameters: dict[str, Any]
    arrays: Layers = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)

    def __call__(self, observations: np.ndarray) -> Any:
        outputs = forward(self.arrays, np.asarray(observations, np.float32))
        if self.discrete:
            return outputs.argmax(axis=-1)
        actions = np.tanh(outputs) if "tanh" in self.arrays else outputs.clip(-1, 1)
        if self.parameters["correct_autopilot"]:
            return corrected(Autopilot(self.vehicle), observations, actions)
        return actions

    def score(self, episode_set: int = 0) -> Rollouts:
        return score_policy(
            self, self.env_id, batched=True, episode_set=episode_set, vehicle=self.vehicle
        )

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        run_folder.claim(Path(folder), overwrite)
        fields = {name: value for name, value in vars(self).items() if name != "arrays"}
        run_folder.save(
            Path(folder), "policy", fields | {"vehicle": self.vehicle.to_dict()}, self.arrays
        )

    @staticmethod
    def load(folder: str | Path) -> "PolicyRun":
        with run_folder.opened(Path(folder), "policy") as (stored, arrays):
            names = ("algorithm", "env_id", "discrete", "parameters", "metrics")
            fields = {name: stored[name] for name in names}
            return PolicyRun(**fields, vehicle=Vehicle(stored["vehicle"]), arrays=arrays)


@dataclass(kw_only=True, eq=False)
class Presentation(Parameters):
    """How an environment is shown to the learner."""

    reward_scale: float = 1.0
    correct_autopilot: bool = False  # on XRudder-v0: actions are added to the autopilot's
    hold: int = 1  # steps for which training keeps each correction
    heading_cost: float = 0.0  # per radian of error, where the environment's reward has flattened
    depth_cost: float = 0.0  # per metre
    answer_bonus: float = 0.0  # on XRudderProbe-v0: with it, discounting cannot make stalling pay

    def shape(self, rewards: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        if self.correct_autopilot and (self.heading_cost or self.depth_cost):
            charge = self.heading_cost * np.abs(info["heading_error"])
            charge += self.depth_cost * np.abs(info["depth_error"])
            # Paid as a shrinking bonus: a penalty would make leaving the envelope a relief.
            rewards = rewards + self.hold * np.maximum(1 - charge, 0)
        if self.answer_bonus and "seconds" in info:
            rewards = rewards + self.answer_bonus * (info["seconds"] == 0)
        return self.reward_scale * rewards


def _build(algorithm: str, settings: Mapping[str, Any]) -> tuple[Learner, Presentation]:
    shown = Presentation().get_params()
    learner = LEARNERS[algorithm]().set_params(**{k: settings[k] for k in settings.keys() - shown})
    presentation = Presentation(**{k: settings[k] for k in settings.keys() & shown})
    learner.check_params()
    presentation.check_params()
    return learner, presentation


def tuned_settings(algorithm: str, env_id: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    episode_set_of(env_id)  # refuses an unknown ID
    if algorithm not in LEARNERS:
        raise InputError(f"no algorithm is named {algorithm!r}; there are {', '.join(LEARNERS)}")
    learner, presentation = _build(
        algorithm, {**_TUNED.get(env_id, {}).get(algorithm, {}), **changes}
    )
    return settings_of(learner) | presentation.get_params()


def fit_policy(
    algorithm: str, settings: dict[str, Any], env_id: str, vehicle: Vehicle, tracker: Tracker
) -> PolicyRun:
    learner, presentation = _build(algorithm, settings)
    env, stride = gym.make_vec(env_id, learner.n_envs, vehicle=vehicle), 1
    actions = env.single_action_space
    if not isinstance(actions, learner.action_spaces):
        able = [name for name, kind in LEARNERS.items() if isinstance(actions, kind.action_spaces)]
        raise InputError(f"{algorithm} cannot take the actions of {env_id}; use {', '.join(able)}")
    discrete = isinstance(actions, gym.spaces.Discrete)
    run = PolicyRun(algorithm, env_id, vehicle, discrete, settings)
    if presentation.correct_autopilot:
        if discrete:
            raise InputError(f"{env_id} has no autopilot to correct")
        stride = presentation.hold
        env = Corrections(env, Autopilot(vehicle), stride)

    def validate(step: int) -> None:
        run.metrics = run.score(VALIDATION_SET).means()
        tracker.scalars({f"validation/{name}": mean for name, mean in run.metrics.items()}, step)

    tracker.validate = validate
    learner.learn(env, tracker, run.arrays.update, presentation.shape, stride)
    tracker.hyperparameters(
        {"algorithm": algorithm, "env": env_id, **settings},
        {"final/validation_return": run.metrics["return"]},
    )
    return run


def train_policy(
    algorithm: str,
    env_id: str,
    out: str | Path,
    *,
    parameters: Mapping[str, Any] | None = None,
    vehicle: Vehicle | str | Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> PolicyRun:
    settings = tuned_settings(algorithm, env_id, {"random_state": seed, **(parameters or {})})
    vehicle, out = Vehicle.load(vehicle), Path(out)
    run_folder.claim(out, overwrite)
    with run_folder.replacing_events(out), Tracker(out, on_progress) as tracker:
        run = fit_policy(algorithm, settings, env_id, vehicle, tracker)
        run.save(out, overwrite)
    return run
