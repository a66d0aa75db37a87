"""The commands that train and score control policies."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from auvdiag_cli import options, output

app = Typer(help="Train and score policies on the environments.", rich_markup_mode=None)
Env = Annotated[str, Option(metavar="ID", help="An environment's ID.")]
Steps = Annotated[int | None, Option(min=1, help="Environment steps to train for [tuned].")]


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


@app.command()
def train(
    algorithm: Annotated[str, Argument(help="ppo, a2c, sac, dqn-d, dqn or qrdqn.")],
    out: Annotated[Path, Option(metavar="RUN", help="The folder to save the run in.")],
    env: Env = "XRudder-v0",
    steps: Steps = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Train with the tuned settings, save the run, and score it on the evaluation episodes."""
    from agents.policy_comparison import PolicyComparison
    from agents.policy_run import train_policy

    with output.progress_bar(f"Training {algorithm} on {env}") as on_progress:
        run = train_policy(
            algorithm,
            env,
            out,
            parameters=options.parse_settings(settings) | _given(steps=steps, device=device),
            vehicle=vehicle,
            seed=seed,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    result = PolicyComparison(env, None, {algorithm: [run.score()]}, {})
    output.show(result.rows, result.report().tables[:1], as_json)
    output.tell(f"Saved {out}")


@app.command()
def compare(
    names: Annotated[list[str], Argument(metavar="NAME...", help="Algorithms, runs or scripts.")],
    env: Env = "XRudder-v0",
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
    """Score algorithms on one step budget, saved runs and scripts, all on the same episodes."""
    from agents.policy_comparison import compare_policies

    out = out or Path("runs", f"compare-{env}")
    with output.progress_bar(f"Comparing {', '.join(names)} on {env}") as on_progress:
        result = compare_policies(
            names,
            env,
            out,
            steps=steps,
            repeats=repeats,
            settings=options.parse_settings(settings) | _given(device=device),
            vehicle=vehicle,
            seed=seed,
            workers=workers,
            on_progress=on_progress,
        )
        report = result.report()
        page = report.write(out)
    output.show(result.rows, report.tables, as_json)
    output.tell(f"Report: {page}")
