"""Our algorithms by name, and their tuned settings on each environment."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents import learners
from agents.baselines import PROBING_IDS
from agents.evolution import EvolutionLearner
from agents.presentation import Presentation
from agents.probe_classifier import ProbeClassifierLearner
from auv_envs.diagnosis.runs import settings_of
from auv_envs.errors import InputError

PROBE_CLASSIFIER = "probe-classifier"
STOCK_PPO = "stock-ppo"  # differs from `ppo` in its settings: RL Zoo's, with no `Presentation`
ALGORITHMS: dict[str, type[learners.Learner]] = {
    "dqn-d": learners.DQNDLearner,
    "dqn": learners.DQNLearner,
    "qrdqn": learners.QRDQNLearner,
    "ppo": learners.PPOLearner,
    "a2c": learners.A2CLearner,
    "sac": learners.SACLearner,
    "es": EvolutionLearner,
    STOCK_PPO: learners.PPOLearner,
    PROBE_CLASSIFIER: ProbeClassifierLearner,
}
_TUNED = tomllib.loads(Path(__file__).with_name("tuned.toml").read_text("utf-8"))
# An algorithm without settings of its own for a hard task takes those for the easy one.
_EASY_TWINS = {"XRudderHard-v0": "XRudder-v0", "XRudderProbeHard-v0": "XRudderProbe-v0"}


def build(algorithm: str, settings: Mapping[str, Any]) -> tuple[learners.Learner, Presentation]:
    """The learner and the presentation, each with its own part of the settings."""
    presentation = Presentation()
    shown = presentation.get_params().keys()
    presentation.set_params(**{key: settings[key] for key in settings if key in shown})
    learner = ALGORITHMS[algorithm]()
    learner.set_params(**{key: settings[key] for key in settings if key not in shown})
    return learner, presentation


def tuned_settings(algorithm: str, env_id: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting that the algorithm has: the tuned ones, with `changes`, checked."""
    if algorithm not in ALGORITHMS:
        raise InputError(f"no algorithm is named {algorithm!r}; there are {', '.join(ALGORITHMS)}")
    tuned = {**_TUNED.get(_EASY_TWINS.get(env_id, env_id), {}), **_TUNED.get(env_id, {})}
    learner, presentation = build(algorithm, {**tuned.get(algorithm, {}), **changes})
    learner.check_params()
    presentation.check_on(env_id)
    settings = settings_of(learner)
    if algorithm == PROBE_CLASSIFIER and env_id not in PROBING_IDS:
        raise InputError(f"{algorithm} is for {' and '.join(PROBING_IDS)}")
    if algorithm != PROBE_CLASSIFIER:  # which learns from labels, and has features of its own
        settings |= presentation.get_params()
    if isinstance(learner, EvolutionLearner):  # which only compares returns
        del settings["reward_scale"]
    for key in changes:
        if key not in settings:
            raise InputError(f"{key} cannot act on {algorithm}")
    return settings
