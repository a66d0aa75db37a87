"""The commands that make and score diagnosers."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from auvdiag_cli import options, output


def train(
    model: Annotated[str, Argument(help="A name from `auvdiag models`.")],
    out: Annotated[Path, Option(metavar="RUN", help="The folder to save the run in.")],
    data: options.OptionalData = None,
    healthy: options.Healthy = None,
    holdout: Annotated[float | None, Option(help="Share of the dives to keep unseen.")] = None,
    sensors: options.SensorsFile = None,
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
    """Fit a model on labelled data or on healthy logs alone, and save it as a run."""
    from auv_envs import InputError
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import harness
    from auv_envs.evaluation.reports.summaries import score_table

    source = healthy or data
    if source is None or (healthy and data):
        raise InputError("give either --data with labelled faults, or --healthy without them")
    parameters = options.parse_settings(settings)
    if options.on_device([model], device, bool(healthy)):
        parameters["device"] = device
    reading = options.reading(sensors, channels, columns, degrees, dives, vehicle)
    load = harness.healthy_data if healthy else load_dataset
    with output.progress_bar(f"Training {model} on {source}") as on_progress:
        run = harness.train(
            model,
            load(source, **reading),
            out,
            healthy=bool(healthy),
            parameters=parameters,
            holdout=holdout,
            seed=seed,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    if as_json:
        output.emit({"model": model, "run": str(out), **run.metrics})
    else:
        for note in run.metrics["notes"]:
            output.say(note)
        if run.metrics["scored_on"] == "held-out":
            title = f"{model} on the held-out part of {source}"
            output.show_table(score_table(title, run.metrics, run.metrics["shares_dives"]))
        else:
            output.say(
                "Every dive was trained on. To see how good it is, use --holdout or compare."
            )
    output.tell(f"Saved {out}")


def evaluate(
    run: options.RunFolder,
    data: options.Data,
    missing: Annotated[float, Option(metavar="RATE", help="Share of cells to remove.")] = 0.0,
    missing_in: Annotated[str, Option(metavar="A,B", help="Channels to lose them [all].")] = "",
    conditions: options.Conditions = None,
    sensors: options.SensorsFile = None,
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    dives: options.Dives = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a run on the test part, or on a folder's dives that it never saw."""
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import Run, harness
    from auv_envs.evaluation.reports.summaries import score_table

    loaded = Run.load(run).reading(**options.dialect(columns, degrees), sensors=sensors)
    with output.progress_bar(f"Scoring {loaded.name} on {data}") as on_progress:
        schema = loaded.schema.logged
        dataset = load_dataset(data, vehicle=vehicle or schema.vehicle, dives=dives, schema=schema)
        scores = harness.evaluate(
            loaded,
            dataset,
            missing=missing,
            missing_in=options.names(missing_in),
            conditions=conditions or (),
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            on_progress=on_progress,
        )
    if as_json:
        context = {"data": data, "missing": missing, "shares_dives": dataset.shares_dives}
        output.emit({"model": loaded.name, **context, **scores.to_dict()})
        return
    title = [f"{loaded.name} on {data}"]
    if missing:
        title.append(f"{missing:.0%} missing")
    title += conditions or []
    output.show_table(score_table(", ".join(title), scores.to_dict(), dataset.shares_dives))


def compare(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Names from `auvdiag models`.")],
    data: options.OptionalData = None,
    healthy: Annotated[
        str | None,
        Option(
            metavar="DATA",
            help="Learn from these healthy logs, and score --data. Given labelled data and no "
            "--data, learn from the normal parts of each training fold.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="[runs/compare-DATA]")] = None,
    repeats: Annotated[
        int | None,
        Option(min=1, help="Seeds on fixed halves [5], or passes over the folds [3; alarms: 1]."),
    ] = None,
    folds: Annotated[int, Option(min=2, help="For data without a test part.")] = 5,
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Try each value; repeatable.")
    ] = None,
    conditions: options.Conditions = None,
    sensors: options.SensorsFile = None,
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
    from auv_envs import InputError
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import comparison
    from auv_envs.evaluation.entrants import entrants_with
    from auv_envs.evaluation.harness import healthy_data
    from auv_envs.evaluation.jobs import folder_name
    from auv_envs.evaluation.reports.report_folder import check_report_folder
    from auv_envs.evaluation.reports.summaries import comparison_report

    scored = data or healthy
    if scored is None:
        raise InputError("give --data with labelled faults, --healthy, or both")
    out = out or Path("runs", f"compare-{folder_name(Path(scored).absolute().name)}")
    check_report_folder(out, ["accuracy.csv", "events.csv"])
    chosen = options.on_device(models, device, bool(healthy)) | options.parse_settings(settings)
    entrants = entrants_with(models, chosen, options.parse_grid(grid), bool(healthy))
    reading = options.reading(sensors, channels, columns, degrees, dives, vehicle)
    with output.progress_bar(f"Comparing {', '.join(models)} on {scored}") as on_progress:
        sources: dict[str, Any]
        if healthy and Path(healthy).resolve() != Path(scored).resolve():
            sources = {"data": scored, "healthy": healthy_data(healthy, **reading)}
        else:
            sources = {"data": load_dataset(scored, **reading), "healthy": bool(healthy)}
        result = comparison.compare(
            entrants,
            **sources,
            out=out,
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


def models() -> None:
    """List the models and their parameters."""
    from auv_envs.diagnosis.runs import settings_of
    from auv_envs.evaluation import make_model, model_names

    for healthy in (False, True):
        output.say("\nFor healthy logs (--healthy):" if healthy else "For labelled data (--data):")
        for name in model_names(healthy):
            settings = settings_of(make_model(name, healthy=healthy))
            del settings["random_state"]
            output.say(f"{name:<12}{' '.join(f'{key}={value}' for key, value in settings.items())}")
