"""The command that repeats a paper's experiments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from auvdiag_cli import options, output


def reproduce(
    paper: Annotated[Literal["dqn-d", "mc-fcnn"], Argument()],
    data: Annotated[Path | None, Option(metavar="DIR", help="Haizhe's dives, for mc-fcnn.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="[runs/reproduce-PAPER]")] = None,
    quick: Annotated[bool, Option("--quick", help="Short trainings, to check the set-up.")] = False,
    repeats: Annotated[
        int | None, Option(min=1, help="Seeds [5 for dqn-d], or passes over the folds [1].")
    ] = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Give a paper's tables and figures, ours beside theirs."""
    from auv_envs import InputError, Vehicle
    from auv_envs.data import load_dataset
    from auvdiag_cli.recipes.plan import Plan

    if (data is None) != (paper == "dqn-d"):
        raise InputError("mc-fcnn needs --data, a folder of Haizhe's dives, and dqn-d takes none")
    out = out or Path("runs", f"reproduce-{paper}-quick" if quick else f"reproduce-{paper}")
    seeds = 2 if quick else 5
    repeats = repeats or (1 if data else seeds)
    plan = Plan(
        out, quick, repeats, seed, options.parse_settings(settings), device, workers, scheduler
    )
    if data is None:
        from auvdiag_cli.recipes import dqn_d

        report = dqn_d.reproduce(plan, Vehicle.load(vehicle))
    else:
        from auvdiag_cli.recipes import mc_fcnn

        report = mc_fcnn.reproduce(plan, load_dataset(data))
    if quick:
        report.blocks.insert(0, "Quick mode: nothing here is trained to convergence.")
    page = report.write(out)
    rows = [{"table": table.name, **row} for table in report.tables for row in table.rows]
    output.show(rows, report.tables, as_json)
    for note in report.blocks:
        if isinstance(note, str):
            (output.tell if as_json else output.say)(f"\n{note}")
    output.tell(f"Report: {page}")
