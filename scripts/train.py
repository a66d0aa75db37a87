"""The commands that make and score diagnosers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from auvdiag_cli import options, output


def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="Gets one folder of logs per class.")],
    data: Annotated[str, Option(metavar="NAME", help="The data set to imitate.")] = "xrudder-sea",
    dives: Annotated[int, Option(min=1, help="The nine classes take turns.")] = 90,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Write labelled logs of simulated dives."""
    from auv_envs.data.datasets.folders import write_folder
    from auv_envs.data.datasets.simulated import fresh_dives
    from auv_envs.vehicle.description import Vehicle

    with output.progress_bar(f"Simulating {data}") as on_progress:
        cases = fresh_dives(data, Vehicle.load(vehicle), dives, seed)
        paths = write_folder(cases, out, on_progress)
    if len(cases) < dives:
        output.tell(f"{data} has only {len(cases)} different dives")
    if not as_json:
        return output.say(f"Wrote {len(paths)} logs to {out}")
    for path, label in zip(paths, cases.y, strict=True):
        output.emit({"file": str(path), "label": label})
    return None


def train(
    model: Annotated[str, Argument(help="A name from `auvdiag models`.")],
    data: options.Data,
    out: Annotated[Path, Option(metavar="RUN", help="The folder to save the run in.")],
    holdout: Annotated[float | None, Option(help="Share of the dives to keep unseen.")] = None,
    channels: options.Channels = "",
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    dives: options.Dives = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Fit a model on the training part of the data, and save it as a run."""
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import harness
    from auv_envs.evaluation.reports.summaries import score_table

    with output.progress_bar(f"Training {model} on {data}") as on_progress:
        reading = {"channels": options.names(channels), **options.dialect(columns, degrees)}
        dataset = load_dataset(data, vehicle=vehicle, dives=dives, **reading)
        place = {"device": device} if options.on_device([model], device) else {}
        run = harness.train(
            model,
            dataset,
            out,
            parameters=options.parse_settings(settings) | place,
            holdout=holdout,
            seed=seed,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    if as_json:
        output.emit({"model": model, "run": str(out), **run.metrics})
    elif run.metrics["scored_on"] == "held-out":
        title = f"{model} on the held-out part of {data}"
        output.show_table(score_table(title, run.metrics, dataset.shares_dives))
    else:
        output.say("Every dive was trained on. To see how good it is, use --holdout or compare.")
    output.tell(f"Saved {out}")


def evaluate(
    run: options.RunFolder,
    data: options.Data,
    missing: Annotated[float, Option(metavar="RATE", help="Share of cells to remove.")] = 0.0,
    missing_in: Annotated[str, Option(metavar="A,B", help="Channels to lose them [all].")] = "",
    conditions: options.Conditions = None,
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    dives: options.Dives = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Score a run on the test part, or on a folder's dives that it never saw."""
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import Run, harness
    from auv_envs.evaluation.reports.summaries import score_table

    loaded = Run.load(run).reading(**options.dialect(columns, degrees))
    with output.progress_bar(f"Scoring {loaded.name} on {data}"):
        schema = loaded.schema.logged
        dataset = load_dataset(data, vehicle=vehicle or schema.vehicle, dives=dives, schema=schema)
        scores = harness.evaluate(
            loaded,
            dataset,
            missing=missing,
            missing_in=options.names(missing_in),
            conditions=conditions or (),
            seed=seed,
        )
    if as_json:
        context = {"data": data, "missing": missing, "shares_dives": dataset.shares_dives}
        output.emit({"model": loaded.name, **context, **scores.to_dict()})
    else:
        title = ", ".join(
            [
                f"{loaded.name} on {data}",
                *[f"{missing:.0%} missing"] * bool(missing),
                *(conditions or ()),
            ]
        )
        output.show_table(score_table(title, scores.to_dict(), dataset.shares_dives))


def compare(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Names from `auvdiag models`.")],
    data: options.Data,
    out: Annotated[Path | None, Option(metavar="DIR", help="[runs/compare-DATA]")] = None,
    repeats: Annotated[
        int | None, Option(min=1, help="Seeds on fixed halves [5], or passes over the folds [3].")
    ] = None,
    folds: Annotated[int, Option(min=2, help="For data without a test part.")] = 5,
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Try each value; repeatable.")
    ] = None,
    conditions: options.Conditions = None,
    channels: options.Channels = "",
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    dives: options.Dives = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Train models on the same splits and seeds, and write one table and one report."""
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import comparison
    from auv_envs.evaluation.jobs import folder_name
    from auv_envs.evaluation.reports.summaries import comparison_report

    out = out or Path("runs", f"compare-{folder_name(Path(data).absolute().name)}")
    with output.progress_bar(f"Comparing {', '.join(models)} on {data}") as on_progress:
        reading = {"channels": options.names(channels), **options.dialect(columns, degrees)}
        chosen = options.on_device(models, device) | options.parse_settings(settings)
        result = comparison.compare(
            comparison.entrants_with(models, chosen, options.parse_grid(grid)),
            load_dataset(data, vehicle=vehicle, dives=dives, **reading),
            out,
            repeats=repeats,
            folds=folds,
            seed=seed,
            conditions=conditions or (),
            workers=workers,
            scheduler=scheduler,
            on_progress=on_progress,
        )
        report = comparison_report(result)
        page = report.write(out)
    output.show(result.rows, report.tables[:-1], as_json)
    output.tell(f"Report: {page}")


def vehicle() -> None:
    """Print the REMUS 100 file, to start your own vehicle's from."""
    from auv_envs.vehicle.description import REMUS_100

    echo(REMUS_100.read_bytes(), nl=False)


def models() -> None:
    """List the models and their parameters."""
    from auv_envs.diagnosis.runs import settings_of
    from auv_envs.evaluation import make_model, model_names

    for name in model_names():
        settings = settings_of(make_model(name))
        del settings["random_state"]
        output.say(f"{name:<11}{' '.join(f'{key}={value}' for key, value in settings.items())}")
