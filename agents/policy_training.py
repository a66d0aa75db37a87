"""Training a policy into a run folder, and going on with a training that has stopped."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from agents.algorithms import ALGORITHMS, PROBE_CLASSIFIER, build, tuned_settings
from agents.baselines import tuned_gains
from agents.policy_run import PolicyRun
from agents.progress import Checkpoint
from auv_envs.errors import InputError
from auv_envs.evaluation.rollouts import VALIDATION_SET, checked_id
from auv_envs.training import run_folder
from auv_envs.training.tracker import Tracker
from auv_envs.vehicle.description import Vehicle

CHECKPOINT_FOLDER = "checkpoint"  # inside the run's
_MAY_CHANGE_ON_RESUMING = ("steps", "device")


def plain_options(env_options: Mapping[str, Any]) -> dict[str, Any]:
    """Options as `run.json` holds them. A `Sea` or a `Fault` becomes a dictionary."""

    def as_dictionary(value: Any) -> Any:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return dataclasses.asdict(value)
        raise InputError(f"{value!r} cannot be stored in a run; give numbers, text or lists")

    if "vehicle" in env_options:
        raise InputError("the vehicle is an argument of its own, not one of the task's options")
    return dict(json.loads(json.dumps(dict(env_options), default=as_dictionary)))


def untrained_run(
    algorithm: str,
    settings: dict[str, Any],
    env_id: str,
    vehicle: Vehicle,
    env_options: dict[str, Any],
) -> PolicyRun:
    """A run that lacks only its arrays. Whatever cannot be trained is refused here."""
    actions = gym.make_vec(env_id, vehicle=vehicle, **env_options).single_action_space
    if not isinstance(actions, ALGORITHMS[algorithm].action_spaces):
        able = [
            name
            for name, learner in ALGORITHMS.items()
            if isinstance(actions, learner.action_spaces) and name != PROBE_CLASSIFIER
        ]
        raise InputError(f"{algorithm} cannot take the actions of {env_id}; use {', '.join(able)}")
    discrete = isinstance(actions, gym.spaces.Discrete)
    run = PolicyRun(algorithm, env_id, vehicle, discrete, settings, env_options=env_options)
    if settings.get("correct_autopilot"):
        run.autopilot_gains = tuned_gains(env_id, vehicle)
    return run


def fit_policy(
    run: PolicyRun,
    tracker: Tracker,
    start: Checkpoint | None = None,
    store: Callable[[Checkpoint], None] | None = None,
) -> None:
    """Fill an `untrained_run` with its arrays and its validation metrics."""
    learner, presentation = build(run.algorithm, run.parameters)
    env: VectorEnv = gym.make_vec(
        run.env_id, learner.n_envs, vehicle=run.vehicle, **run.env_options
    )
    env = presentation.wrap(env, run.env_id, run.autopilot)

    def validate(step: int) -> None:
        run.metrics = run.score(VALIDATION_SET).means()
        tracker.scalars({f"validation/{name}": mean for name, mean in run.metrics.items()}, step)

    tracker.validate = validate
    learner.learn(
        env,
        tracker,
        run.arrays.update,
        shape=presentation.shape,
        stride=presentation.hold,
        start=start or Checkpoint(),
        store=store,
    )
    tracker.hyperparameters(
        {"algorithm": run.algorithm, "env": run.env_id, **run.parameters},
        {"final/validation_return": run.metrics["return"]},
    )


def train_policy(
    algorithm: str,
    env_id: str,
    out: str | Path,
    *,
    parameters: Mapping[str, Any] | None = None,
    vehicle: Vehicle | str | Path | None = None,
    env_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    overwrite: bool = False,
    resume: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> PolicyRun:
    """Train one of our algorithms with its tuned settings, and save the run.

    Args:
        algorithm: Its name, such as `ppo` or `es`.
        env_id: The environment's ID.
        out: The run's folder. A checkpoint is kept in it after each tenth of the training.
        parameters: The settings that differ from the tuned ones.
        vehicle: A `Vehicle` or its file. The default is REMUS 100.
        env_options: Variations of the task, as `gym.make` takes them.
        seed: The training seed.
        overwrite: Whether a run or a checkpoint that is already in `out` may be replaced.
        resume: Go on from the checkpoint in `out`. Only `steps` and `device` may differ from then.
        on_progress: Is told the share of the training that is done.
    """
    env_id = checked_id(env_id)
    settings = tuned_settings(algorithm, env_id, {"random_state": seed, **(parameters or {})})
    if seed not in (0, settings["random_state"]):
        raise InputError("--seed and --set random_state disagree; pass one of them")
    options = plain_options(env_options or {})
    run = untrained_run(algorithm, settings, env_id, Vehicle.load(vehicle), options)
    out = Path(out)
    checkpoint_folder = out / CHECKPOINT_FOLDER
    if resume and overwrite:
        raise InputError("--resume goes on and --overwrite starts again; pass one of them")
    run_folder.claim(out, overwrite or resume)
    start = None
    earlier_events: list[str] = []
    if resume:
        start, earlier_events = _stored_checkpoint(checkpoint_folder, run)
    elif (checkpoint_folder / run_folder.MANIFEST).exists() and not overwrite:
        raise InputError(f"{out} holds an unfinished training; pass --resume or --overwrite")
    run_folder.claim(checkpoint_folder, overwrite=True)

    def store(checkpoint: Checkpoint) -> None:
        fields = {
            "step": checkpoint.step,
            "training": _description(run),
            "run_events": earlier_events + tracker.events,
        }
        run_folder.save(checkpoint_folder, "checkpoint", fields, checkpoint.state)

    with Tracker(out, on_progress) as tracker:
        fit_policy(run, tracker, start, store)
        run.save(out, overwrite or resume, earlier_events + tracker.events)
    return run


def _description(run: PolicyRun) -> dict[str, Any]:
    """What must stay the same for a checkpoint to be of use, as JSON gives it back."""
    description = {
        "algorithm": run.algorithm,
        "env": run.env_id,
        "vehicle": run.vehicle.to_dict(),
        "env_options": run.env_options,
        "autopilot_gains": run.autopilot_gains,
        **run.parameters,
    }
    for key in _MAY_CHANGE_ON_RESUMING:
        description.pop(key, None)
    return dict(json.loads(run_folder.to_json(description)))


def _stored_checkpoint(folder: Path, run: PolicyRun) -> tuple[Checkpoint, list[str]]:
    """The checkpoint, and the event files of the training up to it."""
    if not (folder / run_folder.MANIFEST).exists():
        raise InputError(f"{folder.parent} holds no checkpoint to resume from")
    with run_folder.opened(folder, "checkpoint") as (fields, state):
        for key, value in _description(run).items():
            before = fields["training"].get(key)
            if before != value:
                was = "another" if key == "vehicle" else f"{before!r} as its"
                raise InputError(f"the checkpoint has {was} {key}; resume with the same settings")
        if fields["step"] >= run.parameters["steps"]:
            raise InputError(f"the training has made {fields['step']:,} steps; ask for more")
        return Checkpoint(fields["step"], state), fields["run_events"]
