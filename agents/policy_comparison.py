"""Comparing anyone's policies, algorithms, saved runs and the baselines on the same episodes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from agents.algorithms import ALGORITHMS, PROBE_CLASSIFIER, STOCK_PPO, tuned_settings
from agents.baselines import PROBING_IDS, SCRIPTED, scripted_entry
from agents.entry import Entry, PolicyLearner
from agents.policy_report import EPISODES_FILE, PolicyComparison, Result
from agents.policy_run import PolicyRun
from agents.policy_training import fit_policy, plain_options, untrained_run
from auv_envs.errors import InputError
from auv_envs.evaluation.entrants import share_settings
from auv_envs.evaluation.jobs import Job, code_digest, run_jobs
from auv_envs.evaluation.reports.report_folder import check_report_folder
from auv_envs.evaluation.rollouts import Rollouts, checked_id
from auv_envs.training.run_folder import MANIFEST
from auv_envs.training.tracker import Tracker
from auv_envs.vehicle.description import Vehicle

Settings = dict[str, Any]


def baseline_names(env_id: str) -> list[str]:
    names = [*SCRIPTED.get(env_id, ()), STOCK_PPO]
    if env_id in PROBING_IDS:
        names.append(PROBE_CLASSIFIER)
    return names


def compare_policies(
    contestants: Sequence[Entry | str | Path],
    env_id: str,
    out: str | Path,
    *,
    baselines: bool = True,
    steps: int | None = None,
    repeats: int = 3,
    settings: Mapping[str, Any] | None = None,
    vehicle: Vehicle | str | Path | None = None,
    env_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> PolicyComparison:
    """Score policies on an environment's fixed episodes, and write the report into `out`.

    Args:
        contestants: Each is an `Entry`, the name of an algorithm or a baseline, a saved run, or a
            folder of saved runs with one for each seed.
        env_id: The environment's ID.
        out: The folder for the report and for the trainings, which a later call reuses.
        baselines: Whether to add all of the task's baselines.
        steps: The budget of every algorithm that is trained. By default the named ones get the
            least of their tuned budgets, and each added baseline its own.
        repeats: Seeds for each algorithm that is trained.
        settings: Changes to the algorithms' settings. `NAME.KEY` addresses one algorithm.
        vehicle: A `Vehicle` or its file. The default is that of the saved runs, or REMUS 100.
        env_options: Variations of the task, as `gym.make` takes them.
        seed: The first training seed.
        workers: Trainings to run at once. The default is one for each core.
        on_progress: Is told the share of the trainings that are done.
    """
    env_id = checked_id(env_id)
    if isinstance(contestants, Entry | str | Path):
        contestants = [contestants]
    field = _by_name(contestants)
    added = [name for name in baseline_names(env_id) if baselines and name not in field]
    field |= {name: name for name in added}
    if not field:
        raise InputError("name something to compare, or pass --baselines")

    check_report_folder(Path(out), [EPISODES_FILE])

    learners = [name for name, given in field.items() if _is_learner(given)]
    saved = {
        name: _saved_runs(given, env_id)
        for name, given in field.items()
        if not (isinstance(given, Entry) or name in learners or given in SCRIPTED.get(env_id, ()))
    }
    hull = _common_vehicle(saved) if vehicle is None else Vehicle.load(vehicle)
    variations = dict(env_options or {})
    options = {"vehicle": hull, **variations}
    gym.make_vec(env_id, **options)  # refuses a bad option before any work is done
    chosen = _choose_settings(learners, added, env_id, settings or {}, steps)
    jobs = [
        _job(name, {**chosen[name], "random_state": own_seed}, env_id, hull, variations)
        for name in learners
        for own_seed in range(seed, seed + repeats)
    ]

    results = {}
    for name, given in field.items():
        if name not in learners:
            entry = given
            if name in saved:
                entry = Entry(name, saved[name], batched=True, budget=saved[name][0].budget)
            elif not isinstance(entry, Entry):
                entry = scripted_entry(name, env_id, options)
            results[name] = Result(entry.score(env_id, **options), entry.budget)
    for job, (_, outcome) in zip(
        jobs, run_jobs(jobs, Path(out), workers, on_progress), strict=True
    ):
        budget = f"{chosen[job.label]['steps']:,} steps"
        result = results.setdefault(job.label, Result([], budget))
        measures = {name: np.array(values) for name, values in outcome["measures"].items()}
        result.seeds.append(Rollouts(np.array(outcome["groups"]), measures))
        result.histories.append(outcome["history"])
    comparison = PolicyComparison(env_id, {name: results[name] for name in field}, variations)
    comparison.write(out)
    return comparison


def _by_name(contestants: Sequence[Entry | str | Path]) -> dict[str, Any]:
    field: dict[str, Any] = {}
    for given in contestants:
        if not isinstance(given, Entry | str | Path):
            raise InputError(f"{given!r} is no contestant; give policies as Entry(name, policies)")
        name = given.name if isinstance(given, Entry) else str(given)
        if name in field and field[name] != given:
            raise InputError(f"two contestants are named {name}")
        field[name] = given
    return field


def _plug_ins() -> Any:
    return entry_points(group="auvdiag.learners")


def _is_learner(given: Any) -> bool:
    return isinstance(given, str) and (given in ALGORITHMS or given in _plug_ins().names)


def _plug_in(name: str, settings: Mapping[str, Any]) -> PolicyLearner:
    learner = _plug_ins()[name].load()()
    if not isinstance(learner, PolicyLearner):
        raise InputError(f"the learner {name} must be a subclass of agents.PolicyLearner")
    learner.set_params(**settings).check_params()
    return learner


def _saved_runs(given: str | Path, env_id: str) -> list[PolicyRun]:
    folders = [Path(given)]
    if not Path(given, MANIFEST).exists():
        folders = sorted(path.parent for path in Path(given).glob(f"*/{MANIFEST}"))
    if not folders:
        known = ", ".join([*ALGORITHMS, *_plug_ins().names, *SCRIPTED.get(env_id, ())])
        raise InputError(f"{given} is neither a saved run nor one of {known}")
    runs = [PolicyRun.load(folder) for folder in folders]
    for folder, run in zip(folders, runs, strict=True):
        if run.env_id != env_id:
            raise InputError(f"{folder} was trained on {run.env_id}, not on {env_id}")
        if _but_for_the_seed(run) != _but_for_the_seed(runs[0]):
            raise InputError(f"the runs in {given} differ in more than their seed; name each one")
    return runs


def _but_for_the_seed(run: PolicyRun) -> tuple[Any, ...]:
    return run.algorithm, run.vehicle, run.env_options, {**run.parameters, "random_state": None}


def _common_vehicle(saved: Mapping[str, list[PolicyRun]]) -> Vehicle:
    vehicles = {runs[0].vehicle for runs in saved.values()}
    if len(vehicles) > 1:
        raise InputError("these runs were trained on different vehicles; name one with --vehicle")
    return Vehicle.load(next(iter(vehicles), None))


def _settings_with(name: str, env_id: str, changes: Mapping[str, Any]) -> Settings:
    if name in ALGORITHMS:
        return tuned_settings(name, env_id, changes)
    return _plug_in(name, changes).get_params()


def _choose_settings(
    learners: list[str],
    added: list[str],
    env_id: str,
    changes: Mapping[str, Any],
    steps: int | None,
) -> dict[str, Settings]:
    """Each learner's settings. A change reaches an added baseline only as `NAME.KEY`."""
    if steps is not None and not learners:
        raise InputError("nothing here is trained, so a number of steps cannot act")
    if steps is not None and "steps" in changes:
        raise InputError("--steps and --set steps both give the budget; pass one of them")
    if any(key.rpartition(".")[2] == "random_state" for key in changes):
        raise InputError("set the first training seed with --seed")
    known = {name: _settings_with(name, env_id, {}) for name in learners}
    for_named = {key: value for key, value in changes.items() if key.split(".")[0] not in added}
    for_added = {key: value for key, value in changes.items() if key not in for_named}
    named = [name for name in learners if name not in added]
    own = share_settings({name: known[name] for name in named}, for_named)
    own |= share_settings({name: known[name] for name in learners if name in added}, for_added)

    least = min((known[name]["steps"] for name in named), default=None)
    chosen = {}
    for name in learners:
        budget = steps or (least if name in named else known[name]["steps"])
        chosen[name] = _settings_with(name, env_id, {"steps": budget, **own[name]})
    return chosen


