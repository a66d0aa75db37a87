"""The commands that train and score control policies."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from auvdiag_cli import options, output

app = Typer(help="Train and score policies on the environments.", rich_markup_mode=None)
Env = Annotated[str, Option(metavar="ID", help="An environment's ID.")]
Steps = Annotated[int | None, Option(min=1, help="Environment steps to train for [tuned].")]
EnvOptions = Annotated[
    list[str] | None,
    Option(
        "--env-option",
        metavar="KEY=VALUE",
        help="Vary the task, as in sea.noise=2, costs.effort=0.2, faults.kinds=jam,loss or "
        "setpoints.seconds=10; repeatable.",
    ),
]


def _settings(texts: list[str] | None, **flags: object) -> dict[str, Any]:
    """The values of `--set`, with those of the flags that stand for a setting."""
    from auv_envs.errors import InputError

    settings = options.parse_settings(texts)
    for key, value in flags.items():
        if value is not None and settings.setdefault(key, value) != value:
            raise InputError(f"--{key} and --set {key} disagree; give one of them")
    return settings


def _env_options(texts: list[str] | None) -> dict[str, Any]:
    """`sea.noise=2` becomes `{"sea": {"noise": 2}}`."""
    from auv_envs.errors import InputError

    parsed = options.parse_settings(texts)
    nested = {key: value for key, value in parsed.items() if "." not in key}
    for key, value in parsed.items():
        group, _, name = key.partition(".")
        if name and group in parsed:
            raise InputError(f"--env-option has both {group} and {key}; give one of them")
        if name:
            nested.setdefault(group, {})[name] = value
    return nested


@app.command()
def train(
    algorithm: Annotated[
        str,
        Argument(help="es, ppo, a2c, sac, dqn-d, dqn, qrdqn, stock-ppo or probe-classifier."),
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The folder to save the run in.")],
    env: Env = "XRudder-v0",
    env_options: EnvOptions = None,
    steps: Steps = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    resume: Annotated[bool, Option("--resume", help="Go on from RUN's last checkpoint.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Train with the tuned settings, save the run, and score it on the evaluation episodes."""
    from agents.policy_report import PolicyComparison, Result
    from agents.policy_training import train_policy

    with output.progress_bar(f"Training {algorithm} on {env}") as on_progress:
        run = train_policy(
            algorithm,
            env,
            out,
            parameters=_settings(settings, steps=steps, device=device),
            vehicle=vehicle,
            env_options=_env_options(env_options),
            seed=seed,
            overwrite=overwrite,
            resume=resume,
            on_progress=on_progress,
        )
    result = Result([run.score()], run.budget)
    scored = PolicyComparison(run.env_id, {algorithm: result}, run.env_options)
    output.show(scored.rows, scored.tables()[1:], as_json)
    output.tell(f"Saved {out}")


@app.command()
def compare(
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME...", help="Algorithms, baselines, runs or folders of runs."),
    ] = None,
    env: Env = "XRudder-v0",
    env_options: EnvOptions = None,
    baselines: Annotated[
        bool, Option("--baselines", help="Add all of the task's baselines.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="[runs/compare-ID]")] = None,
    steps: Steps = None,
    repeats: Annotated[int, Option(min=1, help="Seeds per algorithm.")] = 3,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    device: options.Device = None,
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Score algorithms on one step budget, saved runs and baselines, all on the same episodes."""
    from agents.policy_comparison import compare_policies
    from auv_envs.evaluation.rollouts import checked_id

    out = out or Path("runs", f"compare-{checked_id(env)}")
    with output.progress_bar(f"Comparing policies on {env}") as on_progress:
        comparison = compare_policies(
            names or [],
            env,
            out,
            baselines=baselines,
            steps=steps,
            repeats=repeats,
            settings=_settings(settings, device=device),
            vehicle=vehicle,
            env_options=_env_options(env_options),
            seed=seed,
            workers=workers,
            on_progress=on_progress,
        )
    output.show(comparison.rows, comparison.tables(), as_json)
    output.tell(f"Report: {out / 'report.html'}")
