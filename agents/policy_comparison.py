"""Algorithms, saved policies and scripts on the same episodes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agents.learners import LEARNERS
from agents.policy_run import PolicyRun, fit_policy, tuned_settings
from auv_envs.envs.scripted_policies import SCRIPTS
from auv_envs.errors import InputError
from auv_envs.evaluation.comparison import share_settings
from auv_envs.evaluation.jobs import Job, code_digest, run_jobs
from auv_envs.evaluation.reports.report import Picture, Report, Table
from auv_envs.evaluation.rollouts import Rollouts, episode_set_of, score_policy
from auv_envs.evaluation.statistics import mean_interval
from auv_envs.training.tracker import REWARD, Tracker
from auv_envs.vehicle.description import Vehicle


@dataclass(frozen=True, eq=False)
class PolicyComparison:
    env_id: str
    steps: int | None  # that each algorithm trained for
    rollouts: dict[str, list[Rollouts]]  # one per seed
    histories: dict[str, list[dict[str, Any]]]

    def pooled(self, name: str) -> Rollouts:
        """Each episode's measures, averaged over the seeds."""
        seeds = self.rollouts[name]
        measures = {key: np.mean([s.measures[key] for s in seeds], 0) for key in seeds[0].measures}
        return Rollouts(seeds[0].groups, measures)

    @functools.cached_property
    def rows(self) -> list[dict[str, Any]]:
        pooled = {name: self.pooled(name) for name in self.rollouts}
        return [
            {
                "policy": name,
                **own.means(),
                "return_per_seed": [seed.means()["return"] for seed in self.rollouts[name]],
                "groups": {group: own.means(group) for group in dict.fromkeys(own.groups.tolist())},
                "return_over": {
                    other: [float(value) for value in mean_interval(gain)]
                    for other in pooled
                    if other != name
                    for gain in [own.measures["return"] - pooled[other].measures["return"]]
                },
            }
            for name, own in pooled.items()
        ]

    def report(self) -> Report:
        from auv_envs.evaluation.reports import figures

        report = Report(f"Policies on {self.env_id}", [*self._tables()], self.rows)
        if self.histories:
            figure, axes = figures.panels(2, size=(6, 3.8))
            for axis, tag, part in zip(
                axes, (REWARD, "validation/return"), ("training", "validation"), strict=True
            ):
                curves = {n: [h[tag] for h in hs if tag in h] for n, hs in self.histories.items()}
                figures.draw_curves(axis, {name: c for name, c in curves.items() if c})
                axis.set(xlabel="environment steps", ylabel=f"return per {part} episode")
            title = "Learning curves: each seed, their mean and its 95% interval"
            report.blocks.append(Picture("learning", title, figure))
        return report

    def _tables(self) -> list[Table]:
        formats = {"return": ".2f", **episode_set_of(self.env_id).formats}
        episodes = len(next(iter(self.rollouts.values()))[0].groups)
        groups = list(self.rows[0]["groups"])
        results = [
            {"episodes": group or "all", "policy": name, **self.pooled(name).means(group)}
            for group in [None, *groups * (len(groups) > 1)]
            for name in self.rollouts
        ]
        notes = [f"Means over {episodes} fixed episodes."]
        if self.histories:
            seeds = len(next(iter(self.histories.values())))
            notes.append(f"Each algorithm trained for {self.steps:,} steps under {seeds} seed(s).")
        best = max(self.rows, key=lambda row: row["return"])
        returns = []
        for row in self.rows:
            _, *across = map(float, mean_interval(np.array(row["return_per_seed"])))
            gain = best["return_over"].get(row["policy"])
            returns.append(
                {
                    "policy": row["policy"],
                    "return": row["return"],
                    "across seeds": tuple(across) if len(row["return_per_seed"]) > 1 else None,
                    "behind the best": gain and gain[0],
                    "paired by episode": gain and tuple(gain[1:]),
                }
            )
        return [
            Table("policies", f"Policies on {self.env_id}", results, formats, tuple(notes)),
            Table(
                "returns",
                "Return, with 95% intervals",
                returns,
                dict.fromkeys(returns[0], formats["return"]),
            ),
        ]


def _train(
    name: str, settings: dict[str, Any], env_id: str, vehicle: Vehicle, folder: Path
) -> dict[str, Any]:
    with Tracker(folder) as tracker:
        fit_policy(name, settings, env_id, vehicle, tracker).save(folder, overwrite=True)
    return {"history": tracker.history}


def _ready_made(name: str, env_id: str, vehicle: Vehicle) -> Rollouts:
    scripts = SCRIPTS.get(env_id, {})
    if name in scripts:
        return score_policy(scripts[name](vehicle), env_id, batched=True, vehicle=vehicle)
    if not Path(name).is_dir():
        known = ", ".join([*LEARNERS, *scripts])
        raise InputError(f"{name} is neither a saved run nor one of {known}")
    run = PolicyRun.load(name)
    if run.env_id != env_id:
        raise InputError(f"{name} was trained on {run.env_id}, not on {env_id}")
    return score_policy(run, env_id, batched=True, vehicle=vehicle)


def _common_vehicle(names: Sequence[str]) -> Vehicle:
    """The vehicle of the saved runs among the names; REMUS 100 if there are none."""
    saved = [name for name in names if name not in LEARNERS and Path(name, "run.json").exists()]
    vehicles = {PolicyRun.load(name).vehicle for name in saved}
    if len(vehicles) > 1:
        raise InputError("these runs were trained on different vehicles; name one with --vehicle")
    return Vehicle.load(next(iter(vehicles), None))


def compare_policies(
    names: Sequence[str],
    env_id: str,
    out: str | Path,
    *,
    steps: int | None = None,
    repeats: int = 3,
    settings: Mapping[str, Any] | None = None,
    vehicle: Vehicle | str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> PolicyComparison:
    """Every algorithm gets `steps`, by default the least of their tuned budgets."""
    episode_set_of(env_id)
    names = list(dict.fromkeys(names))
    hull = _common_vehicle(names) if vehicle is None else Vehicle.load(vehicle)
    rollouts = {n: [] if n in LEARNERS else [_ready_made(n, env_id, hull)] for n in names}
    known = {name: tuned_settings(name, env_id, {}) for name in names if name in LEARNERS}
    own = share_settings(known, settings or {})
    steps = steps or min(({**known[name], **own[name]}["steps"] for name in known), default=None)
    jobs = []
    for name in known:
        for own_seed in range(seed, seed + repeats):
            chosen = tuned_settings(
                name, env_id, {**own[name], "steps": steps, "random_state": own_seed}
            )
            identity = [env_id, hull.to_dict(), chosen, code_digest(LEARNERS[name])]
            work = functools.partial(_train, name, chosen, env_id, hull)
            jobs.append(Job(name, f"seed-{own_seed}", identity, work))
    histories: dict[str, list[dict[str, Any]]] = {}
    for job, (folder, result) in zip(
        jobs, run_jobs(jobs, Path(out), workers, on_progress), strict=True
    ):
        rollouts[job.label].append(PolicyRun.load(folder).score())
        histories.setdefault(job.label, []).append(result["history"])
    return PolicyComparison(env_id, steps, rollouts, histories)