def _job(
    name: str, settings: Settings, env_id: str, vehicle: Vehicle, variations: Mapping[str, Any]
) -> Job:
    env_options = plain_options(variations)
    if name in ALGORITHMS:
        run = untrained_run(name, settings, env_id, vehicle, env_options)
        work = functools.partial(_train_ours, run)
        code = code_digest(ALGORITHMS[name])
    else:
        learner = _plug_in(name, settings)
        options = {"vehicle": vehicle, **env_options}
        work = functools.partial(_train_plug_in, learner, env_id, options)
        code = code_digest(type(learner))
    identity = [env_id, vehicle.to_dict(), env_options, settings, code]
    return Job(name, f"seed-{settings['random_state']}", identity, work)


def _train_ours(run: PolicyRun, folder: Path) -> dict[str, Any]:
    with Tracker(folder) as tracker:
        fit_policy(run, tracker)
        run.save(folder, overwrite=True, events=tracker.events)
    return _outcome(run.score(), tracker)


def _train_plug_in(
    learner: PolicyLearner, env_id: str, options: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    """Only the scores are kept, as there is no safe way to store anyone's policy."""
    with Tracker(folder) as tracker:
        policy = learner.fit(env_id, options, tracker)
    entry = Entry(type(learner).__name__, [policy], learner.batched, learner.wrap)
    return _outcome(entry.score(env_id, **options)[0], tracker)


def _outcome(rollouts: Rollouts, tracker: Tracker) -> dict[str, Any]:
    return {"groups": rollouts.groups, "measures": rollouts.measures, "history": tracker.history}
